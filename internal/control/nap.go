package control

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"vclab/internal/reconcile"
	"vclab/internal/store"
)

const (
	// commandLimit is how long a sleep or wake command may take.
	commandLimit = time.Minute
	// wakeEvery repeats a wake command, since one that comes while the host is still shutting down is lost.
	wakeEvery = 30 * time.Second
	// pollEvery is how often a host on its way up or down is asked.
	pollEvery = time.Second
	// dormantDeadline is all the time that a host known to be off gets, so that it slows no command.
	dormantDeadline = time.Second
)

// Shell runs an admin's command on the controller.
func Shell(ctx context.Context, command string) error {
	cmd := exec.CommandContext(ctx, "sh", "-c", command)
	cmd.WaitDelay = 100 * time.Millisecond // something that it started may keep its output open
	out, err := cmd.CombinedOutput()
	if err == nil || cmd.ProcessState != nil && cmd.ProcessState.Success() {
		return nil
	}
	said := strings.Join(strings.Fields(string(out[max(len(out)-200, 0):])), " ")
	return fmt.Errorf("%w: %s", err, said)
}

// naps carries out what the plan has to say about hosts' power. The record is
// written before the command, so that a host that is asleep is never taken for unknown.
func (r *run) naps(ctx context.Context) error {
	for _, nap := range r.plan.Naps {
		st, record, now := r.stations[nap.Host], r.in.Record(nap.Host), r.Now()
		event := store.Event{At: now, Kind: store.Kind(nap.Action), Host: nap.Host}
		var from, until time.Time
		var sleep reconcile.Sleep
		if record.Sleep != nil {
			sleep = *record.Sleep
		}
		switch nap.Action {
		case reconcile.PowerDown:
			addresses, err := st.Addresses(ctx)
			if err != nil {
				continue
			}
			record.Sleep = &reconcile.Sleep{Asked: now, Last: r.in.Seen[nap.Host], Addresses: addresses}
		case reconcile.FoundDown:
			sleep.Down, record.Sleep, from = now, &sleep, now
		case reconcile.Wake:
			if !sleep.Roused.IsZero() {
				r.rouse(ctx, st)
				continue
			}
			sleep.Roused, record.Sleep, from, until = now, &sleep, sleep.Down, now
		default:
			from, until = r.woke(record, &event)
		}
		if err := r.Store.PutSleep(*record, from, until, event); err != nil {
			return err
		}
		r.Log.Info().Str("host", nap.Host).Msg(strings.TrimSpace(string(event.Kind) + " " + event.Detail))
		r.stale = true
		switch nap.Action {
		case reconcile.PowerDown:
			r.in.Now = now
			r.in.See(r.in.Seen[nap.Host])
			r.command(ctx, st, st.spec.Sleep)
		case reconcile.Wake:
			r.rouse(ctx, st)
		default:
			if event.Kind != store.Failed {
				r.outcome.Naps = append(r.outcome.Naps, nap)
			}
		}
	}
	return nil
}

// woke ends a host's sleep, and returns the period that has yet to be closed in the history.
func (r *run) woke(record *reconcile.HostRecord, event *store.Event) (from, until time.Time) {
	sleep, st := *record.Sleep, r.stations[record.Name]
	record.Sleep, record.Woke = nil, event.At
	switch {
	case sleep.Down.IsZero():
		event.Kind, event.Detail = store.Failed, fmt.Sprintf("it still answers %s after its sleep command", reconcile.FallLimit)
		r.mishaps = append(r.mishaps, reconcile.Hold{Host: record.Name, Reason: event.Detail, Detail: st.commandProblem(), Remedy: "correct its sleep command"})
	case sleep.Roused.IsZero():
		return sleep.Down, event.At
	case !sleep.Roused.Before(r.in.Began):
		record.WakeTook = event.At.Sub(sleep.Roused)
	}
	return from, until
}

func (r *run) rouse(ctx context.Context, st *station) {
	if time.Since(st.rousedAt) >= wakeEvery {
		st.rousedAt = time.Now()
		r.command(ctx, st, st.spec.Wake)
	}
}

// command runs beside the loop, and to its end. Its exit status decides nothing:
// an ssh that powers a host off usually fails. Only the host's answer counts.
func (r *run) command(ctx context.Context, st *station, command string) {
	r.wg.Go(func() {
		limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), commandLimit)
		defer cancel()
		problem := ""
		if err := r.Shell(limited, command); err != nil {
			problem = "the command ended with " + err.Error()
		}
		st.commanded.Store(&problem)
	})
}

func (s *station) commandProblem() string {
	if problem := s.commanded.Load(); problem != nil {
		return *problem
	}
	return ""
}

// dormant is whether a host is known to be off, and nobody is waiting for it.
func dormant(r *reconcile.Records, host string) bool {
	record := r.Record(host)
	return r.HostWish(host, reconcile.WishDead).Wish != "" ||
		record != nil && record.Sleep != nil && !record.Sleep.Down.IsZero() && record.Sleep.Roused.IsZero()
}
