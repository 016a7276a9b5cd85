package lab

import (
	"strings"
	"testing"
	"time"
)

func oneLine(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v\nwant one line with %s", err, want)
	}
}

func edit(from, to string) string { return strings.Replace(intro, from, to, 1) }

func TestOneFaultOfTheFileGivesOneMessage(t *testing.T) {
	enter(t)
	host := func(line string) string { return edit("[images", line+"\n[images") }
	for _, c := range []struct{ text, want string }{
		{"", "lab.toml: hosts: no hosts"},
		{edit("[labs.", "[lab."), `lab.toml:5: lab: unknown key; did you mean "labs"?`},
		{edit("[hosts.", "[host."), `lab.toml:1: host: unknown key; did you mean "hosts"?`},
		{edit("[images.", "[image."), `lab.toml:3: image: unknown key; did you mean "images"?`},
		{edit("[labs.intro]", "[labs]"), "lab.toml:6: labs.image: must be a table under a header such as [labs.NAME]"},
		{edit("[labs.intro]", "[[labs]]"), "lab.toml:5: labs: must be a table, not a list of tables"},
		{edit("[labs.intro]", "[labs.intro"), "lab.toml:5: "},
		{edit(`"2GiB"`, "2GiB"), `lab.toml:7: `},
		{edit(`"2GiB"`, "2GiB"), `text needs quotes, as in "2GiB"`},
		{edit(`"2GiB"`, `"2GiB`), "lab.toml:7: labs.intro.memory: strings cannot contain newlines"},
		{edit(`"2GiB"`, ``), "lab.toml:7: labs.intro.memory: "},
		{edit(`"2GiB"`, "“2GiB”"), "use straight quotes"},
		{edit("d.qcow2", `C:\images`), "single quotes"},
		{edit("debian\"", "d\xe9bian\""), "save the file as UTF-8"},
		{edit("\n", "\r"), "save the file with LF or CRLF"},
		{intro + "seats = 4", "lab.toml:9: labs.intro.seats: key 'labs.intro.seats' has already been defined"},
		{intro + "networks = []\n[labs.intro.networks.lan]", "both a list and a table"},
		{"[labs.intro.networks.lan]\n" + intro + "networks = []", "lab.toml:10: labs.intro.networks: already a table, on line 1"},
		{"site = 'a b'\n" + intro, `lab.toml:1: site: "a b" is not a valid name`},
		{"timezone = 'Mars'\n" + intro, "timezone: unknown time zone"},
		{"uplink.subnet = '10.0.0.0/29'\n" + intro, "uplink.subnet: must be from a /8 to a /28"},
		{"uplink.subnet = '127.0.0.0/16'\n" + intro, "cannot have addresses in 127.0.0.0/8"},
		{"uplink.subnet = 'fd00::/64'\n" + intro, "not an IPv4"},
		{edit("uri", "url"), `lab.toml:2: hosts.h.url: unknown key; did you mean "uri"?`},
		{edit("qemu:///system", "kvm1"), "hosts.h.uri: not a libvirt URI"},
		{intro + "[hosts.i]", "lab.toml:9: hosts.i.uri: missing"},
		{intro + "[hosts.i]\nuri = 'qemu:///system'", "lab.toml:10: hosts.i.uri: host h has the same uri"},
		{host("site = 'cs'"), "hosts.h.site: belongs at the top"},
		{host("accel = 'kvn'"), `did you mean "kvm"?`},
		{host("cpu_overcommit = nan"), "must be above 0"},
		{host("ignore_stopped = 'yes'"), "must be true or false, not text in quotes"},
		{host("reserve = '8G'"), "hosts.h.reserve: must be a table"},
		{host("reserve = { memroy = '8G' }"), `lab.toml:3: hosts.h.reserve.memroy: unknown key`},
		{host("capacity.memory = 0"), "must be from 1 MiB"},
		{host("bridges = ['a-very-long-bridge']"), "at most 15"},
		{intro + "[images.spare]", "images.spare.source: missing"},
	} {
		spec, err := load(t, c.text)
		oneLine(t, err, c.want)
		same(t, spec, Spec{})
	}
}

func TestOneFaultOfALabGivesOneMessageAndSparesTheOthers(t *testing.T) {
	enter(t)
	write(t, "big.sh", "#!"+strings.Repeat("x", int(MaxUserData)))
	const other = "\n[images.fine]\nsource = 'd.qcow2'\n[labs.other]\nimage = 'fine'\nmemory = '1G'\nseats = 1\n"
	image := func(line string) string { return edit("[labs", line+"\n[labs") }
	lan := func(settings, machine string) string {
		return intro + "networks.lan = {" + settings + "}\n[labs.intro.machines.a]\nnetworks = ['lan']\n" + machine
	}
	const subnet = "subnet = '10.0.0.0/30'"
	for _, c := range []struct{ text, want string }{
		{edit("memory", "memroy"), `lab.toml:7: labs.intro.memroy: unknown key; did you mean "memory"?`},
		{edit("memory", "RAM"), `did you mean "memory"?`},
		{edit("memory", "brains"), "unknown key; choose from image, "},
		{edit("memory", "memroy") + "machines = { a = {}, b = {} }", "memroy"},
		{edit("memory", "#"), `lab.toml:5: labs.intro.memory: missing; add a line such as memory = "2GiB"`},
		{edit("memory", "#") + "[labs.intro.machnes.a]\nmemory = '1G'", `did you mean "machines"?`},
		{edit("memory", "#") + "[labs.intro.machines.a]", "lab.toml:9: labs.intro.machines.a.memory: missing"},
		{edit(`"2GiB"`, "2048"), `lab.toml:7: labs.intro.memory: 2048 needs a unit, as in "2048MiB"`},
		{edit(`"2GiB"`, "'2M'") + "machines = { a = {}, b = {} }", "must be from 16 MiB to 4 TiB"},
		{edit(`"debian"`, "'debain'"), `labs.intro.image: no [images] table is named "debain"; did you mean "debian"?`},
		{edit("labs.intro", "labs.'a/b'"), "not a valid name"},
		{edit("= 3", "= 0"), "must be from 1 to 20000"},
		{edit("= 3", "= 9000000000"), "must be from 1 to 20000"},
		{edit("= 3", "= '3'"), "must be a count"},
		{edit("= 3", "= []"), "at least one seat"},
		{edit("= 3", "= ['Ada', 'ada ']"), `seat "ada" is listed twice`},
		{edit("= 3", "= ['a/b']"), "has a /"},
		{edit("= 3", `= ["a\u001b"]`), "cannot be printed"},
		{edit("= 3", "= [' ']"), "not a name"},
		{edit("= 3", "= [1.5]"), "not the number 1.5"},
		{edit("= 3", "= ["+strings.Repeat("1,", MaxSeats+1)+"]"), "the limit is 20000"},
		{intro + "cpus = '2'", "labs.intro.cpus: must be a whole number, not text in quotes"},
		{intro + "placement = 'sprad'", `did you mean "spread"?`},
		{intro + "user = 'root'", "ordinary account"},
		{intro + "allow = ['10.0.0.5/24']", `did you mean "10.0.0.0/24"?`},
		{intro + "shutdown_timeout = 60", `as in "60s"`},
		{intro + "user_data = 'absent.yaml'", "absent.yaml: no such file"},
		{intro + "user_data = 'big.sh'", "limit of 256 KiB"},
		{intro + `user_data = "runcmd:\n- ls"`, "cloud-init would ignore this"},
		{intro + `user_data = "#cloud-config\na: [b"`, "not valid YAML"},
		{intro + `user_data = "#cloud-config\njust text"`, "key: value"},
		{intro + `user_data = "#cloud-config\na: 1\na: 2"`, `has "a" again on its line 3`},
		{intro + `user_data = "#cloud-config\nusers: {a: {}}"`, "must be a list"},
		{intro + "user_data = '''\n#!/bin/sh\na = [\"#\n'''\ndisc = '1G'", "lab.toml:13: labs.intro.disc"},
		{intro + "[labs.intro.machines]", "has no machines"},
		{intro + "networks = ['uplnk']", `did you mean "uplink"?`},
		{intro + "networks = ['uplink', 'uplink']", "listed twice"},
		{intro + "networks.uplink = {}", "is built in"},
		{intro + "networks = { n8 = {}, n26 = {} }", "give the newer of the two another subnet"},
		{intro + "netwroks.lan = {}\nmachines.a.networks = ['lan']", `did you mean "networks"?`},
		{lan("subnet = '100.64.0.0/10'", ""), "of network uplink"},
		{lan("subent = '10.0.0.0/24'", "addresses.lan = '10.0.0.1'"), `did you mean "subnet"?`},
		{lan(subnet+", bridge = 'br0'", ""), "room for 2 machines, but 3"},
		{lan("bridge = 'br0'", "addresses.lan = '10.0.0.1'"), "every seat would have the same address"},
		{lan("subnet = 'none'", "addresses.lan = '10.0.0.1'"), `subnet = "none"`},
		{lan(subnet, "addresses.lan = '10.0.0.3'"), "not a usable address in 10.0.0.0/30"},
		{lan(subnet, "addresses.wan = '10.0.0.1'"), "not one of this machine's networks"},
		{lan(subnet, "addresses.lan = '10.0.0.1'\n[labs.intro.machines.b]\nnetworks = 'lan'\naddresses.lan = '10.0.0.1'"), "machine a already has"},
		{lan(subnet, "[labs.intro.machines.b]\nnetworks = 'lan'\n[labs.intro.machines.c]\nnetworks = 'lan'"), "room for 2 machines, but 3"},
		{edit("d.qcow2", "absent") + "machines = { a.image = 'debian', b = {} }", "absent: no such file"},
		{edit("d.qcow2", "."), "is a folder"},
		{edit("d.qcow2", "https://example.edu/d"), "lab.toml:4: images.debian.source: a URL needs its checksum"},
		{edit("d.qcow2", "ftp://example.edu/d"), "http or https"},
		{image("sha256 = 'abc'"), "64 hexadecimal digits"},
		{image("cmdline = 'quiet'"), `no effect without "kernel"`},
		{image("kernal = 'd.qcow2'\ncmdline = 'quiet'"), `did you mean "kernel"?`},
		{image("ready = 'console:'"), `must be "console:TEXT"`},
		{image("ready = 'lease'") + "networks = []", `labs.intro.networks: needs "uplink"`},
		{image("ready = 'lease'") + "networks = ['uplnk']", `did you mean "uplink"?`},
	} {
		spec, err := load(t, c.text+other)
		if err != nil || len(spec.Invalid) != 1 || len(spec.Labs) != 1 || spec.Labs[0].Name != "other" {
			t.Errorf("%s: got %v, %d valid, invalid %v", c.want, err, len(spec.Labs), spec.Invalid)
			continue
		}
		oneLine(t, spec.Invalid[0].Err, c.want)
	}
}

func TestSeveralFaultsComeInTheOrderOfTheFile(t *testing.T) {
	enter(t)
	spec, _ := load(t, intro+"user = 1\ncpus = 0\n")
	same(t, spec.Invalid[0].Err.Error(), "lab.toml:9: labs.intro.user: must be text in quotes, not the number 1\n"+
		"lab.toml:10: labs.intro.cpus: must be from 1 to 1024, not 0")
}

func TestAnUnusedImageNeedNotExist(t *testing.T) {
	enter(t)
	same(t, len(valid(t, intro+"[images.later]\nsource = 'absent'").Labs), 1)
}

func TestAMissingFileIsNamed(t *testing.T) {
	enter(t)
	_, err := Load("lab.toml", strategies)
	oneLine(t, err, "lab.toml: no such file")
}

func TestOversizedFilesAreRefusedQuickly(t *testing.T) {
	enter(t)
	for text, want := range map[string]string{
		strings.Repeat("#", int(maxFileSize)+1):                         "limit of 4 MiB",
		"a = " + strings.Repeat("[", 1e6):                               "nested more than 16",
		"a = " + strings.Repeat("{a=", 1e6):                             "nested more than 16",
		strings.Repeat("a.", 1e6) + "a = 1":                             "nested more than 16",
		"[" + strings.Repeat("a", 1e6) + "]":                            "longer than 512",
		manyLabs(maxLabs+1, "memory"):                                   "the limit is 2000",
		strings.ReplaceAll(manyLabs(1000, "memory"), "= 30", "= 20000"): "500000 seats in all",
	} {
		start := time.Now()
		_, err := load(t, text)
		oneLine(t, err, want)
		if took := time.Since(start); took > 5*time.Second {
			t.Errorf("%s took %s", want, took)
		}
	}
}
