-- +goose Up
-- What a flow keeps in an outside system, such as a replication slot. The row
-- outlives its flow, so that the thing can be removed afterwards.
CREATE TABLE holdings (
    identity text PRIMARY KEY,
    flow_id  bigint REFERENCES flows ON DELETE SET NULL,
    source   text NOT NULL,
    options  jsonb NOT NULL
);
