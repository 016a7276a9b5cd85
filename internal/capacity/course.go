package capacity

import (
	"time"

	"vclab/internal/reconcile"
	"vclab/inventory"
)

// Course is the answer to "can we take this course?".
type Course struct {
	Labs []string `json:"labs"`
	// Fits is whether every seat gets a pod, at no cost to the labs that are there.
	Fits  bool `json:"fits"`
	Seats int  `json:"seats"`
	// Placed counts the course's seats that get a pod. LeftOut has the seats of any lab that get none.
	Placed  int                `json:"placed"`
	LeftOut []reconcile.Target `json:"left_out"`
	// Shortfalls is empty if the site's totals would do, but no host has the room or the rules allow none.
	Shortfalls []Shortfall      `json:"shortfalls"`
	Held       []reconcile.Hold `json:"held"`
}

// Shortfall is the first time at which the site as a whole is shortest of a resource.
type Shortfall struct {
	// At is when the warm-up begins that brings it about.
	At       time.Time `json:"at"`
	Labs     []string  `json:"labs"`
	Resource string    `json:"resource"`
	Needed   int64     `json:"needed"`
	Capacity int64     `json:"capacity"`

	Kind inventory.Resource `json:"-"`
}

// Take adds labs that the site does not have. It returns the input with them in it too.
func Take(in reconcile.Input, labs []reconcile.Lab) (Course, reconcile.Input) {
	base := try(in)
	c := Course{Shortfalls: []Shortfall{}}
	for _, l := range labs {
		// A rename would pass off another lab's pods as the course's.
		l.RenamedFrom, l.RenamedSeats = "", nil
		in, c.Labs, c.Seats = withLab(in, l), append(c.Labs, l.Name), c.Seats+len(l.Seats)
	}
	t := try(in)
	c.Fits, c.Placed, c.LeftOut, c.Held = t.noWorseThan(base), c.Seats, t.out, t.holds()
	for _, name := range c.Labs {
		c.Placed -= t.outOf(name)
	}
	if !c.Fits {
		c.Shortfalls = shortfalls(in)
	}
	return c, in
}

func shortfalls(in reconcile.Input) []Shortfall {
	const longerThanAnyTerm = 100
	term, found := timeline(in, in.Now.AddDate(longerThanAnyTerm, 0, 0)), []Shortfall{}
	for _, k := range inventory.AllResources {
		s := Shortfall{Kind: k, Resource: k.String(), Capacity: term.Capacity.Of(k)}
		for _, load := range term.Loads {
			if load.Promised.Of(k) > s.Needed {
				s.At, s.Labs, s.Needed = load.At, load.Labs, load.Promised.Of(k)
			}
		}
		if s.Capacity > 0 && s.Needed > s.Capacity {
			found = append(found, s)
		}
	}
	return found
}
