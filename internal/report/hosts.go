package report

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Host is how much of a host was in use.
type Host struct {
	Name   string `json:"host"`
	CPUs   Use    `json:"cpus"`
	Memory Use    `json:"memory"`
}

// Use is the share, where 1 is all, of what a host may promise that running machines held.
type Use struct {
	Mean float64 `json:"mean"`
	Peak float64 `json:"peak"`
	// peaks has the peak in each interval of the period.
	peaks []float64
}

// interval gives a chart of the period a few hundred steps at most.
func (p Period) interval() (time.Duration, string) {
	switch length := p.Until.Sub(p.Since); {
	case length <= 6*time.Hour:
		return time.Minute, "minute"
	case length <= 10*24*time.Hour:
		return time.Hour, "hour"
	}
	return 24 * time.Hour, "day"
}

// parts are trillionths of a host. Unlike fractions, a year of them adds up to exactly nothing.
type parts int64

func (p parts) share() float64 { return float64(p) / 1e12 }

type load struct{ cpus, memory parts }

// spell is what a boot took of its host.
type spell struct {
	from, to int64
	load
}

func spellOf(b *Boot) spell {
	return spell{nanos(b.Dispatched), nanos(b.Released), load{parts(math.Round(b.CPUs * 1e12)), parts(math.Round(b.Memory * 1e12))}}
}

func (l load) plus(o load, times parts) load {
	return load{l.cpus + times*o.cpus, l.memory + times*o.memory}
}

func use(name string, spells []spell, p Period) Host {
	type change struct {
		at time.Duration // into the period
		by load
	}
	since, until := p.Since.UnixNano(), p.Until.UnixNano()
	changes := make([]change, 0, 2*len(spells))
	for _, s := range spells {
		if from, to := max(s.from, since), min(s.to, until); from < to {
			changes = append(changes, change{time.Duration(from - since), s.load}, change{time.Duration(to - since), load{}.plus(s.load, -1)})
		}
	}
	slices.SortFunc(changes, func(a, b change) int { return cmp.Compare(a.at, b.at) })
	length := p.Until.Sub(p.Since)
	interval, _ := p.interval()
	steps := max((length+interval-1)/interval, 0)
	h := Host{name, Use{peaks: make([]float64, steps)}, Use{peaks: make([]float64, steps)}}
	var level load
	var from time.Duration
	for _, c := range changes {
		if c.at > from {
			h.CPUs.hold(level.cpus, from, c.at, interval, length)
			h.Memory.hold(level.memory, from, c.at, interval, length)
		}
		level, from = level.plus(c.by, 1), c.at
	}
	h.CPUs.Mean, h.Memory.Mean = millionths(h.CPUs.Mean), millionths(h.Memory.Mean)
	return h
}

func (u *Use) hold(level parts, from, to, interval, length time.Duration) {
	u.Mean += level.share() * float64(to-from) / float64(length)
	share := millionths(level.share())
	u.Peak = max(u.Peak, share)
	for i := from / interval; i*interval < to; i++ {
		u.peaks[i] = max(u.peaks[i], share)
	}
}

// millionths rounds, so that three thirds of a host are all of it.
func millionths(share float64) float64 { return math.Round(share*1e6) / 1e6 }
