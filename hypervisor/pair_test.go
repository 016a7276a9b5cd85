package hypervisor_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"vclab/hypervisor"
	"vclab/internal/testbed"
	"vclab/inventory"
)

// pair is two real hosts with one pod, which moves to and fro.
type pair struct {
	bed      *testbed.Bed
	hosts    map[int]*hypervisor.Host
	at       int // the host that has the pod
	pod      []hypervisor.Machine
	attempts int
}

func (p *pair) other() int { return 3 - p.at }

func (p *pair) direct() inventory.Route {
	return inventory.Route{Way: inventory.Direct, Address: fmt.Sprint("10.77.0.", p.other())}
}

func (p *pair) connect(t *testing.T, i int, uri string, deadline time.Duration) *hypervisor.Host {
	h := hypervisor.New(hypervisor.Config{Name: fmt.Sprint("h", i), URI: uri, Pool: fmt.Sprint("pool", i), Accel: "tcg", Site: site, Deadline: deadline})
	t.Cleanup(h.Close)
	return h
}

// newPair gives each host's pool a path of its own, and each guest a mark in its memory and on its disk.
func newPair(t *testing.T, pod ...hypervisor.Machine) *pair {
	p := &pair{bed: testbed.Up(t, 2), hosts: map[int]*hypervisor.Host{}, at: 1, pod: pod}
	for i := 1; i <= 2; i++ {
		p.bed.Virsh(i, fmt.Sprintf("pool-define-as pool%[1]d dir --target /var/lib/libvirt/pool%[1]d; pool-start pool%[1]d --build; pool-autostart pool%[1]d", i))
		p.hosts[i] = p.connect(t, i, p.bed.URI(i), 30*time.Second)
		stageGuest(t, p.hosts[i], p.bed.Guest())
	}
	var boots []hypervisor.Boot
	for i := range pod {
		pod[i].Seed = pod[i].Domain + ".seed"
		must(t, p.hosts[1].PutSeed(t.Context(), pod[i].Seed, make([]byte, 4096)))
		create(t, p.hosts[1], pod[i])
		boots = append(boots, start(t, p.hosts[1], pod[i], readyText))
	}
	for i, m := range pod {
		awaitReady(t, boots[i])
		p.bed.InGuest(1, m.Domain, "echo remembered >/tmp/mark; echo written | dd of=/dev/vda conv=fsync")
	}
	return p
}

// plan gets the other host ready for the pod, under new names.
func (p *pair) plan(t *testing.T, route inventory.Route) hypervisor.Migration {
	t.Helper()
	p.attempts++
	to := p.hosts[p.other()]
	plan := hypervisor.Migration{Route: route, Commit: func() error { return nil }}
	for _, m := range p.pod {
		m.Disk.Volume, m.Seed = fmt.Sprintf("%s.%d.qcow2", m.Domain, p.attempts), fmt.Sprintf("%s.%d.seed", m.Domain, p.attempts)
		m.Stamp.Revision = 100 + p.attempts
		must(t, to.CreateDisk(t.Context(), m.Disk))
		must(t, to.PutSeed(t.Context(), m.Seed, make([]byte, 4096)))
		must(t, to.Connect(t.Context(), m.NICs))
		plan.Machines = append(plan.Machines, m)
	}
	return plan
}

func (p *pair) migrate(ctx context.Context, plan hypervisor.Migration) (hypervisor.Handover, error) {
	return p.hosts[p.at].Migrate(ctx, p.hosts[p.other()], plan)
}

// move migrates the pod, and tidies up as the controller would.
func (p *pair) move(t *testing.T, plan hypervisor.Migration) hypervisor.Handover {
	t.Helper()
	began := time.Now()
	cost, err := p.migrate(within(t, time.Minute), plan)
	must(t, err)
	t.Logf("%+v in %s", cost, time.Since(began))
	p.wantStates(t, "shut off", "running")
	for _, m := range plan.Machines {
		if got := domain(t, p.hosts[p.other()], m.Domain).Stamp; got == nil || *got != m.Stamp {
			t.Errorf("%s arrived with the stamp %+v", m.Domain, got)
		}
		must(t, p.hosts[p.other()].Define(t.Context(), m))
		must(t, p.hosts[p.at].Undefine(t.Context(), m.UUID))
	}
	p.at, p.pod = p.other(), plan.Machines
	return cost
}

func (p *pair) wantStates(t *testing.T, source, destination string) {
	t.Helper()
	for _, m := range p.pod {
		for i, want := range map[int]string{p.at: source, p.other(): destination} {
			got, err := p.bed.TryVirsh(i, "domstate", m.Domain)
			if err != nil && strings.Contains(err.Error(), "failed to get domain") {
				got = "absent"
			}
			if got != want {
				t.Fatalf("%s is %q on h%d (%v), want %s", m.Domain, got, i, err, want)
			}
		}
	}
}

func (p *pair) wantIntact(t *testing.T) {
	t.Helper()
	for _, m := range p.pod {
		if got := p.bed.InGuest(p.at, m.Domain, "cat /tmp/mark; dd if=/dev/vda bs=512 count=1 iflag=direct 2>/dev/null | head -c 7"); got != "remembered\nwritten" {
			t.Errorf("%s has %q in its memory and on its disk", m.Domain, got)
		}
	}
}

func (p *pair) release(t *testing.T) {
	t.Helper()
	for _, m := range p.pod {
		must(t, p.hosts[p.other()].Undefine(t.Context(), m.UUID))
		run, err := p.hosts[p.at].Release(t.Context(), m.UUID)
		must(t, err)
		if want := domain(t, p.hosts[p.at], m.Domain).Run; run != want || run == 0 {
			t.Errorf("Release gave run %d, want %d", run, want)
		}
	}
	p.wantStates(t, "running", "absent")
}
