package control_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"vclab/internal/control"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

// hostStorage is what each host of a term may promise.
const hostStorage = 40 * inventory.GiB

// course is what a term's lab.toml says. Lab a has a roster; lab b has a network, a work disk, and perhaps a second machine.
type course struct {
	seats        map[string][]string
	memory       map[string]string
	second       bool
	subnet       string
	cycle, start string
}

func (c *campaign) devise() {
	const timetable = "[labs.a.timetable]\nsessions = [\"Mon 09:00-17:00\", \"Thu 09:00-11:00\"]\nfrom = 2000-01-03\nuntil = 2000-03-24\n"
	c.course = course{
		seats: map[string][]string{"a": {"s1", "s2", "s3"}, "b": {"s1", "s2"}}, memory: map[string]string{"a": "2GiB", "b": "1GiB"},
		second: true, subnet: "192.168.5.0/24",
		cycle: pick(c.rand, "", timetable, timetable, "when_done = \"shutdown\"\n"+timetable, "disposable = true\n"+timetable),
		start: pick(c.rand, "", bookable, "start = \"batch\"\nwork = \"9h\"\n"),
	}
	c.header = strings.ReplaceAll(c.header, "reserve =", fmt.Sprintf("capacity = { disk = %q }\nreserve =", hostStorage))
	c.writeSpec()
}

// promisedLabs are those whose pods have room kept for them. Their times all meet.
func (c *campaign) promisedLabs() (labs []string) {
	if c.start == "" {
		labs = append(labs, "b")
	}
	if c.cycle == "" || c.now().Before(time.Date(2000, 3, 20, 0, 0, 0, 0, time.UTC)) && !c.termOver {
		return append(labs, "a")
	}
	c.termOver = true
	return labs
}

func (c *campaign) writeSpec() {
	c.mendInput()
	c.write("a.csv", "id\n"+strings.Join(c.seats["a"], "\n")+"\n")
	text := fmt.Sprintf("[labs.a]\nimage = \"tiny\"\nroster = \"a.csv\"\nmemory = %q\ndisk = \"4GiB\"\n", c.memory["a"]) + c.cycle +
		class("b", c.memory["b"], `["`+strings.Join(c.seats["b"], `", "`)+`"]`) + c.start +
		fmt.Sprintf("[labs.b.networks.lan]\nsubnet = %q\n", c.subnet) +
		"[labs.b.machines.router]\nnetworks = [\"uplink\", \"lan\"]\ndata_disks = { work = { size = \"2GiB\", keep = true } }\n"
	if c.second {
		text += "[labs.b.machines.client]\nnetworks = [\"uplink\", \"lan\"]\n"
	}
	c.labs(text)
	c.note("the spec is %+v", c.course)
	machines := map[reconcile.Target]bool{}
	for _, seat := range c.seats["a"] {
		machines[reconcile.Target{Lab: "a", Seat: seat, Machine: "main"}] = true
	}
	for _, seat := range c.seats["b"] {
		machines[reconcile.Target{Lab: "b", Seat: seat, Machine: "router"}] = true
		machines[reconcile.Target{Lab: "b", Seat: seat, Machine: "client"}] = c.second
	}
	c.specs = append(c.specs, machines)
}

// act has somebody do one thing, and vclab follow it up.
func (c *campaign) act() {
	for _, name := range c.names {
		switch dead := c.declaredDead(name); {
		case !dead && c.ailing[name] == powerCut && c.rand.IntN(2) == 0:
			c.request(reconcile.Intent{Wish: reconcile.WishDead, Host: name})
			return
		case (dead || c.ledger.HostWish(name, reconcile.WishDrain).Wish != "") && c.ailing[name] == "" && c.rand.IntN(3) == 0:
			c.restoreHost(name)
			return
		}
	}
	if len(c.ledger.Pods) == 0 {
		c.cron()
		return
	}
	p := pick(c.rand, c.ledger.Pods...)
	switch n := c.rand.IntN(32); {
	case n < 5:
		c.edit()
		c.cron()
	case n < 8:
		c.power(pick(c.rand, p.Target(), reconcile.Target{Lab: p.Lab}))
	case n < 10 && c.start == bookable:
		c.book(reconcile.Target{Lab: "b", Seat: pick(c.rand, c.seats["b"]...)})
	case n < 10:
		c.cron()
	case n < 15 && p.Live() && !p.Lent:
		c.request(reconcile.Intent{Wish: reconcile.WishMove, Target: p.Target(), Host: pick(c.rand, slices.DeleteFunc(slices.Clone(c.names), func(h string) bool { return h == p.Host })...)})
	case n < 16:
		c.request(reconcile.Intent{Wish: reconcile.WishDrain, Host: pick(c.rand, c.names...)})
	case n < 23 && p.Live() && !p.Lent:
		c.changeDisks(&p)
	case n < 27:
		c.useTrash()
	case n < 28:
		c.purgeImages()
	default:
		c.cron()
	}
}

func (c *campaign) edit() {
	lab, seat := pick(c.rand, "a", "b"), fmt.Sprint("s", 1+c.rand.IntN(5))
	switch i, n := slices.Index(c.seats[lab], seat), c.rand.IntN(6); {
	case n == 0:
		c.mendInput()
		c.publish(pick(c.rand, "disk", "next", "more", "last"))
	case n == 1:
		c.memory[lab] = pick(c.rand, "512MiB", "1GiB", "2GiB", "3GiB")
		c.second, c.subnet = c.rand.IntN(3) > 0, pick(c.rand, "192.168.5.0/24", "192.168.6.0/24")
	case i < 0:
		c.seats[lab] = append(c.seats[lab], seat)
	case len(c.seats[lab]) > 1:
		c.seats[lab] = slices.Delete(c.seats[lab], i, i+1)
	}
	c.writeSpec()
}

func (c *campaign) power(t reconcile.Target) {
	i := reconcile.Intent{Target: t, Wish: pick(c.rand, reconcile.WishStart, reconcile.WishStart, reconcile.WishCold, reconcile.WishExtend,
		reconcile.WishShutdown, reconcile.WishSave, reconcile.WishPowerOff)}
	if length := time.Duration(1+c.rand.IntN(9)) * time.Hour; i.Wish.Run() || i.Wish == reconcile.WishExtend {
		i.For = length
	} else {
		i.Until = c.now().Add(length)
	}
	c.request(i)
}

// book asks as the portal does: only for what can be promised.
func (c *campaign) book(t reconcile.Target) {
	from := c.now().Add(time.Duration(c.rand.IntN(60)) * time.Minute)
	i := reconcile.Intent{Wish: reconcile.WishBook, Target: t, From: from, Until: from.Add(4 * time.Hour)}
	err := c.command("book", func(ctx context.Context, ctl *control.Controller) error {
		in, _, err := ctl.Survey(ctx)
		if err == nil && reconcile.Book(in, i) != nil {
			err = errors.New("it is refused")
		}
		return err
	})
	if err == nil {
		c.tally.deeds["booking"]++
		c.request(i)
	}
}

func (c *campaign) changeDisks(p *reconcile.Pod) {
	m, snapshots := pick(c.rand, p.Machines...), p.Snapshots()
	i := reconcile.Intent{Wish: reconcile.WishReset, Target: pick(c.rand, p.Target(), p.TargetOf(&m)), Force: c.rand.IntN(4) == 0}
	switch n := c.rand.IntN(10); {
	case n == 9 && m.Live():
		i.Wish, i.Target, i.Parcel = reconcile.WishImport, p.TargetOf(&m), c.parcel(archived)
	case n < 2 && len(m.Replaced()) > 0:
		i.Wish, i.Target = reconcile.WishUndo, p.TargetOf(&m)
	case n < 6 && len(snapshots) > 0:
		i.Wish, i.Target, i.Name = pick(c.rand, reconcile.WishRevert, reconcile.WishRevert, reconcile.WishForget), p.Target(), pick(c.rand, snapshots...).Name
	case n < 4 || n == 8:
		i.Wish, i.Target, i.Name = reconcile.WishSnapshot, p.Target(), fmt.Sprint("week", c.rand.Uint32())
	}
	c.request(i)
}

// useTrash restores or purges one of the things that trash list shows.
func (c *campaign) useTrash() {
	var options []reconcile.Intent
	for _, p := range c.ledger.Pods {
		for _, m := range p.Machines {
			t := p.TargetOf(&m)
			if !m.Live() && !m.Purging {
				restore, purge := reconcile.Intent{Wish: reconcile.WishRestore, Target: t}, reconcile.Intent{Wish: reconcile.WishPurge, Target: t, Name: m.ID}
				if options = append(options, restore); !c.wanted(t) {
					options = append(options, purge, purge)
				}
			} else if m.Kept {
				options = append(options, reconcile.Intent{Wish: reconcile.WishDiscard, Target: t})
			}
			for _, r := range m.Left {
				if r.Trashed() {
					options = append(options, reconcile.Intent{Wish: pick(c.rand, reconcile.WishRestoreDisk, reconcile.WishPurgeDisk), Target: t, Name: r.ID})
				}
			}
		}
	}
	if len(options) == 0 {
		c.cron()
		return
	}
	i := pick(c.rand, options...)
	if i.Wish == reconcile.WishRestoreDisk {
		c.request(reconcile.Intent{Wish: reconcile.WishShutdown, Target: i.Target, Until: c.now().Add(time.Hour)})
	}
	c.request(i)
}

func (c *campaign) purgeImages() {
	_ = c.command("purge images", func(ctx context.Context, ctl *control.Controller) error {
		heap, err := ctl.FindLitter(ctx, control.Collection{})
		if err != nil {
			return err
		}
		lock, err := control.Acquire(ctx, c.stateDir(), "purge", nil)
		c.must(err)
		gone, _, err := ctl.Collect(ctx, lock, control.Collection{}, heap.Litter)
		c.tally.deeds["purge-image"] += len(gone)
		return errors.Join(err, lock.Release())
	})
}

func (c *campaign) declaredDead(host string) bool {
	return c.ledger.HostWish(host, reconcile.WishDead).Wish != ""
}

func (c *campaign) restoreHost(host string) {
	intents := []reconcile.Intent{{Wish: reconcile.WishReturn, Host: host}}
	for _, p := range c.ledger.Pods {
		if p.DrainedFrom == host && p.Host != host && p.Live() && !p.Lent {
			intents = append(intents, reconcile.Intent{Wish: reconcile.WishMove, Target: p.Target(), Host: host})
		}
	}
	c.withdrawAll(func(i reconcile.Intent) bool { return i.Host == host && i.OfHost() })
	c.request(intents...)
}

func (c *campaign) withdrawAll(matches func(reconcile.Intent) bool) {
	for _, i := range c.ledger.Intents {
		if matches(i) {
			c.must(c.state.Withdraw([]int64{i.ID}))
		}
	}
}

// request does as a verb does, or as the portal, which leaves the work to the next apply.
func (c *campaign) request(intents ...reconcile.Intent) {
	portal := c.rand.IntN(3) == 0
	_ = c.command(fmt.Sprint("ask ", intents[0].Wish, " ", intents[0].Target, " ", intents[0].Host, intents[0].Name, ", by the portal ", portal), func(ctx context.Context, ctl *control.Controller) error {
		for n := range intents {
			intents[n].Sign("admin", c.now())
		}
		ids, err := c.state.Ask(intents)
		if err != nil {
			return err
		}
		for n, i := range intents {
			i.ID = ids[n]
			if c.permit(i, &c.ledger); !portal {
				ctl.Scope = append(ctl.Scope, c.ledger.Concerned(i)...)
			}
		}
		ctl.Unattended = portal
		_, err = c.converging(ctx, ctl)
		if !portal && !intents[0].Wish.Power() && !intents[0].Stands() {
			err = errors.Join(err, c.state.Withdraw(ids))
		}
		return err
	})
}

// recoverOrNot lets cron run on a state file that is empty or old, until somebody notices.
func (c *campaign) recoverOrNot() {
	if c.rand.IntN(3) == 0 {
		if c.blind() {
			c.mendAll()
			c.hazard = 0
		}
		c.cron()
		return
	}
	c.mendAll()
	c.hazard /= 2
	c.recoverState()
}

func (c *campaign) recoverState() {
	var found reconcile.Recovery
	faults := c.tally.total()
	err := c.command("recover", func(ctx context.Context, ctl *control.Controller) error {
		return ctl.Recover(ctx, func(r reconcile.Recovery, _ control.Faults) error { found = r; return nil })
	})
	if err != nil {
		switch seat, _, twice := strings.Cut(err.Error(), " is on both "); {
		case twice && c.lostADomain(seat):
			// With neither a ledger nor all of a moving pod's domains, only a person can choose.
			c.tally.deeds["term ended, since recover needs a person"]++
			c.abandoned = true
		case c.tally.total() == faults:
			c.violate(4, "recover failed: %v", err)
		}
		return
	}
	c.amnesia = false
	c.tally.deeds["recover"]++
	c.setAside(found.Orphans)
	c.excuse(c.strays(c.ledger.Pods, c.pool))
}
