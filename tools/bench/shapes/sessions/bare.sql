SELECT visitor, min(clicked_at), count(*) FROM (
  SELECT *, count_if(opens) OVER (PARTITION BY visitor ORDER BY clicked_at) AS session FROM (
    SELECT *, epoch(clicked_at) - lag(epoch(clicked_at), 1, 0) OVER (PARTITION BY visitor ORDER BY clicked_at) > 300 AS opens
    FROM '${.Landing}/*.parquet'))
GROUP BY visitor, session
