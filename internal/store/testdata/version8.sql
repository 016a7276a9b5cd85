-- A dump of a state file after real use. Only its passwords and secret were replaced. Never update it.
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE goose_db_version (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
INSERT INTO goose_db_version VALUES(1,0,1,'2027-01-02 15:23:50');
INSERT INTO goose_db_version VALUES(2,1,1,'2027-01-02 15:23:50');
INSERT INTO goose_db_version VALUES(3,2,1,'2027-01-02 15:23:50');
INSERT INTO goose_db_version VALUES(4,3,1,'2027-01-02 15:23:50');
INSERT INTO goose_db_version VALUES(5,4,1,'2027-01-02 15:23:50');
INSERT INTO goose_db_version VALUES(6,5,1,'2027-01-02 15:23:50');
INSERT INTO goose_db_version VALUES(7,6,1,'2027-01-02 15:23:50');
INSERT INTO goose_db_version VALUES(8,7,1,'2027-01-02 15:23:50');
INSERT INTO goose_db_version VALUES(9,8,1,'2027-01-02 15:23:50');
CREATE TABLE controller (
    id     TEXT NOT NULL,
    secret TEXT NOT NULL,
    site   TEXT NOT NULL, -- doc
    tolled INTEGER NOT NULL, -- bells until then are in sessions
    pruned INTEGER NOT NULL
) STRICT;
INSERT INTO controller VALUES('bd23b373832414b7','NOTASECRET','{"name":"default","timezone":"UTC","uplink":{"subnet":"100.77.192.0/18"},"hosts":[{"name":"h1","uri":"qemu+unix:///system?socket=/tmp/bed4795375/h1/sock","pool":"default","accel":"tcg","labels":{"name":"h1"},"limits":{"capacity":{"cpus":0,"memory_bytes":0,"disk_bytes":0,"bandwidth_bps":0},"reserve":{},"cpu_overcommit":10},"migration_address":"10.77.0.1"},{"name":"h2","uri":"qemu+unix:///system?socket=/tmp/bed4795375/h2/sock","pool":"default","accel":"tcg","labels":{"name":"h2"},"limits":{"capacity":{"cpus":0,"memory_bytes":0,"disk_bytes":0,"bandwidth_bps":0},"reserve":{},"cpu_overcommit":10},"migration_address":"10.77.0.2"},{"name":"h3","uri":"qemu+unix:///system?socket=/tmp/bed4795375/h3/sock","pool":"default","accel":"tcg","labels":{"name":"h3"},"limits":{"capacity":{"cpus":0,"memory_bytes":0,"disk_bytes":0,"bandwidth_bps":0},"reserve":{},"cpu_overcommit":4},"draining":true,"sleep":"TESTBED_DIR=/tmp/bed4795375 ./testbed crash 3","wake":"TESTBED_DIR=/tmp/bed4795375 ./testbed restart 3"}]}',1798903507405216249,1798903430449518391);
CREATE TABLE labs  (name TEXT PRIMARY KEY, doc TEXT NOT NULL) STRICT;
INSERT INTO labs VALUES('intro','{"name":"intro","seats":["ada","bob"],"placement":"spread","user":"student","shutdown_timeout":1000000000,"machines":[{"name":"main","image":{"name":"tiny","disk":{"location":"/tmp/TestFixturesHaveEveryTableFilled3830798334/001/sector.raw","place":"lab.toml:25: images.tiny.source"},"ready":{"console":"READY","timeout":180000000000}},"cpus":1,"memory":134217728,"nics":[{"network":"uplink"}],"data":[{"name":"work","size":8388608,"keep":true}]}],"images":[{"name":"tiny","disk":{"sha256":"8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559","size":1376256,"path":"/tmp/TestFixturesHaveEveryTableFilled3830798334/001/vclab-state/images/8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559.qcow2"},"format":"qcow2","virtual_size":1048576}]}');
INSERT INTO labs VALUES('net','{"name":"net","seats":["1"],"placement":"spread","user":"student","shutdown_timeout":60000000000,"networks":[{"name":"lan","subnet":"192.168.50.0/24"}],"machines":[{"name":"client","image":{"name":"tiny","disk":{"location":"/tmp/TestFixturesHaveEveryTableFilled3830798334/001/sector.raw","place":"lab.toml:25: images.tiny.source"},"ready":{"console":"READY","timeout":180000000000}},"cpus":1,"memory":134217728,"nics":[{"network":"lan","address":"192.168.50.20"}]},{"name":"router","image":{"name":"tiny","disk":{"location":"/tmp/TestFixturesHaveEveryTableFilled3830798334/001/sector.raw","place":"lab.toml:25: images.tiny.source"},"ready":{"console":"READY","timeout":180000000000}},"cpus":1,"memory":134217728,"nics":[{"network":"uplink"},{"network":"lan","address":"192.168.50.10"}]}],"images":[{"name":"tiny","disk":{"sha256":"8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559","size":1376256,"path":"/tmp/TestFixturesHaveEveryTableFilled3830798334/001/vclab-state/images/8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559.qcow2"},"format":"qcow2","virtual_size":1048576}]}');
INSERT INTO labs VALUES('class','{"name":"class","seats":["1"],"timetable":{"sessions":[{"start":"2027-01-02T15:25:05Z","end":"2027-01-02T16:25:05Z"},{"start":"2027-01-09T15:24:45Z","end":"2027-01-09T16:24:45Z"}]},"placement":"spread","user":"student","shutdown_timeout":60000000000,"machines":[{"name":"main","image":{"name":"tiny","disk":{"location":"/tmp/TestFixturesHaveEveryTableFilled3830798334/001/sector.raw","place":"lab.toml:25: images.tiny.source"},"ready":{"console":"READY","timeout":180000000000}},"cpus":1,"memory":134217728}],"images":[{"name":"tiny","disk":{"sha256":"8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559","size":1376256,"path":"/tmp/TestFixturesHaveEveryTableFilled3830798334/001/vclab-state/images/8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559.qcow2"},"format":"qcow2","virtual_size":1048576}]}');
INSERT INTO labs VALUES('huge','{"name":"huge","seats":["1"],"placement":"spread","user":"student","shutdown_timeout":60000000000,"machines":[{"name":"main","image":{"name":"tiny","disk":{"location":"/tmp/TestFixturesHaveEveryTableFilled3830798334/001/sector.raw","place":"lab.toml:25: images.tiny.source"},"ready":{"console":"READY","timeout":180000000000}},"cpus":1000,"memory":134217728,"nics":[{"network":"uplink"}]}],"images":[{"name":"tiny","disk":{"sha256":"8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559","size":1376256,"path":"/tmp/TestFixturesHaveEveryTableFilled3830798334/001/vclab-state/images/8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559.qcow2"},"format":"qcow2","virtual_size":1048576}]}');
INSERT INTO labs VALUES('render','{"name":"render","seats":["1"],"on_request":true,"batch":true,"work":2000000000,"placement":"spread","user":"student","shutdown_timeout":60000000000,"machines":[{"name":"main","image":{"name":"tiny","disk":{"location":"/tmp/TestFixturesHaveEveryTableFilled3830798334/001/sector.raw","place":"lab.toml:25: images.tiny.source"},"ready":{"console":"READY","timeout":180000000000}},"cpus":1,"memory":134217728}],"images":[{"name":"tiny","disk":{"sha256":"8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559","size":1376256,"path":"/tmp/TestFixturesHaveEveryTableFilled3830798334/001/vclab-state/images/8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559.qcow2"},"format":"qcow2","virtual_size":1048576}]}');
CREATE TABLE hosts (name TEXT PRIMARY KEY, doc TEXT NOT NULL) STRICT;
INSERT INTO hosts VALUES('h1','{"name":"h1","uplinks":["100.77.192.0/18"],"costs":[{"lab":"intro","resumed":false,"each":437162415,"longest":540836287,"machines":3},{"lab":"net","resumed":false,"each":317287501,"longest":634575002,"machines":2}]}');
INSERT INTO hosts VALUES('h2','{"name":"h2","uplinks":["100.77.192.0/18"],"costs":[{"lab":"render","resumed":false,"each":365931835,"longest":365931835,"machines":1},{"lab":"class","resumed":false,"each":369621962,"longest":369621962,"machines":1}]}');
INSERT INTO hosts VALUES('h3','{"name":"h3","sleep":{"asked":"2027-01-02T15:24:52.184554712Z","down":"2027-01-02T15:24:53.188076133Z","last":{"name":"h3","answered":true,"hostname":"h3","pool":{"uuid":"adec0efc-62fe-4e0f-9e57-4e352c81d05c","capacity_bytes":270553174016,"available_bytes":228766707712,"volumes":[{"name":"vclab.default.controller.bd23b373832414b7","capacity_bytes":0,"allocation_bytes":0},{"name":"vclab.default.host.h3","capacity_bytes":0,"allocation_bytes":0}]},"domains":[],"facts":{"hypervisor":"QEMU","hypervisor_version":"7.2.22","libvirt_version":"9.0.0","arch":"x86_64","cpus":2,"memory_bytes":25273532416,"accels":["kvm","tcg"],"machine_types":["pc-i440fx-7.2","pc-i440fx-7.1","pc-i440fx-7.0","pc-i440fx-6.2","pc-i440fx-6.1","pc-i440fx-6.0","pc-i440fx-5.2","pc-i440fx-5.1","pc-i440fx-5.0","pc-i440fx-4.2","pc-i440fx-4.1","pc-i440fx-4.0","pc-i440fx-3.1","pc-i440fx-3.0","pc-i440fx-2.12","pc-i440fx-2.11","pc-i440fx-2.10","pc-i440fx-2.9","pc-i440fx-2.8","pc-i440fx-2.7","pc-i440fx-2.6","pc-i440fx-2.5","pc-i440fx-2.4","pc-i440fx-2.3","pc-i440fx-2.2","pc-i440fx-2.1","pc-i440fx-2.0"],"modern_machine_types":["pc-q35-7.2","pc-q35-7.1","pc-q35-7.0","pc-q35-6.2","pc-q35-6.1","pc-q35-6.0","pc-q35-5.2","pc-q35-5.1","pc-q35-5.0","pc-q35-4.2","pc-q35-4.1","pc-q35-4.0.1","pc-q35-4.0","pc-q35-3.1","pc-q35-3.0","pc-q35-2.12","pc-q35-2.11","pc-q35-2.10","pc-q35-2.9","pc-q35-2.8","pc-q35-2.7","pc-q35-2.6","pc-q35-2.5","pc-q35-2.4"],"cpu_models":["Nehalem","Westmere","Penryn","qemu64"],"networks":true}},"addresses":["192.0.2.2"]}}');
CREATE TABLE pods (
    id   TEXT PRIMARY KEY,
    lab  TEXT NOT NULL,
    seat TEXT NOT NULL,
    doc  TEXT NOT NULL,
    UNIQUE (lab, seat)
) STRICT;
INSERT INTO pods VALUES('a9e7b96f3383','intro','ada','{"id":"a9e7b96f3383","lab":"intro","seat":"ada","host":"h2","created":"2027-01-02T15:23:50.837133804Z","user":"student","password":"not-a-password","machines":[{"id":"215e01f8ff4b","name":"main","domain":"vclab-intro-ada-main-215e01f8","uuid":"92f4fa67-f990-5c94-ac87-3241355a4198","hostname":"intro-ada","instance":"215e01f8ff4b-1","generation":4,"disk":"vclab.default.intro-ada-main.a9e7b96f3383.215e01f8ff4b.g2.qcow2","seed":"vclab.default.intro-ada-main.a9e7b96f3383.215e01f8ff4b.g2.seed","image":{"name":"tiny","disk":{"sha256":"85d8902bd9c09eaef1bf2034543cc3c6fd6a7b6f6192a533595d9ae1e30d7e8e","size":1048576,"path":"/tmp/TestFixturesHaveEveryTableFilled3830798334/001/sector.raw"},"format":"raw","virtual_size":1048576},"ready":{"console":"READY","timeout":180000000000},"machine_type":"pc-i440fx-7.2","cpu_model":"Nehalem","hardware":{"size":{"cpus":1,"memory_bytes":134217728,"disk_bytes":1048576,"bandwidth_bps":0},"nics":[{"network":"uplink","mac":"52:6f:43:de:3e:43","address":"100.77.192.2/18"}],"data":[{"name":"work","size":8388608,"volume":"vclab.default.intro-ada-main.a9e7b96f3383.215e01f8ff4b.g2.work.qcow2"}],"screen":true},"since":"2027-01-02T15:23:50.837133804Z","left":[{"id":"b513f409b2dd","host":"h1","disk":"vclab.default.intro-ada-main.a9e7b96f3383.215e01f8ff4b.g1.qcow2","size":1048576,"image":{"name":"tiny","disk":{"sha256":"85d8902bd9c09eaef1bf2034543cc3c6fd6a7b6f6192a533595d9ae1e30d7e8e","size":1048576,"path":"/tmp/TestFixturesHaveEveryTableFilled3830798334/001/sector.raw"},"format":"raw","virtual_size":1048576},"retired":"2027-01-02T15:24:13.460350292Z","instance":"215e01f8ff4b-1","ready":{"console":"READY","timeout":180000000000},"seed":"vclab.default.intro-ada-main.a9e7b96f3383.215e01f8ff4b.g1.seed"},{"id":"6d50ac7f3085","host":"h1","disk":"vclab.default.intro-ada-main.a9e7b96f3383.215e01f8ff4b.g1.work.qcow2","size":8388608,"image":{"name":"","disk":{"sha256":"","size":0,"path":""},"format":"","virtual_size":0},"retired":"2027-01-02T15:24:13.460350292Z","data":"work"},{"id":"0d0b4e051254","host":"h2","disk":"vclab.default.intro-ada-main.a9e7b96f3383.215e01f8ff4b.g3.qcow2","size":1048576,"image":{"name":"tiny","disk":{"sha256":"85d8902bd9c09eaef1bf2034543cc3c6fd6a7b6f6192a533595d9ae1e30d7e8e","size":1048576,"path":"/tmp/TestFixturesHaveEveryTableFilled3830798334/001/sector.raw"},"format":"raw","virtual_size":1048576},"retired":"2027-01-02T15:24:26.81241281Z","instance":"215e01f8ff4b-1","ready":{"console":"READY","timeout":180000000000},"seed":"vclab.default.intro-ada-main.a9e7b96f3383.215e01f8ff4b.g3.seed","snapshot":"week1"},{"id":"ff0678a90664","host":"h2","disk":"vclab.default.intro-ada-main.a9e7b96f3383.215e01f8ff4b.g3.work.qcow2","size":8388608,"image":{"name":"","disk":{"sha256":"","size":0,"path":""},"format":"","virtual_size":0},"retired":"2027-01-02T15:24:26.81241281Z","data":"work","snapshot":"week1"}],"built":true,"data_built":["work"],"named":4,"used":true,"primed":true,"defined":"aa307734fd4d","stamped":"349457be5100","revision":4,"boot":{"requested":"2027-01-02T15:23:50.449518391Z","dispatched":"2027-01-02T15:24:00.815355092Z","ready":"2027-01-02T15:24:01.356191379Z","cause":"always","cpu_share":0.05,"memory_share":0.005664644505439177,"run":1,"answered":true}}],"placed_by":"spread","turn":1,"scarcity":0.6666666666666667,"hosts":"22963cd96006","filtered":"0b7aff9f2636","moved":{"at":"2027-01-02T15:24:13.460350292Z","to":"h2"}}');
INSERT INTO pods VALUES('f20acd1583f3','intro','bob','{"id":"f20acd1583f3","lab":"intro","seat":"bob","host":"h1","created":"2027-01-02T15:23:50.837133804Z","user":"student","password":"not-a-password","machines":[{"id":"0b20b6b3cd1c","name":"main","domain":"vclab-intro-bob-main-0b20b6b3","uuid":"2b2c24ea-15ec-5519-8b12-939c50a5d3a1","hostname":"intro-bob","instance":"0b20b6b3cd1c-2","generation":2,"disk":"vclab.default.intro-bob-main.f20acd1583f3.0b20b6b3cd1c.g2.qcow2","seed":"vclab.default.intro-bob-main.f20acd1583f3.0b20b6b3cd1c.g2.seed","image":{"name":"tiny","disk":{"sha256":"85d8902bd9c09eaef1bf2034543cc3c6fd6a7b6f6192a533595d9ae1e30d7e8e","size":1048576,"path":"/tmp/TestFixturesHaveEveryTableFilled3830798334/001/sector.raw"},"format":"raw","virtual_size":1048576},"ready":{"console":"READY","timeout":180000000000},"machine_type":"pc-i440fx-7.2","cpu_model":"Nehalem","hardware":{"size":{"cpus":1,"memory_bytes":134217728,"disk_bytes":1048576,"bandwidth_bps":0},"nics":[{"network":"uplink","mac":"52:2d:4f:7e:a9:29","address":"100.77.192.3/18"}],"data":[{"name":"work","size":8388608,"volume":"vclab.default.intro-bob-main.f20acd1583f3.0b20b6b3cd1c.g1.work.qcow2"}],"screen":true},"since":"2027-01-02T15:23:50.837133804Z","left":[{"id":"22c9ce894471","host":"h1","disk":"vclab.default.intro-bob-main.f20acd1583f3.0b20b6b3cd1c.g1.qcow2","size":1048576,"image":{"name":"tiny","disk":{"sha256":"85d8902bd9c09eaef1bf2034543cc3c6fd6a7b6f6192a533595d9ae1e30d7e8e","size":1048576,"path":"/tmp/TestFixturesHaveEveryTableFilled3830798334/001/sector.raw"},"format":"raw","virtual_size":1048576},"retired":"2027-01-02T15:24:29.012930035Z","instance":"0b20b6b3cd1c-1","ready":{"console":"READY","timeout":180000000000},"seed":"vclab.default.intro-bob-main.f20acd1583f3.0b20b6b3cd1c.g1.seed","discarded":"reset","imposed":true}],"built":true,"data_built":["work"],"named":2,"used":true,"primed":true,"defined":"7a9b5caf790d","stamped":"763c9ba739f6","revision":2,"obeyed":4,"fetched":3,"resets":["2027-01-02T15:24:29.012930035Z"],"boot":{"requested":"2027-01-02T15:24:29.012930035Z","dispatched":"2027-01-02T15:24:37.166577439Z","ready":"2027-01-02T15:24:37.521142046Z","released":"2027-01-02T15:24:38.110130215Z","cause":"always","cpu_share":0.05,"memory_share":0.005664644505439177,"run":6,"answered":true}}],"placed_by":"spread","turn":2,"scarcity":0.6666666666666667,"hosts":"22963cd96006","filtered":"39ce58c45662"}');
INSERT INTO pods VALUES('5bebc6ba1d70','intro','cyd','{"id":"5bebc6ba1d70","lab":"intro","seat":"cyd","host":"h1","created":"2027-01-02T15:23:50.837133804Z","user":"student","password":"not-a-password","machines":[{"id":"b98e1fb59c96","name":"main","domain":"vclab-intro-cyd-main-b98e1fb5","uuid":"56333a8c-f2b7-5ca3-a489-070a0fd694fc","hostname":"intro-cyd","instance":"b98e1fb59c96-1","generation":2,"disk":"vclab.default.intro-cyd-main.5bebc6ba1d70.b98e1fb59c96.g1.qcow2","seed":"vclab.default.intro-cyd-main.5bebc6ba1d70.b98e1fb59c96.g1.seed","image":{"name":"tiny","disk":{"sha256":"85d8902bd9c09eaef1bf2034543cc3c6fd6a7b6f6192a533595d9ae1e30d7e8e","size":1048576,"path":"/tmp/TestFixturesHaveEveryTableFilled3830798334/001/sector.raw"},"format":"raw","virtual_size":1048576},"ready":{"console":"READY","timeout":180000000000},"machine_type":"pc-i440fx-7.2","cpu_model":"Nehalem","hardware":{"size":{"cpus":1,"memory_bytes":134217728,"disk_bytes":1048576,"bandwidth_bps":0},"nics":[{"network":"uplink","mac":"52:a1:bc:04:f6:0f","address":"100.77.192.4/18"}],"data":[{"name":"work","size":8388608,"volume":"vclab.default.intro-cyd-main.5bebc6ba1d70.b98e1fb59c96.g1.work.qcow2"}],"screen":true},"since":"2027-01-02T15:23:50.837133804Z","retired":"2027-01-02T15:24:46.186430502Z","built":true,"data_built":["work"],"named":2,"used":true,"primed":true,"defined":"0a8a12c9415f","stamped":"2fc58e484705","revision":3,"boot":{"requested":"2027-01-02T15:23:50.449518391Z","dispatched":"2027-01-02T15:24:05.280422487Z","ready":"2027-01-02T15:24:05.662203329Z","released":"2027-01-02T15:24:46.186430502Z","cause":"always","cpu_share":0.05,"memory_share":0.005664644505439177,"run":3,"answered":true}}],"placed_by":"spread","turn":3,"scarcity":0.6666666666666667,"hosts":"22963cd96006","filtered":"fb71c80f6f31"}');
INSERT INTO pods VALUES('e24398cfe988','net','1','{"id":"e24398cfe988","lab":"net","seat":"1","host":"h1","created":"2027-01-02T15:23:50.837133804Z","user":"student","password":"not-a-password","machines":[{"id":"d8986031c75e","name":"client","domain":"vclab-net-1-client-d8986031","uuid":"41061f98-f7ff-5181-8c84-f239b7cbe5c0","hostname":"net-1-client","instance":"d8986031c75e-1","generation":1,"disk":"vclab.default.net-1-client.e24398cfe988.d8986031c75e.g1.qcow2","seed":"vclab.default.net-1-client.e24398cfe988.d8986031c75e.g1.seed","image":{"name":"tiny","disk":{"sha256":"85d8902bd9c09eaef1bf2034543cc3c6fd6a7b6f6192a533595d9ae1e30d7e8e","size":1048576,"path":"/tmp/TestFixturesHaveEveryTableFilled3830798334/001/sector.raw"},"format":"raw","virtual_size":1048576},"ready":{"console":"READY","timeout":180000000000},"machine_type":"pc-i440fx-7.2","cpu_model":"Nehalem","hardware":{"size":{"cpus":1,"memory_bytes":134217728,"disk_bytes":1048576,"bandwidth_bps":0},"nics":[{"network":"lan","mac":"52:3c:f2:c7:fe:65","address":"192.168.50.20/24"}],"screen":true},"since":"2027-01-02T15:23:50.837133804Z","built":true,"named":1,"used":true,"primed":true,"defined":"8315ee41ce4e","stamped":"6e096c5db172","revision":1,"boot":{"requested":"2027-01-02T15:23:50.449518391Z","dispatched":"2027-01-02T15:24:11.67467464Z","ready":"2027-01-02T15:24:12.15473099Z","cause":"always","cpu_share":0.05,"memory_share":0.005664644505439177,"run":4,"answered":true}},{"id":"e0b54f7b240d","name":"router","domain":"vclab-net-1-router-e0b54f7b","uuid":"ad0d36a0-e033-5cee-ae79-87da7a312299","hostname":"net-1-router","instance":"e0b54f7b240d-1","generation":1,"disk":"vclab.default.net-1-router.e24398cfe988.e0b54f7b240d.g1.qcow2","seed":"vclab.default.net-1-router.e24398cfe988.e0b54f7b240d.g1.seed","image":{"name":"tiny","disk":{"sha256":"85d8902bd9c09eaef1bf2034543cc3c6fd6a7b6f6192a533595d9ae1e30d7e8e","size":1048576,"path":"/tmp/TestFixturesHaveEveryTableFilled3830798334/001/sector.raw"},"format":"raw","virtual_size":1048576},"ready":{"console":"READY","timeout":180000000000},"machine_type":"pc-i440fx-7.2","cpu_model":"Nehalem","hardware":{"size":{"cpus":1,"memory_bytes":134217728,"disk_bytes":1048576,"bandwidth_bps":0},"nics":[{"network":"uplink","mac":"52:4a:0a:cd:d4:1c","address":"100.77.192.5/18"},{"network":"lan","mac":"52:ec:7f:fc:ac:7b","address":"192.168.50.10/24"}],"screen":true},"since":"2027-01-02T15:23:50.837133804Z","built":true,"named":1,"used":true,"primed":true,"defined":"de2672dac7cf","stamped":"58cecec2500b","revision":1,"boot":{"requested":"2027-01-02T15:23:50.449518391Z","dispatched":"2027-01-02T15:24:11.674658866Z","ready":"2027-01-02T15:24:12.309233888Z","cause":"always","cpu_share":0.05,"memory_share":0.005664644505439177,"run":5,"answered":true}}],"placed_by":"spread","scarcity":0.6666666666666667,"hosts":"22963cd96006","filtered":"8c34a99d862c"}');
INSERT INTO pods VALUES('b37d60796326','class','1','{"id":"b37d60796326","lab":"class","seat":"1","host":"h2","created":"2027-01-02T15:24:46.186430502Z","user":"student","password":"not-a-password","machines":[{"id":"0b7ed20755a8","name":"main","domain":"vclab-class-1-main-0b7ed207","uuid":"77e3fc75-fedd-5ddc-b8e5-efd75d2c8f4e","hostname":"class-1","instance":"0b7ed20755a8-1","generation":1,"disk":"vclab.default.class-1-main.b37d60796326.0b7ed20755a8.g1.qcow2","seed":"vclab.default.class-1-main.b37d60796326.0b7ed20755a8.g1.seed","image":{"name":"tiny","disk":{"sha256":"8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559","size":1376256,"path":"/tmp/TestFixturesHaveEveryTableFilled3830798334/001/vclab-state/images/8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559.qcow2"},"format":"qcow2","virtual_size":1048576},"ready":{"console":"READY","timeout":180000000000},"machine_type":"pc-i440fx-7.2","cpu_model":"Nehalem","hardware":{"size":{"cpus":1,"memory_bytes":134217728,"disk_bytes":1048576,"bandwidth_bps":0},"screen":true},"since":"2027-01-02T15:24:46.186430502Z","built":true,"named":1,"used":true,"primed":true,"defined":"540238ea6f2a","stamped":"5cb041f56691","revision":1,"lease":{"bell":"2027-01-02T15:25:05Z"},"boot":{"requested":"2027-01-02T15:24:46.186430502Z","dispatched":"2027-01-02T15:24:49.804404248Z","ready":"2027-01-02T15:24:50.17402619Z","cause":"session","bell":"2027-01-02T15:25:05Z","cpu_share":0.05,"memory_share":0.005664644505439177,"run":3,"answered":true}}],"placed_by":"spread","turn":1,"scarcity":0.33333333333333337,"hosts":"22963cd96006","filtered":"fb718538a096"}');
INSERT INTO pods VALUES('b511e0e77da9','render','1','{"id":"b511e0e77da9","lab":"render","seat":"1","host":"h2","created":"2027-01-02T15:24:46.186430502Z","user":"student","password":"not-a-password","machines":[{"id":"c0d5f788518c","name":"main","domain":"vclab-render-1-main-c0d5f788","uuid":"41847f5b-1f5a-512d-a44f-f6f1e17d7021","hostname":"render-1","instance":"c0d5f788518c-1","generation":1,"disk":"vclab.default.render-1-main.b511e0e77da9.c0d5f788518c.g1.qcow2","seed":"vclab.default.render-1-main.b511e0e77da9.c0d5f788518c.g1.seed","image":{"name":"tiny","disk":{"sha256":"8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559","size":1376256,"path":"/tmp/TestFixturesHaveEveryTableFilled3830798334/001/vclab-state/images/8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559.qcow2"},"format":"qcow2","virtual_size":1048576},"ready":{"console":"READY","timeout":180000000000},"machine_type":"pc-i440fx-7.2","cpu_model":"Nehalem","hardware":{"size":{"cpus":1,"memory_bytes":134217728,"disk_bytes":1048576,"bandwidth_bps":0},"screen":true},"since":"2027-01-02T15:24:46.186430502Z","built":true,"named":1,"used":true,"primed":true,"defined":"540238ea6f2a","stamped":"e16cf016e106","revision":2,"boot":{"requested":"2027-01-02T15:24:46.186430502Z","dispatched":"2027-01-02T15:24:49.168706153Z","ready":"2027-01-02T15:24:49.534637978Z","released":"2027-01-02T15:24:51.172188175Z","cause":"batch","cpu_share":0.05,"memory_share":0.005664644505439177,"run":2,"answered":true}}],"placed_by":"spread","turn":2,"scarcity":0.33333333333333337,"hosts":"22963cd96006","filtered":"fb718538a096","stint":{"arrived":"2027-01-02T15:24:46.186430502Z","since":"2027-01-02T15:24:51.172188175Z","served":2003482022,"last":{"granted":"2027-01-02T15:24:46.186430502Z","began":"2027-01-02T15:24:49.168706153Z","ended":"2027-01-02T15:24:51.172188175Z","vacated":"2027-01-02T15:24:51.69358655Z","length":62320000000,"final":true}}}');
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
, host TEXT NOT NULL DEFAULT '', name TEXT NOT NULL DEFAULT '', force INTEGER NOT NULL DEFAULT 0, parcel TEXT NOT NULL DEFAULT 'null', held TEXT NOT NULL DEFAULT 'null', begins INTEGER NOT NULL DEFAULT 0) STRICT;
INSERT INTO intents VALUES(4,'save','intro','bob','',1798903477827773912,1799508277816379369,0,'root',1,'','',0,'null','null',0);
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
INSERT INTO events VALUES(1,1798903430837509555,'create','intro','ada','main','h1','','');
INSERT INTO events VALUES(2,1798903430837511808,'requested','intro','ada','main','h1','','');
INSERT INTO events VALUES(3,1798903430837515734,'create','intro','bob','main','h1','','');
INSERT INTO events VALUES(4,1798903430837515955,'requested','intro','bob','main','h1','','');
INSERT INTO events VALUES(5,1798903430837519249,'create','intro','cyd','main','h1','','');
INSERT INTO events VALUES(6,1798903430837519410,'requested','intro','cyd','main','h1','','');
INSERT INTO events VALUES(7,1798903430837520081,'create','net','1','client','h1','','');
INSERT INTO events VALUES(8,1798903430837520351,'create','net','1','router','h1','','');
INSERT INTO events VALUES(9,1798903430837520632,'requested','net','1','client','h1','','');
INSERT INTO events VALUES(10,1798903430837520962,'requested','net','1','router','h1','','');
INSERT INTO events VALUES(11,1798903433728984093,'dispatched','intro','bob','main','h1','','start');
INSERT INTO events VALUES(12,1798903433739516188,'dispatched','intro','ada','main','h1','','start');
INSERT INTO events VALUES(13,1798903433758112983,'dispatched','intro','cyd','main','h1','','start');
INSERT INTO events VALUES(14,1798903441356201744,'ready','intro','ada','main','h1','','10.91s after the request');
INSERT INTO events VALUES(15,1798903442269064940,'dispatched','net','1','client','h1','','start');
INSERT INTO events VALUES(16,1798903442280349257,'dispatched','net','1','router','h1','','start');
INSERT INTO events VALUES(17,1798903443266173816,'ready','intro','bob','main','h1','','12.82s after the request');
INSERT INTO events VALUES(18,1798903445662213895,'ready','intro','cyd','main','h1','','15.21s after the request');
INSERT INTO events VALUES(19,1798903452154741526,'ready','net','1','client','h1','','21.71s after the request');
INSERT INTO events VALUES(20,1798903452309241029,'ready','net','1','router','h1','','21.86s after the request');
INSERT INTO events VALUES(21,1798903453089131150,'asked','intro','ada','','h2','root','move');
INSERT INTO events VALUES(22,1798903466129218407,'move','intro','ada','','h2','','from h1, running, 921.27 KiB in 12.6 s, paused for 450 ms');
INSERT INTO events VALUES(23,1798903466604897732,'asked','intro','ada','','','root','snapshot week1');
INSERT INTO events VALUES(24,1798903467683483798,'snapshot','intro','ada','','h2','','week1');
INSERT INTO events VALUES(25,1798903469012930035,'asked','intro','bob','main','','root','reset');
INSERT INTO events VALUES(26,1798903471766403633,'power-off','intro','bob','main','h1','','');
INSERT INTO events VALUES(27,1798903471776047852,'reset','intro','bob','main','h1','','');
INSERT INTO events VALUES(28,1798903472063405444,'dispatched','intro','bob','main','h1','','start');
INSERT INTO events VALUES(29,1798903477521154605,'ready','intro','bob','main','h1','','8.51s after the request');
INSERT INTO events VALUES(30,1798903477827773912,'asked','intro','bob','','','root','save');
INSERT INTO events VALUES(31,1798903480775461588,'save','intro','bob','main','h1','','');
INSERT INTO events VALUES(32,1798903481227824251,'asked','intro','cyd','main','','root (image capture)','copy');
INSERT INTO events VALUES(33,1798903483755263622,'asked','intro','ada','','','root','copy');
INSERT INTO events VALUES(34,1798903485348517564,'issued','intro','ada','','','root','a link for ada until 2027-05-02T15:24:45Z');
INSERT INTO events VALUES(35,1798903485348517564,'issued','intro','bob','','','root','a link for bob until 2027-05-02T15:24:45Z');
INSERT INTO events VALUES(36,1798903485348517564,'issued','intro','cyd','','','root','a link for cyd until 2027-05-02T15:24:45Z');
INSERT INTO events VALUES(37,1798903485605454710,'issued','','','','','root','a token for root until 2027-02-01T15:24:45Z, as an admin');
INSERT INTO events VALUES(38,1798903485773225807,'revoked','intro','cyd','','','root','link 3 of cyd');
INSERT INTO events VALUES(39,1798903486187613638,'retire','intro','cyd','main','h1','','');
INSERT INTO events VALUES(40,1798903486187622051,'create','class','1','main','h2','','');
INSERT INTO events VALUES(41,1798903486187622442,'requested','class','1','main','h2','','');
INSERT INTO events VALUES(42,1798903486187625927,'create','render','1','main','h2','','');
INSERT INTO events VALUES(43,1798903486187626307,'requested','render','1','main','h2','','');
INSERT INTO events VALUES(44,1798903486719390559,'dispatched','render','1','main','h2','','start');
INSERT INTO events VALUES(45,1798903486837677926,'dispatched','class','1','main','h2','','start');
INSERT INTO events VALUES(46,1798903489534648874,'ready','render','1','main','h2','','3.35s after the request');
INSERT INTO events VALUES(47,1798903489552339857,'save','intro','cyd','main','h1','','');
INSERT INTO events VALUES(48,1798903490174059139,'ready','class','1','main','h2','','3.99s after the request');
INSERT INTO events VALUES(49,1798903491693587241,'save','render','1','main','h2','','');
INSERT INTO events VALUES(50,1798903492184554712,'sleep','','','','h3','','');
INSERT INTO events VALUES(51,1798903493188076133,'asleep','','','','h3','','');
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
INSERT INTO boots VALUES('0b20b6b3cd1c',1798903430449518391,'f20acd1583f3','intro','bob','h1','always',0,0,1798903442877292654,1798903443266162770,1798903469178581348,1,0.050000000000000002775,0.0056646445054391774201,0.66666666666666674068);
INSERT INTO boots VALUES('0b20b6b3cd1c',1798903469012930035,'f20acd1583f3','intro','bob','h1','always',0,0,1798903477166577439,1798903477521142046,1798903478110130215,1,0.050000000000000002775,0.0056646445054391774201,0.66666666666666674068);
INSERT INTO boots VALUES('0b7ed20755a8',1798903486186430502,'b37d60796326','class','1','h2','session',1798903505000000000,0,1798903489804404248,1798903490174026190,0,1,0.050000000000000002775,0.0056646445054391774201,0.33333333333333337034);
INSERT INTO boots VALUES('215e01f8ff4b',1798903430449518391,'a9e7b96f3383','intro','ada','h1','always',0,0,1798903440815355092,1798903441356191379,0,1,0.050000000000000002775,0.0056646445054391774201,0.66666666666666674068);
INSERT INTO boots VALUES('b98e1fb59c96',1798903430449518391,'5bebc6ba1d70','intro','cyd','h1','always',0,0,1798903445280422487,1798903445662203329,1798903486186430502,0,0.050000000000000002775,0.0056646445054391774201,0.66666666666666674068);
INSERT INTO boots VALUES('c0d5f788518c',1798903486186430502,'b511e0e77da9','render','1','h2','batch',0,0,1798903489168706153,1798903489534637978,1798903491172188175,1,0.050000000000000002775,0.0056646445054391774201,0.33333333333333337034);
INSERT INTO boots VALUES('d8986031c75e',1798903430449518391,'e24398cfe988','net','1','h1','always',0,0,1798903451674674640,1798903452154730990,0,2,0.050000000000000002775,0.0056646445054391774201,0.66666666666666674068);
INSERT INTO boots VALUES('e0b54f7b240d',1798903430449518391,'e24398cfe988','net','1','h1','always',0,0,1798903451674658866,1798903452309233888,0,2,0.050000000000000002775,0.0056646445054391774201,0.66666666666666674068);
CREATE TABLE sessions (
    lab   TEXT NOT NULL,
    bell  INTEGER NOT NULL,
    ends  INTEGER NOT NULL,
    seats INTEGER NOT NULL,
    PRIMARY KEY (lab, bell)
) STRICT, WITHOUT ROWID;
INSERT INTO sessions VALUES('class',1798903505000000000,1798907105000000000,1);
CREATE TABLE runs     (at INTEGER PRIMARY KEY) STRICT;
INSERT INTO runs VALUES(1798903491986196757);
INSERT INTO runs VALUES(1798903496079566094);
INSERT INTO runs VALUES(1798903498803779617);
INSERT INTO runs VALUES(1798903501692556303);
INSERT INTO runs VALUES(1798903504627904596);
INSERT INTO runs VALUES(1798903507405216249);
CREATE TABLE problems (problem TEXT PRIMARY KEY) STRICT;
INSERT INTO problems VALUES(replace('huge/1\n\nfits on no host','\n',char(10)));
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
INSERT INTO use VALUES(20820,'class',5,0.0093065404839567170136,2.9477337889159254411e-05,252108800.0,12711769407488000.0);
INSERT INTO use VALUES(20820,'intro',15,0.049558649526473347313,0.00061760148377958275743,775385088.0,40082562558722048.0);
INSERT INTO use VALUES(20820,'net',11,0.035041039720791998524,0.00020678655773395297019,1124147200.0,114882447933440000.0);
CREATE TABLE meters (doc TEXT NOT NULL) STRICT;
INSERT INTO meters VALUES('{"41061f98-f7ff-5181-8c84-f239b7cbe5c0":{"run":4,"cpu":350000000,"at":"2027-01-02T15:25:07.512051614Z"},"77e3fc75-fedd-5ddc-b8e5-efd75d2c8f4e":{"run":3,"cpu":300000000,"at":"2027-01-02T15:25:07.512051614Z"},"92f4fa67-f990-5c94-ac87-3241355a4198":{"run":1,"cpu":340000000,"at":"2027-01-02T15:25:07.512051614Z"},"ad0d36a0-e033-5cee-ae79-87da7a312299":{"run":5,"cpu":360000000,"at":"2027-01-02T15:25:07.512051614Z"}}');
CREATE TABLE sleeps (
    host   TEXT NOT NULL,
    asleep INTEGER NOT NULL,
    awake  INTEGER NOT NULL, -- 0 while it lasts
    PRIMARY KEY (host, asleep)
) STRICT, WITHOUT ROWID;
INSERT INTO sleeps VALUES('h3',1798903493188076133,0);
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
INSERT INTO turns VALUES('b511e0e77da9',1798903486186430502,1798903486186430502,1798903486186430502,'render','h2',0.050000000000000002775,0.33333333333333337034,0,1798903489168706153,1798903489534637978,1798903491172188175,1798903491693586550,0,1);
CREATE TABLE images (
    name TEXT PRIMARY KEY,
    doc  TEXT NOT NULL
) STRICT;
INSERT INTO images VALUES('tiny','{"name":"tiny","versions":[{"number":1,"image":{"name":"tiny","disk":{"sha256":"85d8902bd9c09eaef1bf2034543cc3c6fd6a7b6f6192a533595d9ae1e30d7e8e","size":1048576,"path":"/tmp/TestFixturesHaveEveryTableFilled3830798334/001/sector.raw"},"format":"raw","virtual_size":1048576},"added":"2027-01-02T15:23:50.46900129Z","from":"/tmp/TestFixturesHaveEveryTableFilled3830798334/001/sector.raw","superseded":"2027-01-02T15:24:43.013166513Z"},{"number":2,"image":{"name":"tiny","disk":{"sha256":"8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559","size":1376256,"path":"/tmp/TestFixturesHaveEveryTableFilled3830798334/001/vclab-state/images/8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559.qcow2"},"format":"qcow2","virtual_size":1048576},"added":"2027-01-02T15:24:43.013166513Z","from":"intro/cyd/main","captured":true}],"current":2,"source":1,"last":2}');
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
INSERT INTO credentials VALUES(1,X'8ca4ea8df55ad0e8c23157fae08a865b8d4b91cc1e6f4372f61bd573da186e26','link','ada','intro',0,'intro','ada',0,1798903485348517564,1809271485348514950);
INSERT INTO credentials VALUES(2,X'c820f0e43350ea4c4748645bc23a14a136ac6fa81b996465703cdd69062610d0','link','bob','intro',0,'intro','bob',0,1798903485348517564,1809271485348515521);
INSERT INTO credentials VALUES(4,X'8ba0873eafd5d2d6187f754d71d338ab8670f1a2ac5fc0756c68f2a4c77ce587','token','root','',1,'','',0,1798903485605454710,1801495485605453458);
CREATE TABLE revocations (count INTEGER NOT NULL);
INSERT INTO revocations VALUES(1);
CREATE TABLE audits (
    host TEXT PRIMARY KEY,
    at   INTEGER NOT NULL,
    spec TEXT NOT NULL -- hash
) STRICT;
INSERT INTO audits VALUES('h1',1798903507405216249,'f9441043965a');
INSERT INTO audits VALUES('h2',1798903507405216249,'f9441043965a');
INSERT INTO audits VALUES('h3',1798903507405216249,'f9441043965a');
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('goose_db_version',9);
INSERT INTO sqlite_sequence VALUES('intents',8);
INSERT INTO sqlite_sequence VALUES('credentials',4);
CREATE INDEX open_turns ON turns (pod) WHERE ended = 0;
CREATE INDEX credentials_by_person ON credentials (person);
CREATE INDEX credentials_by_link ON credentials (link);
CREATE INDEX credentials_by_expiry ON credentials (expires);
CREATE INDEX events_by_lab ON events (lab);
CREATE INDEX events_by_seat ON events (lab, seat);
COMMIT;
PRAGMA user_version = 8;
