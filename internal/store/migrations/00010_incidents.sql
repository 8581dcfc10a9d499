-- +goose Up
-- What the people that a pipeline's on_failure names were last told.
CREATE TABLE incidents (
    pipeline_id bigint PRIMARY KEY REFERENCES pipelines ON DELETE CASCADE,
    number      bigint NOT NULL,
    condition   text NOT NULL
);

-- Notices on their way, each to one recipient.
CREATE TABLE notices (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    pipeline_id bigint NOT NULL REFERENCES pipelines ON DELETE CASCADE,
    recipient   text NOT NULL,
    content     jsonb NOT NULL,
    attempts    integer NOT NULL DEFAULT 0,
    due_at      timestamptz NOT NULL DEFAULT now()
);

-- The run was stopped while Temporal was off, so its workflow has yet to be ended.
ALTER TABLE runs ADD disowned boolean NOT NULL DEFAULT false;
