// Package campaign runs a compressed term on the testbed while it breaks things, and after each
// fault checks vclab's invariants from outside. It uses the vclab binary, and none of its code.
package campaign

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"vclab/internal/testbed"
)

// shortDeadline is how long a host has to answer while a fault may be keeping it silent.
const shortDeadline = 2 * time.Second

// Options choose a campaign.
type Options struct {
	Seed uint64
	// Kinds, unless empty, limits the faults to some of those that Kinds names.
	Kinds []string
	// Log gets a line for each step.
	Log io.Writer
}

// Campaign is a site in the middle of its term.
type Campaign struct {
	Options
	term
	dir, binary string
	bed         *testbed.Bed
	students    *students
	dismiss     func()
	// resting is set while the students are kept from writing.
	resting bool

	// random is seeded anew for each step, so that an accident of timing in one does not change all the rest.
	random *rand.Rand
	// kinds are the faults to choose from, and deck those yet to come in this round of them.
	kinds, deck []fault
	// takes is about how long each kind of work does.
	takes map[string]time.Duration
	// diary has the runs of vclab in this step.
	diary   []*testbed.Process
	summary Summary
}

// term is what has been asked of vclab, and what the last check found.
type term struct {
	// Each step is a day, which began at dawn by the machine's clock.
	day       int
	dawn      time.Time
	inSession bool
	enrolled  []string
	// stopped is whether the studio may be.
	stopped, stoppedInBackup bool
	drained                  int
	corrupt                  string

	last  surveys
	homes map[string]int
	shelf shelf
	// foreign describes what is somebody else's, as it was at first.
	foreign string
}

// Open starts the hosts and applies the term's first day. Confine must have been called.
func Open(o Options) (*Campaign, error) {
	c := &Campaign{Options: o, takes: map[string]time.Duration{}, dismiss: func() {}}
	c.term = term{dawn: time.Now(), inSession: true, enrolled: slices.Clone(people[:2]), shelf: newShelf()}
	for _, name := range o.Kinds {
		if !slices.Contains(Kinds(), name) {
			return nil, fmt.Errorf("there is no fault %q; choose from %s", name, strings.Join(Kinds(), ", "))
		}
	}
	c.kinds = slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return len(o.Kinds) > 0 && !slices.Contains(o.Kinds, f.name) })
	if err := c.build(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	if err := c.settle(work{}); err != nil {
		return nil, errors.Join(c.failure("the first apply", err), c.Close())
	}
	return c, nil
}

func (c *Campaign) build() (err error) {
	if c.dir, err = os.MkdirTemp("/tmp", "campaign"); err != nil {
		return err
	}
	for _, disk := range []string{c.dir, c.path(controllerDisk), c.hostDisk(1), c.hostDisk(2), c.hostDisk(3)} {
		if err := mountDisk(disk); err != nil {
			return err
		}
	}
	if c.binary, err = testbed.Build(c.dir, "faultclock"); err != nil {
		return err
	}
	if c.bed, err = testbed.Start(len(hosts), "--storage", c.path("disks")); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	c.students = newStudents(ctx, c.bed)
	c.dismiss = func() {
		cancel()
		c.rest(false)
		c.students.wg.Wait()
	}
	if err := errors.Join(c.put("scribe.raw", string(guestDisk())), c.publish(), c.setClock(0), c.addForeigner()); err != nil {
		return err
	}
	if c.last, err = c.survey(); err == nil {
		c.foreign = c.last.foreign()
	}
	return err
}

// Close ends the hosts, and removes all that the campaign made.
func (c *Campaign) Close() (err error) {
	c.dismiss()
	for _, p := range c.diary {
		p.Kill()
	}
	if c.bed != nil {
		err = c.bed.Close()
	}
	_ = syscall.Unmount(c.dir, syscall.MNT_DETACH) // if it is still mounted, Remove says so
	return errors.Join(err, os.Remove(c.dir))
}

// Where says how to look at the site.
func (c *Campaign) Where() string {
	return fmt.Sprintf("nsenter -t %d -m env -C %s VCLAB_CLOCK=clock TESTBED_DIR=%s bash", os.Getpid(), c.dir, c.bed.Dir)
}

// Summary returns what has been done so far.
func (c *Campaign) Summary() Summary { return c.summary }

// Step does a day's work with a fault in it, mends that, and checks the site.
func (c *Campaign) Step() error {
	began := time.Now()
	c.day, c.diary = c.day+1, nil
	c.random = rand.New(rand.NewPCG(c.Seed, uint64(c.day)))
	if len(c.deck) == 0 {
		c.deck = slices.Clone(c.kinds)
		c.random.Shuffle(len(c.deck), func(i, j int) { c.deck[i], c.deck[j] = c.deck[j], c.deck[i] })
	}
	f, b := c.deck[0], &blow{}
	c.deck = c.deck[1:]
	// A backup is a few days old, and has no drain in it that would be carried out again.
	if c.day == 1 || c.day%5 == 0 && c.drained == 0 {
		if err := c.backUp(); err != nil {
			return err
		}
	}
	if err := c.call(f.before, b); err != nil {
		return c.failure(f.name, err)
	}
	w := c.chooseWork()
	if b.host = pick(c, hosts); len(w.near) > 0 {
		b.host = pick(c, w.near)
	}
	what := fmt.Sprintf("%s (%s) in %s", f.name, hostName(b.host), w)
	midWork, err := c.interrupt(w, f, b)
	if err == nil {
		err = c.settle(w)
	}
	if err != nil {
		return c.failure(what, err)
	}
	c.summary.add(f.name, midWork, time.Since(began))
	fmt.Fprintf(c.Log, "%4d %5.1f s  %s\n", c.day, time.Since(began).Seconds(), what)
	return nil
}

func (c *Campaign) call(f func(*Campaign, *blow) error, b *blow) error {
	if f == nil {
		return nil
	}
	return f(c, b)
}

// interrupt starts the work, strikes at a seeded part of the time that such work takes, and mends.
// It says whether vclab was still at work by then.
func (c *Campaign) interrupt(w work, f fault, b *blow) (midWork bool, err error) {
	part, lasting := c.random.Float64(), c.random.IntN(2) == 0
	c.rest(false)
	c.dawn = time.Now()
	if err := errors.Join(c.publish(), c.setClock(0)); err != nil {
		return false, err
	}
	if b.verb, err = c.start(shortDeadline, w.args...); err != nil {
		return false, err
	}
	takes := c.takes[w.kind()]
	if takes == 0 {
		takes = time.Second / 2
	}
	if midWork = !b.verb.EndsWithin(time.Duration(part * float64(takes))); midWork {
		c.takes[w.kind()] = takes + takes/4
	} else {
		c.takes[w.kind()] = (takes + time.Since(c.dawn)) / 3
	}
	if err := c.call(f.strike, b); err != nil {
		return midWork, err
	}
	// Half the faults last until vclab has given up and cron has run again; the rest, under two deadlines.
	if lasting || !f.passing {
		err = finish(b.verb)
	} else {
		b.verb.EndsWithin(time.Duration(c.random.Int64N(int64(2 * shortDeadline))))
	}
	if err == nil && lasting && f.mend != nil {
		_, err = c.try(shortDeadline, "apply", "--quiet")
	}
	if err == nil {
		err = c.call(f.mend, b)
	}
	return midWork, errors.Join(err, finish(b.verb))
}

// settle has one apply put everything right, and checks the site.
func (c *Campaign) settle(w work) error {
	if _, err := c.vclab("apply"); err != nil {
		return err
	}
	if w.again {
		if _, err := c.vclab(w.args...); err != nil {
			return err
		}
	}
	return c.check(w)
}

// rest stops the students, or lets them go on.
func (c *Campaign) rest(resting bool) {
	switch {
	case resting && !c.resting:
		c.students.working.Lock()
	case c.resting && !resting:
		c.students.working.Unlock()
	}
	c.resting = resting
}

// failure adds what is needed to find out why.
func (c *Campaign) failure(what string, err error) error {
	var diary strings.Builder
	for _, p := range c.diary {
		p.Kill()
		fmt.Fprintf(&diary, "$ %s[exit code %d]\n", p, p.Code())
	}
	return fmt.Errorf("%s\nseed %d, step %d, %s:\n%w", &diary, c.Seed, c.day, what, err)
}

// eventually waits for what should take a moment.
func eventually(holds func() bool) bool {
	for deadline := time.Now().Add(patience / 4); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
