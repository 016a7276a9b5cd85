package balance

import "math"

// These are in grains.
const (
	hottest = 2.5
	coldest = 0.004
	// movePrice is what a move must gain to be worth making, however many are allowed.
	movePrice = 0.03
	// surchargeCap is the heat above which that price rises no further.
	surchargeCap = 0.1
)

// Under a tight limit, one slow cooling often sticks with the wrong large VMs. Several short ones do better.
const cycles, stages = 4, 50

// even anneals over where the units end up, and only then looks for an order.
func (m *model) even(steps int) []move {
	wanted := m.anneal(steps, false)
	best := m.order(wanted)
	if len(best) < len(wanted) {
		// Hosts are so full that some moves wait for each other. A search that counts on no room being freed cannot end so.
		if other := m.order(m.anneal(steps, true)); m.figures(other).Imbalance < m.figures(best).Imbalance {
			return other
		}
	}
	return best
}

// moments are the sums of the hosts' shares and of their squares, from which the imbalance follows at once.
type moments struct{ cpu, cpu2, memory, memory2 float64 }

func (t moments) imbalance(perHost float64) float64 {
	cpu, memory := t.cpu*perHost, t.memory*perHost
	return math.Sqrt(math.Abs(t.cpu2*perHost-cpu*cpu)) + math.Sqrt(math.Abs(t.memory2*perHost-memory*memory))
}

// shifted returns the moments after a host with some load has taken on more.
func (t moments) shifted(per, load *demand, cpu, memory float64) moments {
	cpu, memory = cpu*per[0], memory*per[1]
	return moments{
		t.cpu + cpu, t.cpu2 + cpu*(2*load[0]*per[0]+cpu),
		t.memory + memory, t.memory2 + memory*(2*load[1]*per[1]+memory),
	}
}

type annealer struct {
	*state
	random
	moments
	perHost, price, current float64
	// cautious admits a unit only to room that is free both in the snapshot and in the end.
	cautious bool
}

func (m *model) anneal(steps int, cautious bool) []move {
	grain := m.grain()
	a := annealer{state: m.after(nil), perHost: 1 / float64(len(m.hosts)), cautious: cautious}
	a.recount()
	var best []move
	lowest := a.current
	for stage := range cycles * stages {
		heat := grain * hottest * math.Pow(coldest/hottest, float64(stage%stages)/(stages-1))
		// A unit has many ways to be away and one to be at home. Unless that is paid for, heat alone moves nearly all.
		a.price = movePrice*grain + min(heat, surchargeCap*grain)*math.Log(float64(len(m.hosts)))
		for range 1 + steps/(cycles*stages) {
			a.step(heat)
		}
		a.recount()
		if score := a.current + movePrice*grain*float64(a.spent); score < lowest {
			best, lowest = a.net(), score
		}
	}
	return best
}

// recount sheds the rounding that the running sums have gathered.
func (a *annealer) recount() {
	a.moments = moments{}
	for h := range a.hosts {
		a.moments = a.shifted(&a.hosts[h].per, &demand{}, a.on[h].load[0], a.on[h].load[1])
	}
	a.current = a.imbalance(a.perHost)
}

const none = -1

// step proposes one change. Most start from a unit that has moved: at the limit, nothing else can be accepted.
func (a *annealer) step(heat float64) {
	kind, other := a.below(16), a.below(len(a.units))
	if kind < 2 || len(a.away) == 0 {
		a.try(heat, other, a.below(len(a.hosts)), none, none)
		return
	}
	i := a.away[a.below(len(a.away))]
	home, at := a.units[i].home, a.at[i]
	switch {
	case kind < 3:
		a.try(heat, i, home, none, none)
	case kind < 5:
		a.try(heat, i, a.below(len(a.hosts)), none, none)
	case kind < 9: // two that have moved trade places
		other = a.away[a.below(len(a.away))]
		a.try(heat, i, a.at[other], other, at)
	case kind < 11: // a neighbour goes in its stead
		a.try(heat, i, home, a.residents[home][a.below(len(a.residents[home]))], at)
	case kind < 13: // any unit goes in its stead
		a.try(heat, i, home, other, at)
	case kind < 14: // its move is spent on something else altogether
		a.try(heat, i, home, other, a.below(len(a.hosts)))
	case kind < 15:
		a.try(heat, i, a.at[other], other, at)
	default:
		j := a.below(len(a.units))
		a.try(heat, j, a.at[other], other, a.at[j])
	}
}

// try weighs taking unit i to host p and, unless it is none, unit j to q. Nearly every proposal
// fails on its score, so that is worked out first, and without changing the state.
func (a *annealer) try(heat float64, i, p, j, q int) {
	fromI, fromJ := a.at[i], none
	if fromI == p || i == j {
		return
	}
	extra := a.extra(i, p)
	if j != none {
		if fromJ = a.at[j]; fromJ == q {
			return
		}
		extra += a.extra(j, q)
	}
	if a.spent+extra > a.limit {
		return
	}
	x := &a.units[i].load
	t := a.shifted(&a.hosts[fromI].per, &a.on[fromI].load, -x[0], -x[1]).shifted(&a.hosts[p].per, &a.on[p].load, x[0], x[1])
	if j != none {
		y := &a.units[j].load
		t = t.shifted(&a.hosts[fromJ].per, &a.on[fromJ].load, -y[0], -y[1]).shifted(&a.hosts[q].per, &a.on[q].load, y[0], y[1])
		// Where both touch one host, the square of the sum has a cross term.
		t = a.crossed(t, fromI, 2*(same(fromI, fromJ)-same(fromI, q)), x, y)
		t = a.crossed(t, p, 2*(same(p, q)-same(p, fromJ)), x, y)
	}
	next := t.imbalance(a.perHost)
	if worse := next - a.current + a.price*float64(extra); worse > 0 && (worse > 8*heat || a.fraction() > math.Exp(-worse/heat)) {
		return
	}
	if !a.units[i].allows(p) || j != none && !a.units[j].allows(q) {
		return
	}
	if a.put(i, p); j != none {
		a.put(j, q)
	}
	if a.admits(p) && (j == none || a.admits(q)) {
		a.moments, a.current = t, next
		return
	}
	if a.put(i, fromI); j != none {
		a.put(j, fromJ)
	}
}

func same(a, b int) float64 {
	if a == b {
		return 1
	}
	return 0
}

func (a *annealer) crossed(t moments, h int, times float64, x, y *demand) moments {
	per := &a.hosts[h].per
	t.cpu2 += times * x[0] * y[0] * per[0] * per[0]
	t.memory2 += times * x[1] * y[1] * per[1] * per[1]
	return t
}

func (a *annealer) admits(h int) bool {
	if !a.cautious || a.on[h].guests == 0 {
		return a.sound(h)
	}
	peak := a.on[h].promised
	for _, i := range a.residents[h] {
		if a.at[i] != h {
			peak = peak.Add(a.units[i].size)
		}
	}
	return a.hosts[h].holds(peak)
}
