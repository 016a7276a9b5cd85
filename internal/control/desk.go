package control

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"vclab/internal/image"
	"vclab/internal/reconcile"
)

// Desk lends pods to a verb that has work to do in them or on their disks. It records each request,
// and runs the reconciler whenever one is waiting and nobody else is. Its methods may be called concurrently.
type Desk struct {
	c                 Controller
	dir, command, who string

	mu sync.Mutex
	// waiting has the requests that have yet to be carried out, by id, and out counts the loans.
	waiting map[int64]*request
	out     int
	// unlocks free the locks that Still has taken.
	unlocks []func()

	news chan struct{}
	stop context.CancelFunc
	wg   sync.WaitGroup
}

type request struct {
	intent reconcile.Intent
	done   chan error
}

// Held is the error of a request that cannot be carried out.
type Held []reconcile.Hold

func (h Held) Error() string {
	if len(h) == 0 {
		return "it could not be done; see vclab status"
	}
	text := h[0].Reason
	if h[0].Target.Lab == "" && h[0].Host != "" {
		text = "host " + h[0].Host + ": " + text
	}
	if len(h[0].Refusal) > 0 {
		text += " (" + h[0].Refusal[0].Reason + ")"
	}
	if h[0].Remedy != "" {
		text += "; " + h[0].Remedy
	}
	return text
}

// OpenDesk returns a desk for the state folder dir. It outlives ctx until it is closed, so that all is put back.
func (c *Controller) OpenDesk(ctx context.Context, dir, command, who string) *Desk {
	d := &Desk{c: *c, dir: dir, command: command, who: who, waiting: map[int64]*request{}, news: make(chan struct{}, 1)}
	ctx, d.stop = context.WithCancel(context.WithoutCancel(ctx))
	d.wg.Go(func() { d.drive(ctx) })
	d.wg.Go(func() { d.poll(ctx) })
	return d
}

// Loan is a pod at a verb's disposal.
type Loan struct {
	// Pod is its record as it was when it was lent.
	Pod reconcile.Pod
	// Return ends the loan, and waits until the pod is as it was found. Only the first call counts.
	Return func() error
}

// Visit returns once a target's machines are running and ready, having woken them on spare room if need be.
// The visit is to take at most length. It waits for room while other loans are out, until ctx ends.
func (d *Desk) Visit(ctx context.Context, t reconcile.Target, length time.Duration) (Loan, error) {
	return d.borrow(ctx, reconcile.Intent{Wish: reconcile.WishVisit, Target: t, For: length})
}

// Still returns once each of a target's machines has a Still: its disks as they were at one moment, with no base.
// A machine has one at a time, so it first waits for any other verb's of the same pod to be returned.
func (d *Desk) Still(ctx context.Context, t reconcile.Target) (Loan, error) {
	unlock, err := d.c.Cache.Lock(ctx, fmt.Sprintf("still.%.8x", sha256.Sum256([]byte(t.Lab+"/"+t.Seat))), image.Alone)
	if err != nil {
		return Loan{}, err
	}
	d.mu.Lock()
	d.unlocks = append(d.unlocks, unlock)
	d.mu.Unlock()
	loan, err := d.borrow(ctx, reconcile.Intent{Wish: reconcile.WishStill, Target: t})
	if err != nil {
		unlock()
		return Loan{}, err
	}
	return Loan{loan.Pod, func() error { defer unlock(); return loan.Return() }}, nil
}

// loanLife bounds how long a verb that was killed keeps a pod, if it did not say.
const loanLife = 12 * time.Hour

// putBackWithin bounds the wait for a pod to be put back. Whatever is left, the next apply does.
const putBackWithin = 10 * time.Minute

func (d *Desk) borrow(ctx context.Context, i reconcile.Intent) (Loan, error) {
	id, err := d.Do(ctx, i)
	if id == 0 {
		return Loan{}, err
	}
	if err == nil && i.For > 0 {
		err = d.c.Store.Prolong(id, d.c.Now().Add(i.For+time.Minute))
	}
	var loan Loan
	if err == nil {
		loan.Pod, err = d.c.Store.Pod(i.Target)
	}
	d.count(1)
	loan.Return = sync.OnceValue(func() error {
		defer d.count(-1)
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), putBackWithin)
		defer cancel()
		if err := d.c.Store.Withdraw([]int64{id}); err != nil {
			return err
		}
		_, err := d.Do(ctx, reconcile.Intent{Wish: reconcile.WishLeave, Target: i.Target})
		return err
	})
	if err != nil {
		_ = loan.Return() // it would only repeat what is in the way
		return Loan{}, err
	}
	return loan, nil
}

func (d *Desk) count(n int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.out += n
	d.alert()
}

func (d *Desk) alert() {
	select {
	case d.news <- struct{}{}:
	default:
	}
}

// Do records a request, waits until it has been carried out, and returns its id. One that fails is withdrawn, unless it Borrows.
func (d *Desk) Do(ctx context.Context, i reconcile.Intent) (int64, error) {
	i.At, i.By = d.c.Now(), d.who
	i.Until = i.At.Add(loanLife)
	if deadline, ok := ctx.Deadline(); ok && i.For > 0 {
		i.Until = deadline.Add(i.For)
	}
	ids, err := d.c.Store.Ask([]reconcile.Intent{i})
	if err != nil {
		return 0, err
	}
	i.ID = ids[0]
	r := &request{i, make(chan error, 1)}
	d.mu.Lock()
	d.waiting[i.ID] = r
	d.alert()
	d.mu.Unlock()
	select {
	case err = <-r.done:
	case <-ctx.Done():
		d.mu.Lock()
		delete(d.waiting, i.ID)
		d.mu.Unlock()
		open, _ := d.c.Store.Unsettled()
		if err = ctx.Err(); len(open[i.ID]) > 0 && errors.Is(err, context.DeadlineExceeded) {
			err = Held(open[i.ID])
		}
	}
	if err != nil && !i.Wish.Borrows() {
		err = cmp.Or(d.c.Store.Withdraw(ids), err)
	}
	return i.ID, err
}

// Close needs every loan to have been returned.
func (d *Desk) Close() {
	d.stop()
	d.wg.Wait()
	for _, unlock := range d.unlocks {
		unlock()
	}
}

func (d *Desk) poll(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(tickEvery / 4):
			d.answer(nil, nil)
		}
	}
}

// pending returns the requests that are waiting now.
func (d *Desk) pending() (ids []int64, scope []reconcile.Target) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for id, r := range d.waiting {
		ids, scope = append(ids, id), append(scope, r.intent.Target)
	}
	return ids, scope
}

// answer ends the waits that are over. tried are the requests that a run of the reconciler has just ended on, with that error.
func (d *Desk) answer(tried []int64, failure error) {
	ids, _ := d.pending()
	if len(ids) == 0 {
		return
	}
	open, err := d.c.Store.Unsettled()
	d.mu.Lock()
	defer d.mu.Unlock()
	// Room may yet be freed if another of our requests is out, or about to be.
	hope := d.out > 0 || slices.ContainsFunc(ids, func(id int64) bool { return len(open[id]) == 0 })
	for _, id := range ids {
		r := d.waiting[id]
		holds, unsettled := open[id]
		queued := len(holds) > 0 && !slices.ContainsFunc(holds, func(h reconcile.Hold) bool { return !h.Queued })
		switch {
		case r == nil:
			continue
		case err != nil || !unsettled:
			r.done <- err
		case failure != nil:
			r.done <- failure
		case queued && (hope || !slices.Contains(tried, id)), len(holds) == 0 && !slices.Contains(tried, id):
			continue
		default:
			r.done <- Held(holds)
		}
		if delete(d.waiting, id); r.intent.Wish.Borrows() {
			hope = true
		}
	}
}

func (d *Desk) drive(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-d.news:
		}
		lock, err := Acquire(ctx, d.dir, d.command, func(Holder) bool { ids, _ := d.pending(); return len(ids) > 0 })
		if errors.Is(err, ErrLocked) {
			continue
		}
		c := d.c
		var ids []int64
		if ids, c.Scope = d.pending(); err == nil && len(ids) > 0 {
			_, err = c.ApplyUnder(ctx, lock)
		}
		if lock != nil {
			err = errors.Join(err, lock.Release())
		}
		d.answer(ids, err)
	}
}
