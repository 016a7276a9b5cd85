package reconcile

import (
	"time"

	"vclab/inventory"
	"vclab/sched"
)

// This file puts the hosts' state in the terms of package sched.

func vector(r inventory.Resources) sched.Vector {
	return sched.Vector{r.CPUs, int64(r.Memory), int64(r.Bandwidth)}
}

// since is a time on the schedulers' clock.
func since(t time.Time) time.Duration { return time.Duration(t.UnixNano()) }

func (l *lending) book(lab string, r inventory.Resources, spare bool) {
	if l.held[lab] = l.held[lab].Add(r); spare {
		l.spared[lab] = l.spared[lab].Add(r)
	}
}

const overQuota = "its lab has reached its quota"

// holding is what counts as a lab's from where one host stands. To a request, batch pods do not: they give way.
func (l *lending) holding(lab, host string, batch bool) inventory.Resources {
	held := l.held[lab]
	if !batch {
		return held.Sub(l.spared[lab])
	}
	// On another host that is in the middle of a switch, the lab is likely to get the room again.
	for _, p := range l.leaving {
		if p.Lab == lab && p.Host != host {
			held = held.Add(p.size())
		}
	}
	return held
}

// shares is for a scheduler of one host. Shares and quotas count across the
// site, so all that a lab holds is Elsewhere until the caller takes it out.
func (l *lending) shares(host string, batch bool) (sched.Vector, map[string]sched.Share) {
	var whole inventory.Resources
	for _, r := range l.capacity {
		r.Bandwidth %= inventory.Unlimited
		whole = whole.Add(r)
	}
	if l.capacity[host].Bandwidth == inventory.Unlimited {
		whole.Bandwidth = inventory.Unlimited
	}
	shares := map[string]sched.Share{}
	for _, p := range l.residents[host] {
		if spec := l.labs[p.Lab]; spec != nil {
			served := later(later(p.Stint.Turn.Granted, p.Stint.Turn.Ended), p.Stint.Last.Ended)
			for i := range p.Machines {
				if b := p.Machines[i].Boot; b.Cause == OnRequest {
					served = later(served, b.Dispatched)
				}
			}
			quota := spec.Quota
			if batch {
				quota = inventory.Resources{} // ration has seen to it
			}
			shares[p.Lab] = sched.Share{
				Weight: spec.Weight, Quota: vector(quota), Elsewhere: vector(l.holding(p.Lab, host, batch)),
				Served: max(shares[p.Lab].Served, since(later(served, time.Unix(0, 0)))),
			}
		}
	}
	return vector(whole), shares
}

func without(s sched.Share, r inventory.Resources) sched.Share {
	for i, amount := range vector(r) {
		s.Elsewhere[i] = max(s.Elsewhere[i]-amount, 0)
	}
	return s
}

// requestScheduler knows when each of a host's pods will give its room back, so that
// a small request can tell whether it would delay a large one. Their ids begin at first.
func (l *lending) requestScheduler(host string, first int) *sched.Scheduler {
	room := l.capacity[host].Sub(l.firm.Used(host))
	var turns []sched.Turn
	var sizes []inventory.Resources
	for _, p := range l.residents[host] {
		for i := range p.Machines {
			m := &p.Machines[i]
			if !l.mayRun(p, m) || l.sliceable(p) {
				continue
			}
			rule := l.rule(p, m)
			until := later(l.lentUntil(p, m), rule.closes)
			if leaving := !m.Boot.Released.IsZero(); leaving || until.After(l.Now) && rule.cause != Always {
				size := m.Hardware.running()
				if leaving {
					until = l.Now
				}
				job := sched.Job{ID: first + len(turns), Group: p.Lab, Demand: vector(size), Left: until.Sub(l.Now)}
				room, sizes = room.Add(size), append(sizes, size)
				turns = append(turns, sched.Turn{Job: job, Began: since(l.Now), Until: sched.Forever})
			}
		}
	}
	config := sched.Config{Policy: l.Site.Sharing.Requests, Capacity: vector(room.Max(inventory.Resources{}))}
	config.Whole, config.Shares = l.shares(host, false)
	for i, turn := range turns {
		config.Shares[turn.Group] = without(config.Shares[turn.Group], sizes[i])
	}
	s := sched.New(config)
	for _, turn := range turns {
		s.Running(turn)
	}
	return s
}
