-- Each visit has ten clicks, a second apart, and a visitor returns after 1,000 s. The last file closes every session.
${range $n := 10}
COPY (
  SELECT id // 10 % 100000 AS visitor, TIMESTAMPTZ '2025-01-01' + to_seconds(id // 1000 + id % 10) AS clicked_at
  FROM range(${$n} * ${$.Size} // 10, (${$n} + 1) * ${$.Size} // 10) AS ids(id)
) TO '${$.Landing}/${$n}.parquet';
${end}
COPY (SELECT 0::BIGINT AS visitor, TIMESTAMPTZ '2025-06-01' AS clicked_at) TO '${.Landing}/last.parquet';
