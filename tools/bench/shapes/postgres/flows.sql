CREATE OR REFRESH MATERIALIZED VIEW result AS
SELECT * FROM read_postgres(connection => secret('wide', 'postgres'), table => 'public.${.Name}');
