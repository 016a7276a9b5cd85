//go:build slow

package e2e

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// counter is a boot sector that adds one to a count of boots in its disk's second sector and prints
// READY. It then counts its timer's ticks in a register, and writes that beside the first.
var counter = slices.Concat(
	[]byte{0x31, 0xc0, 0x8e, 0xd8, 0x8e, 0xc0}, // xor ax, ax; mov ds, ax; mov es, ax
	sectorIO(2),
	[]byte{0xff, 0x06, 0x00, 0x80}, // inc word [8000h]
	[]byte{0x31, 0xf6},             // xor si, si
	[]byte{0xba, 0xf8, 0x03},       // mov dx, COM1
	[]byte("\xb0R\xee\xb0E\xee\xb0A\xee\xb0D\xee\xb0Y\xee\xb0\n\xee"),
	[]byte{0xfb, 0xf4, 0xf4, 0xf4, 0xf4}, // again: sti; hlt, for four ticks
	[]byte{0x46, 0x89, 0x36, 0x02, 0x80}, // inc si; mov [8002h], si
	sectorIO(3),
	[]byte{0xeb, 0x100 - 26}, // jmp again
)

// sectorIO has the BIOS read (2) or write (3) the disk's second sector, at 8000h.
func sectorIO(function byte) []byte {
	return []byte{0xb8, 0x01, function, 0xbb, 0x00, 0x80, 0xb9, 0x02, 0x00, 0xba, 0x80, 0x00, 0xcd, 0x13}
}

// useCounter makes the image tiny the counter. It boots at once, so that a job is nearly all slices.
func (s *site) useCounter() {
	s.t.Helper()
	s.useBootSector()
	disk := make([]byte, 1<<20)
	copy(disk, counter)
	copy(disk[510:], []byte{0x55, 0xaa})
	must(s.t, os.WriteFile(filepath.Join(s.dir, "sector.raw"), disk, 0o600))
}

// counts reads from a counter's disk how often it has booted, and how far it has counted.
func (s *site) counts(d domain) (boots, count int) {
	s.t.Helper()
	copied := filepath.Join(s.dir, "counts.raw")
	out, err := exec.Command("qemu-img", "dd", "-U", "bs=512", "count=2", "of="+copied, "if=json:"+
		fmt.Sprintf(`{"driver":"qcow2","backing":null,"file":{"filename":%q}}`, s.path(d.Host, poolDir+d.Disk()))).CombinedOutput()
	if err != nil {
		s.t.Fatalf("read %s: %v: %s", d.Disk(), err, out)
	}
	data, err := os.ReadFile(copied)
	must(s.t, err)
	return int(data[512]) | int(data[513])<<8, int(data[514]) | int(data[515])<<8
}

// lifecycle is a line of virsh event: a domain began to run, or ceased to.
type lifecycle struct {
	domain string
	runs   bool
}

// watchLifecycle has libvirt itself tell of each start and stop on h1.
func (s *site) watchLifecycle() func() []lifecycle {
	p := launch(s.t, exec.Command("stdbuf", "-oL", "virsh", "-c", s.bed.URI(1), "event", "--event", "lifecycle", "--loop"))
	return func() (all []lifecycle) {
		for line := range strings.Lines(p.Stdout.String()) {
			_, rest, _ := strings.Cut(line, "for domain '")
			name, what, _ := strings.Cut(rest, "': ")
			if started := strings.HasPrefix(what, "Started"); started || strings.HasPrefix(what, "Stopped") {
				all = append(all, lifecycle{name, started})
			}
		}
		return all
	}
}

// wantTurnsOfWholePods requires that no more than room pods ever ran, and that no
// machine had a turn without the rest of its pod. It returns each domain's turns.
func (s *site) wantTurnsOfWholePods(events []lifecycle, room int) map[string]int {
	s.t.Helper()
	podOf, members := map[string]string{}, map[string][]string{}
	for _, d := range s.machines() {
		pod := d.Stamp.Lab + "/" + d.Stamp.Seat
		podOf[d.Name], members[pod] = pod, append(members[pod], d.Name)
	}
	turns, running, most := map[string]int{}, map[string]int{}, 0
	for _, e := range events {
		pod := podOf[e.domain]
		if e.runs {
			turns[e.domain]++
			running[pod]++
			most = max(most, len(running))
			continue
		}
		for _, sibling := range members[pod] {
			equal(s.t, "turns of "+sibling+" when "+e.domain+" stopped", turns[sibling], turns[e.domain])
		}
		if running[pod]--; running[pod] == 0 {
			delete(running, pod)
		}
	}
	equal(s.t, "most pods at once", most, room)
	return turns
}

// measured is the part of report --json that is about batch pods.
type measured struct {
	Labs []struct {
		Starts []struct {
			Cause   string
			Waiting struct {
				Count int
				Mean  float64 `json:"mean_s"`
			}
		}
	}
}

func (m measured) meanWaiting() (jobs int, mean float64) {
	for _, l := range m.Labs {
		for _, s := range l.Starts {
			if s.Cause == "batch" {
				jobs, mean = jobs+s.Waiting.Count, mean+s.Waiting.Mean*float64(s.Waiting.Count)
			}
		}
	}
	return jobs, mean / float64(jobs)
}

const twoSmallMachines = "[labs.%[1]s.machines.a]\nmemory = \"64MiB\"\n[labs.%[1]s.machines.b]\nmemory = \"64MiB\""

// It is not parallel: other tests' guests would make the cost of a switch vary several times over.
func TestSixBatchPodsShareRoomForTwo(t *testing.T) {
	const quantum = "3s"
	s := newSite(t, 1)
	s.top = inUTC + "apply_every = \"1s\"\n"
	s.useCounter()
	s.setHost(1, `capacity = { memory = "256MiB" }`, `reserve = { memory = 0 }`)
	s.set("sharing", `batch = "rr"`, fmt.Sprintf("quantum = %q", quantum))
	setWork := func(work string) {
		batch := fmt.Sprintf("start = \"batch\"\nwork = %q", work)
		s.setLab("solo", "seats = 5", batch)
		s.setLab("duo", "seats = 1", batch, fmt.Sprintf(twoSmallMachines, "duo"))
	}
	events := s.watchLifecycle()
	counted := map[string]int{}
	wantProgress := func(t *testing.T, d domain) {
		boots, count := s.counts(d)
		if boots != 1 || count <= counted[d.Name] {
			t.Errorf("%s has booted %d times, and counted from %d to %d", d.Target(), boots, counted[d.Name], count)
		}
		counted[d.Name] = count
	}

	s.step("EachCountsOnThroughItsTurns", func(t *testing.T) {
		setWork("8s")
		s.vclab("apply", "--stay", "4m")
		turns := s.wantTurnsOfWholePods(events(), 2)
		equal(t, "machines that ran", len(turns), 7)
		for _, d := range s.machines() {
			wantProgress(t, d)
			if turns[d.Name] < 2 || s.power(d) != "saved" {
				t.Errorf("%s is %s after %d turns", d.Target(), s.power(d), turns[d.Name])
			}
		}
	})

	// A miss fails the whole test and not the step, since the next does not depend on it.
	s.step("SimulatorPredictsTheMeanWaitingTime", func(*testing.T) {
		s.vclab("report")
		jobs, mean := decode[measured](s.vclab("report", "--json")).meanWaiting()
		equal(t, "finished jobs", jobs, 6)
		predicted := decode[struct {
			Mean float64 `json:"mean_waiting_s"`
		}](s.vclab("simulate", "--history", "--policy", "rr", "--quantum", quantum, "--json")).Mean
		miss := (predicted - mean) / mean
		t.Logf("mean waiting: measured %.2f s, predicted %.2f s, off by %+.1f%%", mean, predicted, 100*miss)
		if !(math.Abs(miss) <= 0.15) {
			t.Error("the prediction is not within 15%")
		}
	})

	s.step("ClassArrivesAndIsReadyOnTime", func(t *testing.T) {
		// Its first boot comes beforehand, so that the batch pods have the host when the warm-up nears.
		s.setLab("class", "seats = 2", timetable("class", periodIn(time.Hour, time.Minute)))
		s.vclab("apply")
		for _, d := range s.machines() {
			_, counted[d.Name] = s.counts(d)
		}
		setWork("1h")
		session, before := periodIn(22*time.Second, time.Minute), len(events())
		s.setLab("class", "seats = 2", timetable("class", session), `warm_up = "8s"`)
		apply := s.start("apply", "--stay", "22s")
		time.Sleep(time.Until(session.Start))
		var running []string
		for _, d := range s.machines() {
			if d.ID == 0 {
				continue
			}
			running = append(running, d.Target())
			wantProgress(t, d)
		}
		equal(t, "running at the bell", slices.Sorted(slices.Values(running)), []string{"class/1/main", "class/2/main"})
		apply.exits(0)
		s.vclab("report", "class").says("2 of 2 ready at the bell")
		turns := s.wantTurnsOfWholePods(events()[before:], 2)
		if len(turns) < 4 {
			t.Errorf("batch pods did not fill the host before the class: only %v ran", turns)
		}
		for _, d := range s.machines() {
			if d.ID == 0 && turns[d.Name] > 0 {
				wantProgress(t, d)
			}
		}
	})
}
