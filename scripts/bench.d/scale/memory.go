package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"vclab/hypervisor"
	"vclab/hypervisor/hypervisortest"
	"vclab/internal/capacity"
	"vclab/internal/control"
	"vclab/internal/image"
	"vclab/internal/lab"
	"vclab/internal/reconcile"
	"vclab/internal/store"
	"vclab/inventory"
	"vclab/placement"
)

// simulation is the real controller and state file, over hosts in memory whose calls take no time.
type simulation struct {
	shape
	hosts map[string]*hypervisortest.Host
	control.Controller
}

// forgetful keeps no seed's content, which would count as vclab's memory.
type forgetful struct{ *hypervisortest.Host }

func (h forgetful) PutSeed(ctx context.Context, volume string, _ []byte) error {
	return h.Host.PutSeed(ctx, volume, []byte{0})
}

func simulate(s shape, dir string) (*simulation, error) {
	st, err := store.Create(filepath.Join(dir, "simulated"))
	if err != nil {
		return nil, err
	}
	sim, cache := &simulation{shape: s, hosts: map[string]*hypervisortest.Host{}}, image.Cache{Dir: filepath.Join(dir, "simulated", "images")}
	for i := range s.hosts {
		sim.hosts[hostName(i)] = hypervisortest.New(hostName(i), "default", inventory.Facts{
			Hypervisor: "QEMU", Arch: "x86_64", CPUs: 16, Memory: 3 * inventory.GiB, Networks: true,
			Accels: []string{"kvm"}, MachineTypes: []string{"pc-i440fx-7.2"}, CPUModels: []string{"Nehalem"},
		}, 100*inventory.GiB)
	}
	sim.Controller = control.Controller{
		Store: st, Now: time.Now, Deadline: time.Minute, RetryAfter: time.Second, Log: zerolog.Nop(), Resolve: cache.Resolve, Cache: cache,
		Load: func() (lab.Spec, error) { return lab.Load(filepath.Join(dir, "lab.toml"), placement.Strategies()) },
		Dial: func(c hypervisor.Config) control.Host { return forgetful{sim.hosts[c.Name]} },
	}
	return sim, nil
}

// apply does what a verb does with its intents, or with none what apply does.
func (s *simulation) apply(intents ...reconcile.Intent) error {
	c := s.Controller
	for n := range intents {
		records, err := c.Store.Records()
		if err != nil {
			return err
		}
		intents[n].Sign("bench", c.Now())
		c.Scope = append(c.Scope, records.Concerned(intents[n])...)
	}
	if _, err := c.Store.Ask(intents); err != nil {
		return err
	}
	outcome, err := c.Apply(context.Background())
	if err == nil && len(outcome.Holds)+len(outcome.Faults.Lines()) > 0 {
		err = fmt.Errorf("%.500v", fmt.Sprint(outcome.Faults.Lines(), outcome.Holds))
	}
	if err == nil && len(intents) > 0 && intents[0].Wish != reconcile.WishReturn && outcome.Tasks == 0 {
		err = fmt.Errorf("nothing was done: %v", outcome)
	}
	return err
}

// move sends a pod to the first host that does not have it.
func (s *simulation) move(seat reconcile.Target) error {
	records, err := s.Store.Records()
	if err != nil {
		return err
	}
	to := hostName(0)
	if slices.ContainsFunc(records.Pods, func(p reconcile.Pod) bool { return p.Target() == seat && p.Host == to }) {
		to = hostName(1)
	}
	return s.apply(reconcile.Intent{Wish: reconcile.WishMove, Target: seat, Host: to})
}

// timeWork times what the test driver cannot do, since it cannot run the guests that vclab defines.
func (s *simulation) timeWork(t *column) error {
	class, seat := reconcile.Target{Lab: labName(s.timetabled())}, s.seat(s.timetabled(), 1)
	wish := func(w reconcile.Wish, t reconcile.Target) func() error {
		i := reconcile.Intent{Wish: w, Target: t}
		if w.Run() {
			i.For = time.Hour
		}
		return func() error { return s.apply(i) }
	}
	named := func(w reconcile.Wish) func() error {
		return func() error { return s.apply(reconcile.Intent{Wish: w, Target: seat, Name: "a"}) }
	}
	ofHost := func(w reconcile.Wish) func() error {
		return func() error { return s.apply(reconcile.Intent{Wish: w, Host: hostName(0)}) }
	}
	surveyed := func(do func(reconcile.Input)) func() error {
		return func() error {
			in, _, err := s.Survey(context.Background())
			if err == nil {
				do(in)
			}
			return err
		}
	}
	for _, step := range []struct {
		name string
		do   func() error
	}{
		{"apply, nothing to do", func() error { return s.apply() }},
		{"status", func() error {
			ledger, err := s.Ledger()
			reconcile.Status(s.Look(context.Background(), ledger.Records, false))
			return err
		}},
		{"plan", surveyed(func(in reconcile.Input) { reconcile.Next(in) })},
		{"capacity LAB", surveyed(func(in reconcile.Input) { capacity.Rooms(in, []string{class.Lab}, capacity.NewWeek(in)) })},
		{"start SEAT", wish(reconcile.WishStart, seat)},
		{"start LAB", wish(reconcile.WishStart, class)},
		{"stop LAB --save", wish(reconcile.WishSave, class)},
		{"reset LAB", wish(reconcile.WishReset, class)},
		{"trash restore SEAT", wish(reconcile.WishUndo, seat)},
		{"snapshot create SEAT", named(reconcile.WishSnapshot)},
		{"snapshot restore SEAT", named(reconcile.WishRevert)},
		{"snapshot delete SEAT", named(reconcile.WishForget)},
		{"move SEAT", func() error { return s.move(seat) }},
		{"host drain", ofHost(reconcile.WishDrain)},
		{"host restore", ofHost(reconcile.WishReturn)},
	} {
		if err := t.time(inMemory, step.name, step.do); err != nil {
			return err
		}
	}
	return nil
}
