CREATE OR REFRESH STREAMING TABLE result;
CREATE FLOW follow AS AUTO CDC INTO result
FROM STREAM read_postgres(connection => secret('wide', 'postgres'), table => 'public.${.Name}', method => 'log')
KEYS (id) APPLY AS DELETE WHEN _change_type = 'delete' SEQUENCE BY _sequence COLUMNS * EXCEPT (_change_type, _sequence);
