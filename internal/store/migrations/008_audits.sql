-- +goose Up
-- The latest survey of each host that passed it.
CREATE TABLE audits (
    host TEXT PRIMARY KEY,
    at   INTEGER NOT NULL,
    spec TEXT NOT NULL -- hash
) STRICT;

CREATE INDEX events_by_lab ON events (lab);
CREATE INDEX events_by_seat ON events (lab, seat);
