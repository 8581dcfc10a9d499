-- +goose Up

-- Parts on their way to a pipeline's shards, and the answers on their way back.
-- Nothing here is true until a commit names it, so a crash may empty the table.
CREATE UNLOGGED TABLE parts (
    round       text NOT NULL,
    shard       int NOT NULL,
    pipeline_id bigint NOT NULL,
    task        bytea NOT NULL,
    answer      bytea,
    posted_at   timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (round, shard)
);
CREATE INDEX unanswered_parts ON parts (pipeline_id, shard) WHERE answer IS NULL;
