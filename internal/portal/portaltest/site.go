// Package portaltest serves a site of hosts in memory, with a real lab.toml and state file.
package portaltest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"vclab/hypervisor"
	"vclab/hypervisor/hypervisortest"
	"vclab/internal/control"
	"vclab/internal/image"
	"vclab/internal/lab"
	"vclab/internal/portal"
	"vclab/internal/reconcile"
	"vclab/internal/store"
	"vclab/inventory"
	"vclab/placement"
)

// Site has the image tiny, and hosts h1, h2 and so on. It works on a real clock, or under testing/synctest.
type Site struct {
	*portal.Portal
	Hosts map[string]*hypervisortest.Host

	t      testing.TB
	header string
	stop   func()
}

// New writes a lab.toml that goes on with the given tables. Each host has that much memory to promise. Nothing runs until Start.
func New(t testing.TB, hosts int, memory inventory.Bytes, tables string) *Site {
	dir := t.TempDir()
	s := &Site{t: t, Hosts: map[string]*hypervisortest.Host{}, header: "timezone = \"Europe/London\"\n[images.tiny]\nsource = \"disk.raw\"\n"}
	s.Portal = &portal.Portal{Dir: filepath.Join(dir, "vclab-state"), Config: filepath.Join(dir, "lab.toml")}
	for i := 1; i <= hosts; i++ {
		name := fmt.Sprint("h", i)
		s.Hosts[name] = hypervisortest.New(name, "default", inventory.Facts{
			Hypervisor: "QEMU", Arch: "x86_64", CPUs: 64, Memory: memory, Networks: true,
			Accels: []string{"kvm"}, MachineTypes: []string{"pc-i440fx-7.2"}, CPUModels: []string{"Nehalem"},
		}, inventory.TiB)
		s.header += fmt.Sprintf("[hosts.%s]\nuri = \"qemu+ssh://%[1]s/system\"\nreserve = { memory = 0 }\n", name)
	}
	s.must(os.WriteFile(filepath.Join(dir, "disk.raw"), []byte(strings.Repeat("disk", 1024)), 0o600))
	s.Write(tables)
	return s
}

func (s *Site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// Write replaces the tables of lab.toml.
func (s *Site) Write(tables string) { s.must(os.WriteFile(s.Config, []byte(s.header+tables), 0o600)) }

// Start opens a new Portal, which runs until Stop or the end of the test, and waits for its first run.
func (s *Site) Start() *Site {
	s.t.Helper()
	st, err := store.Create(s.Dir)
	s.must(err)
	config, cache := s.Config, image.Cache{Dir: filepath.Join(s.Dir, "images")}
	p := &portal.Portal{
		Dir: s.Dir, Config: config, Dial: func(c hypervisor.Config) portal.Hypervisor { return s.Hosts[c.Name] },
		Controller: &control.Controller{
			Store: st, Now: time.Now, Deadline: 5 * time.Second, RetryAfter: time.Second, Log: zerolog.Nop(), Cache: cache, Resolve: cache.Resolve,
			Load: func() (lab.Spec, error) { return lab.Load(config, placement.Strategies()) },
		},
	}
	s.must(p.Open())
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() { p.Run(ctx) })
	s.Portal, s.stop = p, sync.OnceFunc(func() {
		cancel()
		wg.Wait()
		st.Close()
	})
	s.t.Cleanup(s.stop)
	s.Await("the first run", func(b *portal.Board) bool {
		// A look from before the run has not seen the pool's marker, and leaves the host's pods unknown.
		return !b.Week.From.IsZero() && !slices.ContainsFunc(b.Labs, func(l *portal.Lab) bool {
			return slices.ContainsFunc(l.Pods, func(p *portal.Pod) bool { return p.State == reconcile.StateUnknown })
		})
	})
	return s
}

// Stop ends the Portal.
func (s *Site) Stop() { s.stop() }

// Await returns the first Board of which something is true.
func (s *Site) Await(what string, holds func(*portal.Board) bool) *portal.Board {
	s.t.Helper()
	for timeout := time.After(5 * time.Minute); ; {
		b := s.Board()
		if holds(b) {
			return b
		}
		select {
		case <-b.Stale:
		case <-timeout:
			s.t.Fatalf("timed out before %s; the problems are %v %v", what, b.Faults, b.Problems)
		}
	}
}
