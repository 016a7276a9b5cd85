package portal

import (
	"cmp"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"vclab/internal/reconcile"
	"vclab/internal/store"
)

// plea is a Request that awaits its verdict.
type plea struct {
	Request
	who     Person
	verdict chan error
}

func (r Request) seat() reconcile.Target { return reconcile.Target{Lab: r.Lab, Seat: r.Seat} }

// Do returns nil once a request is on disk and on the Board; the reconciler then carries it out,
// even if this process dies first. Its error is ErrForbidden, a Refusal, or a failure of the state file.
//
// Requests that come together share one write and one Board, or a class that is told to press Start would wait for a Board each.
func (p *Portal) Do(who Person, r Request) error {
	own := &plea{r, who, make(chan error, 1)}
	p.mu.Lock()
	p.pleas = append(p.pleas, own)
	p.mu.Unlock()
	for len(own.verdict) == 0 {
		select {
		case err := <-own.verdict:
			return err
		case p.asking <- struct{}{}:
			func() {
				defer func() { <-p.asking }()
				p.hear(p.nextPleas())
			}()
		}
	}
	return <-own.verdict
}

// nextPleas takes each seat's oldest. Its next must be judged on a Board that shows that one.
func (p *Portal) nextPleas() (next []*plea) {
	p.mu.Lock()
	defer p.mu.Unlock()
	taken, waiting := map[reconcile.Target]bool{}, p.pleas
	p.pleas = nil
	for _, q := range waiting {
		if taken[q.seat()] {
			p.pleas = append(p.pleas, q)
		} else {
			taken[q.seat()], next = true, append(next, q)
		}
	}
	return next
}

// hear gives each plea its verdict.
func (p *Portal) hear(pleas []*plea) {
	// Limits are judged on all that has been accepted, by any process.
	err := p.refresh(false)
	b, k := p.Board(), p.knowledge()
	in := k.input(p.Controller.Now())
	in.Intents = slices.Clone(in.Intents)
	verdicts := make([]error, len(pleas))
	var accepted []reconcile.Intent
	for n := 0; n < len(pleas) && err == nil; n++ {
		var intents []reconcile.Intent
		intents, verdicts[n] = p.admit(b, &in, pleas[n])
		accepted = append(accepted, intents...)
	}
	if len(accepted) > 0 {
		if _, err = p.Controller.Store.Ask(accepted); err == nil {
			signal(p.work)
			err = p.refresh(true)
		}
	}
	for n, q := range pleas {
		q.verdict <- cmp.Or(verdicts[n], err)
	}
}

// Each request costs a write, an event and a look at every host, so a seat's students get a burst of them, and then one every so often.
const (
	requestBurst = 20
	requestEvery = 10 * time.Second
)

func (p *Portal) allow(seat reconcile.Target, now time.Time) bool {
	if p.allowances[seat] == nil {
		p.allowances[seat] = rate.NewLimiter(rate.Every(requestEvery), requestBurst)
	}
	return p.allowances[seat].AllowN(now, 1)
}

// admit returns what is to be recorded for a plea. It keeps the Input's bookings up to date, for the pleas after it.
func (p *Portal) admit(b *Board, in *reconcile.Input, q *plea) ([]reconcile.Intent, error) {
	intents, err := b.judge(q.who, q.Request, in.Now)
	if err != nil {
		return nil, err
	}
	if b.Role(q.who, q.Lab, q.Seat) == Student && !p.allow(q.seat(), in.Now) {
		return nil, Refusal("This seat has made too many requests; wait a few seconds.")
	}
	switch seat := q.seat(); q.Verb {
	case Cancel:
		event := store.Event{At: in.Now, Kind: store.Asked, Target: seat, Who: q.who.Signature(), Detail: "cancel a booking"}
		if err := p.Controller.Store.Withdraw([]int64{q.Booking}, event); err != nil {
			return nil, err
		}
		in.Intents = slices.DeleteFunc(in.Intents, func(i reconcile.Intent) bool { return i.ID == q.Booking })
		// A reconciler that is at work learns of a withdrawal only with its next request.
		intents = []reconcile.Intent{{Wish: reconcile.WishLeave, Target: seat}}
	case Book:
		booking := intents[0]
		if held := reconcile.Book(*in, booking); held != nil {
			return nil, refuse("That time cannot be booked: %s.", brief(held))
		}
		// Until it is written, any id that no other has will do.
		for _, i := range in.Intents {
			booking.ID = max(booking.ID, i.ID)
		}
		booking.ID++
		in.Intents = append(in.Intents, booking)
	default:
		p.learn(func(k *knowledge) { k.refused = with(k.refused, seat, "") })
	}
	for i := range intents {
		intents[i].Sign(q.who.Signature(), in.Now)
	}
	return intents, nil
}
