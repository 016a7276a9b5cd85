-- +goose Up
ALTER TABLE intents ADD COLUMN host TEXT NOT NULL DEFAULT '';
ALTER TABLE intents ADD COLUMN disk TEXT NOT NULL DEFAULT ''; -- id

-- One row for each time that a host was powered down.
CREATE TABLE sleeps (
    host   TEXT NOT NULL,
    asleep INTEGER NOT NULL,
    awake  INTEGER NOT NULL, -- 0 while it lasts
    PRIMARY KEY (host, asleep)
) STRICT, WITHOUT ROWID;
