-- +goose Up
CREATE TABLE runs (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    pipeline_id  bigint NOT NULL REFERENCES pipelines ON DELETE CASCADE,
    workflow_id  text NOT NULL,
    continuous   boolean NOT NULL,
    overrides    jsonb NOT NULL DEFAULT '{}',
    refresh      jsonb,
    state        text NOT NULL,
    error        text NOT NULL DEFAULT '',
    started_at   timestamptz NOT NULL DEFAULT now(),
    finished_at  timestamptz,
    execution_id text NOT NULL DEFAULT '',
    attempt      integer NOT NULL DEFAULT 0,
    suspended    boolean NOT NULL DEFAULT false
);
CREATE INDEX ON runs (pipeline_id, id);
CREATE INDEX ON runs (workflow_id);
CREATE UNIQUE INDEX one_active_run ON runs (pipeline_id) WHERE finished_at IS NULL AND execution_id <> '' AND NOT suspended;

CREATE TABLE run_flows (
    run_id   bigint NOT NULL REFERENCES runs ON DELETE CASCADE,
    flow     text NOT NULL,
    progress jsonb NOT NULL,
    PRIMARY KEY (run_id, flow)
);

-- Temporal fires the schedules. This copy lets them outlive its database.
CREATE TABLE schedules (
    pipeline_id bigint PRIMARY KEY REFERENCES pipelines ON DELETE CASCADE,
    cron        text NOT NULL,
    timezone    text NOT NULL,
    paused      boolean NOT NULL,
    declared    boolean NOT NULL
);
