-- +goose Up
CREATE TABLE principals (
    id             bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name           text NOT NULL UNIQUE,
    kind           text NOT NULL,
    -- What an identity provider last said: who this is, and in which groups.
    subject        text UNIQUE,
    claimed_groups text[],
    claimed_at     timestamptz
);
INSERT INTO principals (name, kind) VALUES ('admin', 'user'), ('admins', 'group'), ('users', 'group');

CREATE TABLE memberships (
    member_id bigint NOT NULL REFERENCES principals ON DELETE CASCADE,
    group_id  bigint NOT NULL REFERENCES principals ON DELETE CASCADE,
    PRIMARY KEY (member_id, group_id)
);
CREATE INDEX ON memberships (group_id);
INSERT INTO memberships (member_id, group_id) VALUES (1, 2);

CREATE TABLE tokens (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    principal_id bigint NOT NULL REFERENCES principals ON DELETE CASCADE,
    hash         bytea NOT NULL UNIQUE,
    bootstrap    boolean NOT NULL DEFAULT false,
    created_at   timestamptz NOT NULL DEFAULT now(),
    expires_at   timestamptz
);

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
INSERT INTO objects (class, name, owner_id) VALUES ('metastore', '', 1);

CREATE TABLE grants (
    object_id    bigint NOT NULL REFERENCES objects ON DELETE CASCADE,
    principal_id bigint NOT NULL REFERENCES principals ON DELETE CASCADE,
    privilege    text NOT NULL,
    PRIMARY KEY (object_id, principal_id, privilege)
);

-- Rego that administrators added to narrow access.
CREATE TABLE restrictions (
    name text PRIMARY KEY,
    rego text NOT NULL
);

-- Names, not ids: a record outlives the users and objects that it speaks of.
CREATE TABLE audit (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at          timestamptz NOT NULL DEFAULT clock_timestamp(),
    principal   text NOT NULL,
    origin      text NOT NULL,
    action      text NOT NULL,
    object_type text NOT NULL,
    object      text NOT NULL,
    allowed     boolean NOT NULL,
    reason      text NOT NULL,
    detail      text NOT NULL
);
CREATE INDEX ON audit USING brin (at);
