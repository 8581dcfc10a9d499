-- The relations of pg_catalog and information_schema that have rows, each under
-- a heading with its name. An at sign brings in another relation, the name of the
-- database, or a fact of fact.go as JSON. Those named sluice_ are not PostgreSQL's.

-- # sluice_databases
SELECT unnest(from_json(@databases, '[{"oid": "UINTEGER", "name": "text", "owner": "UINTEGER", "comment": "text"}]'), recursive := true)

-- # sluice_schemas
SELECT unnest(from_json(@schemas, '[{"oid": "UINTEGER", "name": "text", "owner": "UINTEGER", "comment": "text"}]'), recursive := true)
UNION ALL VALUES (11::UINTEGER, 'pg_catalog', 10::UINTEGER, NULL), (13::UINTEGER, 'information_schema', 10::UINTEGER, NULL)

-- # sluice_tables
SELECT unnest(from_json(@tables, '[{"oid": "UINTEGER", "name": "text", "owner": "UINTEGER", "comment": "text",
	"schema": "text", "is_view": "bool", "readable": "bool", "on_path": "bool", "bare": "bool"}]'), recursive := true)

-- # sluice_columns
SELECT unnest(from_json(@columns, '[{"relation": "UINTEGER", "number": "int2", "name": "text", "type": "UINTEGER",
	"modifier": "int4", "comment": "text"}]'), recursive := true)

-- # sluice_types
SELECT unnest(from_json(@types, '[{"oid": "UINTEGER", "name": "text", "sql_name": "text", "size": "int2", "category": "text",
	"array": "UINTEGER", "element": "UINTEGER"}]'), recursive := true)

-- # sluice_roles
SELECT unnest(from_json(@roles, '[{"oid": "UINTEGER", "name": "text"}]'), recursive := true)

-- # sluice_regclass
-- Each sluice_reg relation has an object's OID, the name it is shown by, and every name it is found by.
SELECT oid, if(bare, name, schema || '.' || name) AS shown,
	[schema || '.' || name, @database || '.' || schema || '.' || name] || if(bare, [name], []) AS names
FROM @sluice_tables
UNION ALL
SELECT oid::UINTEGER, name, [name, 'pg_catalog.' || name] FROM (VALUES (1247, 'pg_type'), (1249, 'pg_attribute'), (1255, 'pg_proc'),
	(1259, 'pg_class'), (1262, 'pg_database'), (2606, 'pg_constraint'), (2615, 'pg_namespace'), (3079, 'pg_extension')) own(oid, name)

-- # sluice_regtype
SELECT oid, sql_name AS shown, list_distinct([name, 'pg_catalog.' || name, replace(sql_name, '"', '')]) AS names FROM @sluice_types

-- # sluice_regnamespace
SELECT oid, name AS shown, [name] AS names FROM @sluice_schemas

-- # sluice_regrole
SELECT oid, name AS shown, [name] AS names FROM @sluice_roles

-- # sluice_regproc
SELECT oid, proname AS shown, [proname, 'pg_catalog.' || proname] AS names FROM @pg_proc

-- # pg_database
SELECT oid, name AS datname, owner AS datdba, 6 AS encoding, 'c' AS datlocprovider, false AS datistemplate, true AS datallowconn,
	-1 AS datconnlimit, 1663::UINTEGER AS dattablespace, 'C' AS datcollate, 'C' AS datctype, NULL::text AS daticulocale, NULL::text[] AS datacl
FROM @sluice_databases

-- # pg_tablespace
SELECT 1663::UINTEGER AS oid, 'pg_default' AS spcname, 10::UINTEGER AS spcowner, NULL::text[] AS spcacl, NULL::text[] AS spcoptions

-- # pg_namespace
SELECT oid, name AS nspname, owner AS nspowner, NULL::text[] AS nspacl FROM @sluice_schemas

-- # pg_class
SELECT t.oid, t.name AS relname, s.oid AS relnamespace, 0::UINTEGER AS reltype, 0::UINTEGER AS reloftype, t.owner AS relowner,
	0::UINTEGER AS relam, 0::UINTEGER AS relfilenode, 0::UINTEGER AS reltablespace, 0 AS relpages, -1::float4 AS reltuples,
	0::UINTEGER AS reltoastrelid, false AS relhasindex, false AS relisshared, 'p' AS relpersistence, if(is_view, 'v', 'r') AS relkind,
	0::int2 AS relchecks, false AS relhasrules, false AS relhastriggers, false AS relhassubclass, false AS relrowsecurity,
	false AS relforcerowsecurity, true AS relispopulated, if(is_view, 'n', 'd') AS relreplident, false AS relispartition,
	NULL::text[] AS relacl, NULL::text[] AS reloptions, NULL::text AS relpartbound
FROM @sluice_tables t JOIN @sluice_schemas s ON s.name = t.schema

-- # pg_attribute
SELECT relation AS attrelid, c.name AS attname, type AS atttypid, -1 AS attstattarget, size AS attlen, number AS attnum,
	(element <> 0)::int4 AS attndims, modifier AS atttypmod, size > 0 AS attbyval, 'i' AS attalign, 'p' AS attstorage,
	'' AS attcompression, false AS attnotnull, false AS atthasdef, false AS atthasmissing, '' AS attidentity, '' AS attgenerated,
	false AS attisdropped, true AS attislocal, 0 AS attinhcount, 0::UINTEGER AS attcollation, NULL::text[] AS attacl,
	NULL::text[] AS attoptions, NULL::text[] AS attfdwoptions
FROM @sluice_columns c JOIN @sluice_types t ON t.oid = c.type

-- # pg_type
-- Drivers tell an array by its functions, and pass over a type whose functions are not in pg_proc.
SELECT oid, name AS typname, 11::UINTEGER AS typnamespace, 10::UINTEGER AS typowner, size AS typlen, size > 0 AS typbyval,
	'b' AS typtype, category AS typcategory, false AS typispreferred, true AS typisdefined, ',' AS typdelim, 0::UINTEGER AS typrelid,
	element AS typelem, "array" AS typarray, if(element = 0, 46, 750)::UINTEGER AS typinput, if(element = 0, 2414, 2400)::UINTEGER AS typreceive,
	'i' AS typalign, 'p' AS typstorage, false AS typnotnull, 0::UINTEGER AS typbasetype, -1 AS typtypmod, 0 AS typndims,
	0::UINTEGER AS typcollation, NULL::text AS typdefault, NULL::text[] AS typacl
FROM @sluice_types

-- # pg_proc
SELECT oid::UINTEGER AS oid, proname, 11::UINTEGER AS pronamespace, 10::UINTEGER AS proowner, 12::UINTEGER AS prolang, 'f' AS prokind,
	false AS proretset, 0::int2 AS pronargs, 25::UINTEGER AS prorettype, []::UINTEGER[] AS proargtypes,
	NULL::UINTEGER[] AS proallargtypes, NULL::text[] AS proargmodes, NULL::text[] AS proargnames, proname AS prosrc
FROM (VALUES (46, 'textin'), (750, 'array_in'), (2400, 'array_recv'), (2414, 'textrecv')) own(oid, proname)

-- # pg_description
SELECT * FROM (
	SELECT oid AS objoid, 1259::UINTEGER AS classoid, 0 AS objsubid, comment AS description FROM @sluice_tables
	UNION ALL SELECT relation, 1259::UINTEGER, number, comment FROM @sluice_columns
	UNION ALL SELECT oid, 2615::UINTEGER, 0, comment FROM @sluice_schemas)
WHERE description IS NOT NULL

-- # pg_shdescription
SELECT oid AS objoid, 1262::UINTEGER AS classoid, comment AS description FROM @sluice_databases WHERE comment IS NOT NULL

-- # pg_roles
SELECT oid, name AS rolname, false AS rolsuper, true AS rolinherit, false AS rolcreaterole, false AS rolcreatedb, true AS rolcanlogin,
	false AS rolreplication, -1 AS rolconnlimit, NULL::timestamptz AS rolvaliduntil, false AS rolbypassrls, NULL::text[] AS rolconfig
FROM @sluice_roles

-- # pg_user
SELECT name AS usename, oid AS usesysid, false AS usecreatedb, false AS usesuper, false AS userepl, false AS usebypassrls FROM @sluice_roles

-- # pg_settings
SELECT unnest(from_json(@settings, '[{"name": "text", "setting": "text", "unit": "text", "short_desc": "text"}]'), recursive := true)

-- # pg_tables
SELECT schema AS schemaname, t.name AS tablename, r.name AS tableowner, NULL::text AS tablespace, false AS hasindexes,
	false AS hasrules, false AS hastriggers, false AS rowsecurity
FROM @sluice_tables t JOIN @sluice_roles r ON r.oid = t.owner WHERE NOT is_view

-- # pg_views
-- A view's definition names tables that its readers may not see.
SELECT schema AS schemaname, t.name AS viewname, r.name AS viewowner, NULL::text AS definition
FROM @sluice_tables t JOIN @sluice_roles r ON r.oid = t.owner WHERE is_view

-- # information_schema.information_schema_catalog_name
SELECT @database AS catalog_name

-- # information_schema.character_sets
SELECT NULL::text AS character_set_catalog, NULL::text AS character_set_schema, 'UTF8' AS character_set_name,
	'UCS' AS character_repertoire, 'UTF8' AS form_of_use, @database AS default_collate_catalog,
	'pg_catalog' AS default_collate_schema, 'C' AS default_collate_name

-- # information_schema.schemata
SELECT @database AS catalog_name, s.name AS schema_name, r.name AS schema_owner, NULL::text AS default_character_set_catalog,
	NULL::text AS default_character_set_schema, NULL::text AS default_character_set_name, NULL::text AS sql_path
FROM @sluice_schemas s LEFT JOIN @sluice_roles r ON r.oid = s.owner

-- # information_schema.tables
SELECT @database AS table_catalog, schema AS table_schema, name AS table_name, if(is_view, 'VIEW', 'BASE TABLE') AS table_type,
	NULL::text AS self_referencing_column_name, NULL::text AS reference_generation, NULL::text AS user_defined_type_catalog,
	NULL::text AS user_defined_type_schema, NULL::text AS user_defined_type_name, 'NO' AS is_insertable_into, 'NO' AS is_typed,
	NULL::text AS commit_action
FROM @sluice_tables

-- # information_schema.views
SELECT @database AS table_catalog, schema AS table_schema, name AS table_name, NULL::text AS view_definition, 'NONE' AS check_option,
	'NO' AS is_updatable, 'NO' AS is_insertable_into
FROM @sluice_tables WHERE is_view

-- # information_schema.columns
SELECT @database AS table_catalog, r.schema AS table_schema, r.name AS table_name, c.name AS column_name,
	number::int4 AS ordinal_position, NULL::text AS column_default, 'YES' AS is_nullable, if(element = 0, sql_name, 'ARRAY') AS data_type,
	NULL::int4 AS character_maximum_length, NULL::int4 AS character_octet_length,
	CASE t.name WHEN 'numeric' THEN modifier >> 16 WHEN 'float4' THEN 24 WHEN 'float8' THEN 53
		ELSE if(category = 'N', 8 * size, NULL) END::int4 AS numeric_precision,
	CASE WHEN t.name = 'numeric' THEN 10 WHEN category = 'N' THEN 2 END AS numeric_precision_radix,
	CASE WHEN t.name = 'numeric' THEN (modifier - 4) & 65535 WHEN t.name LIKE 'int_' THEN 0 END AS numeric_scale,
	CASE WHEN t.name = 'date' THEN 0 WHEN category IN ('D', 'T') THEN 6 END AS datetime_precision,
	NULL::text AS interval_type, NULL::text AS character_set_name, NULL::text AS collation_name, NULL::text AS domain_catalog,
	NULL::text AS domain_schema, NULL::text AS domain_name, @database AS udt_catalog, 'pg_catalog' AS udt_schema, t.name AS udt_name,
	number::text AS dtd_identifier, 'NO' AS is_identity, NULL::text AS identity_generation, 'NEVER' AS is_generated,
	NULL::text AS generation_expression, 'NO' AS is_updatable
FROM @sluice_columns c JOIN @sluice_tables r ON r.oid = c.relation JOIN @sluice_types t ON t.oid = c.type
