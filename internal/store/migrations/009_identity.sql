-- +goose Up
-- Which file this ledger was last known to be up to date in. A copy of it is another file.
ALTER TABLE controller ADD COLUMN file TEXT NOT NULL DEFAULT '';
