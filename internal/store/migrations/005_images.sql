-- +goose Up
-- The versions of each [images.NAME] table.
CREATE TABLE images (
    name TEXT PRIMARY KEY,
    doc  TEXT NOT NULL
) STRICT;
