package reconcile

import (
	"cmp"
	"slices"
	"time"

	"vclab/internal/lab"
	"vclab/placement/balance"
)

// RebalanceOptions say what Rebalance aims at. MaxMoves counts pods.
type RebalanceOptions struct {
	balance.Options
	// Cooldown is how long a pod stays put after a move, or an attempt at one.
	Cooldown time.Duration
	// Above leaves alone each peak whose imbalance is no higher.
	Above float64
	// Notice, if set, keeps in place the pods whose lab is open, or opens that soon.
	Notice time.Duration
}

// Rebalancing is a plan of moves, each of a whole pod. Before and After are of
// the peak that is then the worst balanced; their Hosts, of all times.
type Rebalancing struct {
	balance.Result
	Peaks []PeakBalance `json:"peaks"`
	// Cooling counts the pods that the cooldown kept in place.
	Cooling int `json:"cooling_pods"`
	// Holds name the hosts that were left out because they are in doubt, or why all were.
	Holds []Hold `json:"-"`

	wishes []Intent
}

// PeakBalance is the imbalance at one peak of the timetable.
type PeakBalance struct {
	// At is the first bell at which the timetabled Labs run together.
	At     time.Time `json:"at"`
	Labs   []string  `json:"labs"`
	Before float64   `json:"imbalance_before"`
	After  float64   `json:"imbalance_after"`
}

// Wishes returns the intents that carry the plan out, in order, unsigned and undated.
func (r Rebalancing) Wishes() []Intent { return slices.Clone(r.wishes) }

// Rebalance plans moves towards even load at the peaks of the rest of the term,
// or towards fewest hosts. Taken in order, they keep every rule and every promise.
// The Input must have a survey of each host that answers.
func Rebalance(in Input, o RebalanceOptions) (Rebalancing, error) {
	return newPlanner(in).rebalance(o)
}

// DueRebalance is the plan that the site's [rebalance] table calls for now, if any.
// Spent is how many moves it has called for within the last cooldown.
func DueRebalance(in Input, spent int) (Rebalancing, error) {
	table := in.Site.Rebalance
	if !in.Rebalances() || spent >= table.MaxMoves {
		return Rebalancing{}, nil
	}
	pl := newPlanner(in)
	if !pl.calm() {
		return Rebalancing{}, nil
	}
	o := RebalanceOptionsOf(*table)
	o.MaxMoves, o.Above, o.Notice = new(table.MaxMoves-spent), table.Above, RebalanceNotice
	return pl.rebalance(o)
}

// RebalanceNotice is how long a move that nobody asked for may wait its turn, and so how far it keeps from a class.
const RebalanceNotice = time.Hour

// Rebalances is whether the site has apply rebalance by itself.
func (r *Records) Rebalances() bool {
	table := r.Site.Rebalance
	return table != nil && (table.Above > 0 || balance.Aim(table.Aim) == balance.Fewest)
}

// RebalanceOptionsOf returns what a [rebalance] table says of a plan that a person asks for.
func RebalanceOptionsOf(t lab.Rebalance) RebalanceOptions {
	return RebalanceOptions{Cooldown: t.Cooldown, Options: balance.Options{
		Aim: balance.Aim(t.Aim), By: balance.Basis(t.By), Strategy: balance.Strategy(t.Strategy), MinGain: t.MinGain, MaxMoves: &t.MaxMoves,
	}}
}

// calm is whether the forecast can be relied on, with nobody at work on the site.
func (pl *planner) calm() bool {
	unsettling := func(i Intent) bool {
		return !i.Lapsed(pl.Now) && (i.Wish == WishPause || !i.Settled && (i.Wish == WishMove || i.OfHost()))
	}
	if len(pl.siteHolds()) > 0 || slices.ContainsFunc(pl.Intents, unsettling) {
		return false
	}
	for i := range pl.Pods {
		p := &pl.Pods[i]
		// What is about to be retired may even things out by itself.
		retiring := !p.Lent && slices.ContainsFunc(p.Machines, func(m Machine) bool { return pl.leaving(p, &m) })
		if retiring || p.Move != nil || p.Live() && pl.hosts[p.Host].drain.Wish != "" {
			return false
		}
	}
	return true
}

func (pl *planner) rebalance(o RebalanceOptions) (Rebalancing, error) {
	if err := o.Check(); err != nil {
		return Rebalancing{}, err
	}
	b := newBalancer(pl, o)
	if o.By == balance.ByUse && !slices.ContainsFunc(b.tenants, func(t *tenant) bool { return t.use != nil }) {
		return Rebalancing{}, balance.ErrNoUse
	}
	before := b.measure()
	if o.Aim == balance.Fewest {
		b.consolidate()
	} else {
		b.even(before)
	}
	after := b.measure()
	r := Rebalancing{Result: balance.Result{Moves: []balance.Move{}}, Cooling: b.cooling, Holds: pl.siteHolds()}
	gain := after.gainOver(before)
	if o.Aim == balance.Fewest {
		gain = float64(before[0].Hosts - after[0].Hosts)
	}
	if len(b.moves) > 0 && gain < o.MinGain {
		r.Forgone, after, b.moves = gain, before, nil
	}
	r.Before, r.After = before.worst(), after.worst()
	for i, m := range b.forecast.moments {
		r.Peaks = append(r.Peaks, PeakBalance{m.bell, append([]string{}, m.labs...), before[i].Imbalance, after[i].Imbalance})
	}
	for _, t := range b.moves {
		r.add(t.Pod, t.at)
	}
	return r, b.err
}

func (r *Rebalancing) add(p *Pod, to string) {
	name := p.Target().String()
	r.Moves = append(r.Moves, balance.Move{VM: name, Pod: name, From: p.Host, To: to})
	r.wishes = append(r.wishes, Intent{Wish: WishMove, Target: p.Target(), Host: to})
	r.Cost.Moves++
	for i := range p.Machines {
		if m := &p.Machines[i]; m.Live() {
			r.Cost.Memory += m.Hardware.Size.Memory
		}
	}
}

// evenness has the figures of each peak of a forecast.
type evenness []balance.Figures

func (e evenness) sum() (total float64) {
	for _, f := range e {
		total += f.Imbalance
	}
	return total
}

func (e evenness) worst() balance.Figures {
	return slices.MaxFunc(e, func(a, b balance.Figures) int { return cmp.Compare(a.Imbalance, b.Imbalance) })
}

// gainOver is the most by which one peak has become more even. A sum would let many peaks pass off trifles as a gain.
func (e evenness) gainOver(old evenness) (gain float64) {
	for peak := range e {
		gain = max(gain, old[peak].Imbalance-e[peak].Imbalance)
	}
	return gain
}

// betters orders placements strictly, so that no sequence of plans can come back to where it began.
func (e evenness) betters(old evenness) bool {
	const rounding = 1e-9
	return e.sum() < old.sum()-rounding && e.worst().Imbalance <= old.worst().Imbalance+rounding
}
