-- +goose Up
ALTER TABLE intents ADD COLUMN begins INTEGER NOT NULL DEFAULT 0; -- of a booking
