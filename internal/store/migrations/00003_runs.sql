-- +goose Up
CREATE TABLE runs (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    pipeline_id bigint NOT NULL REFERENCES pipelines ON DELETE CASCADE,
    workflow_id text NOT NULL,
    continuous  boolean NOT NULL,
    overrides   jsonb NOT NULL DEFAULT '{}',
    refresh     jsonb,
    state       text NOT NULL,
    error       text NOT NULL DEFAULT '',
    started_at  timestamptz NOT NULL DEFAULT now(),
    finished_at timestamptz
);
CREATE INDEX ON runs (pipeline_id, id);

CREATE TABLE run_flows (
    run_id   bigint NOT NULL REFERENCES runs ON DELETE CASCADE,
    flow     text NOT NULL,
    progress jsonb NOT NULL,
    PRIMARY KEY (run_id, flow)
);
