-- +goose Up

-- What ALTER TABLE had set on datasets that were then dropped. It returns when the
-- same pipeline, or one of the same owner, makes the name again.
CREATE TABLE dropped_policies (
    dataset_name text NOT NULL,
    pipeline_id  bigint,
    owner_id     bigint NOT NULL,
    column_name  text NOT NULL,
    function_id  bigint REFERENCES functions ON DELETE SET NULL,
    arguments    text[] NOT NULL
);
CREATE INDEX ON dropped_policies (dataset_name);

-- A policy with neither is one that returned without its function. It denies every read.
ALTER TABLE policies DROP CONSTRAINT policies_check, ADD CHECK (expression IS NULL OR function_id IS NULL);
