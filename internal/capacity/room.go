package capacity

import (
	"slices"
	"strconv"
	"time"

	"vclab/internal/lab"
	"vclab/internal/reconcile"
	"vclab/inventory"
	"vclab/sched"
)

// Room is how many more of a lab's pod fit.
type Room struct {
	Lab string `json:"lab"`
	// Pod is the sum of its machines, with disks as the guests see them.
	Pod   inventory.Resources `json:"pod"`
	Runs  Runs                `json:"runs"`
	Seats int                 `json:"seats"`
	// Unplaced counts the present seats that get no pod.
	Unplaced int `json:"unplaced"`
	// Count is for seats added to the lab, at the lab's own times.
	Count
	// Most and Least are for a new class of the same pod, in the coming week. They
	// are nil if they would say nothing new.
	Most  *Stretch `json:"most,omitempty"`
	Least *Stretch `json:"least,omitempty"`
}

// Runs says when a lab's pods are promised more than storage.
type Runs string

// The times at which a lab may run.
const (
	Always     Runs = "always"
	InSessions Runs = "in its sessions"
	OnRequest  Runs = "on request"
	TermOver   Runs = "no session left"
)

// Count is a number of pods that fit, while one more does not.
type Count struct {
	More int `json:"more"`
	// AtLimit is set if the search ended at the most seats that a lab may have.
	AtLimit bool `json:"at_limit,omitempty"`
	// Next says what stops the next one.
	Next *reconcile.Hold `json:"next,omitempty"`
}

// Stretch is the room for a class that meets once, with its warm-up and linger inside the period.
type Stretch struct {
	sched.Session
	Count
}

// mostStretched is the most labs for which the week's best and worst stretches are searched too.
const mostStretched = 12

// Rooms returns the room of each named lab. Each has the hosts' spare room to itself.
func Rooms(in reconcile.Input, names []string, week Week) []Room {
	base := try(in)
	labs := slices.DeleteFunc(slices.Clone(in.Labs), func(l reconcile.Lab) bool { return !slices.Contains(names, l.Name) })
	rooms := make([]Room, len(labs))
	inParallel(len(labs), func(i int) {
		l := labs[i]
		r := Room{Lab: l.Name, Pod: podOf(l), Runs: runs(l, in.Now), Seats: len(l.Seats), Unplaced: base.outOf(l.Name), Count: search(in, l, base)}
		if len(labs) <= mostStretched && (len(week.Loads) > 1 || r.Runs == OnRequest || r.Runs == TermOver) {
			most, least := week.extremes(r.Pod)
			r.Most = newClass(in, l, most, base)
			if r.Least = r.Most; least != most {
				r.Least = newClass(in, l, least, base)
			}
		}
		rooms[i] = r
	})
	return rooms
}

func podOf(l reconcile.Lab) (r inventory.Resources) {
	for _, m := range l.Machines {
		for _, img := range l.Images {
			if img.Name == m.Image.Name {
				m.Disk = max(m.Disk, img.VirtualSize)
			}
		}
		r = r.Add(inventory.Resources{CPUs: m.CPUs, Memory: m.Memory, Disk: m.Disk, Bandwidth: m.Bandwidth})
	}
	return r
}

func runs(l reconcile.Lab, now time.Time) Runs {
	switch {
	case l.OnRequest:
		return OnRequest
	case l.Timetable == nil:
		return Always
	}
	c := sched.Cycle{Linger: l.Timetable.Linger}
	if slices.ContainsFunc(l.Timetable.Sessions, func(s sched.Session) bool { return c.Closes(s).After(now) }) {
		return InSessions
	}
	return TermOver
}

func newClass(in reconcile.Input, l reconcile.Lab, period sched.Session, base trial) *Stretch {
	// No real lab's name has a space.
	l.Name, l.Seats, l.OnRequest, l.RenamedFrom, l.RenamedSeats = "a new "+l.Name, nil, false, "", nil
	l.Timetable = &lab.Timetable{Sessions: []sched.Session{period}, WarmUp: new(time.Duration), Linger: new(time.Duration)}
	return &Stretch{period, search(in, l, base)}
}

// search multiplies until a number fails, and then closes in until n has been seen to fit and n+1 not to.
func search(in reconcile.Input, l reconcile.Lab, base trial) Count {
	if base.outOf(l.Name) > 0 {
		return Count{Next: obstacle(base.holds(), l.Name)}
	}
	most := lab.MaxSeats - len(l.Seats)
	fits, fails := 0, most+1
	var failed trial
	var guesses []int
	for fails-fits > 1 {
		n := (fits + fails) / 2
		guesses = slices.DeleteFunc(guesses, func(g int) bool { return g <= fits || g >= fails })
		if fails > most {
			n = min(max(8*fits, 8), most)
		} else if len(guesses) > 0 {
			n = guesses[0]
		}
		t := try(withLab(in, withSeats(l, n)))
		if t.noWorseThan(base) {
			fits = n
			continue
		}
		// A failure costs a run of the optimiser, and the first one nearly always shows the answer.
		if placed := n - (len(t.out) - len(base.out)); fails > most {
			guesses = []int{placed, placed + 1}
		}
		fails, failed = n, t
	}
	if fails > most {
		return Count{More: fits, AtLimit: true}
	}
	old := map[string]bool{}
	for _, h := range base.holds() {
		old[identity(h)] = true
	}
	news := slices.DeleteFunc(failed.holds(), func(h reconcile.Hold) bool { return old[identity(h)] })
	return Count{More: fits, Next: obstacle(news, l.Name)}
}

func withSeats(l reconcile.Lab, more int) reconcile.Lab {
	taken := make(map[string]bool, len(l.Seats))
	for _, seat := range l.Seats {
		taken[seat] = true
	}
	l.Seats = slices.Clip(l.Seats)
	for n, want := len(l.Seats)+1, len(l.Seats)+more; len(l.Seats) < want; n++ {
		if seat := strconv.Itoa(n); !taken[seat] {
			l.Seats = append(l.Seats, seat)
		}
	}
	return l
}

// obstacle prefers a hold of the lab's own to that of a seat which it would push out.
func obstacle(holds []reconcile.Hold, lab string) *reconcile.Hold {
	if len(holds) == 0 {
		return nil
	}
	return &holds[max(slices.IndexFunc(holds, func(h reconcile.Hold) bool { return h.Target.Lab == lab }), 0)]
}

func identity(h reconcile.Hold) string {
	return h.Target.String() + " " + h.Host + " " + h.Reason + " " + h.Detail
}
