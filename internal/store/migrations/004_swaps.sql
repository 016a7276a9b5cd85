-- +goose Up
ALTER TABLE intents RENAME COLUMN disk TO name; -- a remnant's id, or a snapshot's name
ALTER TABLE intents ADD COLUMN force INTEGER NOT NULL DEFAULT 0;
ALTER TABLE intents ADD COLUMN parcel TEXT NOT NULL DEFAULT 'null'; -- doc
-- What the reconciler last found in the way of an intent that it could take no further.
ALTER TABLE intents ADD COLUMN held TEXT NOT NULL DEFAULT 'null'; -- doc
