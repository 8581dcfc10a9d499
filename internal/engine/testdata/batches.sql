-- Each query must give, however its input is cut into batches, what it gives over whole
-- tables. {a} is the stream a with a watermark. Rows whose column `open` is true are not
-- compared. A query named both_* is also kept as a materialized view.

sliding: SELECT window.start, k, count(*) AS n, sum(k) AS total, avg(k) AS mean, min(t) AS first, max_by(t, unix_timestamp(t)) AS last,
    count(DISTINCT t) AS times, count(*) FILTER (WHERE k > 1) AS large, window.start > '1970-01-02' AS open
  FROM {a} GROUP BY k, window(t, '7 seconds', '3 seconds', '1 second') HAVING count(*) < 6;

medians: SELECT window.end, median(k) AS middle, sort_array(collect_list(k)) AS ks, window.end > '1970-01-02' AS open
  FROM (SELECT * FROM {a} UNION ALL SELECT * FROM {b}) GROUP BY window(t, '5 seconds');

chained: WITH fives AS (SELECT window_time(window) AS at, k, count(*) AS n FROM {a} GROUP BY window(t, '5 seconds'), k)
  SELECT window.end, max(n) AS most, window.end > '1970-01-02' AS open FROM fives GROUP BY window(at, '15 seconds');

sessions: SELECT k, session_window.start, session_window.end, count(*) AS n, session_window.end > '1970-01-02' AS open
  FROM {a} GROUP BY k, session_window(t, '4 seconds');

deduplicated: SELECT k, t, false AS open FROM {a} UNION SELECT k, t, false FROM {b};

keys: SELECT DISTINCT k, to_timestamp_ntz(date_format(t, 'yyyy-MM-dd HH:mm')) AS minute, false AS open FROM {a};

inner_then_window: SELECT window.end, name, count(*) AS n, window.end > '1970-01-02' AS open
  FROM {a} JOIN {b} ON a.k = b.k AND b.t BETWEEN a.t - INTERVAL 3 SECONDS AND a.t + INTERVAL 20 SECONDS LEFT JOIN names ON a.k = names.k
  GROUP BY window(a.t, '5 seconds'), name;

full_join: SELECT a.k, a.t, b.t AS other, coalesce(a.t, b.t) > '1970-01-02' AS open
  FROM {a} FULL JOIN {b} ON a.k = b.k AND b.k <> 2 AND b.t > a.t - INTERVAL 6 SECONDS AND b.t <= a.t + INTERVAL 4 SECONDS;

semi_then_anti: WITH x AS (SELECT * FROM {a})
  SELECT x.k, x.t, x.t > '1970-01-02' AS open FROM x LEFT SEMI JOIN {b} ON b.t BETWEEN x.t AND x.t + INTERVAL 5 SECONDS
  LEFT ANTI JOIN x AS y ON y.k = x.k AND y.t > x.t AND y.t < x.t + INTERVAL 4 SECONDS;

both_groups: SELECT k, count(*) AS n, avg(CAST(k AS DECIMAL(5, 2))) AS mean, max(t) AS last, count(DISTINCT t) AS times,
    CAST(sum(t - TIMESTAMP '1970-01-01') AS BIGINT) AS age, false AS open
  FROM {a} GROUP BY k HAVING count(*) % 3 <> 0;

both_rollup: SELECT name, grouping(name) AS all, sum(a.k) AS total, rank() OVER (ORDER BY count(*)) AS place, false AS open
  FROM {a} JOIN names USING (k) GROUP BY ROLLUP (name);

both_rows: SELECT name, t, explode(array(1, 2)) AS copy, false AS open FROM {a} LEFT JOIN names USING (k) WHERE k <> 3;
