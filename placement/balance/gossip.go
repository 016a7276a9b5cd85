package balance

import (
	"math"
	"slices"
)

const (
	gossipRounds = 200
	// gossipTries bounds the work of one meeting, however many units the two hosts have.
	gossipTries = 8
)

type gossiper struct {
	*state
	// held lists the units that each host has now.
	held [][]int
}

// gossip pairs the hosts at random, round after round, and each pair acts on its own two loads alone.
// It all happens on the snapshot, so a unit that is passed along many times still moves once.
func (m *model) gossip(aim Aim) []move {
	g := gossiper{m.after(nil), make([][]int, len(m.hosts))}
	turn := make([]int, len(m.hosts))
	for h := range turn {
		turn[h], g.held[h] = h, slices.Clone(m.residents[h])
	}
	var r random
	typical := m.grain() * float64(len(m.hosts))
	for round := range gossipRounds {
		for i := range turn {
			j := r.below(i + 1)
			turn[i], turn[j] = turn[j], turn[i]
		}
		// Pairs ask much of a move at first, so that a limit is not spent on the first to meet.
		worth := 4 * typical * math.Pow(0.001, float64(round)/(gossipRounds-1))
		for i := 0; i+1 < len(turn); i += 2 {
			if aim == Fewest {
				g.merge(turn[i], turn[i+1], round >= gossipRounds/2)
			} else {
				g.equalise(turn[i], turn[i+1], worth)
			}
		}
	}
	if aim == Fewest {
		g.tidy()
	}
	return m.order(g.net())
}

func (g *gossiper) give(i, to int) {
	from := g.at[i]
	g.held[from] = slices.DeleteFunc(g.held[from], func(j int) bool { return j == i })
	g.held[to] = append(g.held[to], i)
	g.put(i, to)
}

// equalise makes the moves that most narrow the gap between two hosts' relative demands.
func (g *gossiper) equalise(a, b int, worth float64) {
	for range gossipTries {
		best, bestTo, most := none, none, noise
		for _, way := range [][2]int{{a, b}, {b, a}} {
			from, to := way[0], way[1]
			for _, i := range g.held[from] {
				// Passing on a unit that has already moved costs nothing more.
				gain := g.narrowing(i, from, to) - worth*float64(max(g.extra(i, to), 0))
				if gain > most && g.mayTake(i, to) {
					best, bestTo, most = i, to, gain
				}
			}
		}
		if best == none {
			return
		}
		g.give(best, bestTo)
	}
}

// narrowing is the fall in the squared gaps between the shares of two hosts if unit i changes sides.
func (g *gossiper) narrowing(i, from, to int) float64 {
	var fall float64
	for d, load := range g.units[i].load {
		a, b := g.hosts[from].per[d], g.hosts[to].per[d]
		gap := g.on[from].load[d]*a - g.on[to].load[d]*b
		after := gap - load*(a+b)
		fall += gap*gap - after*after
	}
	return fall
}

// merge has the host with fewer VMs hand them to the other: all or none, unless partly is set.
func (g *gossiper) merge(from, to int, partly bool) {
	if g.on[from].vms > g.on[to].vms || !g.canEmpty(from) {
		from, to = to, from
	}
	if g.on[to].vms == 0 || !g.canEmpty(from) {
		return
	}
	had := g.held[from]
	for _, i := range had {
		if g.mayTake(i, to) {
			g.put(i, to)
		}
	}
	g.held[from] = nil
	keep := partly || g.on[from].vms == 0
	for _, i := range had {
		if !keep {
			g.put(i, from)
		}
		g.held[g.at[i]] = append(g.held[g.at[i]], i)
	}
}
