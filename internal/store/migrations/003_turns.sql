-- +goose Up
-- One row for each spell of a batch pod on its host. A time is 0 until it has come.
CREATE TABLE turns (
    pod      TEXT NOT NULL, -- id
    granted  INTEGER NOT NULL,
    arrived  INTEGER NOT NULL, -- of its job; the same in all the job's turns
    queued   INTEGER NOT NULL, -- when the wait for this turn began
    lab      TEXT NOT NULL,
    host     TEXT NOT NULL,
    share    REAL NOT NULL, -- the pod's dominant share of what its host may promise
    scarcity REAL NOT NULL,
    resumed  INTEGER NOT NULL,
    began    INTEGER NOT NULL,
    ready    INTEGER NOT NULL,
    ended    INTEGER NOT NULL,
    vacated  INTEGER NOT NULL,
    yielded  INTEGER NOT NULL, -- somebody was waiting when it ended
    final    INTEGER NOT NULL, -- its job was done
    PRIMARY KEY (pod, granted)
) STRICT, WITHOUT ROWID;

CREATE INDEX open_turns ON turns (pod) WHERE ended = 0;
