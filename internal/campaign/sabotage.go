package campaign

import (
	"errors"
	"os"
	"slices"
	"strings"

	"vclab/internal/testbed"
)

// Sabotage breaks a rule behind vclab's back, to show that the checks can fail.
type Sabotage struct {
	Name   string
	Breaks Rule
	do     func(*Campaign) error
}

// Sabotages are for a site that has just been opened. In this order each also works after those before it.
var Sabotages = []Sabotage{
	{"leave-work-undone", Idles, leaveWorkUndone},
	{"act-on-bad-file", BadFile, actOnBadFile},
	{"move-a-pod", Sticks, moveUnasked},
	{"touch-foreign", SparesOthers, touchForeign},
	{"leave-an-orphan", NoOrphans, leaveOrphan},
	{"drop-a-filter", Isolates, dropFilter},
	{"damage-a-record", KeepsRecords, damageRecord},
	{"stop-a-machine", Converges, stopUnasked},
	{"overcommit", Fits, overcommit},
	{"start-a-twin", RunsOnce, startTwin},
	{"delete-a-disk", KeepsDisks, deleteDisk},
}

// Sabotage does it, and returns what the checks then find.
func (c *Campaign) Sabotage(s Sabotage) error {
	c.diary = nil
	if err := s.do(c); err != nil {
		return err
	}
	return c.check(work{})
}

// domain returns a machine as the last check found it.
func (c *Campaign) domain(machine string) testbed.Domain {
	all := c.last.machines()
	return all[slices.IndexFunc(all, func(d testbed.Domain) bool { return machineOf(d.Name) == machine })]
}

const ada, bob = "class-ada-main", "class-bob-main"

// leaveWorkUndone changes the filters that lab.toml asks for, and leaves that to the second apply.
func leaveWorkUndone(c *Campaign) error {
	return c.put(configFile, c.inputs()[configFile]+"[uplink]\ndeny = [\"198.51.100.0/24\"]\n")
}

// actOnBadFile passes off as bad a roster that vclab has good reason to act on.
func actOnBadFile(c *Campaign) error {
	roster, _, _ := strings.Cut(c.inputs()[rosterFile], `"Student, bob"`)
	found := c.offerBadFile(rosterFile, roster)
	if err := errors.Join(correctFiles(c, nil), c.settle(work{})); err != nil {
		return err
	}
	return found
}

// roomiest returns the host with the most room, other than the one given.
func (c *Campaign) roomiest(but int) int {
	others := slices.DeleteFunc(slices.Clone(hosts), func(host int) bool { return host == but })
	return slices.MinFunc(others, func(a, b int) int { return c.last.promised(a) - c.last.promised(b) })
}

func moveUnasked(c *Campaign) error {
	_, err := c.vclab("move", "class/ada", hostName(c.roomiest(c.homes[ada])))
	return err
}

func touchForeign(c *Campaign) error {
	return c.virsh(1, "desc", "--config", foreignDomain, "touched")
}

func leaveOrphan(c *Campaign) error {
	return c.virsh(2, "vol-create-as", "default", "vclab.default.orphan.seed", "4k")
}

func dropFilter(c *Campaign) error {
	d := c.domain("studio-1-router")
	tap := d.Cards[0].Target.Device
	return c.do("exec", d.Host, "ebtables", "-t", "nat", "-D", "PREROUTING", "-i", tap, "-j", "libvirt-I-"+tap)
}

// damageRecord changes one byte of one record, in the file under a running guest.
func damageRecord(c *Campaign) error {
	d := c.domain(bob)
	file, err := os.OpenFile(c.bed.HostFile(d.Host, testbed.PoolDir+d.Disk()), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	disk, err := os.ReadFile(file.Name())
	if err != nil {
		return err
	}
	_, err = file.WriteAt([]byte("x"), int64(strings.Index(string(disk), record(bob, c.shelf.live[bob][0])))+10)
	return err
}

func stopUnasked(c *Campaign) error {
	_, err := c.vclab("stop", studio, "--force")
	return err
}

func overcommit(c *Campaign) error { return c.define(1, "oversized", hostMiB, "") }

// startTwin starts a second copy of a running machine on another host, on a copy of its disk.
func startTwin(c *Campaign) error {
	d := c.domain(bob)
	host := c.roomiest(d.Host)
	definition, err := c.bed.TryVirsh(d.Host, "dumpxml", "--inactive", d.Name)
	if err != nil {
		return err
	}
	return errors.Join(
		c.do("exec", host, "cp", "-rn", c.bed.HostFile(d.Host, testbed.PoolDir)+"/.", inPool("")),
		c.put("domain.xml", definition), c.virsh(host, "create", c.path("domain.xml")), c.awaitEchoes(), c.awaitEchoes())
}

func deleteDisk(c *Campaign) error {
	d := c.domain("studio-1-client")
	return c.virsh(d.Host, "vol-delete", "--pool", "default", d.Disk())
}
