package main

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"vclab/internal/control"
	"vclab/internal/reconcile"
)

// printNews prints only the problems that no earlier quiet run has, so that cron
// mails each once. The exit code still tells of them all.
func (a *app) printNews(s *site, o control.Outcome) error {
	faults := faultLines(o.Faults)
	// Waiting in the queue is the system at work, not a problem.
	holds := slices.DeleteFunc(slices.Clone(o.Holds), func(h reconcile.Hold) bool { return h.Queued })
	problems := slices.Clone(faults)
	for _, h := range holds {
		problems = append(problems, problem(h))
	}
	unheard, err := s.Store.Unheard(problems, true)
	if err != nil {
		return err
	}
	if faults = slices.DeleteFunc(faults, func(line string) bool { return !unheard[line] }); len(faults) > 0 {
		printError(a.stderr, errors.New(strings.Join(append(faults, "going on with the last input that was accepted"), "\n")))
	}
	printHolds(a.stderr, slices.DeleteFunc(holds, func(h reconcile.Hold) bool { return !unheard[problem(h)] }))
	return verdict(o.Faults, o.Holds)
}

var figures = regexp.MustCompile(`[0-9]+`)

// problem identifies a hold. It leaves out figures, such as sizes and port numbers, which drift.
func problem(h reconcile.Hold) string {
	return h.Target.String() + "\n" + h.Host + "\n" + figures.ReplaceAllString(h.Reason, "#")
}

// failOnce fails a quiet run, and says why unless an earlier one has said the same.
func (s *site) failOnce(key string, err error) error {
	if unheard, lost := s.Store.Unheard([]string{key}, false); lost == nil && !unheard[key] {
		return exitFailed
	}
	return err
}
