-- +goose Up
CREATE TABLE pipelines (
    id       bigint PRIMARY KEY REFERENCES objects ON DELETE CASCADE,
    is_job   boolean NOT NULL,
    bundle   jsonb NOT NULL,
    settings jsonb NOT NULL,
    version  bigint NOT NULL DEFAULT 1,
    -- Each new lease raises the epoch, which fences out every earlier holder.
    epoch    bigint NOT NULL DEFAULT 0,
    holder   text NOT NULL DEFAULT ''
);

CREATE TABLE datasets (
    id          bigint PRIMARY KEY REFERENCES objects ON DELETE CASCADE,
    pipeline_id bigint REFERENCES pipelines ON DELETE SET NULL,
    kind        text NOT NULL,
    private     boolean NOT NULL DEFAULT false,
    table_id    bigint, -- the current generation; NULL for a view
    view        jsonb,
    lineage     jsonb NOT NULL DEFAULT '[]'
);
CREATE INDEX ON datasets (pipeline_id);

-- One generation of a dataset's rows, or a hidden table beside one. A dropped
-- dataset leaves its tables behind for vacuum.
CREATE TABLE tables (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    dataset_id    bigint REFERENCES datasets ON DELETE SET NULL,
    parent_id     bigint REFERENCES tables ON DELETE CASCADE,
    role          text NOT NULL DEFAULT '',
    location      text NOT NULL,
    columns       jsonb NOT NULL DEFAULT '[]',
    version       bigint NOT NULL DEFAULT 0,
    first_version bigint NOT NULL DEFAULT 0,
    row_count     bigint NOT NULL DEFAULT 0,
    append_only   boolean NOT NULL DEFAULT true,
    loaded        boolean NOT NULL DEFAULT false,
    partial       boolean NOT NULL DEFAULT false,
    discarded_at  timestamptz,
    UNIQUE (parent_id, role)
);
CREATE INDEX ON tables (dataset_id);

CREATE TABLE table_versions (
    table_id     bigint NOT NULL REFERENCES tables ON DELETE CASCADE,
    version      bigint NOT NULL,
    committed_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    operation    text NOT NULL,
    origin       text NOT NULL DEFAULT '', -- of its new rows, such as the files
    row_count    bigint NOT NULL,
    columns      jsonb, -- only where they changed
    PRIMARY KEY (table_id, version)
);

CREATE TABLE files (
    id              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    table_id        bigint NOT NULL REFERENCES tables ON DELETE CASCADE,
    path            text NOT NULL UNIQUE,
    inline          bytea,
    row_count       bigint NOT NULL,
    byte_count      bigint NOT NULL,
    width           integer NOT NULL,
    stats           text NOT NULL,
    first_version   bigint NOT NULL,
    last_version    bigint NOT NULL,
    removed_version bigint,
    -- A merged file holds the same rows, so this one is in no snapshot any more.
    merged          boolean NOT NULL DEFAULT false,
    removed_at      timestamptz
);
ALTER TABLE files ALTER COLUMN inline SET STORAGE EXTERNAL; -- Parquet is compressed already
CREATE INDEX ON files (table_id, last_version);
CREATE INDEX ON files (table_id) WHERE removed_at IS NULL;

CREATE TABLE flows (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    table_id bigint NOT NULL REFERENCES tables ON DELETE CASCADE,
    name     text NOT NULL,
    identity uuid NOT NULL DEFAULT gen_random_uuid(),
    sequence bigint NOT NULL DEFAULT 0,
    state    jsonb NOT NULL DEFAULT '{}',
    UNIQUE (table_id, name)
);

CREATE TABLE ledger (
    flow_id bigint NOT NULL REFERENCES flows ON DELETE CASCADE,
    input   text NOT NULL,
    key     bytea NOT NULL, -- a file's name need not be UTF-8
    version text NOT NULL,
    PRIMARY KEY (flow_id, input, key)
);

CREATE TABLE events (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    pipeline_id bigint NOT NULL REFERENCES pipelines ON DELETE CASCADE,
    run_id      bigint NOT NULL,
    at          timestamptz NOT NULL DEFAULT clock_timestamp(),
    level       text NOT NULL,
    type        text NOT NULL,
    flow        text NOT NULL,
    message     text NOT NULL,
    details     jsonb
);
CREATE INDEX ON events (pipeline_id, id);
