package sched

import (
	"math"
	"time"
)

type state uint8

const (
	waiting state = iota
	passed        // waiting, and already considered in this round
	running
	left
)

// entry is one stay of a job: its wait, and the turn that follows.
type entry struct {
	Turn
	lane  *lane
	state state
	half  uint8 // of the median
}

// lane is the queue of one group, or of all the groups that need not be told apart.
type lane struct {
	Share
	held Vector
	// byRank is the policy's order. byDue is used only when that could starve a job.
	byRank, byDue line
	// count and asked sum up the jobs that wait. sizes counts them by demand, if there is a quota.
	count int
	asked Vector
	sizes map[Vector]int
	// sliced is the part of asked that was sliced out at slicedAt, the last time that any was.
	sliced   Vector
	slicedAt time.Duration
	// misses counts the jobs found over quota in this round.
	misses int
}

func (l *lane) join(e *entry, r rule) {
	it := item{since: e.Since, tie: e.ID, entry: e}
	if e.Sliced {
		it.tie += math.MaxInt / 2
		if e.Since > l.slicedAt {
			l.sliced, l.slicedAt = Vector{}, e.Since
		}
		if e.Since == l.slicedAt {
			l.sliced = l.sliced.plus(e.Demand)
		}
	}
	if r.rank != nil {
		it.rank = e.due()
		l.byDue.push(it)
		it.rank = r.rank(e.Job)
	}
	l.byRank.push(it)
	l.count, l.asked = l.count+1, l.asked.plus(e.Demand)
	if l.sizes != nil {
		l.sizes[e.Demand]++
	}
}

func (l *lane) leave(e *entry) {
	l.count, l.asked = l.count-1, l.asked.minus(e.Demand)
	if e.Sliced && e.Since == l.slicedAt {
		l.sliced = l.sliced.minus(e.Demand)
	}
	if l.sizes != nil {
		if l.sizes[e.Demand]--; l.sizes[e.Demand] == 0 {
			delete(l.sizes, e.Demand)
		}
	}
}

// front returns the lane's next job. One that is overdue outranks all that are not.
func (l *lane) front(now time.Duration) item {
	if it := l.byDue.front(); it.entry != nil && it.rank <= now {
		it.rank, it.since = math.MinInt64, it.rank
		return it
	}
	return l.byRank.front()
}

// allowance returns what is left of the quota when so much is held.
func (l *lane) allowance(held Vector) Vector {
	room := unlimited
	for i, quota := range l.Quota {
		if quota > 0 {
			room[i] = quota - held[i]
		}
	}
	return room
}

// room returns what the group may still take.
func (l *lane) room() Vector { return l.allowance(l.held.plus(l.Elsewhere)) }

// capped reports whether the quota stops every job that waits.
func (l *lane) capped() bool {
	if l.sizes == nil {
		return false
	}
	room := l.room()
	for size := range l.sizes {
		if size.within(room) {
			return false
		}
	}
	return true
}

// wants returns the demand that waits, less what has only just had its turn.
func (l *lane) wants(now time.Duration) Vector {
	if l.slicedAt == now {
		return l.asked.minus(l.sliced)
	}
	return l.asked
}
