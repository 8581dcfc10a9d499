-- +goose Up
CREATE TABLE secrets (
    scope_id   bigint NOT NULL REFERENCES objects ON DELETE CASCADE,
    key        text NOT NULL,
    sealed_by  text NOT NULL, -- the fingerprint of the encryption key
    sealed     bytea NOT NULL,
    updated_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (scope_id, key)
);

-- Rows on their way to a sink. A step adds batches; a row that fails leaves its
-- batch for an entry of its own. An entry is deleted once it has no row unsent.
CREATE TABLE outbox (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    sink_id    bigint NOT NULL REFERENCES datasets ON DELETE CASCADE,
    state      text NOT NULL DEFAULT 'waiting',
    origin     text NOT NULL,
    first_row  integer NOT NULL,
    columns    jsonb NOT NULL,
    payload    bytea NOT NULL,
    marks      bytea NOT NULL DEFAULT '',
    unsent     integer NOT NULL,
    attempts   integer NOT NULL DEFAULT 0,
    cause      text NOT NULL DEFAULT '',
    -- New batches come first and in the order of their ids, whatever the clock does.
    due_at     timestamptz NOT NULL DEFAULT 'epoch',
    created_at timestamptz NOT NULL DEFAULT now()
) WITH (fillfactor = 70, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000);
ALTER TABLE outbox ALTER COLUMN payload SET STORAGE EXTERNAL; -- compressed already
CREATE INDEX ON outbox (sink_id, state, due_at, id);
CREATE UNIQUE INDEX ON outbox (origin, first_row) WHERE state = 'uncertain';
