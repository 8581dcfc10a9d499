COPY (
  SELECT id, 'customer' || id || '@example.com' AS email, (id % 100000 / 100)::DECIMAL(12, 2) AS amount, id / 7 AS weight,
    TIMESTAMPTZ '2025-01-01' + to_seconds(id) AS placed_at, id % 2 = 0 AS paid
  FROM range(${.Size}) AS ids(id)
) TO '${.Landing}/all.parquet';
