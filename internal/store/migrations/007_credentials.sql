-- +goose Up
CREATE TABLE credentials (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    hash     BLOB NOT NULL UNIQUE, -- SHA-256 of the secret, which is kept nowhere
    kind     TEXT NOT NULL,
    person   TEXT NOT NULL,
    only_lab TEXT NOT NULL,
    admin    INTEGER NOT NULL,
    lab      TEXT NOT NULL,        -- with seat, what it was issued for
    seat     TEXT NOT NULL,
    link     INTEGER NOT NULL,     -- that a cookie was got with, or 0
    issued   INTEGER NOT NULL,
    expires  INTEGER NOT NULL
);
CREATE INDEX credentials_by_person ON credentials (person);
CREATE INDEX credentials_by_link ON credentials (link);
CREATE INDEX credentials_by_expiry ON credentials (expires);

-- One number tells a server whether the credentials that it remembers still hold.
CREATE TABLE revocations (count INTEGER NOT NULL);
INSERT INTO revocations VALUES (0);
