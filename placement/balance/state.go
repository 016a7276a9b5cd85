package balance

import (
	"cmp"
	"slices"

	"vclab/inventory"
)

// tally is what a host has in some state.
type tally struct {
	promised inventory.Resources
	load     demand
	vms      int
	// guests is how many of its units came from elsewhere.
	guests int
}

// state is where every unit would end up, with no regard to the order of getting there.
type state struct {
	*model
	at []int
	on []tally
	// away lists the units that are not at home, and slot is where each is in that list.
	away, slot []int
	// spent is the number of VMs in those units.
	spent int
}

// after returns the state that moves lead to from the snapshot.
func (m *model) after(moves []move) *state {
	s := &state{model: m, at: make([]int, len(m.units)), slot: make([]int, len(m.units)), on: make([]tally, len(m.hosts))}
	for i := range m.units {
		s.at[i] = m.units[i].home
	}
	for i, h := range m.hosts {
		s.on[i] = tally{promised: h.promised, load: h.load, vms: h.vms}
	}
	for _, mv := range moves {
		s.put(mv.unit, mv.to)
	}
	return s
}

// put checks nothing.
func (s *state) put(i, to int) {
	u, from := &s.units[i], s.at[i]
	if from == to {
		return
	}
	s.spent += s.extra(i, to)
	a, b := &s.on[from], &s.on[to]
	a.promised, a.load, a.vms = a.promised.Sub(u.size), a.load.plus(u.load, -1), a.vms-len(u.vms)
	b.promised, b.load, b.vms = b.promised.Add(u.size), b.load.plus(u.load, 1), b.vms+len(u.vms)
	s.at[i] = to
	if from == u.home {
		s.slot[i], s.away = len(s.away), append(s.away, i)
	} else {
		a.guests--
	}
	if to == u.home {
		last := s.away[len(s.away)-1]
		s.away[s.slot[i]], s.slot[last] = last, s.slot[i]
		s.away = s.away[:len(s.away)-1]
	} else {
		b.guests++
	}
}

// extra is how many more VMs would have moved with unit i on another host, to.
func (s *state) extra(i, to int) int {
	switch u := &s.units[i]; u.home {
	case s.at[i]:
		return len(u.vms)
	case to:
		return -len(u.vms)
	}
	return 0
}

// sound is whether a host can end like this. One that began over capacity may stay so, if it takes nothing.
func (s *state) sound(h int) bool {
	return s.on[h].guests == 0 || s.hosts[h].holds(s.on[h].promised)
}

func (s *state) hasRoom(i, h int) bool {
	return s.hosts[h].holds(s.on[h].promised.Add(s.units[i].size))
}

// mayTake is whether unit i can go to another host, h, as things stand.
func (s *state) mayTake(i, h int) bool {
	return s.spent+s.extra(i, h) <= s.limit && s.hasRoom(i, h) && s.units[i].allows(h)
}

func (s *state) inUse() int {
	n := 0
	for h := range s.on {
		n += min(s.on[h].vms, 1)
	}
	return n
}

// net returns the moves from the snapshot to this state, in no useful order.
func (s *state) net() []move {
	moves := make([]move, len(s.away))
	for n, i := range s.away {
		moves[n] = move{i, s.at[i]}
	}
	return moves
}

// order puts moves in a sequence in which each fits when its turn comes. It leaves out those that
// wait for each other in a ring, since breaking one would take a second move of some VM.
func (m *model) order(moves []move) []move {
	// Relief for the fullest hosts comes first: that frees room, and a plan cut short has done the most good.
	fullness := func(mv move) float64 {
		h := &m.hosts[m.units[mv.unit].home]
		return h.share(h.load)
	}
	ready := slices.SortedFunc(slices.Values(moves), func(a, b move) int {
		return cmp.Or(cmp.Compare(fullness(b), fullness(a)), a.unit-b.unit)
	})
	s, waiting := m.after(nil), make([][]move, len(m.hosts))
	var done []move
	for ; len(ready) > 0; ready = ready[1:] {
		mv := ready[0]
		if !s.hasRoom(mv.unit, mv.to) {
			waiting[mv.to] = append(waiting[mv.to], mv)
			continue
		}
		s.put(mv.unit, mv.to)
		from := m.units[mv.unit].home
		done, ready, waiting[from] = append(done, mv), append(ready, waiting[from]...), nil
	}
	return done
}
