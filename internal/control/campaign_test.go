package control_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"vclab/internal/control"
	"vclab/internal/reconcile"
	"vclab/internal/store"
)

var (
	faultsWanted = flag.Int("faults", 600, "how many faults the campaign is to strike with")
	firstSeed    = flag.Uint64("seed", 1, "the seed of the campaign's first term")
)

const (
	rounds = 80
	// mendEvery is how many rounds pass before all is put right, and the site must converge.
	mendEvery = 20
)

// campaign is one seeded term at a site: people use it while faults strike, and a witness watches the hosts.
// The seed fixes the choices, but not the order in which vclab's goroutines reach the hosts.
type campaign struct {
	*world
	*witness
	rand  *rand.Rand
	tally tally

	course
	state *store.Store
	// auditBudget, if set, is so small that most hosts are surveyed only for work on them.
	auditBudget int
	// ledger is as the latest command left it. People choose their requests from it.
	ledger reconcile.Records
	// amnesia is set from the loss of the state file, or the return of an old one, until recover has succeeded.
	amnesia bool
	// rewound stays set.
	rewound bool
	// abandoned is set if the term cannot go on without a choice that only a person can make.
	abandoned bool

	// These belong to world.mu while a command runs.
	weather
}

// tally counts faults, and what was done meanwhile.
type tally struct {
	faults map[fault]int
	deeds  map[string]int
}

func (t tally) total() (n int) {
	for _, some := range t.faults {
		n += some
	}
	return n
}

func newTally() tally { return tally{map[fault]int{}, map[string]int{}} }

func TestCampaignOfFaultsBreaksNoInvariant(t *testing.T) {
	t.Parallel()
	all, seed := newTally(), *firstSeed
	for ; all.total() < *faultsWanted; seed++ {
		before := all.total()
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			inTerm(t, seed, all, func(c *campaign) {
				if c.run(); len(c.violations) > 0 {
					c.Errorf("%s\n%s", strings.Join(c.violations, "\n"), c.story.String()+c.scene())
				}
			})
		})
		if all.total() == before {
			t.Fatalf("no fault struck in term %d", seed)
		}
	}
	var report strings.Builder
	for _, f := range slices.Sorted(maps.Keys(all.faults)) {
		fmt.Fprintf(&report, "%8d  %s\n", all.faults[f], f)
	}
	report.WriteString("meanwhile:\n")
	for _, deed := range slices.Sorted(maps.Keys(all.deeds)) {
		fmt.Fprintf(&report, "%8d  %s\n", all.deeds[deed], deed)
	}
	t.Logf("%d faults in terms %d to %d:\n%s", all.total(), *firstSeed, seed-1, &report)
}

func inTerm(t *testing.T, seed uint64, count tally, test func(*campaign)) {
	inWorld(t, 3, func(w *world) {
		c := &campaign{world: w, rand: rand.New(rand.NewPCG(seed, 1)), tally: count}
		c.weather = weather{dice: rand.New(rand.NewPCG(seed, 2)), ailing: map[string]fault{}}
		shared := c.rand.IntN(4) == 0
		if shared {
			w.share()
		}
		if seed%3 == 0 {
			c.auditBudget = 1
		}
		c.witness = newWitness(w, shared)
		c.intercept()
		w.at(3, "08:00")
		c.devise()
		c.open()
		defer func() { c.state.Close() }()
		test(c)
	})
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// run ends at the first violation.
func (c *campaign) run() {
	for round := 1; round <= rounds && c.goesOn(); round++ {
		c.note("ROUND %d", round)
		c.mendSome()
		c.passTime()
		c.strikeBetween()
		c.hazard = pick(c.rand, 0.03, 0.1, 0.2)
		if c.amnesia {
			c.recoverOrNot()
		} else {
			c.act()
		}
		if c.hazard = 0; round%mendEvery == 0 && c.goesOn() {
			c.converge()
		}
	}
}

func (c *campaign) goesOn() bool { return len(c.violations) == 0 && !c.abandoned }

// now is vclab's clock. Like a real one, it never gives one time twice.
func (c *campaign) now() time.Time { return time.Now().Add(time.Duration(c.skew.Add(1))) }

func (c *campaign) open() {
	var err error
	c.state, err = store.Create(c.stateDir())
	c.must(err)
	c.ledger, err = c.state.Records()
	c.must(err)
}

// passTime goes on for a while, or to a time near the next bell.
func (c *campaign) passTime() {
	switch c.rand.IntN(8) {
	case 0:
		bell := c.now().Truncate(24 * time.Hour).Add(9 * time.Hour)
		for bell.Before(c.now().Add(time.Hour)) || bell.Weekday() != time.Monday && bell.Weekday() != time.Thursday {
			bell = bell.Add(24 * time.Hour)
		}
		time.Sleep(bell.Sub(c.now()) + time.Duration(c.rand.IntN(40)-20)*time.Minute)
	case 1, 2:
		time.Sleep(time.Duration(c.rand.IntN(1<<c.rand.IntN(11))) * time.Minute)
	}
}

// command runs one of vclab's, in which faults may strike, and then has the witness look. It returns the command's error.
func (c *campaign) command(name string, do func(context.Context, *control.Controller) error) error {
	time.Sleep(time.Second)
	c.note("%s at %s", name, c.now().UTC().Format(time.DateTime))
	ctx, cancel := context.WithCancel(c.Context())
	defer cancel()
	ctl := c.controller(c.state)
	ctl.Now, ctl.Log, ctl.AuditBudget = c.now, zerolog.New(&c.story), c.auditBudget
	c.begin(cancel)
	err := do(ctx, ctl)
	killed := c.end()
	if err != nil {
		c.note("it failed: %v", err)
	}
	if killed {
		c.must(c.state.Close())
		c.open()
	} else {
		var unread error
		c.ledger, unread = c.state.Records()
		c.must(unread)
	}
	c.tally.deeds["commands"]++
	c.inspect(&c.ledger, c.promisedLabs())
	return err
}

// converging is Apply, which may fail only if the state file or the process did.
func (c *campaign) converging(ctx context.Context, ctl *control.Controller) (control.Outcome, error) {
	o, err := ctl.Apply(ctx)
	if err != nil && !c.killed && !c.stateFull && (c.spoilt == nil || c.ledger.Site.Name != "") {
		c.violate(3, "apply failed: %v", err)
	}
	for _, d := range o.Done {
		c.tally.deeds[string(d.Action)]++
	}
	for _, m := range o.Moves {
		c.tally.deeds["move, "+string(m.Power)]++
	}
	for _, h := range o.Holds {
		c.note("held %s %s: %s", h.Target, h.Host, h.Reason)
	}
	return o, err
}

// cron runs apply, mostly with nobody watching.
func (c *campaign) cron() {
	unattended, stay := c.rand.IntN(4) > 0, pick(c.rand, 0, 0, 0, 5*time.Second)
	accepted := c.ledger.Labs
	_ = c.command(fmt.Sprint("apply, unattended ", unattended), func(ctx context.Context, ctl *control.Controller) error {
		ctl.Unattended, ctl.Stay = unattended, stay
		o, err := c.converging(ctx, ctl)
		if err == nil && c.spoilt != nil && len(o.Faults.Lines()) == 0 {
			c.violate(6, "a bad file was not reported")
		}
		return err
	})
	if c.spoilt != nil {
		c.checkUnchanged("a", accepted, c.ledger.Labs)
	}
}

// scene describes the ledger and the domains as they are.
func (c *campaign) scene() (text string) {
	for _, p := range c.ledger.Pods {
		record, err := json.Marshal(p)
		c.must(err)
		text += fmt.Sprintf("pod %s %s\n", p.Target(), record)
	}
	for _, i := range c.ledger.Intents {
		text += fmt.Sprintf("intent %+v\n", i)
	}
	for _, d := range c.domains("") {
		text += fmt.Sprintf("domain %s on %s: %s (%s), revision %d, %s\n", d.target, d.on, d.Power, d.Reason, d.Stamp.Revision, d.Machine.Disk.Volume)
	}
	return text
}

// story is all that happened in a term, for whoever has to explain a violation.
type story struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *story) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(line)
}

func (s *story) String() string { return s.text.String() }
