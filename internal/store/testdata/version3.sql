-- A dump of a state file in format version 3, as vclab wrote it after moving a UEFI machine between two
-- hosts in memory. Only its paths, password and secret were replaced. Never update it.
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE goose_db_version (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
INSERT INTO goose_db_version VALUES(1,0,1,'2027-01-02 13:34:41');
INSERT INTO goose_db_version VALUES(2,1,1,'2027-01-02 13:34:41');
INSERT INTO goose_db_version VALUES(3,2,1,'2027-01-02 13:34:41');
INSERT INTO goose_db_version VALUES(4,3,1,'2027-01-02 13:34:41');
CREATE TABLE controller (
    id     TEXT NOT NULL,
    secret TEXT NOT NULL,
    site   TEXT NOT NULL, -- doc
    tolled INTEGER NOT NULL, -- bells until then are in sessions
    pruned INTEGER NOT NULL
) STRICT;
INSERT INTO controller VALUES('95a604abf75f6cf8','NOTASECRET','{"name":"default","timezone":"Europe/London","uplink":{"subnet":"100.77.192.0/18"},"hosts":[{"name":"h1","uri":"qemu+ssh://h1/system","pool":"default","accel":"kvm","limits":{"capacity":{"cpus":0,"memory_bytes":0,"disk_bytes":0,"bandwidth_bps":0},"reserve":{"memory":0},"cpu_overcommit":4}},{"name":"h2","uri":"qemu+ssh://h2/system","pool":"default","accel":"kvm","limits":{"capacity":{"cpus":0,"memory_bytes":0,"disk_bytes":0,"bandwidth_bps":0},"reserve":{"memory":0},"cpu_overcommit":4}}]}',946684805020000000,946684801000000000);
CREATE TABLE labs  (name TEXT PRIMARY KEY, doc TEXT NOT NULL) STRICT;
INSERT INTO labs VALUES('a','{"name":"a","seats":["1"],"placement":"spread","user":"student","shutdown_timeout":60000000000,"machines":[{"name":"main","image":{"name":"tiny","disk":{"location":"/srv/lab/disk.raw","place":"/srv/lab/lab.toml:3: images.tiny.source"},"ready":{"console":"login:","agent":true,"timeout":600000000000}},"cpus":1,"memory":1073741824,"nics":[{"network":"uplink"}],"devices":{"uefi":true},"data":[{"name":"scratch","size":2147483648},{"name":"work","size":1073741824}]}],"images":[{"name":"tiny","disk":{"sha256":"6ab773c24726c2a9829252f927fe92e963d4d84de650f9215e7e91876ee67edd","size":4096,"path":"/srv/lab/disk.raw"},"format":"raw","virtual_size":4096}]}');
CREATE TABLE hosts (name TEXT PRIMARY KEY, doc TEXT NOT NULL) STRICT;
INSERT INTO hosts VALUES('h1','{"name":"h1"}');
INSERT INTO hosts VALUES('h2','{"name":"h2","uplinks":["100.77.192.0/18"]}');
CREATE TABLE pods (
    id   TEXT PRIMARY KEY,
    lab  TEXT NOT NULL,
    seat TEXT NOT NULL,
    doc  TEXT NOT NULL,
    UNIQUE (lab, seat)
) STRICT;
INSERT INTO pods VALUES('c6fde9eaac1f','a','1','{"id":"c6fde9eaac1f","lab":"a","seat":"1","host":"h2","created":"2000-01-01T00:00:01.02Z","user":"student","password":"not-a-password","machines":[{"id":"d87e6139ed0c","name":"main","domain":"vclab-a-1-main-d87e6139","uuid":"0b4f2f93-7dc5-5471-b557-75b77513fbfd","hostname":"a-1","instance":"d87e6139ed0c-1","generation":2,"disk":"vclab.default.a-1-main.c6fde9eaac1f.d87e6139ed0c.g2.qcow2","seed":"vclab.default.a-1-main.c6fde9eaac1f.d87e6139ed0c.g2.seed","image":{"name":"tiny","disk":{"sha256":"6ab773c24726c2a9829252f927fe92e963d4d84de650f9215e7e91876ee67edd","size":4096,"path":"/srv/lab/disk.raw"},"format":"raw","virtual_size":4096},"ready":{"console":"login:","agent":true,"timeout":600000000000},"machine_type":"pc-q35-7.2","cpu_model":"Nehalem","hardware":{"size":{"cpus":1,"memory_bytes":1073741824,"disk_bytes":4096,"bandwidth_bps":0},"nics":[{"network":"uplink","mac":"52:92:ce:1c:0b:f7","address":"100.77.192.2/18"}],"devices":{"uefi":true},"data":[{"name":"scratch","size":2147483648,"volume":"vclab.default.a-1-main.c6fde9eaac1f.d87e6139ed0c.g2.scratch.qcow2"},{"name":"work","size":1073741824,"volume":"vclab.default.a-1-main.c6fde9eaac1f.d87e6139ed0c.g2.work.qcow2"}],"variables":["nvram"]},"since":"2000-01-01T00:00:01.02Z","left":[{"id":"0517cf48c9c7","host":"h1","disk":"vclab.default.a-1-main.c6fde9eaac1f.d87e6139ed0c.g1.qcow2","size":4096,"image":{"name":"tiny","disk":{"sha256":"6ab773c24726c2a9829252f927fe92e963d4d84de650f9215e7e91876ee67edd","size":4096,"path":"/srv/lab/disk.raw"},"format":"raw","virtual_size":4096},"retired":"2000-01-01T00:00:05.02Z"},{"id":"095cb428e4b8","host":"h1","disk":"vclab.default.a-1-main.c6fde9eaac1f.d87e6139ed0c.g1.scratch.qcow2","size":2147483648,"image":{"name":"","disk":{"sha256":"","size":0,"path":""},"format":"","virtual_size":0},"retired":"2000-01-01T00:00:05.02Z","data":"scratch"},{"id":"ae4f5317fe0b","host":"h1","disk":"vclab.default.a-1-main.c6fde9eaac1f.d87e6139ed0c.g1.work.qcow2","size":1073741824,"image":{"name":"","disk":{"sha256":"","size":0,"path":""},"format":"","virtual_size":0},"retired":"2000-01-01T00:00:05.02Z","data":"work"}],"built":true,"data_built":["scratch","work"],"named":2,"used":true,"primed":true,"defined":"c0081b01d7dc","stamped":"9836b17df55e","revision":2,"obeyed":1,"boot":{"requested":"2000-01-01T00:00:01Z","dispatched":"2000-01-01T00:00:01.02Z","ready":"2000-01-01T00:00:01.02Z","released":"2000-01-01T00:00:03.02Z","cause":"always","cpu_share":0.015625,"memory_share":0.125,"run":1,"answered":true}}],"placed_by":"spread","hosts":"6391fad3d9d6","filtered":"68ccf3cd1d0f","moved":{"at":"2000-01-01T00:00:05.02Z","to":"h2"}}');
CREATE TABLE intents (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    wish    TEXT NOT NULL,
    lab     TEXT NOT NULL,
    seat    TEXT NOT NULL,
    machine TEXT NOT NULL,
    at      INTEGER NOT NULL,
    until   INTEGER NOT NULL,
    length  INTEGER NOT NULL,
    who     TEXT NOT NULL,
    settled INTEGER NOT NULL DEFAULT 0
, host TEXT NOT NULL DEFAULT '', disk TEXT NOT NULL DEFAULT '') STRICT;
INSERT INTO intents VALUES(1,'shutdown','a','','',946684802020000000,0,0,'',1,'','');
INSERT INTO intents VALUES(3,'restore-disk','a','1','main',946684807020000000,946688407020000000,0,'admin',0,'','0517cf48c9c7');
CREATE TABLE events (
    id      INTEGER PRIMARY KEY,
    at      INTEGER NOT NULL,
    kind    TEXT NOT NULL,
    lab     TEXT NOT NULL,
    seat    TEXT NOT NULL,
    machine TEXT NOT NULL,
    host    TEXT NOT NULL,
    who     TEXT NOT NULL,
    detail  TEXT NOT NULL
) STRICT;
INSERT INTO events VALUES(1,946684801020000000,'create','a','1','main','h1','','');
INSERT INTO events VALUES(2,946684801020000000,'requested','a','1','main','h1','','');
INSERT INTO events VALUES(3,946684801020000000,'dispatched','a','1','main','h1','','start');
INSERT INTO events VALUES(4,946684801020000000,'ready','a','1','main','h1','','20ms after the request');
INSERT INTO events VALUES(5,946684802020000000,'asked','a','','','','','shutdown');
INSERT INTO events VALUES(6,946684803020000000,'shutdown','a','1','main','h1','','');
INSERT INTO events VALUES(7,946684804020000000,'asked','a','1','','h2','admin','move');
INSERT INTO events VALUES(8,946684805020000000,'move','a','1','','h2','','from h1, off, 42 B in 0.0 s');
INSERT INTO events VALUES(9,946684807020000000,'asked','a','1','main','','admin','restore-disk 0517cf48c9c7');
CREATE TABLE boots (
    machine    TEXT NOT NULL, -- id
    requested  INTEGER NOT NULL,
    pod        TEXT NOT NULL, -- id
    lab        TEXT NOT NULL,
    seat       TEXT NOT NULL,
    host       TEXT NOT NULL,
    cause      TEXT NOT NULL, -- a reconcile.Cause
    bell       INTEGER NOT NULL, -- of the session that it was started for
    resumed    INTEGER NOT NULL,
    dispatched INTEGER NOT NULL,
    ready      INTEGER NOT NULL,
    released   INTEGER NOT NULL, -- when it was stopped, or found stopped
    machines   INTEGER NOT NULL, -- how many its pod had
    cpus       REAL NOT NULL, -- the machine's share of what its host may promise
    memory     REAL NOT NULL,
    scarcity   REAL NOT NULL, -- the share of hosts that could not take its pod when it was placed
    PRIMARY KEY (machine, requested)
) STRICT, WITHOUT ROWID;
INSERT INTO boots VALUES('d87e6139ed0c',946684801000000000,'c6fde9eaac1f','a','1','h1','always',0,0,946684801020000000,946684801020000000,946684803020000000,1,0.015625,0.125,0.0);
CREATE TABLE sessions (
    lab   TEXT NOT NULL,
    bell  INTEGER NOT NULL,
    ends  INTEGER NOT NULL,
    seats INTEGER NOT NULL,
    PRIMARY KEY (lab, bell)
) STRICT, WITHOUT ROWID;
CREATE TABLE runs     (at INTEGER PRIMARY KEY) STRICT;
CREATE TABLE problems (problem TEXT PRIMARY KEY) STRICT;
CREATE TABLE use (
    day            INTEGER NOT NULL,
    lab            TEXT NOT NULL,
    samples        INTEGER NOT NULL,
    cpus           REAL NOT NULL,
    cpus_squared   REAL NOT NULL,
    memory         REAL NOT NULL,
    memory_squared REAL NOT NULL,
    PRIMARY KEY (day, lab)
) STRICT, WITHOUT ROWID;
CREATE TABLE meters (doc TEXT NOT NULL) STRICT;
INSERT INTO meters VALUES('{}');
CREATE TABLE sleeps (
    host   TEXT NOT NULL,
    asleep INTEGER NOT NULL,
    awake  INTEGER NOT NULL, -- 0 while it lasts
    PRIMARY KEY (host, asleep)
) STRICT, WITHOUT ROWID;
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
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('goose_db_version',4);
INSERT INTO sqlite_sequence VALUES('intents',3);
CREATE INDEX open_turns ON turns (pod) WHERE ended = 0;
COMMIT;
PRAGMA user_version = 3;
