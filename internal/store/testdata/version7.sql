-- A dump of a state file after real use. Only its passwords and secret were replaced. Never update it.
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE goose_db_version (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
INSERT INTO goose_db_version VALUES(1,0,1,'2027-01-02 14:52:42');
INSERT INTO goose_db_version VALUES(2,1,1,'2027-01-02 14:52:42');
INSERT INTO goose_db_version VALUES(3,2,1,'2027-01-02 14:52:42');
INSERT INTO goose_db_version VALUES(4,3,1,'2027-01-02 14:52:42');
INSERT INTO goose_db_version VALUES(5,4,1,'2027-01-02 14:52:42');
INSERT INTO goose_db_version VALUES(6,5,1,'2027-01-02 14:52:42');
INSERT INTO goose_db_version VALUES(7,6,1,'2027-01-02 14:52:42');
INSERT INTO goose_db_version VALUES(8,7,1,'2027-01-02 14:52:42');
CREATE TABLE controller (
    id     TEXT NOT NULL,
    secret TEXT NOT NULL,
    site   TEXT NOT NULL, -- doc
    tolled INTEGER NOT NULL, -- bells until then are in sessions
    pruned INTEGER NOT NULL
) STRICT;
INSERT INTO controller VALUES('c02e946009f47462','NOTASECRET','{"name":"default","timezone":"UTC","uplink":{"subnet":"100.77.192.0/18"},"hosts":[{"name":"h1","uri":"qemu+unix:///system?socket=/tmp/bed3688955593/h1/sock","pool":"default","accel":"tcg","labels":{"name":"h1"},"limits":{"capacity":{"cpus":0,"memory_bytes":0,"disk_bytes":0,"bandwidth_bps":0},"reserve":{},"cpu_overcommit":10},"migration_address":"10.77.0.1"},{"name":"h2","uri":"qemu+unix:///system?socket=/tmp/bed3688955593/h2/sock","pool":"default","accel":"tcg","labels":{"name":"h2"},"limits":{"capacity":{"cpus":0,"memory_bytes":0,"disk_bytes":0,"bandwidth_bps":0},"reserve":{},"cpu_overcommit":10},"migration_address":"10.77.0.2"},{"name":"h3","uri":"qemu+unix:///system?socket=/tmp/bed3688955593/h3/sock","pool":"default","accel":"tcg","labels":{"name":"h3"},"limits":{"capacity":{"cpus":0,"memory_bytes":0,"disk_bytes":0,"bandwidth_bps":0},"reserve":{},"cpu_overcommit":4},"draining":true,"sleep":"TESTBED_DIR=/tmp/bed3688955593 ./testbed crash 3","wake":"TESTBED_DIR=/tmp/bed3688955593 ./testbed restart 3"}]}',1798901599142106806,1798901562514825794);
CREATE TABLE labs  (name TEXT PRIMARY KEY, doc TEXT NOT NULL) STRICT;
INSERT INTO labs VALUES('intro','{"name":"intro","seats":["ada","bob"],"placement":"spread","user":"student","shutdown_timeout":1000000000,"machines":[{"name":"main","image":{"name":"tiny","disk":{"location":"/tmp/TestFixturesHaveEveryTableFilled3911730218/001/sector.raw","place":"lab.toml:25: images.tiny.source"},"ready":{"console":"READY","timeout":180000000000}},"cpus":1,"memory":134217728,"nics":[{"network":"uplink"}],"data":[{"name":"work","size":8388608,"keep":true}]}],"images":[{"name":"tiny","disk":{"sha256":"8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559","size":1376256,"path":"/tmp/TestFixturesHaveEveryTableFilled3911730218/001/vclab-state/images/8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559.qcow2"},"format":"qcow2","virtual_size":1048576}]}');
INSERT INTO labs VALUES('net','{"name":"net","seats":["1"],"placement":"spread","user":"student","shutdown_timeout":60000000000,"networks":[{"name":"lan","subnet":"192.168.50.0/24"}],"machines":[{"name":"client","image":{"name":"tiny","disk":{"location":"/tmp/TestFixturesHaveEveryTableFilled3911730218/001/sector.raw","place":"lab.toml:25: images.tiny.source"},"ready":{"console":"READY","timeout":180000000000}},"cpus":1,"memory":134217728,"nics":[{"network":"lan","address":"192.168.50.20"}]},{"name":"router","image":{"name":"tiny","disk":{"location":"/tmp/TestFixturesHaveEveryTableFilled3911730218/001/sector.raw","place":"lab.toml:25: images.tiny.source"},"ready":{"console":"READY","timeout":180000000000}},"cpus":1,"memory":134217728,"nics":[{"network":"uplink"},{"network":"lan","address":"192.168.50.10"}]}],"images":[{"name":"tiny","disk":{"sha256":"8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559","size":1376256,"path":"/tmp/TestFixturesHaveEveryTableFilled3911730218/001/vclab-state/images/8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559.qcow2"},"format":"qcow2","virtual_size":1048576}]}');
INSERT INTO labs VALUES('class','{"name":"class","seats":["1"],"timetable":{"sessions":[{"start":"2027-01-02T14:53:18Z","end":"2027-01-02T15:53:18Z"},{"start":"2027-01-09T14:52:58Z","end":"2027-01-09T15:52:58Z"}]},"placement":"spread","user":"student","shutdown_timeout":60000000000,"machines":[{"name":"main","image":{"name":"tiny","disk":{"location":"/tmp/TestFixturesHaveEveryTableFilled3911730218/001/sector.raw","place":"lab.toml:25: images.tiny.source"},"ready":{"console":"READY","timeout":180000000000}},"cpus":1,"memory":134217728}],"images":[{"name":"tiny","disk":{"sha256":"8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559","size":1376256,"path":"/tmp/TestFixturesHaveEveryTableFilled3911730218/001/vclab-state/images/8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559.qcow2"},"format":"qcow2","virtual_size":1048576}]}');
INSERT INTO labs VALUES('huge','{"name":"huge","seats":["1"],"placement":"spread","user":"student","shutdown_timeout":60000000000,"machines":[{"name":"main","image":{"name":"tiny","disk":{"location":"/tmp/TestFixturesHaveEveryTableFilled3911730218/001/sector.raw","place":"lab.toml:25: images.tiny.source"},"ready":{"console":"READY","timeout":180000000000}},"cpus":1000,"memory":134217728,"nics":[{"network":"uplink"}]}],"images":[{"name":"tiny","disk":{"sha256":"8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559","size":1376256,"path":"/tmp/TestFixturesHaveEveryTableFilled3911730218/001/vclab-state/images/8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559.qcow2"},"format":"qcow2","virtual_size":1048576}]}');
INSERT INTO labs VALUES('render','{"name":"render","seats":["1"],"on_request":true,"batch":true,"work":2000000000,"placement":"spread","user":"student","shutdown_timeout":60000000000,"machines":[{"name":"main","image":{"name":"tiny","disk":{"location":"/tmp/TestFixturesHaveEveryTableFilled3911730218/001/sector.raw","place":"lab.toml:25: images.tiny.source"},"ready":{"console":"READY","timeout":180000000000}},"cpus":1,"memory":134217728}],"images":[{"name":"tiny","disk":{"sha256":"8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559","size":1376256,"path":"/tmp/TestFixturesHaveEveryTableFilled3911730218/001/vclab-state/images/8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559.qcow2"},"format":"qcow2","virtual_size":1048576}]}');
CREATE TABLE hosts (name TEXT PRIMARY KEY, doc TEXT NOT NULL) STRICT;
INSERT INTO hosts VALUES('h1','{"name":"h1","uplinks":["100.77.192.0/18"],"costs":[{"lab":"intro","resumed":false,"each":169670118,"longest":197314627,"machines":3},{"lab":"net","resumed":false,"each":95115526,"longest":188370935,"machines":2}]}');
INSERT INTO hosts VALUES('h2','{"name":"h2","uplinks":["100.77.192.0/18"],"costs":[{"lab":"class","resumed":false,"each":131732501,"longest":131732501,"machines":1},{"lab":"render","resumed":false,"each":121166376,"longest":121166376,"machines":1}]}');
INSERT INTO hosts VALUES('h3','{"name":"h3","sleep":{"asked":"2027-01-02T14:53:02.225163964Z","down":"2027-01-02T14:53:03.222954594Z","last":{"name":"h3","answered":true,"hostname":"h3","pool":{"uuid":"09f3b51c-c44f-4941-882e-435223e4ead2","capacity_bytes":270553174016,"available_bytes":236699774976,"volumes":[{"name":"vclab.default.controller.c02e946009f47462","capacity_bytes":0,"allocation_bytes":0},{"name":"vclab.default.host.h3","capacity_bytes":0,"allocation_bytes":0}]},"domains":[],"facts":{"hypervisor":"QEMU","hypervisor_version":"7.2.22","libvirt_version":"9.0.0","arch":"x86_64","cpus":2,"memory_bytes":25273532416,"accels":["kvm","tcg"],"machine_types":["pc-i440fx-7.2","pc-i440fx-7.1","pc-i440fx-7.0","pc-i440fx-6.2","pc-i440fx-6.1","pc-i440fx-6.0","pc-i440fx-5.2","pc-i440fx-5.1","pc-i440fx-5.0","pc-i440fx-4.2","pc-i440fx-4.1","pc-i440fx-4.0","pc-i440fx-3.1","pc-i440fx-3.0","pc-i440fx-2.12","pc-i440fx-2.11","pc-i440fx-2.10","pc-i440fx-2.9","pc-i440fx-2.8","pc-i440fx-2.7","pc-i440fx-2.6","pc-i440fx-2.5","pc-i440fx-2.4","pc-i440fx-2.3","pc-i440fx-2.2","pc-i440fx-2.1","pc-i440fx-2.0"],"modern_machine_types":["pc-q35-7.2","pc-q35-7.1","pc-q35-7.0","pc-q35-6.2","pc-q35-6.1","pc-q35-6.0","pc-q35-5.2","pc-q35-5.1","pc-q35-5.0","pc-q35-4.2","pc-q35-4.1","pc-q35-4.0.1","pc-q35-4.0","pc-q35-3.1","pc-q35-3.0","pc-q35-2.12","pc-q35-2.11","pc-q35-2.10","pc-q35-2.9","pc-q35-2.8","pc-q35-2.7","pc-q35-2.6","pc-q35-2.5","pc-q35-2.4"],"cpu_models":["Nehalem","Westmere","Penryn","qemu64"],"networks":true}},"addresses":["192.0.2.2"]}}');
CREATE TABLE pods (
    id   TEXT PRIMARY KEY,
    lab  TEXT NOT NULL,
    seat TEXT NOT NULL,
    doc  TEXT NOT NULL,
    UNIQUE (lab, seat)
) STRICT;
INSERT INTO pods VALUES('41988d0a7dda','intro','ada','{"id":"41988d0a7dda","lab":"intro","seat":"ada","host":"h2","created":"2027-01-02T14:52:42.638660063Z","user":"student","password":"not-a-password","machines":[{"id":"da4fb5737873","name":"main","domain":"vclab-intro-ada-main-da4fb573","uuid":"f8162328-f0eb-5c95-99e1-4013aebc5e5f","hostname":"intro-ada","instance":"da4fb5737873-1","generation":4,"disk":"vclab.default.intro-ada-main.41988d0a7dda.da4fb5737873.g2.qcow2","seed":"vclab.default.intro-ada-main.41988d0a7dda.da4fb5737873.g2.seed","image":{"name":"tiny","disk":{"sha256":"85d8902bd9c09eaef1bf2034543cc3c6fd6a7b6f6192a533595d9ae1e30d7e8e","size":1048576,"path":"/tmp/TestFixturesHaveEveryTableFilled3911730218/001/sector.raw"},"format":"raw","virtual_size":1048576},"ready":{"console":"READY","timeout":180000000000},"machine_type":"pc-i440fx-7.2","cpu_model":"Nehalem","hardware":{"size":{"cpus":1,"memory_bytes":134217728,"disk_bytes":1048576,"bandwidth_bps":0},"nics":[{"network":"uplink","mac":"52:2b:84:14:74:41","address":"100.77.192.2/18"}],"data":[{"name":"work","size":8388608,"volume":"vclab.default.intro-ada-main.41988d0a7dda.da4fb5737873.g2.work.qcow2"}],"screen":true},"since":"2027-01-02T14:52:42.638660063Z","left":[{"id":"df8ce356c548","host":"h1","disk":"vclab.default.intro-ada-main.41988d0a7dda.da4fb5737873.g1.qcow2","size":1048576,"image":{"name":"tiny","disk":{"sha256":"85d8902bd9c09eaef1bf2034543cc3c6fd6a7b6f6192a533595d9ae1e30d7e8e","size":1048576,"path":"/tmp/TestFixturesHaveEveryTableFilled3911730218/001/sector.raw"},"format":"raw","virtual_size":1048576},"retired":"2027-01-02T14:52:49.88444696Z","instance":"da4fb5737873-1","ready":{"console":"READY","timeout":180000000000},"seed":"vclab.default.intro-ada-main.41988d0a7dda.da4fb5737873.g1.seed"},{"id":"7a21a1034aa0","host":"h1","disk":"vclab.default.intro-ada-main.41988d0a7dda.da4fb5737873.g1.work.qcow2","size":8388608,"image":{"name":"","disk":{"sha256":"","size":0,"path":""},"format":"","virtual_size":0},"retired":"2027-01-02T14:52:49.88444696Z","data":"work"},{"id":"142304aca7c7","host":"h2","disk":"vclab.default.intro-ada-main.41988d0a7dda.da4fb5737873.g3.qcow2","size":1048576,"image":{"name":"tiny","disk":{"sha256":"85d8902bd9c09eaef1bf2034543cc3c6fd6a7b6f6192a533595d9ae1e30d7e8e","size":1048576,"path":"/tmp/TestFixturesHaveEveryTableFilled3911730218/001/sector.raw"},"format":"raw","virtual_size":1048576},"retired":"2027-01-02T14:52:53.231613031Z","instance":"da4fb5737873-1","ready":{"console":"READY","timeout":180000000000},"seed":"vclab.default.intro-ada-main.41988d0a7dda.da4fb5737873.g3.seed","snapshot":"week1"},{"id":"d88a10ab9d5b","host":"h2","disk":"vclab.default.intro-ada-main.41988d0a7dda.da4fb5737873.g3.work.qcow2","size":8388608,"image":{"name":"","disk":{"sha256":"","size":0,"path":""},"format":"","virtual_size":0},"retired":"2027-01-02T14:52:53.231613031Z","data":"work","snapshot":"week1"}],"built":true,"data_built":["work"],"named":4,"used":true,"primed":true,"defined":"5a86169d7cd2","stamped":"8065ce720f66","revision":4,"boot":{"requested":"2027-01-02T14:52:42.514825794Z","dispatched":"2027-01-02T14:52:46.645294262Z","ready":"2027-01-02T14:52:46.842608889Z","cause":"always","cpu_share":0.05,"memory_share":0.005664644505439177,"run":1,"answered":true}}],"placed_by":"spread","turn":1,"scarcity":0.6666666666666667,"hosts":"11753bef7574","filtered":"bae70c32eea2","moved":{"at":"2027-01-02T14:52:49.88444696Z","to":"h2"}}');
INSERT INTO pods VALUES('8cdb90e05e46','intro','bob','{"id":"8cdb90e05e46","lab":"intro","seat":"bob","host":"h1","created":"2027-01-02T14:52:42.638660063Z","user":"student","password":"not-a-password","machines":[{"id":"efdb6a3b375f","name":"main","domain":"vclab-intro-bob-main-efdb6a3b","uuid":"781d1c60-30f2-5395-b5cc-c028b0a072ae","hostname":"intro-bob","instance":"efdb6a3b375f-2","generation":2,"disk":"vclab.default.intro-bob-main.8cdb90e05e46.efdb6a3b375f.g2.qcow2","seed":"vclab.default.intro-bob-main.8cdb90e05e46.efdb6a3b375f.g2.seed","image":{"name":"tiny","disk":{"sha256":"85d8902bd9c09eaef1bf2034543cc3c6fd6a7b6f6192a533595d9ae1e30d7e8e","size":1048576,"path":"/tmp/TestFixturesHaveEveryTableFilled3911730218/001/sector.raw"},"format":"raw","virtual_size":1048576},"ready":{"console":"READY","timeout":180000000000},"machine_type":"pc-i440fx-7.2","cpu_model":"Nehalem","hardware":{"size":{"cpus":1,"memory_bytes":134217728,"disk_bytes":1048576,"bandwidth_bps":0},"nics":[{"network":"uplink","mac":"52:eb:45:e4:77:53","address":"100.77.192.3/18"}],"data":[{"name":"work","size":8388608,"volume":"vclab.default.intro-bob-main.8cdb90e05e46.efdb6a3b375f.g1.work.qcow2"}],"screen":true},"since":"2027-01-02T14:52:42.638660063Z","left":[{"id":"fa05fabd09fc","host":"h1","disk":"vclab.default.intro-bob-main.8cdb90e05e46.efdb6a3b375f.g1.qcow2","size":1048576,"image":{"name":"tiny","disk":{"sha256":"85d8902bd9c09eaef1bf2034543cc3c6fd6a7b6f6192a533595d9ae1e30d7e8e","size":1048576,"path":"/tmp/TestFixturesHaveEveryTableFilled3911730218/001/sector.raw"},"format":"raw","virtual_size":1048576},"retired":"2027-01-02T14:52:53.791182117Z","instance":"efdb6a3b375f-1","ready":{"console":"READY","timeout":180000000000},"seed":"vclab.default.intro-bob-main.8cdb90e05e46.efdb6a3b375f.g1.seed","discarded":"reset"}],"built":true,"data_built":["work"],"named":2,"used":true,"primed":true,"defined":"5a1485e0ecaf","stamped":"a67535f1ef0a","revision":2,"obeyed":4,"fetched":3,"resets":["2027-01-02T14:52:53.791182117Z"],"boot":{"requested":"2027-01-02T14:52:53.791182117Z","dispatched":"2027-01-02T14:52:55.894589669Z","ready":"2027-01-02T14:52:55.961798815Z","released":"2027-01-02T14:52:56.116204333Z","cause":"always","cpu_share":0.05,"memory_share":0.005664644505439177,"run":6,"answered":true}}],"placed_by":"spread","turn":2,"scarcity":0.6666666666666667,"hosts":"11753bef7574","filtered":"b64ced6f72ac"}');
INSERT INTO pods VALUES('e39355e04426','intro','cyd','{"id":"e39355e04426","lab":"intro","seat":"cyd","host":"h1","created":"2027-01-02T14:52:42.638660063Z","user":"student","password":"not-a-password","machines":[{"id":"f611523bd750","name":"main","domain":"vclab-intro-cyd-main-f611523b","uuid":"69ad8dfd-425d-5b2e-9ffa-2c4c06588955","hostname":"intro-cyd","instance":"f611523bd750-1","generation":2,"disk":"vclab.default.intro-cyd-main.e39355e04426.f611523bd750.g1.qcow2","seed":"vclab.default.intro-cyd-main.e39355e04426.f611523bd750.g1.seed","image":{"name":"tiny","disk":{"sha256":"85d8902bd9c09eaef1bf2034543cc3c6fd6a7b6f6192a533595d9ae1e30d7e8e","size":1048576,"path":"/tmp/TestFixturesHaveEveryTableFilled3911730218/001/sector.raw"},"format":"raw","virtual_size":1048576},"ready":{"console":"READY","timeout":180000000000},"machine_type":"pc-i440fx-7.2","cpu_model":"Nehalem","hardware":{"size":{"cpus":1,"memory_bytes":134217728,"disk_bytes":1048576,"bandwidth_bps":0},"nics":[{"network":"uplink","mac":"52:01:0b:b4:5d:6e","address":"100.77.192.4/18"}],"data":[{"name":"work","size":8388608,"volume":"vclab.default.intro-cyd-main.e39355e04426.f611523bd750.g1.work.qcow2"}],"screen":true},"since":"2027-01-02T14:52:42.638660063Z","retired":"2027-01-02T14:52:58.312552299Z","built":true,"data_built":["work"],"named":2,"used":true,"primed":true,"defined":"5454d0576e1d","stamped":"4a0150f35dc9","revision":3,"boot":{"requested":"2027-01-02T14:52:42.514825794Z","dispatched":"2027-01-02T14:52:47.464729416Z","ready":"2027-01-02T14:52:47.637560208Z","released":"2027-01-02T14:52:58.312552299Z","cause":"always","cpu_share":0.05,"memory_share":0.005664644505439177,"run":3,"answered":true}}],"placed_by":"spread","turn":3,"scarcity":0.6666666666666667,"hosts":"11753bef7574","filtered":"8d84dfefd419"}');
INSERT INTO pods VALUES('f5a98b3c7c75','net','1','{"id":"f5a98b3c7c75","lab":"net","seat":"1","host":"h1","created":"2027-01-02T14:52:42.638660063Z","user":"student","password":"not-a-password","machines":[{"id":"9528164bccb9","name":"client","domain":"vclab-net-1-client-9528164b","uuid":"ae154624-1575-53d6-a652-c8e6336a434d","hostname":"net-1-client","instance":"9528164bccb9-1","generation":1,"disk":"vclab.default.net-1-client.f5a98b3c7c75.9528164bccb9.g1.qcow2","seed":"vclab.default.net-1-client.f5a98b3c7c75.9528164bccb9.g1.seed","image":{"name":"tiny","disk":{"sha256":"85d8902bd9c09eaef1bf2034543cc3c6fd6a7b6f6192a533595d9ae1e30d7e8e","size":1048576,"path":"/tmp/TestFixturesHaveEveryTableFilled3911730218/001/sector.raw"},"format":"raw","virtual_size":1048576},"ready":{"console":"READY","timeout":180000000000},"machine_type":"pc-i440fx-7.2","cpu_model":"Nehalem","hardware":{"size":{"cpus":1,"memory_bytes":134217728,"disk_bytes":1048576,"bandwidth_bps":0},"nics":[{"network":"lan","mac":"52:7c:05:f9:29:30","address":"192.168.50.20/24"}],"screen":true},"since":"2027-01-02T14:52:42.638660063Z","built":true,"named":1,"used":true,"primed":true,"defined":"dfee4349c3e5","stamped":"597138de501c","revision":1,"boot":{"requested":"2027-01-02T14:52:42.514825794Z","dispatched":"2027-01-02T14:52:49.470515852Z","ready":"2027-01-02T14:52:49.646403098Z","cause":"always","cpu_share":0.05,"memory_share":0.005664644505439177,"run":5,"answered":true}},{"id":"20c0b16d8eea","name":"router","domain":"vclab-net-1-router-20c0b16d","uuid":"72f0e4d0-ddba-5fc9-820c-9e7634aaf497","hostname":"net-1-router","instance":"20c0b16d8eea-1","generation":1,"disk":"vclab.default.net-1-router.f5a98b3c7c75.20c0b16d8eea.g1.qcow2","seed":"vclab.default.net-1-router.f5a98b3c7c75.20c0b16d8eea.g1.seed","image":{"name":"tiny","disk":{"sha256":"85d8902bd9c09eaef1bf2034543cc3c6fd6a7b6f6192a533595d9ae1e30d7e8e","size":1048576,"path":"/tmp/TestFixturesHaveEveryTableFilled3911730218/001/sector.raw"},"format":"raw","virtual_size":1048576},"ready":{"console":"READY","timeout":180000000000},"machine_type":"pc-i440fx-7.2","cpu_model":"Nehalem","hardware":{"size":{"cpus":1,"memory_bytes":134217728,"disk_bytes":1048576,"bandwidth_bps":0},"nics":[{"network":"uplink","mac":"52:88:33:1a:c7:d8","address":"100.77.192.5/18"},{"network":"lan","mac":"52:c8:07:27:63:69","address":"192.168.50.10/24"}],"screen":true},"since":"2027-01-02T14:52:42.638660063Z","built":true,"named":1,"used":true,"primed":true,"defined":"16201ec88fa1","stamped":"4cb4efda110d","revision":1,"boot":{"requested":"2027-01-02T14:52:42.514825794Z","dispatched":"2027-01-02T14:52:49.472375969Z","ready":"2027-01-02T14:52:49.660746913Z","cause":"always","cpu_share":0.05,"memory_share":0.005664644505439177,"run":4,"answered":true}}],"placed_by":"spread","scarcity":0.6666666666666667,"hosts":"11753bef7574","filtered":"42dd6a3f6376"}');
INSERT INTO pods VALUES('debc7a6bb3bf','class','1','{"id":"debc7a6bb3bf","lab":"class","seat":"1","host":"h2","created":"2027-01-02T14:52:58.312552299Z","user":"student","password":"not-a-password","machines":[{"id":"9a2e500cb578","name":"main","domain":"vclab-class-1-main-9a2e500c","uuid":"65b097c4-723a-5de9-b9e8-a20fe2e83321","hostname":"class-1","instance":"9a2e500cb578-1","generation":1,"disk":"vclab.default.class-1-main.debc7a6bb3bf.9a2e500cb578.g1.qcow2","seed":"vclab.default.class-1-main.debc7a6bb3bf.9a2e500cb578.g1.seed","image":{"name":"tiny","disk":{"sha256":"8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559","size":1376256,"path":"/tmp/TestFixturesHaveEveryTableFilled3911730218/001/vclab-state/images/8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559.qcow2"},"format":"qcow2","virtual_size":1048576},"ready":{"console":"READY","timeout":180000000000},"machine_type":"pc-i440fx-7.2","cpu_model":"Nehalem","hardware":{"size":{"cpus":1,"memory_bytes":134217728,"disk_bytes":1048576,"bandwidth_bps":0},"screen":true},"since":"2027-01-02T14:52:58.312552299Z","built":true,"named":1,"used":true,"primed":true,"defined":"540238ea6f2a","stamped":"4bd357b1e574","revision":1,"lease":{"bell":"2027-01-02T14:53:18Z"},"boot":{"requested":"2027-01-02T14:52:58.312552299Z","dispatched":"2027-01-02T14:52:59.664365521Z","ready":"2027-01-02T14:52:59.796098012Z","cause":"session","bell":"2027-01-02T14:53:18Z","cpu_share":0.05,"memory_share":0.005664644505439177,"run":2,"answered":true}}],"placed_by":"spread","turn":1,"scarcity":0.33333333333333337,"hosts":"11753bef7574","filtered":"e82ec2d70f8b"}');
INSERT INTO pods VALUES('19e136242bf8','render','1','{"id":"19e136242bf8","lab":"render","seat":"1","host":"h2","created":"2027-01-02T14:52:58.312552299Z","user":"student","password":"not-a-password","machines":[{"id":"32616422c47a","name":"main","domain":"vclab-render-1-main-32616422","uuid":"c42435ce-f811-5a1b-b61d-87704e5d28ce","hostname":"render-1","instance":"32616422c47a-1","generation":1,"disk":"vclab.default.render-1-main.19e136242bf8.32616422c47a.g1.qcow2","seed":"vclab.default.render-1-main.19e136242bf8.32616422c47a.g1.seed","image":{"name":"tiny","disk":{"sha256":"8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559","size":1376256,"path":"/tmp/TestFixturesHaveEveryTableFilled3911730218/001/vclab-state/images/8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559.qcow2"},"format":"qcow2","virtual_size":1048576},"ready":{"console":"READY","timeout":180000000000},"machine_type":"pc-i440fx-7.2","cpu_model":"Nehalem","hardware":{"size":{"cpus":1,"memory_bytes":134217728,"disk_bytes":1048576,"bandwidth_bps":0},"screen":true},"since":"2027-01-02T14:52:58.312552299Z","built":true,"named":1,"used":true,"primed":true,"defined":"540238ea6f2a","stamped":"d390c37ca7c9","revision":2,"boot":{"requested":"2027-01-02T14:52:58.312552299Z","dispatched":"2027-01-02T14:52:59.795611966Z","ready":"2027-01-02T14:52:59.916778342Z","released":"2027-01-02T14:53:01.795826043Z","cause":"batch","cpu_share":0.05,"memory_share":0.005664644505439177,"run":3,"answered":true}}],"placed_by":"spread","turn":2,"scarcity":0.33333333333333337,"hosts":"11753bef7574","filtered":"e82ec2d70f8b","stint":{"arrived":"2027-01-02T14:52:58.312552299Z","since":"2027-01-02T14:53:01.795826043Z","served":2000214077,"last":{"granted":"2027-01-02T14:52:58.312552299Z","began":"2027-01-02T14:52:59.795611966Z","ended":"2027-01-02T14:53:01.795826043Z","vacated":"2027-01-02T14:53:02.086920011Z","length":62320000000,"final":true}}}');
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
INSERT INTO intents VALUES(4,'save','intro','bob','',1798901576035108674,1799506376023472531,0,'root',1,'','',0,'null','null',0);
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
INSERT INTO events VALUES(1,1798901562641634043,'create','intro','ada','main','h1','','');
INSERT INTO events VALUES(2,1798901562641636306,'requested','intro','ada','main','h1','','');
INSERT INTO events VALUES(3,1798901562641639101,'create','intro','bob','main','h1','','');
INSERT INTO events VALUES(4,1798901562641639271,'requested','intro','bob','main','h1','','');
INSERT INTO events VALUES(5,1798901562641643667,'create','intro','cyd','main','h1','','');
INSERT INTO events VALUES(6,1798901562641643848,'requested','intro','cyd','main','h1','','');
INSERT INTO events VALUES(7,1798901562641645750,'create','net','1','client','h1','','');
INSERT INTO events VALUES(8,1798901562641646011,'create','net','1','router','h1','','');
INSERT INTO events VALUES(9,1798901562641646391,'requested','net','1','client','h1','','');
INSERT INTO events VALUES(10,1798901562641646672,'requested','net','1','router','h1','','');
INSERT INTO events VALUES(11,1798901563423721536,'dispatched','intro','ada','main','h1','','start');
INSERT INTO events VALUES(12,1798901563429595426,'dispatched','intro','bob','main','h1','','start');
INSERT INTO events VALUES(13,1798901563434336484,'dispatched','intro','cyd','main','h1','','start');
INSERT INTO events VALUES(14,1798901565425178668,'ready','intro','bob','main','h1','','2.91s after the request');
INSERT INTO events VALUES(15,1798901566347106337,'dispatched','net','1','router','h1','','start');
INSERT INTO events VALUES(16,1798901566355041284,'dispatched','net','1','client','h1','','start');
INSERT INTO events VALUES(17,1798901566842620096,'ready','intro','ada','main','h1','','4.33s after the request');
INSERT INTO events VALUES(18,1798901567637570053,'ready','intro','cyd','main','h1','','5.12s after the request');
INSERT INTO events VALUES(19,1798901569646413253,'ready','net','1','client','h1','','7.13s after the request');
INSERT INTO events VALUES(20,1798901569660754885,'ready','net','1','router','h1','','7.15s after the request');
INSERT INTO events VALUES(21,1798901569824835774,'asked','intro','ada','','h2','root','move');
INSERT INTO events VALUES(22,1798901573030528300,'move','intro','ada','','h2','','from h1, running, 921.26 KiB in 3.1 s, paused for 117 ms');
INSERT INTO events VALUES(23,1798901573176017009,'asked','intro','ada','','','root','snapshot week1');
INSERT INTO events VALUES(24,1798901573429492487,'snapshot','intro','ada','','h2','','week1');
INSERT INTO events VALUES(25,1798901573791182117,'asked','intro','bob','main','','root','reset');
INSERT INTO events VALUES(26,1798901574618491102,'power-off','intro','bob','main','h1','','');
INSERT INTO events VALUES(27,1798901574621621886,'reset','intro','bob','main','h1','','');
INSERT INTO events VALUES(28,1798901574694069903,'dispatched','intro','bob','main','h1','','start');
INSERT INTO events VALUES(29,1798901575961810633,'ready','intro','bob','main','h1','','2.17s after the request');
INSERT INTO events VALUES(30,1798901576035108674,'asked','intro','bob','','','root','save');
INSERT INTO events VALUES(31,1798901577084976652,'save','intro','bob','main','h1','','');
INSERT INTO events VALUES(32,1798901577190989338,'asked','intro','cyd','main','','root (image capture)','copy');
INSERT INTO events VALUES(33,1798901577658137285,'asked','intro','ada','','','root','copy');
INSERT INTO events VALUES(34,1798901578082962103,'issued','intro','ada','','','root','a link for ada until 2027-05-02T14:52:58Z');
INSERT INTO events VALUES(35,1798901578082962103,'issued','intro','bob','','','root','a link for bob until 2027-05-02T14:52:58Z');
INSERT INTO events VALUES(36,1798901578082962103,'issued','intro','cyd','','','root','a link for cyd until 2027-05-02T14:52:58Z');
INSERT INTO events VALUES(37,1798901578142324493,'issued','','','','','root','a token for root until 2027-02-01T14:52:58Z, as an admin');
INSERT INTO events VALUES(38,1798901578205504242,'revoked','intro','cyd','','','root','link 3 of cyd');
INSERT INTO events VALUES(39,1798901578313593603,'retire','intro','cyd','main','h1','','');
INSERT INTO events VALUES(40,1798901578313602467,'create','class','1','main','h2','','');
INSERT INTO events VALUES(41,1798901578313602837,'requested','class','1','main','h2','','');
INSERT INTO events VALUES(42,1798901578313607845,'create','render','1','main','h2','','');
INSERT INTO events VALUES(43,1798901578313608315,'requested','render','1','main','h2','','');
INSERT INTO events VALUES(44,1798901578518022382,'dispatched','class','1','main','h2','','start');
INSERT INTO events VALUES(45,1798901578585087648,'dispatched','render','1','main','h2','','start');
INSERT INTO events VALUES(46,1798901579742243375,'save','intro','cyd','main','h1','','');
INSERT INTO events VALUES(47,1798901579796106955,'ready','class','1','main','h2','','1.48s after the request');
INSERT INTO events VALUES(48,1798901579916785332,'ready','render','1','main','h2','','1.6s after the request');
INSERT INTO events VALUES(49,1798901582086920492,'save','render','1','main','h2','','');
INSERT INTO events VALUES(50,1798901582225163964,'sleep','','','','h3','','');
INSERT INTO events VALUES(51,1798901583222954594,'asleep','','','','h3','','');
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
INSERT INTO boots VALUES('20c0b16d8eea',1798901562514825794,'f5a98b3c7c75','net','1','h1','always',0,0,1798901569472375969,1798901569660746913,0,2,0.050000000000000002775,0.0056646445054391774201,0.66666666666666674068);
INSERT INTO boots VALUES('32616422c47a',1798901578312552299,'19e136242bf8','render','1','h2','batch',0,0,1798901579795611966,1798901579916778342,1798901581795826043,1,0.050000000000000002775,0.0056646445054391774201,0.33333333333333337034);
INSERT INTO boots VALUES('9528164bccb9',1798901562514825794,'f5a98b3c7c75','net','1','h1','always',0,0,1798901569470515852,1798901569646403098,0,2,0.050000000000000002775,0.0056646445054391774201,0.66666666666666674068);
INSERT INTO boots VALUES('9a2e500cb578',1798901578312552299,'debc7a6bb3bf','class','1','h2','session',1798901598000000000,0,1798901579664365521,1798901579796098012,0,1,0.050000000000000002775,0.0056646445054391774201,0.33333333333333337034);
INSERT INTO boots VALUES('da4fb5737873',1798901562514825794,'41988d0a7dda','intro','ada','h1','always',0,0,1798901566645294262,1798901566842608889,0,1,0.050000000000000002775,0.0056646445054391774201,0.66666666666666674068);
INSERT INTO boots VALUES('efdb6a3b375f',1798901562514825794,'8cdb90e05e46','intro','bob','h1','always',0,0,1798901565286276978,1798901565425141903,1798901573856652942,1,0.050000000000000002775,0.0056646445054391774201,0.66666666666666674068);
INSERT INTO boots VALUES('efdb6a3b375f',1798901573791182117,'8cdb90e05e46','intro','bob','h1','always',0,0,1798901575894589669,1798901575961798815,1798901576116204333,1,0.050000000000000002775,0.0056646445054391774201,0.66666666666666674068);
INSERT INTO boots VALUES('f611523bd750',1798901562514825794,'e39355e04426','intro','cyd','h1','always',0,0,1798901567464729416,1798901567637560208,1798901578312552299,0,0.050000000000000002775,0.0056646445054391774201,0.66666666666666674068);
CREATE TABLE sessions (
    lab   TEXT NOT NULL,
    bell  INTEGER NOT NULL,
    ends  INTEGER NOT NULL,
    seats INTEGER NOT NULL,
    PRIMARY KEY (lab, bell)
) STRICT, WITHOUT ROWID;
INSERT INTO sessions VALUES('class',1798901598000000000,1798905198000000000,1);
CREATE TABLE runs     (at INTEGER PRIMARY KEY) STRICT;
INSERT INTO runs VALUES(1798901582173488400);
INSERT INTO runs VALUES(1798901585624805327);
INSERT INTO runs VALUES(1798901587876926800);
INSERT INTO runs VALUES(1798901590104336938);
INSERT INTO runs VALUES(1798901592375897674);
INSERT INTO runs VALUES(1798901594590484797);
INSERT INTO runs VALUES(1798901596825814033);
INSERT INTO runs VALUES(1798901599142106806);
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
INSERT INTO use VALUES(20820,'class',7,0.011828801723851162935,4.8262445544251591448e-05,355213312.0,18025238402957312.0);
INSERT INTO use VALUES(20820,'intro',14,0.026511086934289218586,0.00010405723865764653893,716550144.0,36674844774891520.0);
INSERT INTO use VALUES(20820,'net',11,0.042260120524274379094,0.00026422135288077617121,1126875136.0,115440838309314560.0);
CREATE TABLE meters (doc TEXT NOT NULL) STRICT;
INSERT INTO meters VALUES('{"65b097c4-723a-5de9-b9e8-a20fe2e83321":{"run":2,"cpu":300000000,"at":"2027-01-02T14:53:19.196149488Z"},"72f0e4d0-ddba-5fc9-820c-9e7634aaf497":{"run":4,"cpu":360000000,"at":"2027-01-02T14:53:19.196149488Z"},"ae154624-1575-53d6-a652-c8e6336a434d":{"run":5,"cpu":340000000,"at":"2027-01-02T14:53:19.196149488Z"},"f8162328-f0eb-5c95-99e1-4013aebc5e5f":{"run":1,"cpu":350000000,"at":"2027-01-02T14:53:19.196149488Z"}}');
CREATE TABLE sleeps (
    host   TEXT NOT NULL,
    asleep INTEGER NOT NULL,
    awake  INTEGER NOT NULL, -- 0 while it lasts
    PRIMARY KEY (host, asleep)
) STRICT, WITHOUT ROWID;
INSERT INTO sleeps VALUES('h3',1798901583222954594,0);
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
INSERT INTO turns VALUES('19e136242bf8',1798901578312552299,1798901578312552299,1798901578312552299,'render','h2',0.050000000000000002775,0.33333333333333337034,0,1798901579795611966,1798901579916778342,1798901581795826043,1798901582086920011,0,1);
CREATE TABLE images (
    name TEXT PRIMARY KEY,
    doc  TEXT NOT NULL
) STRICT;
INSERT INTO images VALUES('tiny','{"name":"tiny","versions":[{"number":1,"image":{"name":"tiny","disk":{"sha256":"85d8902bd9c09eaef1bf2034543cc3c6fd6a7b6f6192a533595d9ae1e30d7e8e","size":1048576,"path":"/tmp/TestFixturesHaveEveryTableFilled3911730218/001/sector.raw"},"format":"raw","virtual_size":1048576},"added":"2027-01-02T14:52:42.516361056Z","from":"/tmp/TestFixturesHaveEveryTableFilled3911730218/001/sector.raw","superseded":"2027-01-02T14:52:57.536516151Z"},{"number":2,"image":{"name":"tiny","disk":{"sha256":"8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559","size":1376256,"path":"/tmp/TestFixturesHaveEveryTableFilled3911730218/001/vclab-state/images/8f23ebb77c5f86ac8a06154a3aa2ca6bd0c18ad0e284f0b57af620c503623559.qcow2"},"format":"qcow2","virtual_size":1048576},"added":"2027-01-02T14:52:57.536516151Z","from":"intro/cyd/main","captured":true}],"current":2,"source":1,"last":2}');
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
INSERT INTO credentials VALUES(1,X'40c5e026a7079b75d04e30c1f071613e7691479d9a963d11546bd4b57e9467f2','link','ada','intro',0,'intro','ada',0,1798901578082962103,1809269578082960230);
INSERT INTO credentials VALUES(2,X'5d7045a88bdde7783b8341b7248e1a312a1c57acc4aaf679c2969cd7fa73b410','link','bob','intro',0,'intro','bob',0,1798901578082962103,1809269578082960921);
INSERT INTO credentials VALUES(4,X'4fb828c13b2a586514a89e0300db150ed0b0f2c00390753beacfd9b004789961','token','root','',1,'','',0,1798901578142324493,1801493578142323371);
CREATE TABLE revocations (count INTEGER NOT NULL);
INSERT INTO revocations VALUES(1);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('goose_db_version',8);
INSERT INTO sqlite_sequence VALUES('intents',8);
INSERT INTO sqlite_sequence VALUES('credentials',4);
CREATE INDEX open_turns ON turns (pod) WHERE ended = 0;
CREATE INDEX credentials_by_person ON credentials (person);
CREATE INDEX credentials_by_link ON credentials (link);
CREATE INDEX credentials_by_expiry ON credentials (expires);
COMMIT;
PRAGMA user_version = 7;
