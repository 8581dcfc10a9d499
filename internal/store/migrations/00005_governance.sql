-- +goose Up
CREATE TABLE functions (
    id         bigint PRIMARY KEY REFERENCES objects ON DELETE CASCADE,
    definition jsonb NOT NULL
);

-- A row filter or a column's mask: an expression that a deploy declared, or a
-- function applied to columns. A function in use cannot be dropped.
CREATE TABLE policies (
    dataset_id  bigint NOT NULL REFERENCES datasets ON DELETE CASCADE,
    column_name text NOT NULL, -- empty for the row filter
    expression  text,
    function_id bigint REFERENCES functions,
    arguments   text[] NOT NULL DEFAULT '{}',
    PRIMARY KEY (dataset_id, column_name),
    CHECK ((expression IS NULL) <> (function_id IS NULL))
);
