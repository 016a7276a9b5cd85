package reconcile

import (
	"fmt"
	"slices"
	"time"

	"vclab/internal/lab"
)

// The guard on mass retirement: a cut-off list looks just like a class that left.
const (
	guardWindow  = 7 * 24 * time.Hour
	guardSeats   = 3
	guardPercent = 20
)

// churn is what is happening to one lab's seats.
type churn struct {
	lab string
	// seats counts those that have live machines, or lost some within the window.
	seats, left int
	leaving     []*Pod
}

func (pl *planner) churns() ([]*churn, map[string]*churn) {
	var all []*churn
	byLab := map[string]*churn{}
	for i := range pl.Pods {
		p := &pl.Pods[i]
		if p.Lent || pl.labs[p.Lab] == nil && pl.unsure(p.Lab) {
			continue
		}
		c := byLab[p.Lab]
		if c == nil {
			c = &churn{lab: p.Lab}
			byLab[p.Lab], all = c, append(all, c)
		}
		switch {
		case slices.ContainsFunc(p.Machines, func(m Machine) bool { return !m.Kept && pl.leaving(p, &m) }):
			c.leaving = append(c.leaving, p)
		case slices.ContainsFunc(p.Machines, func(m Machine) bool {
			return !m.Live() && !m.Approved && pl.Now.Sub(m.Retired) < guardWindow
		}):
			c.left++
		case !p.Live():
			continue
		}
		c.seats++
	}
	return all, byLab
}

func (pl *planner) approved(lab string) bool {
	return pl.intents.latest(Target{Lab: lab}, func(i Intent) bool { return i.Wish == WishRetire }).Wish != ""
}

// guardRetirement holds the retirements that look like a mistake.
func (pl *planner) guardRetirement() {
	all, byLab := pl.churns()
	for _, c := range all {
		if pl.retiring[c.lab] = len(c.leaving) > 0; len(c.leaving) == 0 || pl.approved(c.lab) {
			continue
		}
		h := Hold{Target: Target{Lab: c.lab}, Remedy: "if that is meant: vclab apply --allow-retire " + c.lab}
		gone := len(c.leaving) + c.left
		if heir := pl.heir(c, byLab); heir != "" {
			pl.lookalikes[heir] = true
			h.Reason = fmt.Sprintf("it looks as if it was renamed %s, whose seats would get blank disks", heir)
			h.Remedy = fmt.Sprintf("put renamed_from = %q in [labs.%s]; or if it is a new lab: vclab apply --allow-retire %[1]s", c.lab, heir)
		} else if from, to := pl.swappedMachine(c); to != "" {
			h.Reason = fmt.Sprintf("it looks as if machine %s was renamed %s, which would get a blank disk", from, to)
			h.Remedy = fmt.Sprintf("put renamed_from = %q in [labs.%s.machines.%s]; or if it is a new machine: vclab apply --allow-retire %[2]s", from, c.lab, to)
		} else if gone > guardSeats && gone*100 > c.seats*guardPercent {
			h.Reason = fmt.Sprintf("%d of its %d seats would have machines retired", len(c.leaving), c.seats)
			if c.left > 0 {
				h.Reason += fmt.Sprintf(", after %d in the last 7 days", c.left)
			}
			// The same people under other ids, if the class list's columns have changed.
			if n := pl.newcomers(c.lab); n > guardSeats && 2*n >= len(c.leaving) {
				pl.lookalikes[c.lab] = true
				h.Reason += fmt.Sprintf(", and %d new ones would get blank disks", n)
			}
			h.Reason += "; they stay as they are"
		} else {
			continue
		}
		pl.guarded[c.lab] = true
		pl.plan.Holds = append(pl.plan.Holds, h)
	}
}

// heir returns a new lab that has most of the seats of one that has left lab.toml.
func (pl *planner) heir(c *churn, byLab map[string]*churn) string {
	if l := pl.labs[c.lab]; l != nil && len(l.Seats) > 0 {
		return ""
	}
	for i := range pl.Labs {
		name, shared := pl.Labs[i].Name, 0
		if byLab[name] != nil {
			continue
		}
		for _, p := range c.leaving {
			if pl.seats[Target{Lab: name, Seat: p.Seat}] {
				shared++
			}
		}
		if 2*shared > len(c.leaving) {
			return name
		}
	}
	return ""
}

// swappedMachine finds a pod that would lose one machine and gain another.
func (pl *planner) swappedMachine(c *churn) (from, to string) {
	for _, p := range c.leaving {
		if !pl.seats[p.Target()] {
			continue
		}
		specs := pl.labs[p.Lab].Machines
		if i := slices.IndexFunc(specs, func(spec lab.Machine) bool { return p.Machine(spec.Name) == nil }); i >= 0 {
			return p.Machines[slices.IndexFunc(p.Machines, func(m Machine) bool { return pl.leaving(p, &m) })].Name, specs[i].Name
		}
	}
	return "", ""
}

func (pl *planner) newcomers(name string) (n int) {
	if l := pl.labs[name]; l != nil {
		for _, seat := range l.Seats {
			if pl.pods[Target{Lab: name, Seat: seat}] == nil {
				n++
			}
		}
	}
	return n
}
