package reconcile

import (
	"slices"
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

func (l *lending) book(lab string, r inventory.Resources) { l.held[lab] = l.held[lab].Add(r) }

func (l *lending) overQuota(lab string, more inventory.Resources) bool {
	return l.labs[lab] != nil && slices.ContainsFunc(inventory.AllResources[:], func(k inventory.Resource) bool {
		limit := l.labs[lab].Quota.Of(k)
		return limit > 0 && l.held[lab].Add(more).Of(k) > limit
	})
}

// config is for a scheduler of some room on one host. Shares and quotas count across
// the site, so all that a lab holds is Elsewhere until the caller takes it out.
func (l *lending) config(host string, policy sched.Policy, room inventory.Resources) sched.Config {
	var whole inventory.Resources
	for _, r := range l.capacity {
		r.Bandwidth %= inventory.Unlimited
		whole = whole.Add(r)
	}
	if l.capacity[host].Bandwidth == inventory.Unlimited {
		whole.Bandwidth = inventory.Unlimited
	}
	c := sched.Config{Policy: policy, Capacity: vector(room), Whole: vector(whole), Shares: map[string]sched.Share{}}
	for _, p := range l.residents[host] {
		if spec := l.labs[p.Lab]; spec != nil {
			served := later(later(p.Stint.Turn.Granted, p.Stint.Turn.Ended), p.Stint.Last.Ended)
			for i := range p.Machines {
				if b := p.Machines[i].Boot; b.Cause == OnRequest {
					served = later(served, b.Dispatched)
				}
			}
			c.Shares[p.Lab] = sched.Share{
				Weight: spec.Weight, Quota: vector(spec.Quota), Elsewhere: vector(l.held[p.Lab]),
				Served: max(c.Shares[p.Lab].Served, since(later(served, time.Unix(0, 0)))),
			}
		}
	}
	return c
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
	config := l.config(host, l.Site.Sharing.Requests, room.Max(inventory.Resources{}))
	for i, turn := range turns {
		config.Shares[turn.Group] = without(config.Shares[turn.Group], sizes[i])
	}
	s := sched.New(config)
	for _, turn := range turns {
		s.Running(turn)
	}
	return s
}

// clearing is how long each host would take to get its batch pods out of a class's way.
func (v *view) clearing() map[string]time.Duration {
	holders := map[string][]*Pod{}
	for i := range v.Pods {
		if p := &v.Pods[i]; p.Stint.Turn.Open() {
			holders[p.Host] = append(holders[p.Host], p)
		}
	}
	times := map[string]time.Duration{}
	for host, pods := range holders {
		times[host] = switchCost(pods) * time.Duration(len(pods))
	}
	return times
}
