package e2e

import (
	"flag"
	"fmt"
	"strconv"
	"strings"
	"testing"
)

var everyFault = flag.Bool("every-fault", false, "break a move in every way at every point, which takes some minutes")

// point is a packet of a move's. The fault comes just before that is delivered.
type point struct {
	name     string
	atSource bool
	is       func(packet) bool
	// nth is 2 to let the first of the pod's machines get past it.
	nth int
	// usual is the fault that is tried here without -every-fault, if any.
	usual string
}

func call(procedure uint32) func(packet) bool {
	return func(p packet) bool { return p.calls(procedure) }
}

func reply(procedure uint32) func(packet) bool {
	return func(p packet) bool { return p.answers(procedure) }
}

func memoryInFlight(p packet) bool {
	return p.answers(procJobStats) && p.number("memory_processed") > 0 && p.number("memory_remaining") > 0
}

var midCopy = point{"MidCopy", true, memoryInFlight, 1, "LinkCut"}

// The commit falls between Copied and Resuming.
var points = []point{
	{"MakingDisks", false, reply(procCreateVolume), 2, "DestinationDaemonKilled"},
	{"Listening", false, reply(procPrepare), 2, ""},
	midCopy,
	{"Stopped", true, reply(procPerform), 1, ""},
	{"Copied", false, reply(procFinish), 2, "VclabKilled"},
	{"Resuming", false, call(procResume), 2, "SourceDaemonKilled"},
	{"Confirming", true, call(procConfirm), 1, ""},
	{"Defining", false, call(procDefine), 1, ""},
	{"CleaningUp", true, call(procUndefine), 2, ""},
}

// fault is a pair of testbed commands, or with none the end of vclab.
type fault struct {
	name     string
	atSource bool
	do, undo string
}

var destinationDaemonKilled = fault{"DestinationDaemonKilled", false, "kill", "restart"}

var faults = []fault{
	{name: "VclabKilled"},
	{"SourceDaemonKilled", true, "kill", "restart"},
	destinationDaemonKilled,
	{"LinkCut", false, "cut", "heal"},
	{"SourceCutOff", true, "partition", "heal"},
	{"DestinationCutOff", false, "partition", "heal"},
}

// breakMove moves a pod off a host with a fault on the way, lets vclab end, and mends the fault.
func (s *site) breakMove(pod string, from int, at point, f fault) {
	s.t.Helper()
	host := map[bool]int{true: from, false: other(from)}
	victim, deadline := strconv.Itoa(host[f.atSource]), "1m"
	s.cutShort = s.cutShort || at.name == points[0].name
	if f.undo == "heal" {
		deadline = "5s" // silence lasts until it is given up on
	}
	if at.name == midCopy.name {
		// At full speed the copy could end before the fault has taken hold.
		s.do("slow", victim, "200")
		defer s.do("heal", victim)
	}
	started, struck, seen := make(chan *process, 1), make(chan error, 1), 0
	s.taps.watch(func(i int, p packet) {
		if i != host[at.atSource] || !at.is(p) {
			return
		}
		if seen++; seen != at.nth {
			return
		}
		var err error
		if f.do == "" {
			(<-started).Kill()
		} else {
			_, err = s.bed.TryDo(f.do, victim)
		}
		struck <- err
	})
	move := launch(s.t, s.plainCommand("move", pod, hostName(other(from)), "--deadline", deadline))
	started <- move
	s.t.Logf("exit code %d: %s", move.wait(), move)
	s.taps.watch(nil)
	if len(struck) == 0 {
		s.t.Fatal("the move never came to that point")
	}
	must(s.t, <-struck)
	if f.undo != "" {
		s.do(f.undo, victim)
	}
}

// awaitEndOfCopying waits for the copies that a daemon carries on with after vclab has gone.
// Each ends with its guest paused.
func (s *site) awaitEndOfCopying(i int) {
	s.t.Helper()
	eventually(s.t, "no running guest was being copied", func() bool {
		running := strings.Fields(s.virsh(i, "list", "--state-running", "--name"))
		return !strings.Contains(s.virshEach(i, "domjobinfo", running), "Outgoing migration")
	})
}

// runningCopies returns the machines that run, and fails unless they are all on one host.
func (s *site) runningCopies() (running []domain) {
	s.t.Helper()
	for _, i := range s.hosts {
		for name := range strings.FieldsSeq(s.virsh(i, "list", "--state-running", "--name")) {
			// A daemon that has just started reports what it last wrote down, so QEMU has the last word.
			if state := s.virsh(i, "qemu-monitor-command", "--hmp", name, "info status"); state != "VM status: running" {
				s.t.Logf("h%d lists %s as running, but its QEMU says %q", i, name, state)
				continue
			}
			if len(running) > 0 && running[0].Host != i {
				s.t.Fatalf("%s runs on h%d, and %s on h%d", running[0].Name, running[0].Host, name, i)
			}
			running = append(running, domain{Host: i, Name: name})
		}
	}
	return running
}

func TestBrokenMoveLeavesOneCopyRunningWithItsData(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.tap()
	s.setLab("net", "seats = 1", twoMachines)
	s.fillFirstHost()
	boots, notes, written := map[string]string{}, map[string]string{}, 0
	for _, d := range s.machines() {
		boots[d.Name] = s.bootID(d)
	}
	write := func(d domain) {
		written++
		notes[d.Name] = fmt.Sprintf("note%04d", written)
		s.scribble(d, notes[d.Name])
	}
	var former []domain

	for _, at := range points {
		for _, f := range faults {
			if !*everyFault && f.name != at.usual {
				continue
			}
			s.step(f.name+"When"+at.name, func(t *testing.T) {
				before := s.machines()
				for _, d := range before {
					write(d)
				}
				s.breakMove("net/1", before[0].Host, at, f)
				s.awaitEndOfCopying(before[0].Host)
				// What a student writes to a copy that runs meanwhile must be kept too.
				for _, d := range s.runningCopies() {
					write(d)
				}

				s.vclab("apply")
				s.wantMachines("net/1/client running", "net/1/router running")
				after := s.runningCopies()
				if after[0].Host != before[0].Host {
					former = append(former, before...)
				}
				for _, d := range s.machines() {
					equal(t, d.Target()+"'s boot id", s.bootID(d), boots[d.Name])
					s.wantNotes(d, notes[d.Name], notes[d.Name])
				}
				s.sh(s.machine("net/1/router"), reach("192.168.50.20")+" && "+reach(internet))
				s.wantNoStrays(former...)
				s.wantSettled()
				s.vclab("apply").says("Nothing to do.")
			})
		}
	}
}
