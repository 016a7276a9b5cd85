package sched_test

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"vclab/sched"
)

const sec = time.Second

func job(id int, group string, slots int64, left time.Duration) sched.Job {
	return sched.Job{ID: id, Group: group, Demand: sched.Vector{slots}, Left: left}
}

func pool(c sched.Config, slots int64, jobs ...sched.Job) *sched.Scheduler {
	c.Capacity = sched.Vector{slots}
	s := sched.New(c)
	for _, j := range jobs {
		s.Wait(j)
	}
	return s
}

func admits(t *testing.T, s *sched.Scheduler, want ...int) {
	t.Helper()
	var got []int
	for _, turn := range s.Admit(0, nil) {
		got = append(got, turn.ID)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("admitted %v, want %v", got, want)
	}
}

func TestQueueIsInThePolicysOrderUntilAJobIsOverdue(t *testing.T) {
	for _, c := range []struct {
		policy sched.Policy
		now    time.Duration
		want   []int
	}{
		{"", 0, []int{1, 2, 3, 4, 0}},
		{sched.SJF, time.Hour - 1, []int{3, 4, 1, 2, 0}},
		{sched.Tree, time.Hour - 1, []int{2, 1, 4, 3, 0}},
		{sched.Fair, 0, []int{1, 4, 2, 3, 0}},
		{sched.SJF, time.Hour, []int{2, 3, 4, 1, 0}},
	} {
		s := pool(sched.Config{Policy: c.policy}, 1, job(0, "a", 2, sec), job(1, "a", 1, time.Hour), job(2, "a", 1, sched.Forever), job(3, "a", 1, sec), job(4, "b", 1, 2*sec))
		for range 2 {
			var got []int
			for _, j := range s.Queue(c.now) {
				got = append(got, j.ID)
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("%s at %v: got %v, want %v", c.policy, c.now, got, c.want)
			}
		}
	}
}

func TestOnlyWhatCannotDelayTheHeadBackfills(t *testing.T) {
	admits(t, pool(sched.Config{}, 5, job(1, "", 2, 10*sec), job(2, "", 4, sec), job(3, "", 1, 99*sec), job(4, "", 1, 11*sec), job(5, "", 2, 10*sec)), 1, 3, 5)
	admits(t, pool(sched.Config{}, 5, job(1, "", 2, sched.Forever), job(2, "", 4, sec), job(3, "", 1, sec)), 1)
}

func TestARefusedJobKeepsItsRoom(t *testing.T) {
	s := pool(sched.Config{}, 3, job(1, "", 2, sec), job(2, "", 2, sec), job(3, "", 1, sec))
	var asked []int
	got := s.Admit(0, func(j sched.Job) bool { asked = append(asked, j.ID); return j.ID != 1 })
	if len(got) != 1 || got[0].ID != 3 || !slices.Equal(asked, []int{1, 3}) {
		t.Errorf("asked about %v, and admitted %v", asked, got)
	}
}

func TestAJobOverQuotaBlocksNobody(t *testing.T) {
	for _, p := range sched.Policies() {
		s := pool(sched.Config{Policy: sched.Policy(p), Quantum: sec, Shares: map[string]sched.Share{"a": {Quota: sched.Vector{2}, Elsewhere: sched.Vector{2}}}}, 2)
		for id := range 100 {
			s.Wait(job(id, "a", 1, time.Minute))
		}
		s.Wait(job(100, "b", 2, time.Minute))
		admits(t, s, 100)
		if _, keeps := s.Expire(100, sec); !keeps {
			t.Errorf("%s: it gave way to jobs that cannot start", p)
		}
	}
}

func TestAWrongEstimateEarnsOneExtension(t *testing.T) {
	s := pool(sched.Config{Policy: sched.RRFinish, Quantum: 5 * sec}, 1, job(1, "", 1, 6*sec), job(2, "", 1, sec))
	admits(t, s, 1)
	if next, keeps := s.Expire(1, 5*sec); !keeps || !next.Extended || next.Until != 10*sec {
		t.Fatalf("first got %+v", next)
	}
	if next, keeps := s.Expire(1, 10*sec); keeps || next.Left != sched.Forever {
		t.Fatalf("then got %+v", next)
	}
}

func TestDynamicQuantumIsTheMedianButNotUnderTheFloor(t *testing.T) {
	for floor, want := range map[time.Duration]time.Duration{sec: 6 * sec, 7 * sec: 7 * sec} {
		s := pool(sched.Config{Policy: sched.RRDynamic, Quantum: sec, Floor: floor}, 1,
			job(1, "", 1, 90*sec), job(2, "", 1, 4*sec), job(3, "", 1, 8*sec), job(4, "", 1, sec), job(5, "", 1, sched.Forever))
		if got := s.Admit(0, nil)[0].Until; got != want {
			t.Errorf("over a floor of %v, got %v", floor, got)
		}
	}
}

// turnsOf slices endless jobs in step, and counts the quanta that each gets.
func turnsOf(s *sched.Scheduler, rounds int) map[int]int {
	counts := map[int]int{}
	for now := time.Duration(0); now < time.Duration(rounds)*sec; now += sec {
		for _, id := range s.Over(now) {
			s.Expire(id, now)
		}
		s.Admit(now, nil)
		for _, id := range s.Over(now + sec) {
			counts[id]++
		}
	}
	return counts
}

func TestSlicesThatEndTogetherAreSharedEvenly(t *testing.T) {
	s := pool(sched.Config{Policy: sched.RR, Quantum: sec}, 2, job(1, "", 1, sched.Forever), job(2, "", 1, sched.Forever), job(3, "", 1, sched.Forever))
	if got := turnsOf(s, 30); !maps.Equal(got, map[int]int{1: 20, 2: 20, 3: 20}) {
		t.Errorf("got %v", got)
	}
}

func TestFairTakesGroupsInTurnWhenThereAreMoreThanRoom(t *testing.T) {
	s := pool(sched.Config{Policy: sched.Fair, Quantum: sec}, 1, job(1, "b", 1, sched.Forever), job(2, "c", 1, sched.Forever))
	for id := 3; id < 50; id++ {
		s.Wait(job(id, "a", 1, sched.Forever))
	}
	if got := turnsOf(s, 30); got[1] != 10 || got[2] != 10 {
		t.Errorf("got %v", got)
	}
}

// No group could be given a job from another without leaving that one worse off than the first was.
func TestFairIsMaxMin(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		c := sched.Config{Policy: sched.Fair, Quantum: sec, Shares: map[string]sched.Share{}}
		slots, held, most, groupOf := 1+random.Int64N(20), map[string]int64{}, map[string]int64{}, map[int]string{}
		for _, g := range []string{"a", "b", "c", "d"} {
			c.Shares[g] = sched.Share{Weight: float64(1 + random.IntN(3)), Quota: sched.Vector{random.Int64N(10)}}
		}
		s := pool(c, slots)
		// Each group comes late, so that it has to win its share from the others.
		for i, g := range slices.Sorted(maps.Keys(c.Shares)) {
			now := time.Duration(3*i) * sec
			for range random.IntN(12) {
				j := job(len(groupOf), g, 1, sched.Forever)
				j.Since, groupOf[j.ID] = now, g
				s.Wait(j)
				if most[g]++; c.Shares[g].Quota[0] > 0 {
					most[g] = min(most[g], c.Shares[g].Quota[0])
				}
			}
			for at := now; at < now+3*sec; at += sec {
				for _, id := range s.Over(at) {
					s.Expire(id, at)
				}
				s.Admit(at, nil)
			}
		}
		running := s.Over(sched.Forever)
		for _, id := range running {
			held[groupOf[id]]++
		}
		for poor := range most {
			for rich := range held {
				if held[poor] < most[poor] && (int64(len(running)) < slots ||
					float64(held[rich]-1)/c.Shares[rich].Weight > float64(held[poor])/c.Shares[poor].Weight) {
					t.Fatalf("seed %d: of %d slots they hold %v and could use %v, with %v", seed, slots, held, most, c.Shares)
				}
			}
		}
	}
}

func TestFairEqualisesDominantShares(t *testing.T) {
	s := sched.New(sched.Config{Policy: sched.Fair, Capacity: sched.Vector{9, 18}})
	for id := range 10 {
		s.Wait(sched.Job{ID: id, Group: "memory", Demand: sched.Vector{1, 4}, Left: sched.Forever})
		s.Wait(sched.Job{ID: 10 + id, Group: "processors", Demand: sched.Vector{3, 1}, Left: sched.Forever})
	}
	admits(t, s, 0, 10, 1, 11, 2)
}

func TestQuantumInvertsEfficiency(t *testing.T) {
	for target, want := range map[float64]time.Duration{0.5: 3 * sec, 0.9: 27 * sec, 0.95: 57 * sec, 0.99: 297 * sec} {
		q := sched.Quantum(3*sec, target)
		if got := sched.Efficiency(time.Hour, q, 3*sec); q != want || math.Abs(got-target) > 1e-12 {
			t.Errorf("for %v, got %v, which gives %v", target, q, got)
		}
	}
	if got := sched.Efficiency(sec, time.Hour, sec); got != 0.5 {
		t.Errorf("a job shorter than the quantum gives %v", got)
	}
}

func TestVariation(t *testing.T) {
	if got := sched.Variation([]float64{2, 4, 4, 4, 5, 5, 7, 9}); got != 0.4 || sched.Variation(nil) != 0 {
		t.Errorf("got %v", got)
	}
}
