-- Describes the table named $1.
WITH RECURSIVE parts (id) AS (
  SELECT to_regclass($1)::oid
  UNION
  SELECT inhrelid FROM pg_inherits JOIN parts ON inhparent = id
)
SELECT
  t.oid,
  format('%I.%I', nspname, t.relname),
  t.relkind::text,
  (SELECT system_identifier FROM pg_control_system()) || '/' || (SELECT oid FROM pg_database WHERE datname = current_database()),
  array(SELECT id FROM parts ORDER BY id),
  (SELECT bool_and(
      part.relreplident = t.relreplident AND (part.oid = t.oid OR part.relispartition) AND (part.relreplident = 'f' OR EXISTS (
        SELECT FROM pg_index
        WHERE indrelid = part.oid AND indimmediate AND indisvalid
          AND CASE part.relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END)))
    FROM parts JOIN pg_class part ON part.oid = id),
  (SELECT json_agg(json_build_object(
      'name', attname, 'type_id', atttypid::int8, 'modifier', atttypmod, 'dimensions', attndims, 'generated', attgenerated <> '',
      'key', EXISTS (SELECT FROM pg_constraint WHERE conrelid = t.oid AND contype = 'p' AND NOT condeferrable
        AND attnum = ANY (conkey))) ORDER BY attnum)
    FROM pg_attribute WHERE attrelid = t.oid AND attnum > 0 AND NOT attisdropped)
FROM pg_class t JOIN pg_namespace n ON n.oid = relnamespace
WHERE t.oid = to_regclass($1) AND t.relkind IN ('r', 'p', 'v', 'm', 'f') AND t.relnatts > 0
