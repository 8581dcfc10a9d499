-- +goose Up
CREATE TABLE principals (
    id   bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE,
    kind text NOT NULL
);
INSERT INTO principals (name, kind) VALUES ('admin', 'user');

-- Everything that has an owner and can be granted. Grants name the id, so they
-- never pass to a new object that reuses a name.
CREATE TABLE objects (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    parent_id  bigint REFERENCES objects,
    class      text NOT NULL,
    name       text NOT NULL,
    owner_id   bigint NOT NULL REFERENCES principals,
    comment    text NOT NULL DEFAULT '',
    created_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (class, name)
);
