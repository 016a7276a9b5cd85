package lab

import (
	"testing"
	"time"

	"vclab/placement/balance"
)

func withHostKeys(lines string) string { return edit("[images", lines+"\n[images") }

func TestHostSaysHowPodsReachItAndHowItSleeps(t *testing.T) {
	enter(t)
	want := valid(t, intro).Site.Hosts[0]
	want.MigrationAddress, want.MigrationTLS, want.SSH, want.MaxMoves = "10.9.0.1", true, "vclab@kvm1:2222", 2
	want.Sleep, want.Wake = "power off", "power on"
	same(t, valid(t, withHostKeys(`migration_address = "10.9.0.1"
		migration_tls = true
		ssh = "vclab@kvm1:2222"
		max_moves = 2
		sleep = "power off"
		wake = "power on"`)).Site.Hosts[0], want)
}

func TestLoginsAreNeverOptions(t *testing.T) {
	enter(t)
	for _, good := range []string{"kvm1", "ada@kvm1.example.edu", "ada@example.edu@kvm1", "10.0.0.1:22", "ada@[fd00::1]:2222", "[::1]"} {
		same(t, valid(t, withHostKeys("ssh = '"+good+"'")).Site.Hosts[0].SSH, good)
	}
	for _, bad := range []string{"-v", "-ada@kvm1", "ada@-v", "kvm1 -p 22", "@kvm1", "ada@", "kvm1:", "kvm1:0", "kvm1:65536",
		"fd00::1", "[kvm1]", "[]", "[10.0.0.1]", "10.0.0.256", "ssh://kvm1", "ada:secret@kvm1", "kvm1;ls"} {
		_, err := load(t, withHostKeys("ssh = '"+bad+"'"))
		oneLine(t, err, "not of the form [USER@]HOST[:PORT]")
	}
}

func TestMigrationAddressIsAnAddressOrAName(t *testing.T) {
	enter(t)
	for _, good := range []string{"10.9.0.1", "fd00::1", "kvm1-fast.example.edu"} {
		same(t, valid(t, withHostKeys("migration_address = '"+good+"'")).Site.Hosts[0].MigrationAddress, good)
	}
	for _, bad := range []string{"10.9.0.1:49152", "10.9.0.0/24", "10.9.0", "0.0.0.0", "::", "tcp://kvm1", "-kvm1"} {
		_, err := load(t, withHostKeys("migration_address = '"+bad+"'"))
		oneLine(t, err, "not a host's IP address or name")
	}
}

func TestRebalanceTableHasDefaults(t *testing.T) {
	enter(t)
	same(t, valid(t, intro).Site.Rebalance, nil)
	same(t, valid(t, intro+"[rebalance]").Site.Rebalance, &Rebalance{
		Aim: string(balance.Even), By: string(balance.ByPromise), Strategy: string(balance.Optimiser),
		MinGain: balance.DefaultMinGain, MaxMoves: 10, Cooldown: 24 * time.Hour,
	})
	same(t, valid(t, intro+`[rebalance]
		above = 0.2
		aim = "Fewest"
		by = "use"
		strategy = "gossip"
		min_gain = 0
		max_moves = 3
		cooldown = "1 week"`).Site.Rebalance, &Rebalance{
		Above: 0.2, Aim: string(balance.Fewest), By: string(balance.ByUse), Strategy: string(balance.Gossip), MaxMoves: 3, Cooldown: 7 * 24 * time.Hour,
	})
}

func TestOneFaultAboutMovingGivesOneMessage(t *testing.T) {
	enter(t)
	table := func(line string) string { return intro + "[rebalance]\n" + line }
	for _, c := range []struct{ text, want string }{
		{withHostKeys("max_moves = 17"), "lab.toml:3: hosts.h.max_moves: must be from 1 to 16"},
		{withHostKeys("sleep = 'off'"), `hosts.h.sleep: needs "wake" too`},
		{withHostKeys("wake = 'on'"), `hosts.h.wake: needs "sleep" too`},
		{withHostKeys("sleep = 'off'\nwaek = 'on'"), `did you mean "wake"?`},
		{withHostKeys("sleep = 'off'\nwake = ''"), "must not be empty"},
		{"rebalance = true\n" + intro, "rebalance: must be a table"},
		{table("abvoe = 1"), `lab.toml:10: rebalance.abvoe: unknown key; did you mean "above"?`},
		{table("above = -1"), "0 or more"},
		{table("min_gain = nan"), "0 or more"},
		{table("strategy = 'optimizer'"), `did you mean "optimiser"?`},
		{table("max_moves = 0"), "must be from 1"},
		{table("cooldown = 24"), "needs a unit"},
		{table("cooldown = 0"), "must be from 1m"},
	} {
		_, err := load(t, c.text)
		oneLine(t, err, c.want)
	}
}
