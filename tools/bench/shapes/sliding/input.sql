-- 1,000 sensors, with a reading a second. The last file closes every window.
${range $n := 10}
COPY (
  SELECT id % 1000 AS sensor, TIMESTAMPTZ '2025-01-01' + to_seconds(id // 1000) AS taken_at, hash(id) % 1000 / 10 AS value
  FROM range(${$n} * ${$.Size} // 10, (${$n} + 1) * ${$.Size} // 10) AS ids(id)
) TO '${$.Landing}/${$n}.parquet';
${end}
COPY (SELECT 0::BIGINT AS sensor, TIMESTAMPTZ '2025-06-01' AS taken_at, 0::DOUBLE AS value) TO '${.Landing}/last.parquet';
