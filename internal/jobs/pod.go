package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"vclab/internal/control"
	"vclab/internal/guest"
	"vclab/internal/lab"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

const (
	// transferTime bounds handing in, and again fetching.
	transferTime = 2 * time.Minute
	// A loan outlasts one job by this much, for the wait before it or for further jobs.
	spareTime, reuseTime = time.Minute, 30 * time.Minute
	agentPatience        = time.Minute
	// emulated is a rough speed of a guest under TCG, beside one under KVM.
	emulated = 0.1
)

// Crew makes workers of a lab's seats.
type Crew struct {
	Desk *control.Desk
	// Record returns a seat's pod, which is zero if it has none yet.
	Record func(reconcile.Target) (reconcile.Pod, error)
	// Reach returns the guest of a machine on a host.
	Reach func(host, uuid string) (guest.Guest, error)
	Hosts []lab.Host
	// Folder takes what is fetched.
	Folder *Folder
	// Wait bounds each wait for room and a boot, Timeout each command, and Output each of its streams.
	Wait, Timeout time.Duration
	Output        inventory.Bytes
	Reuse         bool
}

// CheckLab returns why a lab's seats may not be workers, if they may not.
func CheckLab(l lab.Lab) error {
	var lines []string
	if !l.Disposable {
		lines = append(lines, "disposable = true")
	}
	if !l.OnRequest || l.Batch {
		lines = append(lines, `start = "on-request"`)
	}
	if len(lines) > 0 {
		return fmt.Errorf("jobs wipe the pods that they run on, so they need a lab of their own; if %s is one, give [labs.%[1]s] in lab.toml:\n%s", l.Name, strings.Join(lines, "\n"))
	}
	for _, m := range l.Machines {
		if i := slices.IndexFunc(m.Data, func(d lab.DataDisk) bool { return d.Keep }); i >= 0 {
			return fmt.Errorf("the disk %s of lab %s has keep = true, so one job would find another's files on it", m.Data[i].Name, l.Name)
		}
	}
	return nil
}

// Worker returns the one that runs jobs on a machine, with the rest of its pod running too.
func (c *Crew) Worker(machine reconcile.Target) Worker {
	return &pod{Crew: c, seat: reconcile.Target{Lab: machine.Lab, Seat: machine.Seat}, machine: machine.Machine}
}

type pod struct {
	*Crew
	seat    reconcile.Target
	machine string

	// loan has no Return while there is none, and lapses at until.
	loan  control.Loan
	until time.Time
	guest guest.Guest
}

func (p *pod) Name() string { return p.seat.String() }

// Speed leaves out the number of processors: a lab's pods all have the same.
func (p *pod) Speed() float64 {
	record, _ := p.Record(p.seat) // Open reports it
	if len(p.Hosts) > 0 && !slices.ContainsFunc(p.Hosts, func(h lab.Host) bool { return h.Accel != "tcg" && cmp.Or(record.Host, h.Name) == h.Name }) {
		return emulated
	}
	return 1
}

// longest is the most time that a job can take.
func (p *pod) longest() time.Duration { return p.Timeout + 2*transferTime }

var errInUse = errors.New("somebody is using it, or has left work on it, so it is left alone")

// vacant returns nil if a pod holds nothing of anybody's.
func (p *pod) vacant() error {
	record, err := p.Record(p.seat)
	switch {
	case err != nil || record.ID == "":
		return err
	case !record.Disposable:
		return fmt.Errorf("it was made before its lab was disposable, so its disk is kept; give lab %s other seats", p.seat.Lab)
	case slices.ContainsFunc(record.Machines, func(m reconcile.Machine) bool { return m.Live() && m.Used }):
		return errInUse
	}
	return nil
}

func (p *pod) Open(ctx context.Context) error {
	err := p.vacant()
	if errors.Is(err, errInUse) {
		// It may only be that an earlier visit was never cleared up. This does not touch a person's.
		if _, err = p.Desk.Do(ctx, reconcile.Intent{Wish: reconcile.WishLeave, Target: p.seat}); err == nil {
			err = p.vacant()
		}
	}
	if err != nil {
		return err
	}
	length := p.longest() + spareTime
	if p.Reuse {
		length += reuseTime
	}
	waiting, cancel := context.WithTimeout(ctx, p.Wait)
	defer cancel()
	if p.loan, err = p.Desk.Visit(waiting, p.seat, length); errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("it was not ready within %s; see --wait", p.Wait)
	} else if err != nil {
		return err
	}
	p.until = time.Now().Add(length)
	if err := p.enter(ctx); err != nil {
		return errors.Join(err, p.Close())
	}
	return nil
}

// ours returns nil if a pod runs for no reason but the visit: somebody may have asked for it since.
func ours(record reconcile.Pod) error {
	if slices.ContainsFunc(record.Machines, func(m reconcile.Machine) bool { return m.Live() && m.Boot.PutBack != reconcile.WishPowerOff }) {
		return errInUse
	}
	return nil
}

func (p *pod) enter(ctx context.Context) (err error) {
	record := p.loan.Pod
	i := slices.IndexFunc(record.Machines, func(m reconcile.Machine) bool { return m.Live() && m.Name == p.machine })
	if i < 0 {
		return fmt.Errorf("it has no machine %s; run vclab apply", p.machine)
	}
	if err = ours(record); err != nil {
		return err
	}
	if p.guest, err = p.Reach(record.Host, record.Machines[i].UUID); err != nil {
		return err
	}
	return p.guest.Await(ctx, agentPatience)
}

func (p *pod) Close() error {
	loan := p.loan
	if p.loan = (control.Loan{}); loan.Return == nil {
		return nil
	}
	return loan.Return()
}

func (p *pod) Run(ctx context.Context, j Job) (Result, error) {
	if time.Until(p.until) < p.longest() {
		if err := p.Close(); err != nil {
			return Result{}, err
		}
		if err := p.Open(ctx); err != nil {
			return Result{}, err
		}
	}
	record, err := p.Record(p.seat)
	if err = cmp.Or(err, ours(record)); err != nil {
		return Result{}, err
	}
	return p.perform(ctx, j)
}
