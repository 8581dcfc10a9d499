CREATE UNLOGGED TABLE ${.Name} AS
SELECT id, 'Account ' || id AS name, (id % 100000)::numeric(12, 2) AS balance, timestamptz '2025-01-01' + id * interval '1 second' AS opened_at
FROM generate_series(0::bigint, ${.Size} - 1) AS id;
