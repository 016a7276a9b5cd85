package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"vclab/internal/control"
	"vclab/internal/reconcile"
	"vclab/sched"
)

// converge runs the reconciler. While another one is running it waits, for as long as wait says.
func (s *site) converge(ctx context.Context, command string, wait func(control.Holder) bool) (control.Outcome, error) {
	lock, err := control.Acquire(ctx, s.dir, command, wait)
	if err != nil {
		return control.Outcome{}, err
	}
	s.Report = s.progress.applying
	outcome, err := s.ApplyUnder(ctx, lock)
	s.progress.clear()
	return outcome, errors.Join(err, lock.Release())
}

// waitAloud waits for the holder of the lock for as long as it takes, and names it once.
func (a *app) waitAloud() func(control.Holder) bool {
	said := false
	return func(h control.Holder) bool {
		if !said {
			fmt.Fprintln(a.stderr, "vclab: waiting for", plain(h.Who))
			said = true
		}
		return true
	}
}

// request is carryOut, with the outcome printed.
func (a *app) request(cmd *cobra.Command, intents []reconcile.Intent) error {
	outcome, err := a.carryOut(cmd, intents)
	switch {
	case err != nil:
		return err
	case outcome.ByAnother:
		return a.printOutcome(outcome, "Done, by the vclab that was already running.")
	}
	return a.printOutcome(outcome, "Nothing to do.")
}

// carryOut records people's wishes, then carries them out or waits for the
// reconciler that is running to do so. Nothing else in lab.toml is acted on.
func (a *app) carryOut(cmd *cobra.Command, intents []reconcile.Intent) (outcome control.Outcome, err error) {
	s, err := a.openToChange()
	if err != nil {
		return outcome, err
	}
	defer s.close()
	ids, err := s.ask(intents)
	if err != nil {
		return outcome, err
	}
	if !intents[0].Wish.Power() && !intents[0].Stands() {
		// What could not be done while its author watched must not happen behind their back.
		defer func() { err = errors.Join(err, s.Store.Withdraw(ids)) }()
	}
	var records reconcile.Records
	if s.Patient = intents[0].OfHost(); s.Patient {
		if records, err = s.Store.Records(); err != nil {
			return outcome, err
		}
	}
	for _, i := range intents {
		s.Scope = append(s.Scope, records.Concerned(i)...)
	}
	wait := a.waitAloud()
	var holds []reconcile.Hold
	outcome, err = s.converge(cmd.Context(), cmd.CommandPath(), func(h control.Holder) (waiting bool) {
		holds, waiting = s.pending(ids)
		return waiting && wait(h)
	})
	if errors.Is(err, control.ErrLocked) {
		return control.Outcome{ByAnother: true, Holds: holds}, nil
	}
	return outcome, err
}

// wishes makes one wish about each of the targets.
func wishes(wish reconcile.Wish, scope []reconcile.Target) []reconcile.Intent {
	intents := make([]reconcile.Intent, len(scope))
	for i, t := range scope {
		intents[i] = reconcile.Intent{Wish: wish, Target: t}
	}
	return intents
}

// ask signs, dates and records intents.
func (s *site) ask(intents []reconcile.Intent) ([]int64, error) {
	intents = slices.Clone(intents)
	now := s.Now()
	for n := range intents {
		intents[n].Sign(who(), now)
	}
	return s.Store.Ask(intents)
}

// pending is whether the reconciler is still at work on some intents. If not, it returns what keeps it from going on.
func (s *site) pending(ids []int64) (holds []reconcile.Hold, waiting bool) {
	open, err := s.Store.Unsettled()
	for _, id := range ids {
		own, unsettled := open[id]
		// What is only queued may yet have its turn while this reconciler lasts.
		waiting = waiting || unsettled && !slices.ContainsFunc(own, func(h reconcile.Hold) bool { return !h.Queued })
		holds = append(holds, own...)
	}
	return holds, waiting || err != nil
}

type statsJSON struct {
	Mean float64 `json:"mean_s"`
	P95  float64 `json:"p95_s"`
	Max  float64 `json:"worst_s"`
}

func statsOf(s sched.Stats) statsJSON {
	return statsJSON{s.Mean.Seconds(), s.P95.Seconds(), s.Max.Seconds()}
}

type outcomeJSON struct {
	Done     []control.Deed    `json:"done"`
	Pods     []control.Timing  `json:"pods"`
	Moves    []control.Journey `json:"moves"`
	Power    []reconcile.Nap   `json:"power"`
	Waiting  statsJSON         `json:"waiting"`
	Response statsJSON         `json:"response"`
	Held     []reconcile.Hold  `json:"held"`
	Notes    []reconcile.Hold  `json:"notes"`
	Errors   []string          `json:"errors"`
	Images   []control.Litter  `json:"images,omitempty"`
}

// printOutcome says what was done, or idle if nothing was or is left to do.
func (a *app) printOutcome(o control.Outcome, idle string) error {
	var waits, responses []time.Duration
	for _, t := range o.Boots {
		waits, responses = append(waits, t.Dispatched.Sub(t.Requested)), append(responses, t.Ready.Sub(t.Requested))
	}
	waiting, response := sched.Summarise(waits), sched.Summarise(responses)
	a.printFaults(o.Faults)
	if a.json {
		out := outcomeJSON{list(o.Done), list(o.Boots), list(o.Moves), list(o.Naps), statsOf(waiting), statsOf(response), list(o.Holds), list(o.Notes), o.Faults.Lines(), o.Images}
		return errors.Join(printJSON(a.stdout, out), verdict(o.Faults, o.Holds))
	}
	for _, nap := range o.Naps {
		fmt.Fprintf(a.stdout, "Host %s is %s.\n", nap.Host, nap.Action)
	}
	if len(o.Moves) > 0 {
		a.printJourneys(o.Moves)
	}
	switch {
	case len(o.Done) > 0:
		fmt.Fprintln(a.stdout, deeds(o.Done))
	case len(o.Moves)+len(o.Naps)+len(o.Images) > 0 || idle == "":
	case o.Tasks > 0 && len(o.Holds)+len(o.Boots) == 0:
		fmt.Fprintln(a.stdout, "Brought up to date.")
	case o.Tasks == 0 && verdict(o.Faults, o.Holds) == nil:
		fmt.Fprintln(a.stdout, idle)
	}
	if len(o.Images) > 0 {
		fmt.Fprintf(a.stdout, "Images: %s removed.\n", count(len(o.Images), "file"))
	}
	if len(o.Boots) > 0 {
		t := table{{count(len(o.Boots), "pod") + " ready", "mean", "95th", "worst"}}
		t.add("waiting", seconds(waiting.Mean), seconds(waiting.P95), seconds(waiting.Max))
		t.add("response", seconds(response.Mean), seconds(response.P95), seconds(response.Max))
		t.print(a.stdout)
	}
	printHolds(a.stdout, o.Notes)
	printHolds(a.stderr, o.Holds)
	return verdict(o.Faults, o.Holds)
}

// pastTense also fixes the order in which deeds are told.
var pastTense = []struct {
	action reconcile.Action
	word   string
}{
	{reconcile.SetAside, "set aside"}, {reconcile.Lend, "lent"}, {reconcile.Rescue, "given another host of their store"}, {reconcile.Reinstate, "given back"},
	{reconcile.Snapshot, "copied into a snapshot"}, {reconcile.Forget, "rid of a snapshot"}, {reconcile.Revert, "taken back to a snapshot"},
	{reconcile.Reset, "reset"}, {reconcile.Import, "imported"}, {reconcile.RestoreDisk, "given an earlier disk"}, {reconcile.PurgeDisk, "rid of an earlier disk"},
	{reconcile.Create, "created"}, {reconcile.Renew, "given a fresh disk"}, {reconcile.Extend, "extended"}, {reconcile.Restore, "restored"}, {reconcile.Refit, "refitted"},
	{reconcile.Rename, "renamed"}, {reconcile.Retire, "retired"}, {reconcile.Shutdown, "shut down"}, {reconcile.Save, "saved"},
	{reconcile.PowerOff, "powered off"}, {reconcile.Purge, "purged"},
	{reconcile.Restart, "found dead"}, {reconcile.Halt, "found powered off"},
	{reconcile.Start, "started"}, {reconcile.Resume, "resumed"},
}

func deeds(done []control.Deed) string {
	counts := map[reconcile.Action]int{}
	for _, d := range done {
		counts[d.Action]++
	}
	var parts []string
	for _, p := range pastTense {
		if n := counts[p.action]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, p.word))
		}
	}
	return "Machines: " + strings.Join(parts, ", ") + "."
}
