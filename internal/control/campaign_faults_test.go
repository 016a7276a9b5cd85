package control_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"modernc.org/sqlite"

	"vclab/hypervisor"
	"vclab/hypervisor/hypervisortest"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

type fault string

const (
	vclabKilled   fault = "vclab killed"
	daemonKilled  fault = "daemon killed"
	daemonFrozen  fault = "daemon frozen"
	linkCut       fault = "link cut"
	powerCut      fault = "host lost power"
	poolFull      fault = "pool full"
	stateDiskFull fault = "state disk full"
	clockForward  fault = "clock stepped forward"
	clockBack     fault = "clock stepped back"
	guestDied     fault = "guest crashed"
	undefined     fault = "domain undefined by hand"
	inputSpoilt   fault = "input corrupted"
	stateDeleted  fault = "state file deleted"
	oldBackup     fault = "old state file put back"
	rolledBack    fault = "state file rolled back in place"
)

// weather is what is wrong at the moment.
type weather struct {
	dice *rand.Rand
	// hazard is the chance of a fault at each moment: before and after a call on a host, and as the state file is written.
	hazard float64
	ailing map[string]fault
	// flapping is how many more calls a cut link fails.
	flapping map[string]int
	skew     atomic.Int64

	// These last for one command.
	kill              func()
	killed, stateFull bool
	changes           int

	// spoilt, if set, puts an input right.
	spoilt func()
	backup map[string][]byte
	// backedUp are the pods in it.
	backedUp []reconcile.Pod
}

// terms has each term that is under way, by its folder.
var terms sync.Map

func init() {
	sqlite.RegisterConnectionHook(func(conn sqlite.ExecQuerierContext, dsn string) error {
		dir, _, _ := strings.Cut(strings.TrimPrefix(dsn, "file:"), "/vclab-state/")
		// The library keeps a hook by the connection's address, which a later connection may have.
		var hook sqlite.CommitHookFn
		if c, ok := terms.Load(dir); ok {
			hook = c.(*campaign).commit
		}
		conn.(sqlite.HookRegisterer).RegisterCommitHook(hook)
		return nil
	})
}

// intercept puts the term between vclab and all that it changes.
func (c *campaign) intercept() {
	c.flapping = map[string]int{}
	terms.Store(c.dir, c)
	c.Cleanup(func() { terms.Delete(c.dir) })
	for name, h := range c.hosts {
		h.Before = func(call string) error {
			err := c.moment(name, call, true)
			// The virtual clock stands still while others wait for the mutex that is held around Addresses.
			if errors.Is(err, errTimedOut) && call != "Addresses" {
				time.Sleep(time.Second)
			}
			return err
		}
		h.After = func(call string) error { return c.moment(name, call, false) }
	}
}

func (c *campaign) begin(kill func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.kill, c.changes = kill, 0
}

func (c *campaign) end() (killed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	killed, c.kill, c.killed, c.stateFull = c.killed, nil, false, false
	return killed
}

// commit returns other than 0 to have SQLite roll a write back.
func (c *campaign) commit() int32 {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.kill != nil && !c.killed && c.dice.Float64() < c.hazard/4 {
		c.strike(pick(c.dice, vclabKilled, stateDiskFull), "")
	}
	if c.killed || c.stateFull {
		return 1
	}
	return 0
}

var (
	errTimedOut = fmt.Errorf("%w in time", hypervisor.ErrSilent)
	errNoSpace  = errors.New("no space left on device")

	looks = []string{"Observe", "Load", "Addresses", "Use", "Wait", "Users", "Version", "Verify", "Seed", "Read"}
	// allocations fail in a full pool.
	allocations = []string{"Stage", "CreateDisk", "PutSeed", "PutDisk", "Flatten", "Mirror", "Save", "Finish", "Mark"}
	// streams need their caller to the end. Any other call that a frozen daemon has been sent takes effect when it thaws.
	streams = []string{"Stage", "PutDisk", "Perform", "Finish", "Mirror"}
)

// moment is the start or the end of a call on a host.
func (c *campaign) moment(host, call string, before bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	hazard, changes := c.hazard, !slices.Contains(looks, call)
	switch {
	case call == "Load":
		hazard = 0
	case !changes:
		hazard /= 4
	case before:
		c.changes++
	default:
		c.note("  %s %s", host, call)
		c.watch(host)
	}
	if c.killed {
		return errCrashed
	}
	was := c.ailing[host]
	if c.dice.Float64() < hazard {
		c.strike(pick(c.dice, vclabKilled, vclabKilled, daemonKilled, daemonFrozen, daemonFrozen, linkCut, linkCut, linkCut, powerCut, poolFull, clockForward, clockBack, guestDied), host)
	}
	switch ailment := c.ailing[host]; {
	case c.killed:
		return errCrashed
	case c.flapping[host] > 0:
		c.flapping[host]--
		return errTimedOut
	case ailment == daemonFrozen && was == "" && before && changes && !slices.Contains(streams, call):
		c.note("  %s %s waits", host, call)
		return errors.Join(errTimedOut, hypervisortest.ErrFrozen)
	case ailment == daemonFrozen, ailment == linkCut:
		return errTimedOut
	case ailment == daemonKilled, ailment == powerCut:
		return fmt.Errorf("%w: connection refused", hypervisor.ErrSilent)
	case ailment == poolFull && before && slices.Contains(allocations, call):
		return errNoSpace
	}
	return nil
}

// strikeBetween has a fault strike while no command runs, or none.
func (c *campaign) strikeBetween() {
	switch n := c.rand.IntN(60); {
	case n < 12:
		c.strike(pick(c.rand, daemonKilled, daemonFrozen, linkCut, powerCut, poolFull, clockForward, clockBack, guestDied), pick(c.rand, c.names...))
	case n < 18:
		c.strike(inputSpoilt, "")
	case n < 20:
		c.strike(undefined, pick(c.rand, c.names...))
	case n < 21:
		c.strike(stateDeleted, "")
	case n < 23:
		c.strike(pick(c.rand, oldBackup, rolledBack), "")
	case n < 29 && !c.amnesia:
		c.backup, c.backedUp = map[string][]byte{}, c.ledger.Pods
		for _, name := range []string{"state.db", "state.db-wal"} {
			c.backup[name], _ = os.ReadFile(filepath.Join(c.stateDir(), name))
		}
		c.note("backed up")
	}
}

// strike counts a fault unless it found nothing to break.
func (c *campaign) strike(f fault, host string) {
	if c.inflict(f, host) {
		c.note("FAULT %s %s", f, host)
		c.tally.faults[f]++
	}
}

func (c *campaign) inflict(f fault, host string) bool {
	switch f {
	case vclabKilled:
		c.killed = true
		c.kill()
	case stateDiskFull:
		if c.stateFull {
			return false
		}
		c.stateFull = true
	case clockForward:
		c.skew.Add(int64(time.Minute << c.dice.IntN(12)))
	case clockBack:
		c.skew.Add(-int64(time.Minute << c.dice.IntN(12)))
	case guestDied, undefined:
		return c.harmGuest(f, host)
	case inputSpoilt:
		return c.spoil()
	case stateDeleted, oldBackup, rolledBack:
		return c.loseState(f)
	default:
		return c.harmHost(f, host)
	}
	return true
}

func (c *campaign) harmHost(f fault, name string) bool {
	if c.ailing[name] != "" || c.flapping[name] > 0 {
		return false
	}
	if f == linkCut && c.dice.IntN(4) > 0 {
		c.flapping[name] = 1 + c.dice.IntN(3)
		return true
	}
	h := c.hosts[name]
	switch c.ailing[name] = f; f {
	case powerCut:
		c.noteUnstamped(name, h.Crash)
	case poolFull:
		h.AddVolume(inventory.Volume{Name: "filler." + name, Capacity: inventory.TiB, Allocation: inventory.TiB})
		for _, d := range h.Domains() {
			if d.Of("default") && c.dice.IntN(2) == 0 {
				h.Befall(d.UUID, inventory.Paused, inventory.IOError)
			}
		}
	default:
	}
	return true
}

func (c *campaign) harmGuest(f fault, name string) bool {
	h := c.hosts[name]
	ours := slices.DeleteFunc(h.Domains(), func(d hypervisortest.Domain) bool {
		return !d.Of("default") || f == guestDied && d.Power != inventory.Running || f == undefined && c.amnesia && c.misleads(c.ledger.Pods, d.UUID)
	})
	if len(ours) == 0 {
		return false
	}
	d := pick(c.dice, ours...)
	c.note("the victim is %s", d.Name)
	struck := true
	c.noteUnstamped(name, func() {
		if f == guestDied {
			struck = h.Befall(d.UUID, inventory.Off, inventory.Crashed)
		} else {
			h.RemoveDomain(d.UUID)
		}
	})
	return struck
}

// spoil makes lab a, or all of lab.toml, invalid.
func (c *campaign) spoil() bool {
	if c.spoilt != nil {
		return false
	}
	name := pick(c.rand, "lab.toml", "lab.toml", "a.csv", "a.csv", "disk.raw")
	path := filepath.Join(c.dir, name)
	good, err := os.ReadFile(path)
	c.must(err)
	c.spoilt = func() { c.write(name, string(good)) }
	text, at := string(good), c.rand.IntN(len(good))
	switch {
	case c.rand.IntN(5) == 0:
		c.must(os.Remove(path))
	case name == "lab.toml":
		c.write(name, pick(c.rand, "", text[:at]+"\x00\xff"+text[at:], text[:strings.LastIndex(text, "[labs.")+6],
			strings.Replace(text, "[labs.a]", "[lab.a]", 1), strings.Replace(text, "roster =", "rooster =", 1), "<<<<<<< HEAD\n"+text))
	case name == "a.csv":
		c.write(name, pick(c.rand, "", "id\n", "<!DOCTYPE html><html><body><form>Sign in</form></body></html>", "PK\x03\x04"+text))
	default:
		c.write(name, pick(c.rand, "", "QFI\xfb\x00\x00\x00\x03"))
	}
	return true
}

func (c *campaign) loseState(f fault) bool {
	if c.halfDefined() || f == stateDeleted && c.misleads(nil, "") || f != stateDeleted && (c.backup == nil || c.misleads(c.backedUp, "")) {
		return false
	}
	c.must(c.state.Close())
	if f != rolledBack {
		c.must(os.RemoveAll(c.stateDir()))
	}
	if f != stateDeleted {
		c.must(os.MkdirAll(c.stateDir(), 0o700))
		for name, data := range c.backup {
			c.write("vclab-state/"+name, string(data))
		}
	}
	c.open()
	c.amnesia, c.rewound = true, true
	// The moves and drains that stood at the backup stand again.
	for _, i := range c.ledger.Intents {
		if i.Host != "" {
			c.permit(i, &c.ledger)
		}
	}
	return true
}

// mendSome ends most of what is wrong. A host that was declared dead stays off for longer.
func (c *campaign) mendSome() {
	for _, name := range c.names {
		if odds := c.rand.IntN(10); odds < 3 || odds < 8 && !c.declaredDead(name) {
			c.mend(name)
		}
	}
	if c.rand.IntN(3) > 0 {
		c.mendInput()
	}
}

func (c *campaign) mendAll() {
	for _, name := range c.names {
		c.mend(name)
	}
	c.mendInput()
}

func (c *campaign) mend(name string) {
	if c.flapping[name] = 0; c.ailing[name] != "" {
		c.note("%s is mended", name)
		delete(c.ailing, name)
		c.hosts[name].RemoveVolume("filler." + name)
		c.hosts[name].Thaw()
		c.watch(name)
	}
}

func (c *campaign) mendInput() {
	if c.spoilt != nil {
		c.note("the input is mended")
		c.spoilt()
		c.spoilt = nil
	}
}
