-- +goose Up

-- Users of an identity provider who have been removed. A token from before then
-- does not make them again. There is one row for each, which is kept.
CREATE TABLE removed_subjects (
    subject    text PRIMARY KEY,
    removed_at timestamptz NOT NULL
);
