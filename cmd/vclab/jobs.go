package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/spf13/cobra"

	"vclab/internal/control"
	"vclab/internal/jobs"
	"vclab/internal/lab"
	"vclab/internal/reconcile"
	"vclab/internal/store"
	"vclab/internal/tabular"
)

// jobTimeout is --timeout's default for a job, which often has something to build.
const jobTimeout = 10 * time.Minute

type jobsOptions struct {
	file, out    string
	reuse, again bool
}

// withJobs gives run its --jobs. o is what its other flags fill in.
func (a *app) withJobs(cmd *cobra.Command, o *runOptions) *cobra.Command {
	var j jobsOptions
	flags := cmd.Flags()
	flags.StringVar(&j.file, "jobs", "", "run each row of this `file` once, on whichever of a disposable lab's pods is free; --timeout is then 10m")
	flags.StringVar(&j.out, "out", "", "with --jobs, the `folder` for results (default: FILE-results, beside the file)")
	flags.BoolVar(&j.reuse, "reuse", false, "with --jobs, keep a pod and its disk from one job to the next")
	flags.BoolVar(&j.again, "again", false, "with --jobs, also run those that already have a result")
	cmd.Example += "\n  vclab run graders --jobs week3.csv --out marks -- make test"
	everywhere := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case j == jobsOptions{} && !flags.Changed("jobs"):
			return everywhere(cmd, args)
		case j.file == "":
			return errors.New("--out, --reuse and --again need --jobs FILE")
		case o.running || o.stdin != "":
			return errors.New("--running and --stdin do not go with --jobs")
		case o.timeout <= 0 || o.wait <= 0:
			return errors.New("--timeout and --wait must be more than 0s")
		case !flags.Changed("timeout"):
			o.timeout = jobTimeout
		}
		j.out = cmp.Or(j.out, strings.TrimSuffix(j.file, filepath.Ext(j.file))+"-results")
		return a.runJobs(cmd, args, *o, j)
	}
	return cmd
}

func (a *app) runJobs(cmd *cobra.Command, args []string, o runOptions, j jobsOptions) error {
	var words []string
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		args, words = args[:dash], args[dash:]
	}
	if len(args) == 0 {
		return errors.New("usage: vclab run LAB[/SEAT]... --jobs FILE [-- COMMAND...]")
	}
	limits, err := o.command(words)
	if err != nil {
		return err
	}
	pile, err := a.readPile(j.file, shellLine(words))
	if err != nil {
		return err
	}
	return a.withSite(a.openToChange, func(s *site, ledger control.Ledger) error {
		a.printFaults(control.Faults{File: ledger.Faults.File})
		seats, err := workerSeats(ledger, args)
		if err != nil {
			return err
		}
		folder, err := jobs.OpenFolder(j.out)
		if err != nil {
			return err
		}
		defer folder.Close()
		results, places, err := earlierResults(folder, pile, j.again)
		if err != nil {
			return err
		}
		todo := make([]jobs.Job, len(places))
		for n, i := range places {
			todo[n] = pile[i]
		}
		crew := &jobs.Crew{Folder: folder, Timeout: o.timeout, Wait: o.wait, Output: limits.Output, Reuse: j.reuse}
		report, err := s.dispatch(cmd, ledger, crew, seats, todo)
		if err != nil && report.Workers == nil {
			return err
		}
		for n, i := range places {
			results[i] = report.Results[n]
		}
		report.Results = results
		s.progress.clear()
		err = cmp.Or(a.printJobs(report, folder, j.out), err)
		if err == nil && slices.ContainsFunc(report.Workers, func(w jobs.WorkerReport) bool { return w.Dropped }) {
			// A seat that has no pod yet cannot say which host is in its way.
			_, holds := reconcile.Status(s.Look(cmd.Context(), ledger.Records, false))
			printHolds(a.stderr, holds)
		}
		return cmp.Or(err, jobsVerdict(report))
	})
}

// earlierResults returns what the folder has for each job, and the places of those that are to be run.
func earlierResults(folder *jobs.Folder, pile []jobs.Job, again bool) (results []jobs.Result, places []int, err error) {
	for i, job := range pile {
		r, stands, err := folder.Earlier(job)
		if err != nil {
			return nil, nil, err
		}
		if results = append(results, r.Brief()); !stands || again {
			places = append(places, i)
		}
	}
	return results, places, nil
}

// shellLine takes one word for a line, and several for a program and its arguments.
func shellLine(words []string) string {
	if len(words) == 1 {
		return words[0]
	}
	return shellWords(words)
}

// shellWords quotes each word for sh.
func shellWords(words []string) string {
	var line []string
	for _, word := range words {
		line = append(line, "'"+strings.ReplaceAll(word, "'", `'\''`)+"'")
	}
	return strings.Join(line, " ")
}

// readPile reads a jobs file and every input, so that a fault in any is found before a job runs.
func (a *app) readPile(path, command string) ([]jobs.Job, error) {
	in, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	f, err := jobs.Read(in, command != "")
	if err != nil {
		return nil, inJobsFile(path, err)
	}
	for _, heading := range f.Ignored {
		fmt.Fprintf(a.stderr, "vclab: %s: ignoring the column %s\n", path, tabular.Quote(heading))
	}
	var faults []error
	for i := range f.Jobs {
		j := &f.Jobs[i]
		j.Command = cmp.Or(j.Command, command)
		if err := j.Prepare(filepath.Dir(path)); err != nil && len(faults) < 10 {
			faults = append(faults, fmt.Errorf("%s:%d: %w", path, j.Line, err))
		}
	}
	return f.Jobs, errors.Join(faults...)
}

// workerSeats returns the machine that is to run jobs in each seat that args name.
func workerSeats(ledger control.Ledger, args []string) ([]reconcile.Target, error) {
	scope, err := targets(ledger, args)
	if err != nil {
		return nil, err
	}
	name := scope[0].Lab
	at := slices.IndexFunc(ledger.Spec.Labs, func(l lab.Lab) bool { return l.Name == name })
	if at < 0 {
		return nil, fmt.Errorf("lab.toml has no valid lab %s; see vclab validate", name)
	} else if slices.ContainsFunc(scope, func(t reconcile.Target) bool { return t.Lab != name }) {
		return nil, errors.New("the workers must all be of one lab")
	}
	l := ledger.Spec.Labs[at]
	if err := jobs.CheckLab(l); err != nil {
		return nil, err
	}
	var seats []reconcile.Target
	for _, seat := range l.Seats {
		var named []reconcile.Target
		for _, m := range l.Machines {
			if t := (reconcile.Target{Lab: name, Seat: seat, Machine: m.Name}); t.In(scope) {
				named = append(named, t)
			}
		}
		if len(named) > 1 {
			if named = slices.DeleteFunc(named, func(t reconcile.Target) bool { return t.Machine != "main" }); len(named) == 0 {
				return nil, fmt.Errorf("lab %s has several machines; call the one that runs jobs main, or name it as in %[1]s/%s/%s", name, seat, l.Machines[0].Name)
			}
		}
		seats = append(seats, named...)
	}
	if len(seats) == 0 {
		return nil, fmt.Errorf("lab.toml no longer has %s", some(args))
	}
	return seats, nil
}

// dispatch completes a crew, and has it do jobs on seats.
func (s *site) dispatch(cmd *cobra.Command, ledger control.Ledger, crew *jobs.Crew, seats []reconcile.Target, todo []jobs.Job) (jobs.Report, error) {
	if len(todo) == 0 {
		return jobs.Report{}, nil
	}
	// Two runs would be lent the same pods.
	name := seats[0].Lab
	lock := flock.New(filepath.Join(s.dir, "jobs-"+name+".lock"))
	if got, err := lock.TryLock(); !got {
		return jobs.Report{}, cmp.Or(err, fmt.Errorf("another vclab is running jobs on lab %s", name))
	}
	defer lock.Close()
	event := store.Event{At: s.Now(), Kind: "run", Target: reconcile.Target{Lab: name}, Who: who(), Detail: count(len(todo), "job")}
	if err := s.Store.Note(event); err != nil {
		return jobs.Report{}, err
	}
	hosts := s.dialAll(ledger.Site)
	defer hosts.close()
	crew.Hosts, crew.Record, crew.Reach = ledger.Site.Hosts, s.podOf, hosts.guest
	crew.Desk = s.OpenDesk(cmd.Context(), s.dir, cmd.CommandPath(), who())
	defer crew.Desk.Close()
	var workers []jobs.Worker
	for _, seat := range seats {
		workers = append(workers, crew.Worker(seat))
	}
	defer context.AfterFunc(cmd.Context(), func() { s.progress.say("putting the workers back") })()
	s.progress.say("starting workers")
	done := 0
	return jobs.Dispatch(cmd.Context(), todo, workers, jobs.Options{Reuse: crew.Reuse, Ended: func(j jobs.Job, r jobs.Result) error {
		done++
		s.progress.say(fmt.Sprintf("%d of %s done; %s: %s", done, count(len(todo), "job"), j.Name, r.Status))
		return crew.Folder.Put(j, r)
	}})
}

// podOf returns a seat's pod, which is zero if it has none.
func (s *site) podOf(seat reconcile.Target) (reconcile.Pod, error) {
	p, err := s.Store.Pod(seat)
	if errors.Is(err, store.ErrNoPod) {
		err = nil
	}
	return p, err
}
