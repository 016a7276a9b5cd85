package control

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"vclab/internal/reconcile"
	"vclab/inventory"
	"vclab/sched"
)

const (
	tickEvery = 200 * time.Millisecond
	// lookEvery is how often a host is observed when nothing else calls for it.
	lookEvery = 15 * time.Second
	// surveyLife is how long a host's Facts are relied on.
	surveyLife = time.Minute
	// imagePatience is how long the first plan waits for the spec's images.
	imagePatience = 2 * time.Second
)

// run is one call of Apply. Its fields belong to the goroutine that runs the loop.
type run struct {
	*shared
	in       reconcile.Input
	intake   *intake
	readAt   time.Time
	stations map[string]*station
	podAt    map[string]int // index in in.Pods, by id
	trials   map[string]*trial
	spans    map[batch][]sched.Span
	turns    int
	// audits are as the run found them, and specHash that of the spec that it began with.
	audits   map[string]reconcile.Audit
	specHash string
	// stale is whether anything has changed since the last plan.
	stale   bool
	plan    reconcile.Plan
	outcome Outcome
	// mishaps went wrong for good, so no plan holds them.
	mishaps []reconcile.Hold
	// told has the reasons that were last stored for each intent's being held.
	told map[int64]string

	wg    sync.WaitGroup
	ended chan *job
	seen  chan inventory.Host
}

// ApplyUnder is Apply, with signs of life for those who wait for the lock.
func (c *Controller) ApplyUnder(ctx context.Context, lock *Lock) (Outcome, error) {
	beating := *c
	beating.Report = func(p Progress) {
		if lock.Beat(); c.Report != nil {
			c.Report(p)
		}
	}
	return beating.Apply(ctx)
}

// Apply observes, plans and acts until nothing is left that it can do. The
// caller holds the Lock.
func (c *Controller) Apply(ctx context.Context) (Outcome, error) {
	records, err := c.Store.Glimpse()
	if err != nil {
		return Outcome{}, err
	}
	r := &run{
		shared: &shared{
			Controller: c, meter: meter{copies: map[[2]string]Copy{}},
			answering: map[string]*station{}, addresses: map[string][]netip.Addr{},
		},
		in: c.input(records), stations: map[string]*station{}, trials: map[string]*trial{}, spans: map[batch][]sched.Span{},
		ended: make(chan *job), seen: make(chan inventory.Host), told: map[int64]string{},
	}
	r.hosts, r.in.Ended, r.in.Alive = r.stations, map[string]bool{}, map[string]time.Time{}
	if err := c.Store.Upkeep(records.Labs, r.in.Now, c.Unattended && !c.Prompted); err != nil {
		return Outcome{}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		cancel()
		r.wg.Wait()
		for _, st := range r.stations {
			st.Close()
		}
	}()
	if err := r.begin(ctx); err != nil {
		return Outcome{}, err
	}
	if err = r.loop(ctx); err == nil {
		err = cmp.Or(r.learn(), r.audit())
	}
	r.conclude()
	return r.outcome, err
}

// begin accepts the spec and looks at every host, so that the first plan sees them all.
func (r *run) begin(ctx context.Context) error {
	if err := r.reread(ctx); err != nil {
		return err
	}
	if r.in.Site.Name == "" {
		return r.outcome.Faults.File
	}
	r.site, r.specHash = r.in.Site.Name, r.in.SpecHash()
	var err error
	if r.audits, err = r.spare(&r.in, r.specHash); err != nil {
		return err
	}
	f := r.dial(r.in.Site)
	for _, spec := range r.in.Site.Hosts {
		r.stations[spec.Name] = newStation(spec, f[spec.Name])
	}
	r.look(ctx, f, &r.in, true)
	if err := r.tidyCapture(ctx, f); err != nil {
		return err
	}
	for name, st := range r.stations {
		r.saw(st, r.in.Seen[name])
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	r.in.Now = r.Now()
	err = r.Store.RecordUse(r.in.Now, func(last map[string]reconcile.Meter) (map[string]reconcile.Meter, map[string]reconcile.Tally) {
		for uuid, meter := range last {
			r.in.Alive[uuid] = cmp.Or(r.in.Alive[uuid], meter.At)
		}
		return reconcile.Sample(r.in, last)
	})
	if err != nil || len(r.Scope)+len(r.in.Spared) > 0 {
		return err
	}
	return r.rebalance()
}

// joinQueue widens a run that is to start something to every start that still waits,
// so that it cannot take the room from those who asked first.
func (r *run) joinQueue() {
	waits := func(i reconcile.Intent) bool { return i.Wish.Run() && !i.Settled && !i.Lapsed(r.Now()) }
	if len(r.in.Scope) == 0 || !slices.ContainsFunc(r.in.Intents, func(i reconcile.Intent) bool { return waits(i) && i.Target.In(r.in.Scope) }) {
		return
	}
	for _, i := range r.in.Intents {
		if waits(i) && !slices.Contains(r.in.Scope, i.Target) {
			r.in.Scope = append(slices.Clip(r.in.Scope), i.Target)
		}
	}
}

// reread takes up the spec as it is now.
func (r *run) reread(ctx context.Context) error {
	r.joinQueue()
	intake := r.read(ctx, &r.in)
	r.wg.Go(func() { <-intake.done })
	if len(r.stations) > 0 && intake.err == nil {
		// The hosts of a run are fixed. A changed site waits for the next.
		sharing := intake.spec.Site.Sharing
		intake.spec.Site = r.in.Site
		intake.spec.Site.Sharing = sharing
	}
	select {
	case <-intake.done:
	case <-time.After(imagePatience):
	}
	r.intake, r.readAt = intake, time.Now()
	return r.accept()
}

func (r *run) accept() error {
	r.outcome.Faults, r.stale = r.intake.accept(&r.in), true
	if r.index(); r.outcome.Faults.File != nil {
		return nil
	}
	if err := r.intake.record(r.Store); err != nil {
		return err
	}
	return r.Store.Accept(&r.in.Records)
}

func (r *run) loop(ctx context.Context) error {
	tick := time.NewTicker(tickEvery)
	defer tick.Stop()
	for {
		if r.stale && !r.awaiting() {
			if err := cmp.Or(r.replan(ctx), r.tell()); err != nil {
				return err
			}
		}
		r.startLooking(ctx)
		if r.idle() {
			return ctx.Err()
		}
		var err error
		select {
		case <-ctx.Done():
			return ctx.Err()
		case j := <-r.ended:
			err = r.jobEnded(j)
		case h := <-r.seen:
			r.sighted(h)
		case <-r.imagesRead():
			err = r.accept()
		case <-r.alarm():
			r.stale = true
		case <-tick.C:
			err = r.tick(ctx)
		}
		if err == nil {
			err = r.drain()
		}
		if err != nil {
			return err
		}
	}
}

// drain takes all the news that is waiting, so that a big site is planned once for the lot.
func (r *run) drain() error {
	for {
		select {
		case j := <-r.ended:
			if err := r.jobEnded(j); err != nil {
				return err
			}
		case h := <-r.seen:
			r.sighted(h)
		default:
			return nil
		}
	}
}

// awaiting is whether the next plan must wait for a fresh look at some host.
func (r *run) awaiting() bool {
	for _, st := range r.stations {
		if st.wantLook || st.awaited {
			return true
		}
	}
	return false
}

func (r *run) imagesRead() <-chan struct{} {
	if len(r.in.Unread) > 0 {
		return r.intake.done
	}
	return nil
}

func (r *run) idle() bool {
	return !r.staying() && !r.stale && len(r.in.Unread) == 0 && len(r.in.Busy) == 0 && len(r.plan.Survey)+len(r.plan.Awaited) == 0 &&
		!slices.ContainsFunc(r.plan.Tasks, func(t reconcile.Task) bool { return !r.trials[t.Pod.ID].givenUp() })
}

func (r *run) staying() bool { return r.plan.Batch && r.Now().Sub(r.in.Began) < r.Stay }

// alarm rings when the plan says that a slice is over.
func (r *run) alarm() <-chan time.Time {
	if r.plan.Due.IsZero() || r.stale || !r.staying() {
		return nil
	}
	return time.After(r.plan.Due.Sub(r.Now()))
}

func (r *run) tick(ctx context.Context) error {
	if r.staying() && time.Since(r.readAt) > surveyLife {
		// A run that stays stands in for many, each of which would have tried afresh.
		maps.DeleteFunc(r.trials, func(id string, _ *trial) bool { return !r.in.Busy[id] })
		if err := r.reread(ctx); err != nil {
			return err
		}
	}
	if r.Report != nil {
		p := r.meter.read()
		p.Working, p.Finished = len(r.in.Busy), r.outcome.Tasks
		r.Report(p)
	}
	for _, t := range r.plan.Tasks {
		if trial := r.trials[t.Pod.ID]; !r.in.Busy[t.Pod.ID] && trial.due() {
			r.stale = true
		}
	}
	return r.readIntents(ctx)
}

func (r *run) jobEnded(j *job) error {
	for _, st := range j.stations {
		delete(st.jobs, j.pod.ID)
		st.ended = append(st.ended, j)
		if len(st.jobs) == 0 && st.stopPacing != nil {
			st.stopPacing()
			st.stopPacing = nil
		}
	}
	// The next move need not wait for a look at its hosts, which their other moves can hold up.
	r.in.Ended[j.pod.ID], r.stale = true, r.stale || j.task.Pod.Move != nil
	if fatal := (*ledgerError)(nil); errors.As(j.err, &fatal) {
		return fatal.error
	}
	return r.tally(j)
}

func (r *run) index() {
	r.podAt = make(map[string]int, len(r.in.Pods))
	for i := range r.in.Pods {
		r.podAt[r.in.Pods[i].ID] = i
	}
}

// put updates the loop's copy of the ledger.
func (r *run) put(p reconcile.Pod) {
	switch i, ok := r.podAt[p.ID]; {
	case !ok:
		r.podAt[p.ID] = len(r.in.Pods)
		r.in.Pods = append(r.in.Pods, p)
	case p.Gone():
		last := len(r.in.Pods) - 1
		r.in.Pods[i], r.podAt[r.in.Pods[last].ID] = r.in.Pods[last], i
		r.in.Pods = r.in.Pods[:last]
		delete(r.podAt, p.ID)
	default:
		r.in.Pods[i] = p
	}
}
