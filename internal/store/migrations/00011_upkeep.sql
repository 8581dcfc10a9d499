-- +goose Up
-- Every step leaves dead rows in these tables, and in files the bytes of an inline
-- file too. By default Postgres waits until a fifth of a table is dead, and a week
-- of files is a large table.
ALTER TABLE files SET (
    autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 2000, autovacuum_vacuum_cost_limit = 2000,
    toast.autovacuum_vacuum_scale_factor = 0, toast.autovacuum_vacuum_threshold = 5000, toast.autovacuum_vacuum_cost_limit = 2000);
ALTER TABLE table_versions SET (autovacuum_vacuum_scale_factor = 0.02);
ALTER TABLE events SET (autovacuum_vacuum_scale_factor = 0.02);
ALTER TABLE audit SET (autovacuum_vacuum_scale_factor = 0.02);
ALTER TABLE outbox SET (toast.autovacuum_vacuum_scale_factor = 0, toast.autovacuum_vacuum_threshold = 5000);

-- Rows that are rewritten at each step get room to stay on their page, where
-- Postgres reclaims the old ones without a vacuum or a new index entry.
ALTER TABLE tables SET (fillfactor = 50);
ALTER TABLE flows SET (fillfactor = 50);
ALTER TABLE run_flows SET (fillfactor = 70);
ALTER TABLE delta_logs SET (fillfactor = 50);

CREATE INDEX ON runs (finished_at);

-- Finds the files of a recent version without passing a week of replaced ones.
CREATE INDEX ON files (table_id, removed_version) WHERE NOT merged;
