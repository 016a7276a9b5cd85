package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"vclab/internal/control"
	"vclab/internal/guest"
	"vclab/internal/reconcile"
	"vclab/internal/store"
)

// agentPatience is how long after a woken guest is ready its agent may take to start.
const agentPatience = 30 * time.Second

// tourOptions are the flags of a verb that has work to do in each of some guests.
type tourOptions struct {
	running       bool
	timeout, wait time.Duration
}

func (o *tourOptions) flags(cmd *cobra.Command, timeout time.Duration) {
	cmd.Flags().BoolVar(&o.running, "running", false, "leave alone the machines that are not running")
	durationFlag(cmd.Flags(), &o.timeout, "timeout", timeout, "how long the work may take in each machine")
	durationFlag(cmd.Flags(), &o.wait, "wait", 30*time.Minute, "how long a machine may take to get room and wake")
}

// call is what came of the work in one machine.
type call[T any] struct {
	held
	result T
	// err is why there is no result, and stranded why the machine was not put back.
	err, stranded error
	woken, left   bool
}

// errand is a verb's work, and what the events are to say of it.
type errand[T any] struct {
	kind   store.Kind
	detail string
	work   func(context.Context, held, guest.Guest) (T, error)
}

// tour does an errand in many machines at once.
type tour[T any] struct {
	tourOptions
	errand[T]
	site   *site
	ledger control.Ledger
	hosts  fleet
	// desk is opened only if something must be woken, so that a running class costs no lock.
	desk  func() *control.Desk
	calls []call[T]
	done  atomic.Int64
}

// goRound does an errand in each machine that args name, and returns the calls in their order.
func goRound[T any](a *app, cmd *cobra.Command, args []string, o tourOptions, e errand[T]) ([]call[T], error) {
	if o.timeout <= 0 || o.wait <= 0 {
		return nil, errors.New("--timeout and --wait must be more than 0s")
	}
	t := &tour[T]{tourOptions: o, errand: e}
	err := a.withLedger(func(s *site, ledger control.Ledger) error {
		found, err := machines(ledger, args)
		if err != nil {
			return err
		}
		t.site, t.ledger = s, ledger
		if err := t.record(args); err != nil {
			return err
		}
		for _, h := range found {
			t.calls = append(t.calls, call[T]{held: h})
		}
		t.hosts = s.dialAll(ledger.Site)
		defer t.hosts.close()
		var desk *control.Desk
		t.desk = sync.OnceValue(func() *control.Desk {
			desk = s.OpenDesk(cmd.Context(), s.dir, cmd.CommandPath(), who())
			return desk
		})
		if t.allPods(cmd.Context()); desk != nil {
			desk.Close()
		}
		return nil
	})
	return t.calls, err
}

// record comes before the work, so that nothing is done in a student's machine without a trace.
func (t *tour[T]) record(args []string) error {
	scope, err := targets(t.ledger, args)
	if err != nil {
		return err
	}
	var events []store.Event
	for _, target := range scope {
		events = append(events, store.Event{At: t.site.Now(), Kind: t.kind, Target: target, Who: who(), Detail: t.detail})
	}
	return t.site.Store.PutPods(nil, events)
}

func (t *tour[T]) allPods(ctx context.Context) {
	pods := map[*reconcile.Pod][]*call[T]{}
	for i := range t.calls {
		c := &t.calls[i]
		pods[c.pod] = append(pods[c.pod], c)
	}
	var wg sync.WaitGroup
	for p, calls := range pods {
		wg.Go(func() { t.pod(ctx, p, calls) })
	}
	wg.Wait()
}

// pod works at once in the machines that answer, and meanwhile wakes those that are not running.
func (t *tour[T]) pod(ctx context.Context, p *reconcile.Pod, calls []*call[T]) {
	var asking, working sync.WaitGroup
	defer working.Wait()
	dormant := make([]bool, len(calls))
	for i, c := range calls {
		asking.Go(func() {
			g, err := t.hosts.guest(p.Host, c.machine.UUID)
			if err == nil {
				err = t.ping(ctx, g, c)
			}
			if dormant[i] = errors.Is(err, guest.ErrNotRunning); !dormant[i] {
				working.Go(func() { t.do(ctx, g, c, p.Host, err) })
			}
		})
	}
	asking.Wait()
	var sleepers []*call[T]
	for i, c := range calls {
		if c.left = dormant[i] && t.running; dormant[i] && !c.left {
			sleepers = append(sleepers, c)
		}
	}
	// A pod wakes together if it can, since one machine may need another.
	if len(sleepers) == liveMachines(p) {
		t.visit(ctx, p.Target(), sleepers)
		return
	}
	for _, c := range sleepers {
		working.Go(func() { t.visit(ctx, c.target(), []*call[T]{c}) })
	}
}

func liveMachines(p *reconcile.Pod) (n int) {
	for i := range p.Machines {
		if p.Machines[i].Live() {
			n++
		}
	}
	return n
}

func (t *tour[T]) ping(ctx context.Context, g guest.Guest, c *call[T]) error {
	if h := t.ledger.Record(c.pod.Host); h != nil && h.Sleep != nil {
		return guest.ErrNotRunning
	}
	return g.Ping(ctx)
}

func (t *tour[T]) visit(ctx context.Context, target reconcile.Target, calls []*call[T]) {
	waiting, cancel := context.WithTimeout(ctx, t.wait)
	defer cancel()
	loan, err := t.desk().Visit(waiting, target, t.timeout+agentPatience)
	if err != nil {
		if errors.Is(err, context.DeadlineExceeded) {
			err = fmt.Errorf("it took more than %s; see --wait", t.wait)
		}
		for _, c := range calls {
			t.end(ctx, c, fmt.Errorf("it could not be woken: %w", err))
		}
		return
	}
	var wg sync.WaitGroup
	for _, c := range calls {
		wg.Go(func() {
			c.woken = true
			g, err := t.hosts.guest(loan.Pod.Host, c.machine.UUID)
			if err == nil {
				err = g.Await(ctx, agentPatience)
			}
			t.do(ctx, g, c, loan.Pod.Host, err)
		})
	}
	wg.Wait()
	err = loan.Return()
	for _, c := range calls {
		c.stranded = err
	}
}

// do works in a guest, unless it could not be reached.
func (t *tour[T]) do(ctx context.Context, g guest.Guest, c *call[T], host string, unreached error) {
	err := unreached
	if err == nil {
		c.result, err = t.work(ctx, c.held, g)
	} else if _, theirs := errors.AsType[guest.Fault](err); !theirs {
		err = fmt.Errorf("on %s: %w", host, err)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("it took more than %s; see --timeout", t.timeout)
	}
	t.end(ctx, c, err)
}

func (t *tour[T]) end(ctx context.Context, c *call[T], err error) {
	if c.err = err; ctx.Err() != nil && errors.Is(err, context.Canceled) {
		c.err = errors.New("interrupted")
	}
	t.site.progress.say(fmt.Sprintf("%d of %s done", t.done.Add(1), count(len(t.calls), "machine")))
}

// name is as short as it can be among the calls: the machine only if its pod has several.
func (c call[T]) name() string {
	if liveMachines(c.pod) > 1 {
		return c.target().String()
	}
	return c.pod.Target().String()
}

// callJSON is what every such verb says of a machine.
type callJSON struct {
	reconcile.Target
	Host  string `json:"host"`
	Woken bool   `json:"woken"`
	// Left is set on a machine that --running passed over.
	Left     bool   `json:"left_alone,omitempty"`
	Error    string `json:"error,omitempty"`
	Stranded string `json:"not_put_back,omitempty"`
}

func (c call[T]) json() callJSON {
	none := errors.New("")
	return callJSON{c.target(), c.pod.Host, c.woken, c.left, cmp.Or(c.err, none).Error(), cmp.Or(c.stranded, none).Error()}
}

func (c call[T]) reached() bool { return c.err == nil && !c.left }
