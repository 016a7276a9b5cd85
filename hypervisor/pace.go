package hypervisor

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/digitalocean/go-libvirt"

	"vclab/inventory"
)

const (
	paceEvery = 50 * time.Millisecond
	// A guest gets firstDowntime for freePasses over its memory, and then twice as much for each.
	firstDowntime, lastDowntime = 10 * time.Millisecond, 5 * time.Second
	freePasses, maxPasses       = 3, 40
	// onePassDowntime lets a forgetful QEMU finish without a second pass.
	onePassDowntime = 2 * time.Second
	// A machine is held back while a sibling has a quarter more left to send, and lead on top.
	lead      = 16 * inventory.MiB
	heldSpeed = 1 // MiB/s
	// straggle is how long a machine may run on after a sibling has stopped.
	// After standstill the pod is better off running where it was.
	straggle, standstill = time.Second, 15 * time.Second
	// stallDeadlines is how many times Config.Deadline a copy may stand still.
	stallDeadlines = 3
)

// position is how far one machine's copy has got.
type position struct {
	// passes counts those over its memory at full speed. It is 0 while only its disk is being copied.
	passes int
	left   inventory.Bytes
	// slowest is the most that any machine of the pod has left.
	slowest inventory.Bytes
	// waited is how long a sibling has stood still.
	waited time.Duration
	// forgetful is set for emulation before QEMU 9.0, which can miss a write to a page
	// that it has just sent, and so corrupt a busy guest. Each pass after the first invites that.
	forgetful bool
	alone     bool
}

func (l *leg) origin() position { return position{forgetful: l.forgetful, alone: len(l.legs) == 1} }

// tempo is what QEMU should be told.
type tempo struct {
	speed           uint64 // MiB/s
	downtime        time.Duration
	suspend, giveUp bool
}

// tempo keeps the downtime low for a guest that allows it, and makes a pod's machines stop together.
func (p position) tempo() tempo {
	// Before its memory is on the way, libvirt may yet apply the speed to the disk, and for good.
	if p.passes > 0 && p.waited == 0 && p.slowest > p.left+p.left/4+lead {
		return tempo{speed: heldSpeed, downtime: time.Millisecond}
	}
	// With siblings, it must not finish before it can be held back.
	if p.forgetful && (p.passes > 0 || p.alone) {
		return tempo{speed: fullSpeed, downtime: onePassDowntime, suspend: p.passes > 1 || p.waited > straggle, giveUp: p.waited > standstill}
	}
	doublings := min(max(p.passes-freePasses, 0), 16)
	t := tempo{speed: fullSpeed, downtime: min(firstDowntime<<doublings, lastDowntime), suspend: p.waited > straggle}
	t.giveUp = p.passes > maxPasses && !t.suspend || p.waited > standstill
	return t
}

// job is what libvirt says of a domain's long-running work.
type job struct {
	outgoing        bool
	sent, left      inventory.Bytes
	memoryIteration uint64
}

func (c *conn) job(d libvirt.Domain) (job, error) {
	_, params, err := c.DomainGetJobStats(d, 0)
	var j job
	for _, p := range params {
		switch n, _ := p.Value.I.(uint64); p.Field {
		case libvirt.DomainJobOperationStr:
			j.outgoing = p.Value.I == int32(libvirt.DomainJobOperationStrMigrationOut)
		case libvirt.DomainJobDataProcessed:
			j.sent = size(n)
		case libvirt.DomainJobDataRemaining:
			j.left = size(n)
		case libvirt.DomainJobMemoryIteration:
			j.memoryIteration = n
		}
	}
	return j, err
}

// pace steers the copy until it ends. With Perform, an abort and a ping, that
// makes four calls in flight; five would block the connection.
func (l *leg) pace(performing context.Context) {
	limit := stallDeadlines * l.from.config.Deadline
	// A timer, because a QEMU that is stuck on the network may not answer either.
	stall := time.AfterFunc(limit, func() {
		if performing.Err() == nil {
			l.check(fmt.Errorf("nothing has reached %s for %s: check the network between the hosts, and that ports 49152 to 49215 are open",
				l.to.config.Name, limit))
		}
	})
	defer stall.Stop()
	var last job
	at := l.origin()
	told := at.tempo()
	for sleep(performing, paceEvery) && l.wanted.Err() == nil {
		j, err := l.source.job(l.domain)
		if err != nil || !j.outgoing {
			continue // Perform reports what matters
		}
		if j.sent != last.sent {
			stall.Reset(limit)
		}
		// At most one for each look, so that every downtime gets its chance.
		if j.memoryIteration > last.memoryIteration && told.speed == fullSpeed {
			at.passes++
		}
		last, at.left = j, j.left
		if at.passes == 0 {
			at.left += l.machine.Memory
		}
		at.slowest, at.waited = l.convoy.report(l.index, j.sent, at.left)
		next := at.tempo()
		switch {
		case next.giveUp && next.suspend:
			l.check(fmt.Errorf("the rest of its pod has stood still for %s, waiting for it: try again when it is less busy", standstill))
		case next.giveUp:
			l.check(fmt.Errorf("it changes its memory faster than the network can carry it, after %d passes: "+
				"try again when it is less busy, or stop it first", maxPasses))
		case performing.Err() == nil && l.tell(told, next) == nil:
			told = next
		}
	}
}

// tell passes on what has changed.
func (l *leg) tell(old, t tempo) (err error) {
	if t.speed != old.speed {
		err = l.source.DomainMigrateSetMaxSpeed(l.domain, t.speed, 0)
	}
	if err == nil && t.downtime != old.downtime {
		err = l.source.DomainMigrateSetMaxDowntime(l.domain, unsigned(t.downtime.Milliseconds()), 0)
	}
	if err == nil && t.suspend && !old.suspend {
		err = l.source.DomainSuspend(l.domain)
	}
	return err
}

// convoy is what the machines of one move know of each other.
type convoy struct {
	mu         sync.Mutex
	sent, left []inventory.Bytes
	arrived    []bool
	firstStop  time.Time
	progress   func(sent, total inventory.Bytes)
}

func newConvoy(machines []Machine, progress func(sent, total inventory.Bytes)) *convoy {
	c := &convoy{sent: make([]inventory.Bytes, len(machines)), arrived: make([]bool, len(machines)), progress: progress}
	for _, m := range machines {
		c.left = append(c.left, m.Memory)
	}
	return c
}

// report records one machine's figures, and returns those of a position that depend on the others.
func (c *convoy) report(i int, sent, left inventory.Bytes) (slowest inventory.Bytes, waited time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.arrived[i] {
		c.sent[i], c.left[i] = sent, left
		c.announce()
	}
	if !c.firstStop.IsZero() {
		waited = time.Since(c.firstStop)
	}
	return slices.Max(c.left), waited
}

// arrive records that a machine is copied. stopped is zero if it was not running anyway.
func (c *convoy) arrive(i int, sent inventory.Bytes, stopped time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sent[i], c.left[i], c.arrived[i] = sent, 0, true
	if c.firstStop.IsZero() {
		c.firstStop = stopped
	}
	c.announce()
}

func (c *convoy) announce() {
	var sent, left inventory.Bytes
	for i := range c.sent {
		sent, left = sent+c.sent[i], left+c.left[i]
	}
	if c.progress != nil {
		c.progress(sent, sent+left)
	}
}
