package main

import (
	"errors"
	"slices"
	"strings"

	"vclab/internal/control"
	"vclab/internal/reconcile"
)

// printNews prints only the problems that no earlier quiet run has, so that cron
// mails each once. The exit code still tells of them all.
func (a *app) printNews(s *site, o control.Outcome) error {
	faults := o.Faults.Lines()
	// Waiting in the queue is the system at work, not a problem.
	holds := slices.DeleteFunc(slices.Clone(o.Holds), func(h reconcile.Hold) bool { return h.Queued })
	problems := slices.Clone(faults)
	for _, h := range holds {
		problems = append(problems, h.Key())
	}
	unheard, err := s.Store.Unheard(problems, true)
	if err != nil {
		return err
	}
	if faults = slices.DeleteFunc(faults, func(line string) bool { return !unheard[line] }); len(faults) > 0 {
		printError(a.stderr, errors.New(strings.Join(append(faults, "going on with the last input that was accepted"), "\n")))
	}
	printHolds(a.stderr, slices.DeleteFunc(holds, func(h reconcile.Hold) bool { return !unheard[h.Key()] }))
	return verdict(o.Faults, o.Holds)
}

// failOnce fails a quiet run, and says why unless an earlier one has said the same.
func (s *site) failOnce(key string, err error) error {
	if unheard, lost := s.Store.Unheard([]string{key}, false); lost == nil && !unheard[key] {
		return exitFailed
	}
	return err
}
