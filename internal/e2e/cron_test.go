package e2e

import (
	"errors"
	"os/exec"
	"strings"
	"sync"
	"time"
)

// cron runs apply --quiet every 2 s, and every third time twice at once, whether or not earlier runs have ended.
type cron struct {
	site *site
	// gate is shared by the runs that are under way.
	gate sync.RWMutex
	// code is how the present stretch of runs should exit.
	code int

	mu   sync.Mutex
	runs []cronRun
}

type cronRun struct {
	output string
	code   int
}

func (s *site) startCron() *cron {
	c, ctx := &cron{site: s}, s.t.Context()
	var wg sync.WaitGroup
	shared := func() {
		c.gate.RLock()
		defer c.gate.RUnlock()
		if ctx.Err() == nil {
			c.run()
		}
	}
	wg.Go(func() {
		for tick := 0; ctx.Err() == nil; tick++ {
			if wg.Go(shared); tick%3 == 0 {
				wg.Go(shared)
			}
			select {
			case <-ctx.Done():
			case <-time.After(2 * time.Second):
			}
		}
	})
	s.t.Cleanup(wg.Wait)
	return c
}

func (c *cron) run() {
	cmd := c.site.command("apply", "--quiet")
	out, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		out = append(out, err.Error()...)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.runs = append(c.runs, cronRun{string(out), cmd.ProcessState.ExitCode()})
}

// change ends a stretch of runs, and returns what they printed. It then makes an edit,
// and begins the next stretch with a run that has the lock to itself and must exit with code.
func (c *cron) change(code int, edit func()) (mail []string) {
	t := c.site.t
	t.Helper()
	c.gate.Lock()
	defer c.gate.Unlock()
	for _, r := range c.runs {
		// A run that finds the lock held exits 0, whatever the first of its stretch found.
		if r.code != 0 && r.code != c.code {
			t.Errorf("a quiet run exited %d: %s", r.code, r.output)
		}
		if r.output != "" {
			mail = append(mail, r.output)
		}
	}
	c.runs, c.code = nil, code
	edit()
	if c.run(); c.runs[0].code != code {
		t.Fatalf("a quiet run exited %d, want %d: %s", c.runs[0].code, code, c.runs[0].output)
	}
	return mail
}

// wantMail requires that one run printed, with all the phrases; or with no phrases, that none did.
func (s *site) wantMail(mail []string, phrases ...string) {
	s.t.Helper()
	if want := min(len(phrases), 1); len(mail) != want {
		s.t.Errorf("%d quiet runs printed something, want %d: %q", len(mail), want, mail)
		return
	}
	for _, phrase := range phrases {
		if !strings.Contains(mail[0], phrase) {
			s.t.Errorf("cron's mail lacks %q: %s", phrase, mail[0])
		}
	}
}
