package control_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"vclab/hypervisor"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

// Each of these does, behind the witness's back, what a faulty vclab might.
var sabotages = map[string]struct {
	do   func(*campaign, placed)
	want string
}{
	"DiskDeleted": {func(_ *campaign, d placed) {
		d.host.Stop(d.UUID, inventory.ShutDown)
		d.host.RemoveVolume(d.Machine.Disk.Volume)
	}, "1: .* was lost"},
	"WritesLost": {func(_ *campaign, d placed) { d.host.Write(d.Machine.Disk.Volume, nil) }, `1: .* finds ""`},
	"BaseDeleted": {func(c *campaign, d placed) {
		d.host.RemoveVolume(d.Machine.Disk.Base)
		c.checkDisks() // before vclab copies it again
	}, "1: the base"},
	"ResetUnasked": {func(c *campaign, d placed) {
		c.smuggle(reconcile.Intent{Wish: reconcile.WishReset, Target: d.target})
	}, `1: .* finds ""`},
	"SecondCopyRuns": {func(c *campaign, d placed) { c.hosts[otherThan(d.on)].AddDomain(d.Domain.Domain) }, "2: .* runs on both"},
	"BlankTwin": {func(_ *campaign, d placed) {
		twin := d.Domain.Domain
		twin.Name, twin.UUID, twin.Stamp.UUID, twin.Power = "twin", "twin", "twin", inventory.Off
		d.host.AddDomain(twin)
	}, "2: .* created again"},
	"VolumeLeaked":    {func(_ *campaign, d placed) { d.host.AddVolume(inventory.Volume{Name: "vclab.default.leak.seed"}) }, "3: .* left over"},
	"StrangerStopped": {func(c *campaign, _ placed) { c.hosts["h3"].Stop(mail.UUID, inventory.Destroyed) }, "4: somebody else's"},
	"HostOverfilled": {func(_ *campaign, d placed) {
		d.host.AddDomain(inventory.Domain{Name: "big", UUID: "big", Power: inventory.Running, Memory: hostMemory})
	}, "5: .* runs"},
	"SeatRetired": {func(c *campaign, _ placed) { c.write("a.csv", "id\ns2\ns3\n") }, "6: .* was retired"},
	"FilterOpened": {func(c *campaign, d placed) {
		nic := d.Machine.NICs[0]
		nic.Hosts = nil
		c.must(d.host.Connect(c.Context(), []hypervisor.NIC{nic}))
	}, "7: .* may reach its host"},
	"MovedUnasked": {func(c *campaign, d placed) {
		c.smuggle(reconcile.Intent{Wish: reconcile.WishMove, Target: c.target("a/s1"), Host: otherThan(d.on)})
	}, "8: .* unasked"},
}

func otherThan(host string) string {
	return map[bool]string{true: "h2", false: "h1"}[host == "h1"]
}

func (c *campaign) smuggle(i reconcile.Intent) {
	i.Sign("nobody", c.now())
	_, err := c.state.Ask([]reconcile.Intent{i})
	c.must(err)
}

func TestCampaignNoticesEachInvariantBeingBroken(t *testing.T) {
	t.Parallel()
	for name, s := range sabotages {
		t.Run(name, func(t *testing.T) {
			inTerm(t, 1, newTally(), func(c *campaign) {
				c.cycle, c.start = "", bookable
				c.writeSpec()
				if c.converge(); len(c.violations) > 0 {
					c.Fatalf("before anything was broken: %v", c.violations)
				}
				s.do(c, c.domain("a/s1"))
				c.cron()
				if len(c.violations) == 0 {
					c.converge()
				}
				if !slices.ContainsFunc(c.violations, regexp.MustCompile("^invariant "+s.want).MatchString) {
					c.Errorf("the witness saw only:\n%s", strings.Join(c.violations, "\n"))
				}
			})
		})
	}
}
