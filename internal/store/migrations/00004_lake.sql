-- +goose Up
-- Published means that the Delta log lists the file as live. Withdrawn is when
-- the log stopped doing so.
ALTER TABLE files
    ADD published    boolean NOT NULL DEFAULT false,
    ADD withdrawn_at timestamptz,
    ADD bulk         bigint NOT NULL DEFAULT -1,
    ADD added_at     timestamptz NOT NULL DEFAULT now(); -- of its newest row
CREATE INDEX ON files (table_id) WHERE published AND removed_at IS NOT NULL;
CREATE INDEX ON files (table_id, removed_at) WHERE removed_at IS NOT NULL;

-- Vacuum has deleted files that the versions before this one need.
ALTER TABLE tables ADD oldest_version bigint NOT NULL DEFAULT 0;

-- A row stands also for the versions that were thinned out just before it.
-- Expired ones needed an inline file that has been deleted.
ALTER TABLE table_versions ADD expired boolean NOT NULL DEFAULT false;
CREATE INDEX ON table_versions (table_id, version) WHERE columns IS NOT NULL;

ALTER TABLE datasets
    ADD vacuumed_at timestamptz NOT NULL DEFAULT now(),
    ADD listed_at   timestamptz NOT NULL DEFAULT now();

-- The newest commit of each dataset's Delta log.
CREATE TABLE delta_logs (
    dataset_id bigint PRIMARY KEY REFERENCES datasets ON DELETE CASCADE,
    number     bigint NOT NULL,
    table_id   bigint NOT NULL,
    version    bigint NOT NULL,
    metadata   bytea NOT NULL,
    frozen     bytea, -- the commit's bytes, until they are known to be in the warehouse
    checkpoint bigint NOT NULL DEFAULT 0
);
