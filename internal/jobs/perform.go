package jobs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"

	"vclab/internal/guest"
)

// workFolder is where a job's input goes and its command starts.
const workFolder = "/var/tmp/vclab-job"

// perform hands in a job's input, runs its command, and fetches what it left.
func (p *pod) perform(ctx context.Context, j Job) (Result, error) {
	cleared, err := p.guest.Exec(ctx, guest.Command{Line: "rm -rf " + workFolder + " && mkdir -p " + workFolder})
	if err != nil {
		return Result{}, err
	} else if !cleared.OK() {
		return Result{}, errors.New("it could not make the folder " + workFolder)
	}
	if err := p.handIn(ctx, j); err != nil {
		return Result{Status: Failed, Note: "its input could not be handed in: " + err.Error()}, fatal(ctx, err)
	}
	ran, err := p.guest.Exec(ctx, guest.Command{
		Line: "cd " + workFolder + " || exit; " + j.Command, Env: []string{"VCLAB_JOB=" + j.Name}, Timeout: p.Timeout, Output: p.Output,
	})
	if err != nil {
		return Result{}, err
	}
	r := Result{Status: Failed, ExitCode: &ran.Exit, Stdout: string(ran.Stdout), Stderr: string(ran.Stderr), Truncated: ran.Truncated}
	if ran.TimedOut {
		r.Status, r.ExitCode = TimedOut, nil
	} else if ran.OK() {
		r.Status = OK
	}
	switch skipped, err := p.fetch(ctx, j); {
	case err != nil:
		r.Note = "nothing was fetched: " + err.Error()
		return r, fatal(ctx, err)
	case len(skipped) > 0:
		r.Note = fmt.Sprintf("%d not fetched, such as %s: %s", len(skipped), skipped[0].Path, skipped[0].Reason)
	}
	return r, nil
}

var deaths = []guest.Fault{guest.ErrNotRunning, guest.ErrNoAgent, guest.ErrHung, guest.ErrRefused, guest.ErrGarbled, guest.ErrBlocked}

// fatal returns a transfer's error unless it is the job's own, such as a file that is missing or too big.
func fatal(ctx context.Context, err error) error {
	fault, inGuest := errors.AsType[guest.Fault](err)
	if ctx.Err() == nil && (inGuest && !slices.Contains(deaths, fault) || errors.Is(err, errSlow)) {
		return nil
	}
	return err
}

var errSlow = fmt.Errorf("it took more than %.0f minutes", transferTime.Minutes())

func transfer(ctx context.Context, do func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, transferTime, errSlow)
	defer cancel()
	err := do(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (p *pod) handIn(ctx context.Context, j Job) error {
	if j.Input == "" {
		return nil
	}
	source := j.Input
	if info, err := os.Stat(source); err == nil && info.IsDir() {
		source += "/."
	}
	parcel, err := guest.Pack(source)
	if err != nil {
		return guest.Fault(err.Error()) // no other worker would do better
	}
	defer parcel.Close()
	return transfer(ctx, func(ctx context.Context) error {
		_, err := p.guest.Put(ctx, parcel, guest.Place{Path: workFolder}, true)
		return err
	})
}

func (p *pod) fetch(ctx context.Context, j Job) ([]guest.Skip, error) {
	if j.Fetch == "" {
		return nil, nil
	}
	from := j.Fetch
	if !path.IsAbs(from) {
		from = path.Join(workFolder, from)
	}
	dir, err := p.Folder.fetchTo(j)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	var m guest.Manifest
	err = transfer(ctx, func(ctx context.Context) (err error) {
		m, err = p.guest.Fetch(ctx, guest.Place{Path: from}, root, guest.Limits{})
		return err
	})
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return m.Skipped, nil
}
