package control_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"vclab/hypervisor"
	"vclab/hypervisor/hypervisortest"
	"vclab/internal/control"
	"vclab/internal/image"
	"vclab/internal/lab"
	"vclab/internal/reconcile"
	"vclab/internal/store"
	"vclab/inventory"
	"vclab/placement"
)

// world is a site of hosts in memory on a virtual clock, with a real lab.toml and state file.
type world struct {
	*testing.T
	dir   string
	names []string
	hosts map[string]*hypervisortest.Host
	// header is the part of lab.toml before the labs.
	header string

	unattended bool
	shell      func(ctx context.Context, command string) error
	// delay is how long some calls take.
	delay map[string]time.Duration

	mu    sync.Mutex
	calls []string
	// fail, if set, may make a call fail.
	fail func(host, call string) error
	// fuse, if above 0, counts down the moments before and after each call to a crash.
	fuse    int
	crashed bool
	crash   func()
}

const hostMemory = 8 * inventory.GiB

// inWorld runs a test on hosts h1, h2 and so on, each with 8 GiB to promise.
func inWorld(t *testing.T, hosts int, test func(*world)) {
	t.Helper()
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, dir: dir, hosts: map[string]*hypervisortest.Host{}}
		w.header = "timezone = \"Europe/London\"\n[images.tiny]\nsource = \"disk.raw\"\n"
		for i := 1; i <= hosts; i++ {
			w.addHost(fmt.Sprint("h", i))
		}
		w.write("disk.raw", strings.Repeat("disk", 1024))
		test(w)
	})
}

func (w *world) addHost(name string) {
	h := hypervisortest.New(name, "default", inventory.Facts{
		Hypervisor: "QEMU", Arch: "x86_64", CPUs: 16, Memory: hostMemory, Networks: true,
		Accels: []string{"kvm"}, MachineTypes: []string{"pc-i440fx-7.2"}, CPUModels: []string{"Nehalem"},
	}, inventory.TiB)
	h.Before = func(call string) error { return w.hook(name, call, true) }
	h.After = func(call string) error { return w.hook(name, call, false) }
	w.names, w.hosts[name] = append(w.names, name), h
	w.header += fmt.Sprintf("[hosts.%s]\nuri = \"qemu+ssh://%[1]s/system\"\nreserve = { memory = 0 }\n", name)
}

var errCrashed = errors.New("the controller is dead")

func (w *world) hook(host, call string, before bool) error {
	if before {
		time.Sleep(w.delay[call])
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.fuse > 0 && call != "Load" {
		if w.fuse--; w.fuse == 0 {
			w.crashed = true
			w.crash()
		}
	}
	switch {
	case w.crashed:
		return errCrashed
	case before && call != "Observe" && call != "Load":
		w.calls = append(w.calls, host+" "+call)
	}
	if w.fail != nil && before {
		return w.fail(host, call)
	}
	return nil
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) write(name, text string) {
	w.must(os.WriteFile(filepath.Join(w.dir, name), []byte(text), 0o600))
}

// labs writes lab.toml.
func (w *world) labs(text string) { w.write("lab.toml", w.header+text) }

// class is a lab of one machine.
func class(name, memory, seats string) string {
	return fmt.Sprintf("[labs.%s]\nimage = \"tiny\"\nmemory = %q\nseats = %s\n", name, memory, seats)
}

func (w *world) stateDir() string { return filepath.Join(w.dir, "vclab-state") }

// with runs one command of vclab's.
func (w *world) with(do func(*control.Controller)) {
	st, err := store.Create(w.stateDir())
	w.must(err)
	defer st.Close()
	time.Sleep(time.Second)
	do(w.controller(st))
}

func (w *world) controller(st *store.Store) *control.Controller {
	return &control.Controller{
		Store: st, Now: time.Now, Deadline: 5 * time.Second, RetryAfter: time.Second, Log: zerolog.Nop(), Unattended: w.unattended,
		Load:    func() (lab.Spec, error) { return lab.Load(filepath.Join(w.dir, "lab.toml"), placement.Strategies()) },
		Resolve: image.Cache{Dir: filepath.Join(w.stateDir(), "images")}.Resolve,
		Cache:   image.Cache{Dir: filepath.Join(w.stateDir(), "images")},
		Shell:   w.shell,
		Dial:    func(c hypervisor.Config) control.Host { return w.hosts[c.Name] },
	}
}

// applyCrashing kills the controller at the nth moment before or after a call, if it gets that far.
func (w *world) applyCrashing(n int) (outcome control.Outcome, crashed bool) {
	w.Helper()
	w.with(func(c *control.Controller) {
		ctx, cancel := context.WithCancel(w.Context())
		defer cancel()
		w.calls, w.fuse, w.crashed = nil, n, false
		w.crash = func() {
			c.Store.Close()
			cancel()
		}
		var err error
		outcome, err = c.Apply(ctx)
		if crashed, w.fuse, w.crashed = w.crashed, 0, false; !crashed {
			w.must(err)
		}
	})
	return outcome, crashed
}

func (w *world) apply() control.Outcome {
	w.Helper()
	outcome, _ := w.applyCrashing(0)
	return outcome
}

// settle applies, and expects nothing to be left undone.
func (w *world) settle() control.Outcome {
	w.Helper()
	o := w.apply()
	if len(o.Holds)+len(o.Faults.Labs) > 0 || o.Faults.File != nil {
		w.Fatalf("apply left %+v, with %+v", o.Holds, o.Faults)
	}
	return o
}

// held applies, and expects a hold that mentions text.
func (w *world) held(text string) {
	w.Helper()
	if holds := fmt.Sprintf("%+v", w.apply().Holds); !strings.Contains(holds, text) {
		w.Fatalf("no hold mentions %q: %s", text, holds)
	}
}

// idle applies, and expects no call that changes a host.
func (w *world) idle() {
	w.Helper()
	if o := w.apply(); len(w.calls) > 0 || o.Tasks > 0 {
		w.Fatalf("apply should have done nothing, but ran %d tasks: %v", o.Tasks, w.calls)
	}
}

func (w *world) target(s string) reconcile.Target {
	t, err := reconcile.ParseTarget(s)
	w.must(err)
	return t
}

func (w *world) ask(wish reconcile.Wish, target string) {
	w.with(func(c *control.Controller) {
		i := reconcile.Intent{Wish: wish, Target: w.target(target), At: time.Now()}
		if !wish.Power() {
			i.Until = i.At.Add(time.Hour)
		}
		_, err := c.Store.Ask([]reconcile.Intent{i})
		w.must(err)
	})
}

func (w *world) records() (r reconcile.Records) {
	w.with(func(c *control.Controller) {
		var err error
		r, err = c.Store.Records()
		w.must(err)
	})
	return r
}

func (w *world) status() (machines []reconcile.MachineStatus) {
	w.with(func(c *control.Controller) {
		ledger, err := c.Ledger()
		w.must(err)
		machines, _ = reconcile.Status(c.Look(w.Context(), ledger.Records, false))
	})
	return machines
}

// placed is one of our domains, as its host has it.
type placed struct {
	hypervisortest.Domain
	host   *hypervisortest.Host
	on     string
	target reconcile.Target
}

// domains returns our domains that a target covers.
func (w *world) domains(target string) []placed {
	var scope reconcile.Target
	if target != "" {
		scope = w.target(target)
	}
	var found []placed
	for _, name := range w.names {
		for _, d := range w.hosts[name].Domains() {
			if !d.Of("default") {
				continue
			}
			if t := (reconcile.Target{Lab: d.Stamp.Lab, Seat: d.Stamp.Seat, Machine: d.Stamp.Machine}); scope.Covers(t) {
				found = append(found, placed{d, w.hosts[name], name, t})
			}
		}
	}
	slices.SortFunc(found, func(a, b placed) int { return a.target.Compare(b.target) })
	return found
}

func (w *world) domain(target string) placed {
	w.Helper()
	found := w.domains(target)
	if len(found) != 1 {
		w.Fatalf("%s has %d domains, not one", target, len(found))
	}
	return found[0]
}

// expect checks that a target has n domains, all in that state.
func (w *world) expect(target string, n int, power inventory.Power) {
	w.Helper()
	found := w.domains(target)
	if len(found) != n {
		w.Fatalf("%s has %d domains, not %d", target, len(found), n)
	}
	for _, d := range found {
		if d.Power != power {
			w.Fatalf("at %s %s is %s, not %s", time.Now().UTC().Format(time.DateTime), d.target, d.Power, power)
		}
	}
}

// serial tells one disk from another of the same name.
func (p placed) serial() int {
	v, _ := p.host.Volume(p.Machine.Disk.Volume)
	return v.Serial
}
