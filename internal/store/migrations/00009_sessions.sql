-- +goose Up
-- A browser's sign-in. It starts as a code, which is exchanged once for a cookie,
-- and it ends with the token that asked for it.
CREATE TABLE sessions (
    hash         bytea PRIMARY KEY,
    principal_id bigint NOT NULL REFERENCES principals ON DELETE CASCADE,
    token_id     bigint REFERENCES tokens ON DELETE CASCADE,
    -- NULL once the code has been used, and hash is the cookie's.
    redeem_by    timestamptz,
    expires_at   timestamptz NOT NULL
);
