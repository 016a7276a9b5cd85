//go:build slow

package e2e

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"vclab/internal/testbed"
)

const (
	procDestroy      = 12
	procAttachDevice = 160
)

// scribble writes each number to a new cluster of both disks, and never asks for a flush.
// So the qcow2 tables that matter are in the memory of one host's QEMU.
const scribble = `(n=0; until [ -e /halt ]; do n=$((n+1)); for d in a c; do ` +
	`printf %07d $n | dd of=/dev/xvd$d bs=64k seek=$n 2>/dev/null; done; echo $n >/count; sleep 0.5; done; touch /halted) &`

// xenStore is a site of two Xen hosts on one store, with a pod that keeps writing to its disks.
type xenStore struct {
	*site
	xen        *testbed.Xen
	name, boot string
	at         int
}

func newXenSite(t *testing.T) *site {
	s := &site{t: t, dir: t.TempDir(), tables: map[string][]string{}, taps: new(taps)}
	t.Cleanup(s.taps.relays.Wait)
	s.setImage(source(filepath.Join(guest, "base.qcow2")))
	return s
}

// setSharingXenHost describes Xen host i on the pool that both have, behind a tap.
func (s *site) setSharingXenHost(xen *testbed.Xen, i int) {
	s.t.Helper()
	far, err := url.Parse(xen.URI(i))
	must(s.t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(s.t, err)
	s.t.Cleanup(func() { listener.Close() })
	s.taps.serve(i, listener, "tcp", far.Host)
	s.set(fmt.Sprintf("hosts.x%d", i), append(xenHostLines(i), fmt.Sprintf(`uri = "xen+tcp://%s/system"`, listener.Addr()), `pool = "shared"`, `bridges = ["br0"]`)...)
}

func newXenStore(t *testing.T) *xenStore {
	xen := testbed.UpXen(t, 2)
	s := &xenStore{site: newXenSite(t), xen: xen, at: 1}
	s.setLab("intro", "seats = 1", "[labs.intro.networks.lan]", `bridge = "br0"`,
		"[labs.intro.machines.main]", `networks = ["lan"]`, `disk = "256MiB"`, `data_disks = { work = "256MiB" }`)
	s.setSharingXenHost(xen, 1)
	s.vclab("apply")
	s.setSharingXenHost(xen, 2)
	s.vclab("apply")
	s.name = onlyXenGuest(t, xen, 1)
	s.boot = s.ask("ip addr add 10.78.0.50/24 dev eth0; " + scribble + " cat /proc/sys/kernel/random/boot_id")
	return s
}

func (s *xenStore) ask(command string) string { return s.xen.InGuest(s.at, s.name, command) }

func (s *xenStore) away() string { return fmt.Sprint("x", other(s.at)) }

// wantOn requires that the guest is on host i alone, has not booted again, and can use its disk and its card.
func (s *xenStore) wantOn(i int) {
	s.t.Helper()
	s.at = i
	equal(s.t, "the guest", onlyXenGuest(s.t, s.xen, i), s.name)
	equal(s.t, "what is on the other host", s.xen.Virsh(other(i), "list", "--all", "--name"), "Domain-0")
	equal(s.t, "its boot", s.ask(`n=$(cat /count); until [ "$(cat /count)" -gt $((n+2)) ] 2>/dev/null; do sleep 1; done; `+
		`ping -c1 -w60 10.78.0.1 >/dev/null && cat /proc/sys/kernel/random/boot_id`), s.boot)
}

// killMove ends vclab some time after a packet of its move has passed, or without a delay before it does.
// It returns whether the guest's memory had all been sent by then.
func (s *xenStore) killMove(at func(packet) bool, delay time.Duration) bool {
	s.t.Helper()
	var reached, sent atomic.Bool
	started := make(chan *process, 1)
	s.taps.watch(func(_ int, p packet) {
		if p.answers(procPerform) {
			sent.Store(true)
		}
		switch {
		case !at(p) || reached.Swap(true):
		case delay == 0:
			(<-started).Kill()
		default:
			time.AfterFunc(delay, func() { (<-started).Kill() })
		}
	})
	move := s.start("move", "intro/1", s.away())
	started <- move
	move.wait()
	s.taps.watch(nil)
	if !reached.Load() {
		s.t.Fatalf("the move never came to that point: %s", move)
	}
	return sent.Load()
}

// wantDisksWhole requires that both disks are sound, and have every number up to the last.
func (s *xenStore) wantDisksWhole(last int) {
	s.t.Helper()
	files, err := filepath.Glob(filepath.Join(s.xen.Store(), "*.qcow2"))
	must(s.t, err)
	equal(s.t, "the number of disks", len(files), 2)
	for _, file := range files {
		// The base's path is the hosts', and it is empty anyway.
		disk := fmt.Sprintf(`json:{"driver": "qcow2", "backing": null, "file": {"driver": "file", "filename": %q}}`, file)
		if out, err := exec.Command("qemu-img", "check", disk).CombinedOutput(); err != nil {
			s.t.Errorf("check %s: %v: %s", file, err, out)
		}
		raw := filepath.Join(s.t.TempDir(), "raw")
		must(s.t, exec.Command("qemu-img", "convert", "-O", "raw", disk, raw).Run())
		content, err := os.ReadFile(raw)
		must(s.t, err)
		for n := 1; n <= last; n++ {
			if got, want := string(content[n<<16:][:7]), fmt.Sprintf("%07d", n); got != want {
				s.t.Fatalf("%s has %q where %s was written", file, got, want)
			}
		}
	}
}

func TestRunningPodMovesBetweenXenHostsOnOneStore(t *testing.T) {
	s := newXenStore(t)

	s.step("ThereAndBack", func(*testing.T) {
		for _, to := range []int{2, 1} {
			s.vclab("move", "intro/1", s.away())
			s.wantOn(to)
		}
	})

	s.step("SavedItKeepsItsMemory", func(t *testing.T) {
		s.vclab("stop", "--save", "intro/1")
		s.vclab("move", "intro/1", "x2")
		equal(t, "what is saved on x2", s.xen.Virsh(2, "list", "--all", "--with-managed-save", "--name"), s.name)
		s.vclab("start", "intro/1")
		s.wantOn(2)
	})

	// The request stands, so a move that apply has to undo is then made again.
	for _, c := range []struct {
		name  string
		at    func(packet) bool
		delay time.Duration
		sent  bool
		says  string
	}{
		{"WhileTheDestinationListens", reply(procPrepare), 0, false, "was undone"},
		{"MidCopy", call(procPerform), 2 * time.Second, false, "was undone"},
		{"AfterPerform", reply(procPerform), 0, true, "was undone"},
		{"AfterTheCommit", call(procDestroy), 0, true, "was completed"},
		{"BetweenItsDisks", reply(procAttachDevice), 0, true, "was completed"},
	} {
		s.step("VclabKilled"+c.name, func(t *testing.T) {
			equal(t, "whether its memory had been sent", s.killMove(c.at, c.delay), c.sent)
			s.vclab("apply").says(c.says)
			s.wantOn(other(s.at))
		})
	}

	// The next step then shows that libvirt still hears of its power-off.
	s.step("VclabKilledAfterFinishAndAskedToStay", func(*testing.T) {
		s.killMove(reply(procFinish), 0)
		s.vclab("move", "intro/1", fmt.Sprint("x", s.at))
		s.wantOn(s.at)
		s.vclab("apply").says("Nothing to do.")
	})

	s.step("ItsDisksHaveAllThatItWrote", func(t *testing.T) {
		last, err := strconv.Atoi(s.ask("touch /halt; until [ -e /halted ]; do sleep 1; done; cat /count"))
		must(t, err)
		s.vclab("stop", "intro/1")
		equal(t, "its state", s.xen.Virsh(s.at, "domstate", "--reason", s.name), "shut off (shutdown)")
		s.wantDisksWhole(last)
	})
}

func TestDoctorProvesXenHosts(t *testing.T) {
	xen, s := testbed.UpXen(t, 2), newXenSite(t)
	s.setSharingXenHost(xen, 1)
	s.setSharingXenHost(xen, 2)
	s.setLab("intro", "seats = 1", "networks = []")
	equal(t, "findings", len(decode[diagnosis](s.vclab("doctor", "--json")).Findings), 0)
	var passed []string
	for _, p := range decode[diagnosis](s.vclab("doctor", "--boot", "--json")).Passed {
		passed = append(passed, p.Check+" "+p.Subject)
	}
	equal(t, "passed", passed, []string{"boot x1", "boot x2", "save x1", "save x2", "move x1 to x2", "move x2 to x1"})
	for i := 1; i <= 2; i++ {
		if left := xen.Virsh(i, "list --all; pool-refresh shared; vol-list shared"); strings.Contains(left, "vclab") {
			t.Errorf("x%d is left with %s", i, left)
		}
	}
}
