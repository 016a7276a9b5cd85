package hypervisor_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"vclab/hypervisor"
	"vclab/inventory"
)

func TestPodMigratesWithItsNetworks(t *testing.T) {
	t.Parallel()
	p := newPair(t, tiny("a", uplinkCard(11), lanCard(1)), tiny("b", uplinkCard(12), lanCard(2)))
	plan := p.plan(t, p.direct())
	var sent, total inventory.Bytes
	plan.Progress = func(s, t inventory.Bytes) { sent, total = s, t }
	cost := p.move(t, plan)
	if cost.Downtime <= 0 || cost.Split < cost.Downtime || cost.Sent < 32*inventory.MiB || sent != cost.Sent || total != sent {
		t.Errorf("cost %+v, after progress %d of %d", cost, sent, total)
	}
	p.wantIntact(t)
}

// midway has plan call f once, when some of the memory has been sent.
func midway(plan *hypervisor.Migration, f func()) {
	once := sync.OnceFunc(f)
	plan.Progress = func(sent, _ inventory.Bytes) {
		if sent > 2*inventory.MiB {
			once()
		}
	}
}

// listeners lists host i's open TCP ports, as "ADDRESS:PORT", but for its sshd's.
func (p *pair) listeners(i int) (all []string) {
	out, _ := p.bed.TryDo("exec", fmt.Sprint(i), "ss", "-Hltn", "sport != 22")
	for line := range strings.Lines(out) {
		all = append(all, strings.Fields(line)[3])
	}
	return all
}

func TestMachineMigrates(t *testing.T) {
	t.Parallel()
	p := newPair(t, tiny("a"))

	t.Run("NotOverTLSWithoutCertificates", func(t *testing.T) {
		_, err := p.migrate(t.Context(), p.plan(t, inventory.Route{Way: inventory.OverTLS}))
		wantError(t, "Migrate", err, "/etc/pki/qemu")
		p.wantStates(t, "running", "absent")
	})

	t.Run("NotOntoAForeignDomain", func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "domain.xml")
		must(t, os.WriteFile(file, []byte(`<domain type="qemu"><name>a</name><memory>65536</memory><os><type>hvm</type></os></domain>`), 0o600))
		p.bed.Virsh(2, "define", file)
		defer p.bed.Virsh(2, "undefine", "a")
		_, err := p.migrate(t.Context(), p.plan(t, p.direct()))
		wantIs(t, "Migrate", err, hypervisor.ErrNotOurs)
		p.wantStates(t, "running", "shut off")
	})

	t.Run("NotIfTheCallerGivesUp", func(t *testing.T) {
		p.bed.Do("slow", "2", "80")
		defer p.bed.Do("heal", "2")
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		plan := p.plan(t, p.direct())
		var open []string
		midway(&plan, func() {
			open = p.listeners(p.other())
			cancel()
		})
		_, err := p.migrate(ctx, plan)
		wantIs(t, "Migrate", err, context.Canceled)
		p.wantStates(t, "running", "absent")
		wantOnly(t, open, plan.Route.Address)
	})

	t.Run("NotOverACutLink", func(t *testing.T) {
		p.bed.Do("slow", "2", "80")
		defer p.bed.Do("heal", "2")
		plan := p.plan(t, p.direct())
		midway(&plan, func() { _, _ = p.bed.TryDo("cut", "2") })
		_, err := p.connect(t, p.at, p.bed.URI(p.at), time.Second).Migrate(t.Context(), p.hosts[p.other()], plan)
		wantError(t, "Migrate", err, "nothing has reached")
		p.wantIntact(t)
		p.release(t)
	})

	t.Run("OverTLSToTheCertifiedHostOnly", func(t *testing.T) {
		route := inventory.Route{Way: inventory.OverTLS, Address: p.direct().Address}
		p.bed.Do("tls", "1")
		must(t, os.CopyFS(filepath.Join(p.bed.Dir, "h2/etc/pki"), os.DirFS(filepath.Join(p.bed.Dir, "h1/etc/pki"))))
		_, err := p.migrate(t.Context(), p.plan(t, route))
		wantError(t, "Migrate to a host with another's certificate", err, "does not match", "/etc/pki/qemu")
		p.bed.Do("tls", "2")
		p.move(t, p.plan(t, route))
	})

	t.Run("OverSSHBetweenHostsThatCannotMeet", func(t *testing.T) {
		p.bed.Do("cut", "2")
		defer p.bed.Do("heal", "2")
		plan := p.plan(t, inventory.Route{Way: inventory.OverSSH})
		var open []string
		midway(&plan, func() { open = append(p.listeners(1), p.listeners(2)...) })
		for i, plain := range p.hosts {
			p.hosts[i] = p.connect(t, i, p.bed.Do("ssh", fmt.Sprint(i)), 30*time.Second)
			defer func() { p.hosts[i] = plain }()
		}
		p.move(t, plan)
		wantOnly(t, open, "127.0.0.1")
		if left := append(p.listeners(1), p.listeners(2)...); len(left) > 0 {
			t.Errorf("%s still listen", left)
		}
	})

	t.Run("FailedCommitLeavesBothPaused", func(t *testing.T) {
		plan, full := p.plan(t, p.direct()), errors.New("disk full")
		plan.Commit = func() error { return full }
		_, err := p.migrate(t.Context(), plan)
		wantIs(t, "Migrate", err, full)
		p.wantStates(t, "paused", "paused")
		p.release(t)
	})

	t.Run("SavedMemoryMovesToo", func(t *testing.T) {
		for _, m := range p.pod {
			must(t, p.hosts[p.at].Save(t.Context(), m.UUID))
			b, err := p.hosts[p.at].Start(t.Context(), m.UUID, readyText)
			must(t, err)
			b.Close()
		}
		p.move(t, p.plan(t, p.direct()))
		for _, m := range p.pod {
			must(t, p.hosts[p.at].Save(t.Context(), m.UUID))
			_, err := p.hosts[p.at].Resume(t.Context(), m.UUID)
			must(t, err)
		}
		p.wantIntact(t)
	})

	t.Run("WhileItChurnsItsMemoryAndDisk", func(t *testing.T) {
		p.bed.InGuest(p.at, "a", `cat /bin/busybox /bin/busybox /bin/busybox >/tmp/data
			while :; do
				dd if=/tmp/data of=/tmp/churn bs=1M conv=notrunc
				dd if=/tmp/data of=/dev/vda bs=64k seek=1 count=1 oflag=direct
			done >/dev/null 2>&1 &`)
		p.bed.Do("slow", "2", "400")
		p.move(t, p.plan(t, p.direct()))
		p.wantIntact(t)
	})
}

func wantOnly(t *testing.T, listeners []string, address string) {
	t.Helper()
	for _, l := range listeners {
		if !strings.HasPrefix(l, address+":") {
			t.Errorf("%s is open, but only %s should be", l, address)
		}
	}
	if len(listeners) == 0 {
		t.Errorf("nothing listened on %s", address)
	}
}
