-- +goose Up
-- The versions at which a column's type grew while its rows stayed.
ALTER TABLE tables ADD widenings bigint[] NOT NULL DEFAULT '{}';

-- The file's types are at least as wide as the table's were at this version.
ALTER TABLE files ADD typed_at bigint NOT NULL DEFAULT 0;

-- What the flow last read and wrote, against which a new definition is judged.
ALTER TABLE flows ADD outline jsonb NOT NULL DEFAULT '{}';
