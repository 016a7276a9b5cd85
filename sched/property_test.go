package sched_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"vclab/sched"
)

// world is a caller that keeps its own records, on a clock that ticks once a minute.
type world struct {
	config  sched.Config
	random  *rand.Rand
	s       *sched.Scheduler
	now     time.Duration
	waiting map[int]sched.Job
	running map[int]sched.Turn
	// work is what each job really has left.
	work   map[int]time.Duration
	nextID int
}

const tick = time.Minute

var groups = []string{"a", "b", "c"}

func newWorld(policy string, seed uint64) *world {
	random := rand.New(rand.NewPCG(seed, 1))
	c := sched.Config{Policy: sched.Policy(policy), Capacity: sched.Vector{8, 8}, Quantum: time.Duration(random.IntN(4)) * tick, Shares: map[string]sched.Share{}}
	for _, g := range groups {
		c.Shares[g] = sched.Share{Weight: float64(random.IntN(3)), Quota: sched.Vector{6 * random.Int64N(2)}}
	}
	return &world{config: c, random: random, s: sched.New(c), waiting: map[int]sched.Job{}, running: map[int]sched.Turn{}, work: map[int]time.Duration{}}
}

func (w *world) add(group string, demand sched.Vector, left, work time.Duration) int {
	w.nextID++
	j := sched.Job{ID: w.nextID, Group: group, Demand: demand, Since: w.now, Left: left}
	w.waiting[j.ID], w.work[j.ID] = j, work
	w.s.Wait(j)
	return j.ID
}

// arrive adds a job of up to the given size. Unless it is honest, its estimate may be wrong or missing.
func (w *world) arrive(size int64, honest bool) {
	length := func() time.Duration { return time.Duration(1+w.random.IntN(9)) * tick }
	work := length()
	left := work
	if !honest {
		left = []time.Duration{work, length(), sched.Forever}[w.random.IntN(3)]
	}
	w.add(groups[w.random.IntN(3)], sched.Vector{1 + w.random.Int64N(size), w.random.Int64N(size)}, left, work)
}

func (w *world) rebuild() {
	c := w.config
	c.Shares = maps.Clone(c.Shares)
	for g, share := range c.Shares {
		share.Served = w.s.Served(g)
		c.Shares[g] = share
	}
	// The maps' random order is part of the test.
	w.s = sched.New(c)
	for _, j := range w.waiting {
		w.s.Wait(j)
	}
	for _, t := range w.running {
		w.s.Running(t)
	}
}

// step makes the decisions that are due, and returns them.
func (w *world) step() []sched.Turn {
	var decisions []sched.Turn
	for _, id := range w.s.Over(w.now) {
		next, keeps := w.s.Expire(id, w.now)
		if decisions, w.running[id] = append(decisions, next), next; !keeps {
			delete(w.running, id)
			w.waiting[id] = next.Job
		}
	}
	for _, t := range w.s.Admit(w.now, nil) {
		delete(w.waiting, t.ID)
		decisions, w.running[t.ID] = append(decisions, t), t
	}
	return decisions
}

func (w *world) pass() {
	w.now += tick
	for id := range w.running {
		if w.work[id] -= tick; w.work[id] == 0 {
			w.s.Finish(id)
			delete(w.running, id)
			delete(w.work, id)
		}
	}
}

func everyPolicy(t *testing.T, seeds uint64, test func(t *testing.T, policy string, seed uint64)) {
	for _, policy := range sched.Policies() {
		t.Run(policy, func(t *testing.T) {
			for seed := range seeds {
				test(t, policy, seed)
			}
		})
	}
}

func TestRebuildingDecidesAsCarryingOnDoes(t *testing.T) {
	everyPolicy(t, 12, func(t *testing.T, policy string, seed uint64) {
		kept, rebuilt := newWorld(policy, seed), newWorld(policy, seed)
		for range 150 {
			for _, w := range []*world{kept, rebuilt} {
				for range w.random.IntN(3) {
					w.arrive(6, false)
				}
			}
			rebuilt.rebuild()
			if a, b := kept.step(), rebuilt.step(); !slices.Equal(a, b) {
				t.Fatalf("seed %d at %v: carrying on gives %v, and rebuilding %v", seed, kept.now, a, b)
			}
			if !slices.Equal(kept.s.Queue(kept.now), rebuilt.s.Queue(kept.now)) {
				t.Fatalf("seed %d at %v: the queues differ", seed, kept.now)
			}
			kept.pass()
			rebuilt.pass()
		}
	})
}

func TestNoJobIsLostAndNoLimitExceeded(t *testing.T) {
	everyPolicy(t, 30, func(t *testing.T, policy string, seed uint64) {
		for w := newWorld(policy, seed); w.nextID < 60 || len(w.work) > 0; w.pass() {
			if w.nextID < 60 {
				w.arrive(6, false)
			}
			w.step()
			var all sched.Vector
			held := map[string]int64{}
			for _, turn := range w.running {
				all[0], all[1], held[turn.Group] = all[0]+turn.Demand[0], all[1]+turn.Demand[1], held[turn.Group]+turn.Demand[0]
				if quota := w.config.Shares[turn.Group].Quota[0]; all[0] > 8 || all[1] > 8 || quota > 0 && held[turn.Group] > quota {
					t.Fatalf("seed %d: too much runs: %v", seed, w.running)
				}
			}
			if len(w.s.Queue(w.now)) != len(w.waiting) || len(w.running) == 0 && len(w.waiting) > 0 {
				t.Fatalf("seed %d: %v wait while %v run", seed, w.waiting, w.running)
			}
		}
	})
}

func TestNoJobStarvesBehindAnEndlessStream(t *testing.T) {
	everyPolicy(t, 20, func(t *testing.T, policy string, seed uint64) {
		w := newWorld(policy, seed)
		var victims []int
		for ; w.now < 24*time.Hour; w.pass() {
			for len(w.waiting) < 12 {
				w.arrive(2, false)
			}
			if w.now == 10*tick {
				victims = []int{w.add("a", sched.Vector{6, 8}, 12*tick, 12*tick), w.add("b", sched.Vector{5}, tick/2, tick)}
			}
			if w.step(); victims != nil && w.work[victims[0]]+w.work[victims[1]] == 0 {
				return
			}
		}
		t.Fatalf("seed %d: after a day, %v still wait", seed, w.waiting)
	})
}

// The head starts no later than it would have if nothing behind it had ever been let in.
func TestBackfillNeverDelaysTheHead(t *testing.T) {
	backfilled := 0
	for seed := range uint64(200) {
		w := newWorld("fcfs", seed)
		w.s = sched.New(sched.Config{Capacity: w.config.Capacity})
		promised := map[int]time.Duration{}
		for range 60 {
			w.arrive(6, true)
			started := w.step()
			for _, turn := range started {
				if by, ok := promised[turn.ID]; ok && w.now > by {
					t.Fatalf("seed %d: job %d was due at %v and started at %v", seed, turn.ID, by, w.now)
				}
			}
			if len(w.waiting) > 0 {
				head := w.waiting[slices.Min(slices.Collect(maps.Keys(w.waiting)))]
				ahead := maps.Clone(w.running)
				for _, turn := range started {
					if turn.ID > head.ID {
						delete(ahead, turn.ID)
						backfilled++
					}
				}
				if _, ok := promised[head.ID]; !ok {
					promised[head.ID] = firstRoom(head.Demand, ahead, w.now)
				}
			}
			w.pass()
		}
	}
	if backfilled < 1000 {
		t.Errorf("only %d jobs backfilled", backfilled)
	}
}

func firstRoom(demand sched.Vector, running map[int]sched.Turn, at time.Duration) time.Duration {
	for ; ; at += tick {
		all := demand
		for _, t := range running {
			if t.Began+t.Left > at {
				all[0], all[1] = all[0]+t.Demand[0], all[1]+t.Demand[1]
			}
		}
		if all[0] <= 8 && all[1] <= 8 {
			return at
		}
	}
}

func TestDynamicQuantumFollowsTheMedian(t *testing.T) {
	for seed := range uint64(20) {
		w := newWorld("rr-dynamic", seed)
		w.config.Quantum = 1
		for w.rebuild(); w.now < 200*tick; w.pass() {
			w.arrive(4, true)
			decisions := w.step()
			var lefts []time.Duration
			for id := range w.work {
				lefts = append(lefts, w.waiting[id].Left+w.running[id].Left)
			}
			slices.Sort(lefts)
			want := (lefts[len(lefts)/2] + lefts[(len(lefts)-1)/2]) / 2
			for _, turn := range decisions {
				if turn.Began == w.now && turn.Until != w.now+want {
					t.Fatalf("seed %d: the quantum is %v, with %v left", seed, turn.Until-w.now, lefts)
				}
			}
		}
	}
}
