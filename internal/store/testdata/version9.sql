-- A dump of a state file after real use. Only its passwords and secret were replaced. Never update it.
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE goose_db_version (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
INSERT INTO goose_db_version VALUES(1,0,1,'2027-01-02 16:17:06');
INSERT INTO goose_db_version VALUES(2,1,1,'2027-01-02 16:17:06');
INSERT INTO goose_db_version VALUES(3,2,1,'2027-01-02 16:17:06');
INSERT INTO goose_db_version VALUES(4,3,1,'2027-01-02 16:17:06');
INSERT INTO goose_db_version VALUES(5,4,1,'2027-01-02 16:17:06');
INSERT INTO goose_db_version VALUES(6,5,1,'2027-01-02 16:17:06');
INSERT INTO goose_db_version VALUES(7,6,1,'2027-01-02 16:17:06');
INSERT INTO goose_db_version VALUES(8,7,1,'2027-01-02 16:17:06');
INSERT INTO goose_db_version VALUES(9,8,1,'2027-01-02 16:17:06');
INSERT INTO goose_db_version VALUES(10,9,1,'2027-01-02 16:17:06');
CREATE TABLE controller (
    id     TEXT NOT NULL,
    secret TEXT NOT NULL,
    site   TEXT NOT NULL, -- doc
    tolled INTEGER NOT NULL, -- bells until then are in sessions
    pruned INTEGER NOT NULL
, file TEXT NOT NULL DEFAULT '') STRICT;
INSERT INTO controller VALUES('99bf343e12f72604','NOTASECRET','{"name":"default","timezone":"UTC","uplink":{"subnet":"100.77.192.0/18"},"hosts":[{"name":"h1","uri":"qemu+unix:///system?socket=/tmp/bed3246325170/h1/sock","pool":"default","accel":"tcg","labels":{"name":"h1"},"limits":{"capacity":{"cpus":0,"memory_bytes":0,"disk_bytes":0,"bandwidth_bps":0},"reserve":{},"cpu_overcommit":10},"migration_address":"10.77.0.1"},{"name":"h2","uri":"qemu+unix:///system?socket=/tmp/bed3246325170/h2/sock","pool":"default","accel":"tcg","labels":{"name":"h2"},"limits":{"capacity":{"cpus":0,"memory_bytes":0,"disk_bytes":0,"bandwidth_bps":0},"reserve":{},"cpu_overcommit":10},"migration_address":"10.77.0.2"},{"name":"h3","uri":"qemu+unix:///system?socket=/tmp/bed3246325170/h3/sock","pool":"default","accel":"tcg","labels":{"name":"h3"},"limits":{"capacity":{"cpus":0,"memory_bytes":0,"disk_bytes":0,"bandwidth_bps":0},"reserve":{},"cpu_overcommit":4},"draining":true,"sleep":"TESTBED_DIR=/tmp/bed3246325170 ./testbed crash 3","wake":"TESTBED_DIR=/tmp/bed3246325170 ./testbed restart 3"}]}',1798906677147853043,1798906626488059065,'9987191 1798906626.418258116');
CREATE TABLE labs  (name TEXT PRIMARY KEY, doc TEXT NOT NULL) STRICT;
INSERT INTO labs VALUES('intro','{"name":"intro","seats":["ada","bob"],"placement":"spread","user":"student","shutdown_timeout":1000000000,"machines":[{"name":"main","image":{"name":"tiny","disk":{"location":"/tmp/TestFixturesHaveEveryTableFilled308743876/001/sector.raw","place":"lab.toml:25: images.tiny.source"},"ready":{"console":"READY","timeout":180000000000}},"cpus":1,"memory":134217728,"nics":[{"network":"uplink"}],"data":[{"name":"work","size":8388608,"keep":true}]}],"images":[{"name":"tiny","disk":{"sha256":"8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559","size":1376256,"path":"/tmp/TestFixturesHaveEveryTableFilled308743876/001/vclab-state/images/8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559.qcow2"},"format":"qcow2","virtual_size":1048576}]}');
INSERT INTO labs VALUES('net','{"name":"net","seats":["1"],"placement":"spread","user":"student","shutdown_timeout":60000000000,"networks":[{"name":"lan","subnet":"192.168.50.0/24"}],"machines":[{"name":"client","image":{"name":"tiny","disk":{"location":"/tmp/TestFixturesHaveEveryTableFilled308743876/001/sector.raw","place":"lab.toml:25: images.tiny.source"},"ready":{"console":"READY","timeout":180000000000}},"cpus":1,"memory":134217728,"nics":[{"network":"lan","address":"192.168.50.20"}]},{"name":"router","image":{"name":"tiny","disk":{"location":"/tmp/TestFixturesHaveEveryTableFilled308743876/001/sector.raw","place":"lab.toml:25: images.tiny.source"},"ready":{"console":"READY","timeout":180000000000}},"cpus":1,"memory":134217728,"nics":[{"network":"uplink"},{"network":"lan","address":"192.168.50.10"}]}],"images":[{"name":"tiny","disk":{"sha256":"8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559","size":1376256,"path":"/tmp/TestFixturesHaveEveryTableFilled308743876/001/vclab-state/images/8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559.qcow2"},"format":"qcow2","virtual_size":1048576}]}');
INSERT INTO labs VALUES('class','{"name":"class","seats":["1"],"timetable":{"sessions":[{"start":"2027-01-02T16:17:57Z","end":"2027-01-02T17:17:57Z"},{"start":"2027-01-09T16:17:37Z","end":"2027-01-09T17:17:37Z"}]},"placement":"spread","user":"student","shutdown_timeout":60000000000,"machines":[{"name":"main","image":{"name":"tiny","disk":{"location":"/tmp/TestFixturesHaveEveryTableFilled308743876/001/sector.raw","place":"lab.toml:25: images.tiny.source"},"ready":{"console":"READY","timeout":180000000000}},"cpus":1,"memory":134217728}],"images":[{"name":"tiny","disk":{"sha256":"8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559","size":1376256,"path":"/tmp/TestFixturesHaveEveryTableFilled308743876/001/vclab-state/images/8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559.qcow2"},"format":"qcow2","virtual_size":1048576}]}');
INSERT INTO labs VALUES('huge','{"name":"huge","seats":["1"],"placement":"spread","user":"student","shutdown_timeout":60000000000,"machines":[{"name":"main","image":{"name":"tiny","disk":{"location":"/tmp/TestFixturesHaveEveryTableFilled308743876/001/sector.raw","place":"lab.toml:25: images.tiny.source"},"ready":{"console":"READY","timeout":180000000000}},"cpus":1000,"memory":134217728,"nics":[{"network":"uplink"}]}],"images":[{"name":"tiny","disk":{"sha256":"8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559","size":1376256,"path":"/tmp/TestFixturesHaveEveryTableFilled308743876/001/vclab-state/images/8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559.qcow2"},"format":"qcow2","virtual_size":1048576}]}');
INSERT INTO labs VALUES('render','{"name":"render","seats":["1"],"on_request":true,"batch":true,"work":2000000000,"placement":"spread","user":"student","shutdown_timeout":60000000000,"machines":[{"name":"main","image":{"name":"tiny","disk":{"location":"/tmp/TestFixturesHaveEveryTableFilled308743876/001/sector.raw","place":"lab.toml:25: images.tiny.source"},"ready":{"console":"READY","timeout":180000000000}},"cpus":1,"memory":134217728}],"images":[{"name":"tiny","disk":{"sha256":"8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559","size":1376256,"path":"/tmp/TestFixturesHaveEveryTableFilled308743876/001/vclab-state/images/8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559.qcow2"},"format":"qcow2","virtual_size":1048576}]}');
CREATE TABLE hosts (name TEXT PRIMARY KEY, doc TEXT NOT NULL) STRICT;
INSERT INTO hosts VALUES('h1','{"name":"h1","uplinks":["100.77.192.0/18"],"costs":[{"lab":"intro","resumed":false,"each":360637012,"longest":396647748,"machines":3},{"lab":"net","resumed":false,"each":114413869,"longest":228781179,"machines":2}]}');
INSERT INTO hosts VALUES('h2','{"name":"h2","uplinks":["100.77.192.0/18"],"costs":[{"lab":"render","resumed":false,"each":237882897,"longest":237882897,"machines":1},{"lab":"class","resumed":false,"each":258081935,"longest":258081935,"machines":1}]}');
INSERT INTO hosts VALUES('h3','{"name":"h3","sleep":{"asked":"2027-01-02T16:17:41.561491826Z","down":"2027-01-02T16:17:42.563414959Z","last":{"name":"h3","answered":true,"hostname":"h3","pool":{"uuid":"51602441-6ae4-480f-8435-4da5040fcd80","capacity_bytes":270553174016,"available_bytes":230475948032,"volumes":[{"name":"vclab.default.controller.99bf343e12f72604","capacity_bytes":0,"allocation_bytes":0},{"name":"vclab.default.host.h3","capacity_bytes":0,"allocation_bytes":0}]},"domains":[],"facts":{"hypervisor":"QEMU","hypervisor_version":"7.2.22","libvirt_version":"9.0.0","arch":"x86_64","cpus":2,"memory_bytes":25273532416,"accels":["kvm","tcg"],"machine_types":["pc-i440fx-7.2","pc-i440fx-7.1","pc-i440fx-7.0","pc-i440fx-6.2","pc-i440fx-6.1","pc-i440fx-6.0","pc-i440fx-5.2","pc-i440fx-5.1","pc-i440fx-5.0","pc-i440fx-4.2","pc-i440fx-4.1","pc-i440fx-4.0","pc-i440fx-3.1","pc-i440fx-3.0","pc-i440fx-2.12","pc-i440fx-2.11","pc-i440fx-2.10","pc-i440fx-2.9","pc-i440fx-2.8","pc-i440fx-2.7","pc-i440fx-2.6","pc-i440fx-2.5","pc-i440fx-2.4","pc-i440fx-2.3","pc-i440fx-2.2","pc-i440fx-2.1","pc-i440fx-2.0"],"modern_machine_types":["pc-q35-7.2","pc-q35-7.1","pc-q35-7.0","pc-q35-6.2","pc-q35-6.1","pc-q35-6.0","pc-q35-5.2","pc-q35-5.1","pc-q35-5.0","pc-q35-4.2","pc-q35-4.1","pc-q35-4.0.1","pc-q35-4.0","pc-q35-3.1","pc-q35-3.0","pc-q35-2.12","pc-q35-2.11","pc-q35-2.10","pc-q35-2.9","pc-q35-2.8","pc-q35-2.7","pc-q35-2.6","pc-q35-2.5","pc-q35-2.4"],"cpu_models":["Nehalem","Westmere","Penryn","qemu64"],"networks":true}},"addresses":["192.0.2.2"]}}');
CREATE TABLE pods (
    id   TEXT PRIMARY KEY,
    lab  TEXT NOT NULL,
    seat TEXT NOT NULL,
    doc  TEXT NOT NULL,
    UNIQUE (lab, seat)
) STRICT;
INSERT INTO pods VALUES('e41b877dc6c8','intro','ada','{"id":"e41b877dc6c8","lab":"intro","seat":"ada","host":"h2","created":"2027-01-02T16:17:06.682563167Z","user":"student","password":"not-a-password","machines":[{"id":"c95f587427e2","name":"main","domain":"vclab-intro-ada-main-c95f5874","uuid":"7b7da3bf-3c78-54a3-bea9-4d8232e3f8ba","hostname":"intro-ada","instance":"c95f587427e2-1","generation":4,"disk":"vclab.default.intro-ada-main.e41b877dc6c8.c95f587427e2.g2.qcow2","seed":"vclab.default.intro-ada-main.e41b877dc6c8.c95f587427e2.g2.seed","image":{"name":"tiny","disk":{"sha256":"85d8902bd9c09eaef1bf2034543cc3c6fd6a7b6f6192a533595d9ae1e30d7e8e","size":1048576,"path":"/tmp/TestFixturesHaveEveryTableFilled308743876/001/sector.raw"},"format":"raw","virtual_size":1048576},"ready":{"console":"READY","timeout":180000000000},"machine_type":"pc-i440fx-7.2","cpu_model":"Nehalem","hardware":{"size":{"cpus":1,"memory_bytes":134217728,"disk_bytes":1048576,"bandwidth_bps":0},"nics":[{"network":"uplink","mac":"52:e7:bd:11:1b:11","address":"100.77.192.2/18"}],"data":[{"name":"work","size":8388608,"volume":"vclab.default.intro-ada-main.e41b877dc6c8.c95f587427e2.g2.work.qcow2"}],"screen":true},"since":"2027-01-02T16:17:06.682563167Z","left":[{"id":"e18d467b41b9","host":"h1","disk":"vclab.default.intro-ada-main.e41b877dc6c8.c95f587427e2.g1.qcow2","size":1048576,"image":{"name":"tiny","disk":{"sha256":"85d8902bd9c09eaef1bf2034543cc3c6fd6a7b6f6192a533595d9ae1e30d7e8e","size":1048576,"path":"/tmp/TestFixturesHaveEveryTableFilled308743876/001/sector.raw"},"format":"raw","virtual_size":1048576},"retired":"2027-01-02T16:17:22.576291876Z","instance":"c95f587427e2-1","ready":{"console":"READY","timeout":180000000000},"seed":"vclab.default.intro-ada-main.e41b877dc6c8.c95f587427e2.g1.seed"},{"id":"d69cf20a74c4","host":"h1","disk":"vclab.default.intro-ada-main.e41b877dc6c8.c95f587427e2.g1.work.qcow2","size":8388608,"image":{"name":"","disk":{"sha256":"","size":0,"path":""},"format":"","virtual_size":0},"retired":"2027-01-02T16:17:22.576291876Z","data":"work"},{"id":"e31593082dd0","host":"h2","disk":"vclab.default.intro-ada-main.e41b877dc6c8.c95f587427e2.g3.qcow2","size":1048576,"image":{"name":"tiny","disk":{"sha256":"85d8902bd9c09eaef1bf2034543cc3c6fd6a7b6f6192a533595d9ae1e30d7e8e","size":1048576,"path":"/tmp/TestFixturesHaveEveryTableFilled308743876/001/sector.raw"},"format":"raw","virtual_size":1048576},"retired":"2027-01-02T16:17:28.469770466Z","instance":"c95f587427e2-1","ready":{"console":"READY","timeout":180000000000},"seed":"vclab.default.intro-ada-main.e41b877dc6c8.c95f587427e2.g3.seed","snapshot":"week1"},{"id":"029496fc6b76","host":"h2","disk":"vclab.default.intro-ada-main.e41b877dc6c8.c95f587427e2.g3.work.qcow2","size":8388608,"image":{"name":"","disk":{"sha256":"","size":0,"path":""},"format":"","virtual_size":0},"retired":"2027-01-02T16:17:28.469770466Z","data":"work","snapshot":"week1"}],"built":true,"data_built":["work"],"named":4,"used":true,"primed":true,"defined":"1115e3df7204","stamped":"0381e8292047","revision":4,"boot":{"requested":"2027-01-02T16:17:06.488059065Z","dispatched":"2027-01-02T16:17:16.033598856Z","ready":"2027-01-02T16:17:16.430246604Z","cause":"always","cpu_share":0.05,"memory_share":0.005664644505439177,"run":1,"answered":true}}],"placed_by":"spread","turn":1,"scarcity":0.6666666666666667,"hosts":"360ab4881400","filtered":"d1dfb1a0f855","moved":{"at":"2027-01-02T16:17:22.576291876Z","to":"h2"}}');
INSERT INTO pods VALUES('fd8c85493171','intro','bob','{"id":"fd8c85493171","lab":"intro","seat":"bob","host":"h1","created":"2027-01-02T16:17:06.682563167Z","user":"student","password":"not-a-password","machines":[{"id":"c314cca31367","name":"main","domain":"vclab-intro-bob-main-c314cca3","uuid":"68daad08-50d5-54e8-bbff-6566caeaf5ca","hostname":"intro-bob","instance":"c314cca31367-2","generation":2,"disk":"vclab.default.intro-bob-main.fd8c85493171.c314cca31367.g2.qcow2","seed":"vclab.default.intro-bob-main.fd8c85493171.c314cca31367.g2.seed","image":{"name":"tiny","disk":{"sha256":"85d8902bd9c09eaef1bf2034543cc3c6fd6a7b6f6192a533595d9ae1e30d7e8e","size":1048576,"path":"/tmp/TestFixturesHaveEveryTableFilled308743876/001/sector.raw"},"format":"raw","virtual_size":1048576},"ready":{"console":"READY","timeout":180000000000},"machine_type":"pc-i440fx-7.2","cpu_model":"Nehalem","hardware":{"size":{"cpus":1,"memory_bytes":134217728,"disk_bytes":1048576,"bandwidth_bps":0},"nics":[{"network":"uplink","mac":"52:b1:d6:9d:eb:9c","address":"100.77.192.3/18"}],"data":[{"name":"work","size":8388608,"volume":"vclab.default.intro-bob-main.fd8c85493171.c314cca31367.g1.work.qcow2"}],"screen":true},"since":"2027-01-02T16:17:06.682563167Z","left":[{"id":"c380e31a40ed","host":"h1","disk":"vclab.default.intro-bob-main.fd8c85493171.c314cca31367.g1.qcow2","size":1048576,"image":{"name":"tiny","disk":{"sha256":"85d8902bd9c09eaef1bf2034543cc3c6fd6a7b6f6192a533595d9ae1e30d7e8e","size":1048576,"path":"/tmp/TestFixturesHaveEveryTableFilled308743876/001/sector.raw"},"format":"raw","virtual_size":1048576},"retired":"2027-01-02T16:17:29.483034204Z","instance":"c314cca31367-1","ready":{"console":"READY","timeout":180000000000},"seed":"vclab.default.intro-bob-main.fd8c85493171.c314cca31367.g1.seed","discarded":"reset","imposed":true}],"built":true,"data_built":["work"],"named":2,"used":true,"primed":true,"defined":"957b7b3daaf3","stamped":"ff6210d29f90","revision":2,"obeyed":4,"fetched":3,"resets":["2027-01-02T16:17:29.483034204Z"],"boot":{"requested":"2027-01-02T16:17:29.483034204Z","dispatched":"2027-01-02T16:17:33.626803831Z","ready":"2027-01-02T16:17:33.761690381Z","released":"2027-01-02T16:17:33.978775236Z","cause":"always","cpu_share":0.05,"memory_share":0.005664644505439177,"run":6,"answered":true}}],"placed_by":"spread","turn":2,"scarcity":0.6666666666666667,"hosts":"360ab4881400","filtered":"bb46ad2296a9"}');
INSERT INTO pods VALUES('2c2104bb38f5','intro','cyd','{"id":"2c2104bb38f5","lab":"intro","seat":"cyd","host":"h1","created":"2027-01-02T16:17:06.682563167Z","user":"student","password":"not-a-password","machines":[{"id":"00402cb40f1c","name":"main","domain":"vclab-intro-cyd-main-00402cb4","uuid":"84793e43-4b1c-5fc0-a56e-0c02ad9cdbad","hostname":"intro-cyd","instance":"00402cb40f1c-1","generation":2,"disk":"vclab.default.intro-cyd-main.2c2104bb38f5.00402cb40f1c.g1.qcow2","seed":"vclab.default.intro-cyd-main.2c2104bb38f5.00402cb40f1c.g1.seed","image":{"name":"tiny","disk":{"sha256":"85d8902bd9c09eaef1bf2034543cc3c6fd6a7b6f6192a533595d9ae1e30d7e8e","size":1048576,"path":"/tmp/TestFixturesHaveEveryTableFilled308743876/001/sector.raw"},"format":"raw","virtual_size":1048576},"ready":{"console":"READY","timeout":180000000000},"machine_type":"pc-i440fx-7.2","cpu_model":"Nehalem","hardware":{"size":{"cpus":1,"memory_bytes":134217728,"disk_bytes":1048576,"bandwidth_bps":0},"nics":[{"network":"uplink","mac":"52:06:d8:74:e5:6f","address":"100.77.192.4/18"}],"data":[{"name":"work","size":8388608,"volume":"vclab.default.intro-cyd-main.2c2104bb38f5.00402cb40f1c.g1.work.qcow2"}],"screen":true},"since":"2027-01-02T16:17:06.682563167Z","retired":"2027-01-02T16:17:37.522799377Z","built":true,"data_built":["work"],"named":2,"used":true,"primed":true,"defined":"63af7d9d56e4","stamped":"75889e532d8a","revision":3,"boot":{"requested":"2027-01-02T16:17:06.488059065Z","dispatched":"2027-01-02T16:17:18.15642067Z","ready":"2027-01-02T16:17:18.48387507Z","released":"2027-01-02T16:17:37.522799377Z","cause":"always","cpu_share":0.05,"memory_share":0.005664644505439177,"run":3,"answered":true}}],"placed_by":"spread","turn":3,"scarcity":0.6666666666666667,"hosts":"360ab4881400","filtered":"df5e23f76737"}');
INSERT INTO pods VALUES('0b1702ad0e50','net','1','{"id":"0b1702ad0e50","lab":"net","seat":"1","host":"h1","created":"2027-01-02T16:17:06.682563167Z","user":"student","password":"not-a-password","machines":[{"id":"1223c6ea4d88","name":"client","domain":"vclab-net-1-client-1223c6ea","uuid":"d98949cb-937d-5568-87fa-cf60ad93cdfb","hostname":"net-1-client","instance":"1223c6ea4d88-1","generation":1,"disk":"vclab.default.net-1-client.0b1702ad0e50.1223c6ea4d88.g1.qcow2","seed":"vclab.default.net-1-client.0b1702ad0e50.1223c6ea4d88.g1.seed","image":{"name":"tiny","disk":{"sha256":"85d8902bd9c09eaef1bf2034543cc3c6fd6a7b6f6192a533595d9ae1e30d7e8e","size":1048576,"path":"/tmp/TestFixturesHaveEveryTableFilled308743876/001/sector.raw"},"format":"raw","virtual_size":1048576},"ready":{"console":"READY","timeout":180000000000},"machine_type":"pc-i440fx-7.2","cpu_model":"Nehalem","hardware":{"size":{"cpus":1,"memory_bytes":134217728,"disk_bytes":1048576,"bandwidth_bps":0},"nics":[{"network":"lan","mac":"52:fa:7f:ac:20:a6","address":"192.168.50.20/24"}],"screen":true},"since":"2027-01-02T16:17:06.682563167Z","built":true,"named":1,"used":true,"primed":true,"defined":"94646db542b0","stamped":"b8d40ef632d1","revision":1,"boot":{"requested":"2027-01-02T16:17:06.488059065Z","dispatched":"2027-01-02T16:17:21.727021046Z","ready":"2027-01-02T16:17:21.955802225Z","cause":"always","cpu_share":0.05,"memory_share":0.005664644505439177,"run":5,"answered":true}},{"id":"e216bbe59d60","name":"router","domain":"vclab-net-1-router-e216bbe5","uuid":"1791f7c8-b8a3-5761-9322-4932ab9f27f6","hostname":"net-1-router","instance":"e216bbe59d60-1","generation":1,"disk":"vclab.default.net-1-router.0b1702ad0e50.e216bbe59d60.g1.qcow2","seed":"vclab.default.net-1-router.0b1702ad0e50.e216bbe59d60.g1.seed","image":{"name":"tiny","disk":{"sha256":"85d8902bd9c09eaef1bf2034543cc3c6fd6a7b6f6192a533595d9ae1e30d7e8e","size":1048576,"path":"/tmp/TestFixturesHaveEveryTableFilled308743876/001/sector.raw"},"format":"raw","virtual_size":1048576},"ready":{"console":"READY","timeout":180000000000},"machine_type":"pc-i440fx-7.2","cpu_model":"Nehalem","hardware":{"size":{"cpus":1,"memory_bytes":134217728,"disk_bytes":1048576,"bandwidth_bps":0},"nics":[{"network":"uplink","mac":"52:82:03:77:b9:6b","address":"100.77.192.5/18"},{"network":"lan","mac":"52:fb:ce:09:b1:d0","address":"192.168.50.10/24"}],"screen":true},"since":"2027-01-02T16:17:06.682563167Z","built":true,"named":1,"used":true,"primed":true,"defined":"cc0e64be6537","stamped":"d833a3f3de2a","revision":1,"boot":{"requested":"2027-01-02T16:17:06.488059065Z","dispatched":"2027-01-02T16:17:21.726974486Z","ready":"2027-01-02T16:17:21.903879863Z","cause":"always","cpu_share":0.05,"memory_share":0.005664644505439177,"run":4,"answered":true}}],"placed_by":"spread","scarcity":0.6666666666666667,"hosts":"360ab4881400","filtered":"791c56387b4e"}');
INSERT INTO pods VALUES('6a8977524331','class','1','{"id":"6a8977524331","lab":"class","seat":"1","host":"h2","created":"2027-01-02T16:17:37.522799377Z","user":"student","password":"not-a-password","machines":[{"id":"32f277614e2c","name":"main","domain":"vclab-class-1-main-32f27761","uuid":"1ed0e675-1721-5f39-90f4-789e30035a3e","hostname":"class-1","instance":"32f277614e2c-1","generation":1,"disk":"vclab.default.class-1-main.6a8977524331.32f277614e2c.g1.qcow2","seed":"vclab.default.class-1-main.6a8977524331.32f277614e2c.g1.seed","image":{"name":"tiny","disk":{"sha256":"8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559","size":1376256,"path":"/tmp/TestFixturesHaveEveryTableFilled308743876/001/vclab-state/images/8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559.qcow2"},"format":"qcow2","virtual_size":1048576},"ready":{"console":"READY","timeout":180000000000},"machine_type":"pc-i440fx-7.2","cpu_model":"Nehalem","hardware":{"size":{"cpus":1,"memory_bytes":134217728,"disk_bytes":1048576,"bandwidth_bps":0},"screen":true},"since":"2027-01-02T16:17:37.522799377Z","built":true,"named":1,"used":true,"primed":true,"defined":"540238ea6f2a","stamped":"0d77128469e8","revision":1,"lease":{"bell":"2027-01-02T16:17:57Z"},"boot":{"requested":"2027-01-02T16:17:37.522799377Z","dispatched":"2027-01-02T16:17:39.233895016Z","ready":"2027-01-02T16:17:39.491976951Z","cause":"session","bell":"2027-01-02T16:17:57Z","cpu_share":0.05,"memory_share":0.005664644505439177,"run":3,"answered":true}}],"placed_by":"spread","turn":1,"scarcity":0.33333333333333337,"hosts":"360ab4881400","filtered":"1837f5a3a377"}');
INSERT INTO pods VALUES('bb50dabebe19','render','1','{"id":"bb50dabebe19","lab":"render","seat":"1","host":"h2","created":"2027-01-02T16:17:37.522799377Z","user":"student","password":"not-a-password","machines":[{"id":"d4710f1f00ba","name":"main","domain":"vclab-render-1-main-d4710f1f","uuid":"f7e1d9f4-3dc3-5088-ad9a-fe3170c1374a","hostname":"render-1","instance":"d4710f1f00ba-1","generation":1,"disk":"vclab.default.render-1-main.bb50dabebe19.d4710f1f00ba.g1.qcow2","seed":"vclab.default.render-1-main.bb50dabebe19.d4710f1f00ba.g1.seed","image":{"name":"tiny","disk":{"sha256":"8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559","size":1376256,"path":"/tmp/TestFixturesHaveEveryTableFilled308743876/001/vclab-state/images/8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559.qcow2"},"format":"qcow2","virtual_size":1048576},"ready":{"console":"READY","timeout":180000000000},"machine_type":"pc-i440fx-7.2","cpu_model":"Nehalem","hardware":{"size":{"cpus":1,"memory_bytes":134217728,"disk_bytes":1048576,"bandwidth_bps":0},"screen":true},"since":"2027-01-02T16:17:37.522799377Z","built":true,"named":1,"used":true,"primed":true,"defined":"540238ea6f2a","stamped":"18db5b04a165","revision":2,"boot":{"requested":"2027-01-02T16:17:37.522799377Z","dispatched":"2027-01-02T16:17:38.996305326Z","ready":"2027-01-02T16:17:39.234188223Z","released":"2027-01-02T16:17:40.996867573Z","cause":"batch","cpu_share":0.05,"memory_share":0.005664644505439177,"run":2,"answered":true}}],"placed_by":"spread","turn":2,"scarcity":0.33333333333333337,"hosts":"360ab4881400","filtered":"1837f5a3a377","stint":{"arrived":"2027-01-02T16:17:37.522799377Z","since":"2027-01-02T16:17:40.996867573Z","served":2000562247,"last":{"granted":"2027-01-02T16:17:37.522799377Z","began":"2027-01-02T16:17:38.996305326Z","ended":"2027-01-02T16:17:40.996867573Z","vacated":"2027-01-02T16:17:41.307886014Z","length":62320000000,"final":true}}}');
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
INSERT INTO intents VALUES(4,'save','intro','bob','',1798906653881908440,1799511453880747637,0,'root',1,'','',0,'null','null',0);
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
INSERT INTO events VALUES(1,1798906626683004596,'create','intro','ada','main','h1','','');
INSERT INTO events VALUES(2,1798906626683016463,'requested','intro','ada','main','h1','','');
INSERT INTO events VALUES(3,1798906626683019167,'create','intro','bob','main','h1','','');
INSERT INTO events VALUES(4,1798906626683019478,'requested','intro','bob','main','h1','','');
INSERT INTO events VALUES(5,1798906626683023914,'create','intro','cyd','main','h1','','');
INSERT INTO events VALUES(6,1798906626683024085,'requested','intro','cyd','main','h1','','');
INSERT INTO events VALUES(7,1798906626683024605,'create','net','1','client','h1','','');
INSERT INTO events VALUES(8,1798906626683024876,'create','net','1','router','h1','','');
INSERT INTO events VALUES(9,1798906626683025156,'requested','net','1','client','h1','','');
INSERT INTO events VALUES(10,1798906626683025347,'requested','net','1','router','h1','','');
INSERT INTO events VALUES(11,1798906628872537812,'dispatched','intro','ada','main','h1','','start');
INSERT INTO events VALUES(12,1798906628892394078,'dispatched','intro','bob','main','h1','','start');
INSERT INTO events VALUES(13,1798906628897892357,'dispatched','intro','cyd','main','h1','','start');
INSERT INTO events VALUES(14,1798906634371068332,'ready','intro','bob','main','h1','','7.88s after the request');
INSERT INTO events VALUES(15,1798906635032306212,'dispatched','net','1','router','h1','','start');
INSERT INTO events VALUES(16,1798906635039161468,'dispatched','net','1','client','h1','','start');
INSERT INTO events VALUES(17,1798906636430257611,'ready','intro','ada','main','h1','','9.94s after the request');
INSERT INTO events VALUES(18,1798906638483886788,'ready','intro','cyd','main','h1','','12s after the request');
INSERT INTO events VALUES(19,1798906641903890078,'ready','net','1','router','h1','','15.42s after the request');
INSERT INTO events VALUES(20,1798906641955816446,'ready','net','1','client','h1','','15.47s after the request');
INSERT INTO events VALUES(21,1798906642456800782,'asked','intro','ada','','h2','root','move');
INSERT INTO events VALUES(22,1798906648092667139,'move','intro','ada','','h2','','from h1, running, 921.26 KiB in 5.5 s, paused for 146 ms');
INSERT INTO events VALUES(23,1798906648386179032,'asked','intro','ada','','','root','snapshot week1');
INSERT INTO events VALUES(24,1798906648795423417,'snapshot','intro','ada','','h2','','week1');
INSERT INTO events VALUES(25,1798906649483034204,'asked','intro','bob','main','','root','reset');
INSERT INTO events VALUES(26,1798906650920384486,'power-off','intro','bob','main','h1','','');
INSERT INTO events VALUES(27,1798906650930051028,'reset','intro','bob','main','h1','','');
INSERT INTO events VALUES(28,1798906651063263689,'dispatched','intro','bob','main','h1','','start');
INSERT INTO events VALUES(29,1798906653761702038,'ready','intro','bob','main','h1','','4.28s after the request');
INSERT INTO events VALUES(30,1798906653881908440,'asked','intro','bob','','','root','save');
INSERT INTO events VALUES(31,1798906655208546145,'save','intro','bob','main','h1','','');
INSERT INTO events VALUES(32,1798906655449938932,'asked','intro','cyd','main','','root (image capture)','copy');
INSERT INTO events VALUES(33,1798906656387511530,'asked','intro','ada','','','root','copy');
INSERT INTO events VALUES(34,1798906657201536100,'issued','intro','ada','','','root','a link for ada until 2027-05-02T16:17:37Z');
INSERT INTO events VALUES(35,1798906657201536100,'issued','intro','bob','','','root','a link for bob until 2027-05-02T16:17:37Z');
INSERT INTO events VALUES(36,1798906657201536100,'issued','intro','cyd','','','root','a link for cyd until 2027-05-02T16:17:37Z');
INSERT INTO events VALUES(37,1798906657277372967,'issued','','','','','root','a token for root until 2027-02-01T16:17:37Z, as an admin');
INSERT INTO events VALUES(38,1798906657356929978,'revoked','intro','cyd','','','root','link 3 of cyd');
INSERT INTO events VALUES(39,1798906657525600489,'retire','intro','cyd','main','h1','','');
INSERT INTO events VALUES(40,1798906657525613468,'create','class','1','main','h2','','');
INSERT INTO events VALUES(41,1798906657525613919,'requested','class','1','main','h2','','');
INSERT INTO events VALUES(42,1798906657525618936,'create','render','1','main','h2','','');
INSERT INTO events VALUES(43,1798906657525620779,'requested','render','1','main','h2','','');
INSERT INTO events VALUES(44,1798906657713252344,'dispatched','render','1','main','h2','','start');
INSERT INTO events VALUES(45,1798906657789785472,'dispatched','class','1','main','h2','','start');
INSERT INTO events VALUES(46,1798906658891451686,'save','intro','cyd','main','h1','','');
INSERT INTO events VALUES(47,1798906659234200852,'ready','render','1','main','h2','','1.71s after the request');
INSERT INTO events VALUES(48,1798906659491987727,'ready','class','1','main','h2','','1.97s after the request');
INSERT INTO events VALUES(49,1798906661307886324,'save','render','1','main','h2','','');
INSERT INTO events VALUES(50,1798906661561491826,'sleep','','','','h3','','');
INSERT INTO events VALUES(51,1798906662563414959,'asleep','','','','h3','','');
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
INSERT INTO boots VALUES('00402cb40f1c',1798906626488059065,'2c2104bb38f5','intro','cyd','h1','always',0,0,1798906638156420670,1798906638483875070,1798906657522799377,0,0.050000000000000002775,0.0056646445054391774201,0.66666666666666674068);
INSERT INTO boots VALUES('1223c6ea4d88',1798906626488059065,'0b1702ad0e50','net','1','h1','always',0,0,1798906641727021046,1798906641955802225,0,2,0.050000000000000002775,0.0056646445054391774201,0.66666666666666674068);
INSERT INTO boots VALUES('32f277614e2c',1798906657522799377,'6a8977524331','class','1','h2','session',1798906677000000000,0,1798906659233895016,1798906659491976951,0,1,0.050000000000000002775,0.0056646445054391774201,0.33333333333333337034);
INSERT INTO boots VALUES('c314cca31367',1798906626488059065,'fd8c85493171','intro','bob','h1','always',0,0,1798906634013241405,1798906634371050285,1798906649601395982,1,0.050000000000000002775,0.0056646445054391774201,0.66666666666666674068);
INSERT INTO boots VALUES('c314cca31367',1798906649483034204,'fd8c85493171','intro','bob','h1','always',0,0,1798906653626803831,1798906653761690381,1798906653978775236,1,0.050000000000000002775,0.0056646445054391774201,0.66666666666666674068);
INSERT INTO boots VALUES('c95f587427e2',1798906626488059065,'e41b877dc6c8','intro','ada','h1','always',0,0,1798906636033598856,1798906636430246604,0,1,0.050000000000000002775,0.0056646445054391774201,0.66666666666666674068);
INSERT INTO boots VALUES('d4710f1f00ba',1798906657522799377,'bb50dabebe19','render','1','h2','batch',0,0,1798906658996305326,1798906659234188223,1798906660996867573,1,0.050000000000000002775,0.0056646445054391774201,0.33333333333333337034);
INSERT INTO boots VALUES('e216bbe59d60',1798906626488059065,'0b1702ad0e50','net','1','h1','always',0,0,1798906641726974486,1798906641903879863,0,2,0.050000000000000002775,0.0056646445054391774201,0.66666666666666674068);
CREATE TABLE sessions (
    lab   TEXT NOT NULL,
    bell  INTEGER NOT NULL,
    ends  INTEGER NOT NULL,
    seats INTEGER NOT NULL,
    PRIMARY KEY (lab, bell)
) STRICT, WITHOUT ROWID;
INSERT INTO sessions VALUES('class',1798906677000000000,1798910277000000000,1);
CREATE TABLE runs     (at INTEGER PRIMARY KEY) STRICT;
INSERT INTO runs VALUES(1798906661462015454);
INSERT INTO runs VALUES(1798906665027286022);
INSERT INTO runs VALUES(1798906667331441392);
INSERT INTO runs VALUES(1798906669704039240);
INSERT INTO runs VALUES(1798906672095564077);
INSERT INTO runs VALUES(1798906674570019301);
INSERT INTO runs VALUES(1798906677147853043);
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
INSERT INTO use VALUES(20820,'class',6,0.012451142994402242952,5.1830234805041035012e-05,305070080.0,15511315191693312.0);
INSERT INTO use VALUES(20820,'intro',13,0.025067136303330961322,0.00010051940125638645251,657502208.0,33262023227736064.0);
INSERT INTO use VALUES(20820,'net',11,0.027691455751277335717,0.00013769210007731749528,1090293760.0,108067337525002240.0);
CREATE TABLE meters (doc TEXT NOT NULL) STRICT;
INSERT INTO meters VALUES('{"1791f7c8-b8a3-5761-9322-4932ab9f27f6":{"run":4,"cpu":340000000,"at":"2027-01-02T16:17:57.242534136Z"},"1ed0e675-1721-5f39-90f4-789e30035a3e":{"run":3,"cpu":310000000,"at":"2027-01-02T16:17:57.242534136Z"},"7b7da3bf-3c78-54a3-bea9-4d8232e3f8ba":{"run":1,"cpu":340000000,"at":"2027-01-02T16:17:57.242534136Z"},"d98949cb-937d-5568-87fa-cf60ad93cdfb":{"run":5,"cpu":350000000,"at":"2027-01-02T16:17:57.242534136Z"}}');
CREATE TABLE sleeps (
    host   TEXT NOT NULL,
    asleep INTEGER NOT NULL,
    awake  INTEGER NOT NULL, -- 0 while it lasts
    PRIMARY KEY (host, asleep)
) STRICT, WITHOUT ROWID;
INSERT INTO sleeps VALUES('h3',1798906662563414959,0);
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
INSERT INTO turns VALUES('bb50dabebe19',1798906657522799377,1798906657522799377,1798906657522799377,'render','h2',0.050000000000000002775,0.33333333333333337034,0,1798906658996305326,1798906659234188223,1798906660996867573,1798906661307886014,0,1);
CREATE TABLE images (
    name TEXT PRIMARY KEY,
    doc  TEXT NOT NULL
) STRICT;
INSERT INTO images VALUES('tiny','{"name":"tiny","versions":[{"number":1,"image":{"name":"tiny","disk":{"sha256":"85d8902bd9c09eaef1bf2034543cc3c6fd6a7b6f6192a533595d9ae1e30d7e8e","size":1048576,"path":"/tmp/TestFixturesHaveEveryTableFilled308743876/001/sector.raw"},"format":"raw","virtual_size":1048576},"added":"2027-01-02T16:17:06.48998459Z","from":"/tmp/TestFixturesHaveEveryTableFilled308743876/001/sector.raw","superseded":"2027-01-02T16:17:36.083818336Z"},{"number":2,"image":{"name":"tiny","disk":{"sha256":"8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559","size":1376256,"path":"/tmp/TestFixturesHaveEveryTableFilled308743876/001/vclab-state/images/8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559.qcow2"},"format":"qcow2","virtual_size":1048576},"added":"2027-01-02T16:17:36.083818336Z","from":"intro/cyd/main","captured":true}],"current":2,"source":1,"last":2}');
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
INSERT INTO credentials VALUES(1,X'6d6c145b63c1e08ac246ba59dd886077638a096564ac9fcbd70c89ae4a3a1974','link','ada','intro',0,'intro','ada',0,1798906657201536100,1809274657201530481);
INSERT INTO credentials VALUES(2,X'2ab22eb7e60cecdb9d241276f6aaa4343bc6f78147df8d60c717ebaa0c4638ea','link','bob','intro',0,'intro','bob',0,1798906657201536100,1809274657201530962);
INSERT INTO credentials VALUES(4,X'a6d86b343937fe9f1d5f8f982bf2ffe3452d93c254e92702ce78443b9a38a09c','token','root','',1,'','',0,1798906657277372967,1801498657277368330);
CREATE TABLE revocations (count INTEGER NOT NULL);
INSERT INTO revocations VALUES(1);
CREATE TABLE audits (
    host TEXT PRIMARY KEY,
    at   INTEGER NOT NULL,
    spec TEXT NOT NULL -- hash
) STRICT;
INSERT INTO audits VALUES('h3',1798906677147853043,'472364eb3f55');
INSERT INTO audits VALUES('h1',1798906677147853043,'472364eb3f55');
INSERT INTO audits VALUES('h2',1798906677147853043,'472364eb3f55');
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('goose_db_version',10);
INSERT INTO sqlite_sequence VALUES('intents',8);
INSERT INTO sqlite_sequence VALUES('credentials',4);
CREATE INDEX open_turns ON turns (pod) WHERE ended = 0;
CREATE INDEX credentials_by_person ON credentials (person);
CREATE INDEX credentials_by_link ON credentials (link);
CREATE INDEX credentials_by_expiry ON credentials (expires);
CREATE INDEX events_by_lab ON events (lab);
CREATE INDEX events_by_seat ON events (lab, seat);
COMMIT;
PRAGMA user_version = 9;
