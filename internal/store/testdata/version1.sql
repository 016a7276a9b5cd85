-- A dump of a state file in format version 1, as vclab wrote it during a session on two
-- hosts in memory. Only its paths, passwords and secret were replaced. Never update it.
BEGIN TRANSACTION;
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
INSERT INTO "boots" VALUES('472c392e527b',946684801000000000,'b8b4b431b1e1','intro','1','h1','always',0,0,946684801020000000,946684801020000000,0,1,0.015625,0.125,0.0);
INSERT INTO "boots" VALUES('65f8b33bf55d',946684801000000000,'e609d8025c77','intro','2','h2','always',0,0,946684801020000000,946684801020000000,946689614020000000,1,0.015625,0.125,0.0);
INSERT INTO "boots" VALUES('752d09793d66',946684801000000000,'7b9ef0dbeea3','os201','2','h1','first boot',0,0,946684801020000000,946684801020000000,946684804020000000,1,0.015625,0.125,0.0);
INSERT INTO "boots" VALUES('752d09793d66',946687063000000000,'7b9ef0dbeea3','os201','2','h1','session',946688400000000000,1,946687208020000000,946687208020000000,0,1,0.015625,0.125,0.0);
INSERT INTO "boots" VALUES('8fc366e45e43',946684801000000000,'0036280a2309','os201','1','h2','first boot',0,0,946684801020000000,946684801020000000,946684804020000000,1,0.015625,0.125,0.0);
INSERT INTO "boots" VALUES('8fc366e45e43',946687063000000000,'0036280a2309','os201','1','h2','session',946688400000000000,1,946687208020000000,946687208020000000,0,1,0.015625,0.125,0.0);
INSERT INTO "boots" VALUES('fae5467c2b10',946684801000000000,'28a40c894f62','intro','3','h1','always',0,0,946684801020000000,946684801020000000,0,1,0.015625,0.125,0.0);
CREATE TABLE controller (
    id     TEXT NOT NULL,
    secret TEXT NOT NULL,
    site   TEXT NOT NULL, -- doc
    tolled INTEGER NOT NULL, -- bells until then are in sessions
    pruned INTEGER NOT NULL
) STRICT;
INSERT INTO "controller" VALUES('c25823f0e882c0ff','NOTASECRET','{"name":"default","timezone":"Europe/London","uplink":{"subnet":"100.77.192.0/18"},"hosts":[{"name":"h1","uri":"qemu+tcp://h1/system","pool":"default","accel":"kvm","limits":{"capacity":{"cpus":0,"memory_bytes":0,"disk_bytes":0,"bandwidth_bps":0},"reserve":{"memory":0},"cpu_overcommit":4}},{"name":"h2","uri":"qemu+tcp://h2/system","pool":"default","accel":"kvm","limits":{"capacity":{"cpus":0,"memory_bytes":0,"disk_bytes":0,"bandwidth_bps":0},"reserve":{"memory":0},"cpu_overcommit":4}}]}',946689614020000000,946684801000000000);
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
INSERT INTO "events" VALUES(1,946684801020000000,'create','intro','1','main','h1','','');
INSERT INTO "events" VALUES(2,946684801020000000,'requested','intro','1','main','h1','','');
INSERT INTO "events" VALUES(3,946684801020000000,'create','intro','2','main','h2','','');
INSERT INTO "events" VALUES(4,946684801020000000,'requested','intro','2','main','h2','','');
INSERT INTO "events" VALUES(5,946684801020000000,'create','intro','3','main','h1','','');
INSERT INTO "events" VALUES(6,946684801020000000,'requested','intro','3','main','h1','','');
INSERT INTO "events" VALUES(7,946684801020000000,'create','os201','1','main','h2','','');
INSERT INTO "events" VALUES(8,946684801020000000,'requested','os201','1','main','h2','','');
INSERT INTO "events" VALUES(9,946684801020000000,'create','os201','2','main','h1','','');
INSERT INTO "events" VALUES(10,946684801020000000,'requested','os201','2','main','h1','','');
INSERT INTO "events" VALUES(11,946684801020000000,'dispatched','intro','1','main','h1','','start');
INSERT INTO "events" VALUES(12,946684801020000000,'dispatched','os201','2','main','h1','','start');
INSERT INTO "events" VALUES(13,946684801020000000,'dispatched','intro','2','main','h2','','start');
INSERT INTO "events" VALUES(14,946684801020000000,'dispatched','intro','3','main','h1','','start');
INSERT INTO "events" VALUES(15,946684801020000000,'ready','intro','1','main','h1','','20ms after the request');
INSERT INTO "events" VALUES(16,946684801020000000,'ready','intro','3','main','h1','','20ms after the request');
INSERT INTO "events" VALUES(17,946684801020000000,'dispatched','os201','1','main','h2','','start');
INSERT INTO "events" VALUES(18,946684801020000000,'ready','intro','2','main','h2','','20ms after the request');
INSERT INTO "events" VALUES(19,946684801020000000,'ready','os201','1','main','h2','','20ms after the request');
INSERT INTO "events" VALUES(20,946684801020000000,'ready','os201','2','main','h1','','20ms after the request');
INSERT INTO "events" VALUES(21,946684804020000000,'save','os201','1','main','h2','','');
INSERT INTO "events" VALUES(22,946684804020000000,'save','os201','2','main','h1','','');
INSERT INTO "events" VALUES(23,946687208020000000,'requested','os201','1','main','h2','','');
INSERT INTO "events" VALUES(24,946687208020000000,'requested','os201','2','main','h1','','');
INSERT INTO "events" VALUES(25,946687208020000000,'dispatched','os201','2','main','h1','','resume');
INSERT INTO "events" VALUES(26,946687208020000000,'dispatched','os201','1','main','h2','','resume');
INSERT INTO "events" VALUES(27,946687208020000000,'ready','os201','2','main','h1','','2m25.02s after the request');
INSERT INTO "events" VALUES(28,946687208020000000,'ready','os201','1','main','h2','','2m25.02s after the request');
INSERT INTO "events" VALUES(29,946689613020000000,'asked','intro','2','','','','shutdown');
INSERT INTO "events" VALUES(30,946689614020000000,'shutdown','intro','2','main','h2','','');
INSERT INTO "events" VALUES(31,946689615020000000,'asked','intro','3','','','','purge');
CREATE TABLE goose_db_version (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
INSERT INTO "goose_db_version" VALUES(1,0,1,'2027-01-02 09:35:53');
INSERT INTO "goose_db_version" VALUES(2,1,1,'2027-01-02 09:35:53');
CREATE TABLE hosts (name TEXT PRIMARY KEY, doc TEXT NOT NULL) STRICT;
INSERT INTO "hosts" VALUES('h1','{"name":"h1","uplinks":["100.77.192.0/18"]}');
INSERT INTO "hosts" VALUES('h2','{"name":"h2","uplinks":["100.77.192.0/18"]}');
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
) STRICT;
INSERT INTO "intents" VALUES(1,'shutdown','intro','2','',946689613020000000,0,0,'',1);
INSERT INTO "intents" VALUES(2,'purge','intro','3','',946689615020000000,946693215020000000,0,'',0);
CREATE TABLE labs  (name TEXT PRIMARY KEY, doc TEXT NOT NULL) STRICT;
INSERT INTO "labs" VALUES('intro','{"name":"intro","seats":["1","2","3"],"placement":"spread","user":"student","shutdown_timeout":60000000000,"machines":[{"name":"main","image":{"name":"tiny","disk":{"location":"/srv/vclab/disk.raw","place":"/srv/vclab/lab.toml:3: images.tiny.source"},"ready":{"console":"login:","agent":true,"timeout":600000000000}},"cpus":1,"memory":1073741824,"nics":[{"network":"uplink"}]}],"images":[{"name":"tiny","disk":{"sha256":"6ab773c24726c2a9829252f927fe92e963d4d84de650f9215e7e91876ee67edd","size":4096,"path":"/srv/vclab/disk.raw"},"format":"raw","virtual_size":4096}]}');
INSERT INTO "labs" VALUES('os201','{"name":"os201","seats":["1","2"],"timetable":{"sessions":[{"start":"2000-01-01T01:00:00Z","end":"2000-01-01T02:00:00Z"},{"start":"2000-01-08T01:00:00Z","end":"2000-01-08T02:00:00Z"}]},"placement":"spread","user":"student","shutdown_timeout":60000000000,"machines":[{"name":"main","image":{"name":"tiny","disk":{"location":"/srv/vclab/disk.raw","place":"/srv/vclab/lab.toml:3: images.tiny.source"},"ready":{"console":"login:","agent":true,"timeout":600000000000}},"cpus":1,"memory":1073741824,"nics":[{"network":"uplink"}]}],"images":[{"name":"tiny","disk":{"sha256":"6ab773c24726c2a9829252f927fe92e963d4d84de650f9215e7e91876ee67edd","size":4096,"path":"/srv/vclab/disk.raw"},"format":"raw","virtual_size":4096}]}');
CREATE TABLE meters (doc TEXT NOT NULL) STRICT;
INSERT INTO "meters" VALUES('{"002c0c35-405d-5f9a-8b23-6c21c80b9b11":{"run":3,"cpu":1000000000,"at":"2000-01-01T01:20:14.02Z"},"68ee61a3-e9cc-5f4b-8c9a-c0724a4daea5":{"run":1,"cpu":1000000000,"at":"2000-01-01T01:20:14.02Z"},"8a1475a1-0fff-590c-9902-bacfc143f462":{"run":3,"cpu":1000000000,"at":"2000-01-01T01:20:14.02Z"},"9ec7b4dc-4dce-569b-a63e-d145c187dab7":{"run":4,"cpu":1000000000,"at":"2000-01-01T01:20:14.02Z"},"d1755389-583d-5cea-94bf-784e619cd1dd":{"run":1,"cpu":1000000000,"at":"2000-01-01T01:20:14.02Z"}}');
CREATE TABLE pods (
    id   TEXT PRIMARY KEY,
    lab  TEXT NOT NULL,
    seat TEXT NOT NULL,
    doc  TEXT NOT NULL,
    UNIQUE (lab, seat)
) STRICT;
INSERT INTO "pods" VALUES('b8b4b431b1e1','intro','1','{"id":"b8b4b431b1e1","lab":"intro","seat":"1","host":"h1","created":"2000-01-01T00:00:01.02Z","user":"student","password":"not-a-password","machines":[{"id":"472c392e527b","name":"main","domain":"vclab-intro-1-main-472c392e","uuid":"68ee61a3-e9cc-5f4b-8c9a-c0724a4daea5","hostname":"intro-1","instance":"472c392e527b-1","generation":1,"disk":"vclab.default.intro-1-main.b8b4b431b1e1.472c392e527b.g1.qcow2","seed":"vclab.default.intro-1-main.b8b4b431b1e1.472c392e527b.g1.seed","image":{"name":"tiny","disk":{"sha256":"6ab773c24726c2a9829252f927fe92e963d4d84de650f9215e7e91876ee67edd","size":4096,"path":"/srv/vclab/disk.raw"},"format":"raw","virtual_size":4096},"ready":{"console":"login:","agent":true,"timeout":600000000000},"machine_type":"pc-i440fx-7.2","cpu_model":"Nehalem","hardware":{"size":{"cpus":1,"memory_bytes":1073741824,"disk_bytes":4096,"bandwidth_bps":0},"nics":[{"network":"uplink","mac":"52:e8:87:36:65:78","address":"100.77.192.2/18"}]},"since":"2000-01-01T00:00:01.02Z","built":true,"used":true,"primed":true,"defined":"ebbf7c7deb62","stamped":"b4ce0fbc6b46","revision":1,"boot":{"requested":"2000-01-01T00:00:01Z","dispatched":"2000-01-01T00:00:01.02Z","ready":"2000-01-01T00:00:01.02Z","cause":"always","cpu_share":0.015625,"memory_share":0.125,"run":1,"answered":true}}],"placed_by":"spread","hosts":"e8f8a655e0af","filtered":"37edccae0ec6"}');
INSERT INTO "pods" VALUES('e609d8025c77','intro','2','{"id":"e609d8025c77","lab":"intro","seat":"2","host":"h2","created":"2000-01-01T00:00:01.02Z","user":"student","password":"not-a-password","machines":[{"id":"65f8b33bf55d","name":"main","domain":"vclab-intro-2-main-65f8b33b","uuid":"d1755389-583d-5cea-94bf-784e619cd1dd","hostname":"intro-2","instance":"65f8b33bf55d-1","generation":1,"disk":"vclab.default.intro-2-main.e609d8025c77.65f8b33bf55d.g1.qcow2","seed":"vclab.default.intro-2-main.e609d8025c77.65f8b33bf55d.g1.seed","image":{"name":"tiny","disk":{"sha256":"6ab773c24726c2a9829252f927fe92e963d4d84de650f9215e7e91876ee67edd","size":4096,"path":"/srv/vclab/disk.raw"},"format":"raw","virtual_size":4096},"ready":{"console":"login:","agent":true,"timeout":600000000000},"machine_type":"pc-i440fx-7.2","cpu_model":"Nehalem","hardware":{"size":{"cpus":1,"memory_bytes":1073741824,"disk_bytes":4096,"bandwidth_bps":0},"nics":[{"network":"uplink","mac":"52:d1:10:b2:d4:e8","address":"100.77.192.3/18"}]},"since":"2000-01-01T00:00:01.02Z","built":true,"used":true,"primed":true,"defined":"7fe30b30ddc0","stamped":"a685465f3df7","revision":1,"obeyed":1,"boot":{"requested":"2000-01-01T00:00:01Z","dispatched":"2000-01-01T00:00:01.02Z","ready":"2000-01-01T00:00:01.02Z","released":"2000-01-01T01:20:14.02Z","cause":"always","cpu_share":0.015625,"memory_share":0.125,"run":1,"answered":true}}],"placed_by":"spread","turn":1,"hosts":"e8f8a655e0af","filtered":"4546ab3f22f1"}');
INSERT INTO "pods" VALUES('28a40c894f62','intro','3','{"id":"28a40c894f62","lab":"intro","seat":"3","host":"h1","created":"2000-01-01T00:00:01.02Z","user":"student","password":"not-a-password","machines":[{"id":"fae5467c2b10","name":"main","domain":"vclab-intro-3-main-fae5467c","uuid":"002c0c35-405d-5f9a-8b23-6c21c80b9b11","hostname":"intro-3","instance":"fae5467c2b10-1","generation":1,"disk":"vclab.default.intro-3-main.28a40c894f62.fae5467c2b10.g1.qcow2","seed":"vclab.default.intro-3-main.28a40c894f62.fae5467c2b10.g1.seed","image":{"name":"tiny","disk":{"sha256":"6ab773c24726c2a9829252f927fe92e963d4d84de650f9215e7e91876ee67edd","size":4096,"path":"/srv/vclab/disk.raw"},"format":"raw","virtual_size":4096},"ready":{"console":"login:","agent":true,"timeout":600000000000},"machine_type":"pc-i440fx-7.2","cpu_model":"Nehalem","hardware":{"size":{"cpus":1,"memory_bytes":1073741824,"disk_bytes":4096,"bandwidth_bps":0},"nics":[{"network":"uplink","mac":"52:1a:41:c8:23:3e","address":"100.77.192.4/18"}]},"since":"2000-01-01T00:00:01.02Z","built":true,"used":true,"primed":true,"defined":"998ed98f38a6","stamped":"a5432350b6f0","revision":1,"boot":{"requested":"2000-01-01T00:00:01Z","dispatched":"2000-01-01T00:00:01.02Z","ready":"2000-01-01T00:00:01.02Z","cause":"always","cpu_share":0.015625,"memory_share":0.125,"run":3,"answered":true}}],"placed_by":"spread","turn":2,"hosts":"e8f8a655e0af","filtered":"9620b457df5e"}');
INSERT INTO "pods" VALUES('0036280a2309','os201','1','{"id":"0036280a2309","lab":"os201","seat":"1","host":"h2","created":"2000-01-01T00:00:01.02Z","user":"student","password":"not-a-password","machines":[{"id":"8fc366e45e43","name":"main","domain":"vclab-os201-1-main-8fc366e4","uuid":"8a1475a1-0fff-590c-9902-bacfc143f462","hostname":"os201-1","instance":"8fc366e45e43-1","generation":1,"disk":"vclab.default.os201-1-main.0036280a2309.8fc366e45e43.g1.qcow2","seed":"vclab.default.os201-1-main.0036280a2309.8fc366e45e43.g1.seed","image":{"name":"tiny","disk":{"sha256":"6ab773c24726c2a9829252f927fe92e963d4d84de650f9215e7e91876ee67edd","size":4096,"path":"/srv/vclab/disk.raw"},"format":"raw","virtual_size":4096},"ready":{"console":"login:","agent":true,"timeout":600000000000},"machine_type":"pc-i440fx-7.2","cpu_model":"Nehalem","hardware":{"size":{"cpus":1,"memory_bytes":1073741824,"disk_bytes":4096,"bandwidth_bps":0},"nics":[{"network":"uplink","mac":"52:4f:e4:d5:61:05","address":"100.77.192.5/18"}]},"since":"2000-01-01T00:00:01.02Z","built":true,"used":true,"primed":true,"defined":"c76ec97d6da5","stamped":"c62417ccb4d2","revision":1,"lease":{"bell":"2000-01-01T01:00:00Z"},"boot":{"requested":"2000-01-01T00:37:43Z","dispatched":"2000-01-01T00:40:08.02Z","ready":"2000-01-01T00:40:08.02Z","cause":"session","bell":"2000-01-01T01:00:00Z","cpu_share":0.015625,"memory_share":0.125,"resumed":true,"run":3,"answered":true}}],"placed_by":"spread","turn":3,"hosts":"e8f8a655e0af","filtered":"99d3641fae3c"}');
INSERT INTO "pods" VALUES('7b9ef0dbeea3','os201','2','{"id":"7b9ef0dbeea3","lab":"os201","seat":"2","host":"h1","created":"2000-01-01T00:00:01.02Z","user":"student","password":"not-a-password","machines":[{"id":"752d09793d66","name":"main","domain":"vclab-os201-2-main-752d0979","uuid":"9ec7b4dc-4dce-569b-a63e-d145c187dab7","hostname":"os201-2","instance":"752d09793d66-1","generation":1,"disk":"vclab.default.os201-2-main.7b9ef0dbeea3.752d09793d66.g1.qcow2","seed":"vclab.default.os201-2-main.7b9ef0dbeea3.752d09793d66.g1.seed","image":{"name":"tiny","disk":{"sha256":"6ab773c24726c2a9829252f927fe92e963d4d84de650f9215e7e91876ee67edd","size":4096,"path":"/srv/vclab/disk.raw"},"format":"raw","virtual_size":4096},"ready":{"console":"login:","agent":true,"timeout":600000000000},"machine_type":"pc-i440fx-7.2","cpu_model":"Nehalem","hardware":{"size":{"cpus":1,"memory_bytes":1073741824,"disk_bytes":4096,"bandwidth_bps":0},"nics":[{"network":"uplink","mac":"52:b5:79:d1:ae:8d","address":"100.77.192.6/18"}]},"since":"2000-01-01T00:00:01.02Z","built":true,"used":true,"primed":true,"defined":"855e63611941","stamped":"60897ba9030b","revision":1,"lease":{"bell":"2000-01-01T01:00:00Z"},"boot":{"requested":"2000-01-01T00:37:43Z","dispatched":"2000-01-01T00:40:08.02Z","ready":"2000-01-01T00:40:08.02Z","cause":"session","bell":"2000-01-01T01:00:00Z","cpu_share":0.015625,"memory_share":0.125,"resumed":true,"run":4,"answered":true}}],"placed_by":"spread","turn":4,"hosts":"e8f8a655e0af","filtered":"8eef3ab53eca"}');
CREATE TABLE problems (problem TEXT PRIMARY KEY) STRICT;
CREATE TABLE runs     (at INTEGER PRIMARY KEY) STRICT;
INSERT INTO "runs" VALUES(946684801000000000);
INSERT INTO "runs" VALUES(946685405020000000);
INSERT INTO "runs" VALUES(946686006020000000);
INSERT INTO "runs" VALUES(946686607020000000);
INSERT INTO "runs" VALUES(946687208020000000);
INSERT INTO "runs" VALUES(946687809020000000);
INSERT INTO "runs" VALUES(946688410020000000);
INSERT INTO "runs" VALUES(946689011020000000);
INSERT INTO "runs" VALUES(946689612020000000);
INSERT INTO "runs" VALUES(946689614020000000);
CREATE TABLE sessions (
    lab   TEXT NOT NULL,
    bell  INTEGER NOT NULL,
    ends  INTEGER NOT NULL,
    seats INTEGER NOT NULL,
    PRIMARY KEY (lab, bell)
) STRICT, WITHOUT ROWID;
INSERT INTO "sessions" VALUES('os201',946688400000000000,946692000000000000,2);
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
INSERT INTO "use" VALUES(10957,'intro',24,0.0,0.0,12884901888.0,6.91752902764108185606e+18);
INSERT INTO "use" VALUES(10957,'os201',8,0.0,0.0,4294967296.0,2.30584300921369395195e+18);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('goose_db_version',2);
INSERT INTO "sqlite_sequence" VALUES('intents',2);
COMMIT;
PRAGMA user_version = 1;
