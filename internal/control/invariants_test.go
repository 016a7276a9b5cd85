package control_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"vclab/hypervisor"
	"vclab/internal/control"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

var (
	histories = flag.Int("histories", 30, "how many random histories to check the invariants on")
	stride    = flag.Int("stride", 3, "how many moments apart the longer tests try a fault; 1 tries each")
)

// history is a random sequence of edits, requests, faults and crashes, with what
// an observer outside vclab has learnt from it.
type history struct {
	*world
	rand *rand.Rand

	seats  map[string][]string
	memory map[string]string
	second bool // whether lab b has its second machine
	subnet string
	// cycle is added to lab a, and onRequest to lab b.
	cycle, onRequest string
	disks            map[disk]string // every one that a machine has had, to its UUID
	written          map[string]work // by UUID
	contents         map[disk]string // what each must hold
	swaps            map[int64]reconcile.Intent
	doomed           map[string]bool // the UUIDs that purge was asked for
	foreign          inventory.Domain
}

// work is what a machine last wrote, and the swap that it had last made then.
type work struct {
	text    string
	fetched int64
}

type disk struct {
	host, volume string
	serial       int
}

func TestInvariantsHoldThroughRandomCrashesAndFaults(t *testing.T) {
	for seed := range uint64(*histories) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			inWorld(t, 3, func(w *world) {
				h := &history{
					world: w, rand: rand.New(rand.NewPCG(seed, 1)), second: true, subnet: "192.168.5.0/24",
					seats: map[string][]string{"a": {"1", "2", "3"}, "b": {"1", "2"}}, memory: map[string]string{"a": "2GiB", "b": "1GiB"},
					disks: map[disk]string{}, written: map[string]work{}, doomed: map[string]bool{},
					contents: map[disk]string{}, swaps: map[int64]reconcile.Intent{},
					foreign: inventory.Domain{Name: "mail", UUID: "foreign", Power: inventory.Running, CPUs: 2, Memory: 3 * inventory.GiB},
				}
				timetable := weekly("a", "Mon-Sun 00:00-09:00", "Mon-Sun 12:00-15:00")
				h.cycle = pick(h.rand, []string{"", timetable, "when_done = \"shutdown\"\n" + timetable, "disposable = true\n" + timetable})
				h.onRequest = pick(h.rand, []string{"", "start = \"on-request\"\n", "start = \"batch\"\nwork = \"9h\"\n"})
				w.at(3, "08:00")
				w.hosts["h1"].AddDomain(h.foreign)
				w.hosts["h1"].AddVolume(inventory.Volume{Name: "mail.img", Capacity: inventory.GiB, Allocation: inventory.GiB})
				h.writeSpec()
				h.applyCrashing(1 + h.rand.IntN(120))
				for range 25 {
					h.disturb()
					h.applyCrashing(h.rand.IntN(60))
					h.checkSafety()
				}
				h.heal()
				h.checkSafety()
				h.checkConverged()
			})
		})
	}
}

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

func (h *history) writeSpec() {
	list := func(lab string) string { return `["` + strings.Join(h.seats[lab], `", "`) + `"]` }
	text := class("a", h.memory["a"], list("a")) + h.cycle + class("b", h.memory["b"], list("b")) + h.onRequest +
		fmt.Sprintf("[labs.b.networks.lan]\nsubnet = %q\n[labs.b.machines.router]\nnetworks = [\"uplink\", \"lan\"]\n", h.subnet)
	if h.second {
		text += "[labs.b.machines.client]\nnetworks = [\"uplink\", \"lan\"]\n"
	}
	h.labs(text)
}

func (h *history) disturb() {
	r := h.rand
	lab, seat := pick(r, []string{"a", "b"}), fmt.Sprint(1+r.IntN(8))
	host := h.hosts[pick(r, h.names)]
	switch domains := h.domains(""); r.IntN(28) {
	case 0, 1, 2:
		if i := slices.Index(h.seats[lab], seat); i < 0 {
			h.seats[lab] = append(h.seats[lab], seat)
		} else if len(h.seats[lab]) > 1 {
			h.seats[lab] = slices.Delete(h.seats[lab], i, i+1)
		}
		h.writeSpec()
	case 3:
		h.memory[lab] = pick(r, []string{"512MiB", "1GiB", "2GiB", "3GiB"})
		h.second, h.subnet = r.IntN(3) > 0, pick(r, []string{"192.168.5.0/24", "192.168.6.0/24"})
		h.writeSpec()
	case 4:
		h.checkBadFile()
	case 5:
		host.SetSilent(r.IntN(2) == 0)
	case 6:
		h.fail = nil
		if call := pick(r, []string{"", "", "Define", "Start", "Save", "CreateDisk", "Connect", "Mark", "DeleteVolume", "Finish", "Run", "PutDisk", "Undefine", "Cut"}); call != "" {
			h.fail = func(_, c string) error {
				if c == call {
					return errors.New("injected")
				}
				return nil
			}
		}
	case 7, 8:
		wishes := []reconcile.Wish{reconcile.WishStart, reconcile.WishCold, reconcile.WishShutdown, reconcile.WishSave, reconcile.WishPowerOff}
		wish, length := pick(r, append(wishes, reconcile.WishExtend)), time.Duration(1+r.IntN(9))*time.Hour
		if target := pick(r, []string{lab, lab + "/" + seat}); r.IntN(2) == 0 || wish == reconcile.WishExtend {
			h.askFor(wish, target, length)
		} else {
			h.ask(wish, target)
		}
	case 9:
		if len(domains) > 0 {
			d := pick(r, domains)
			if r.IntN(3) == 0 {
				d.host.RemoveDomain(d.UUID)
			} else if d.Power.Active() {
				d.host.Stop(d.UUID, pick(r, []inventory.Reason{inventory.Crashed, inventory.ShutDown}))
			}
		}
	case 10, 11:
		for _, p := range h.records().Pods {
			for _, m := range p.Machines {
				if !m.Live() && r.IntN(2) == 0 {
					wish := pick(r, []reconcile.Wish{reconcile.WishRestore, reconcile.WishPurge, reconcile.WishPurge})
					h.doomed[m.UUID] = h.doomed[m.UUID] || wish == reconcile.WishPurge
					h.ask(wish, p.TargetOf(&m).String())
				}
			}
		}
	case 12, 13, 14:
		if len(domains) > 0 {
			d := pick(r, domains)
			h.move(d.target.Lab+"/"+d.target.Seat, pick(r, h.names))
		}
	case 15:
		h.withdraw(reconcile.WishDrain)
		h.wish(reconcile.Intent{Wish: reconcile.WishDrain, Host: pick(r, h.names)})
	case 16:
		h.withdraw(reconcile.WishDrain)
	case 17, 18, 19, 20, 21, 22, 23:
		if len(domains) > 0 {
			h.changeDisks(pick(r, domains).target)
		}
	default:
		time.Sleep(time.Duration(r.IntN(1<<r.IntN(14))) * time.Minute)
	}
}

// changeDisks asks for a reset, an undoing, or something about a snapshot.
func (h *history) changeDisks(t reconcile.Target) {
	r := h.rand
	i := reconcile.Intent{Target: t, Force: r.IntN(4) == 0, Wish: pick(r, []reconcile.Wish{
		reconcile.WishReset, reconcile.WishReset, reconcile.WishUndo, reconcile.WishUndo,
		reconcile.WishSnapshot, reconcile.WishSnapshot, reconcile.WishRevert, reconcile.WishRevert, reconcile.WishForget,
	})}
	if i.Wish != reconcile.WishReset && i.Wish != reconcile.WishUndo {
		i.Target.Machine, i.Name = "", fmt.Sprint("s", len(h.swaps))
	}
	for _, p := range h.records().Pods {
		if all := p.Snapshots(); len(all) > 0 && (i.Wish == reconcile.WishRevert || i.Wish == reconcile.WishForget) {
			i.Target, i.Name = p.Target(), pick(r, all).Name
		}
	}
	h.wish(i)
	for _, asked := range h.records().Intents {
		h.swaps[asked.ID] = asked
	}
}

// checkBadFile is invariant 6: a broken file does nothing that the last good one would not.
func (h *history) checkBadFile() {
	h.apply()
	before := h.records()
	h.labs(pick(h.rand, []string{"[labs.a\n", class("a", "1GiB", "[]") + class("b", "lots", "1"), "[lab.a]\nseats = 1\n"}))
	if f := h.apply().Faults; f.File == nil && len(f.Labs) != 2 {
		h.Fatalf("the faults were not reported: %+v", f)
	}
	after := h.records()
	if !reflect.DeepEqual(before.Labs, after.Labs) {
		h.Fatalf("a bad file changed the accepted labs from %v to %v", before.Labs, after.Labs)
	}
	h.writeSpec()
}

func (h *history) checkSafety() {
	h.Helper()
	h.neverTwice()
	pods, homes := h.records().Pods, map[string]string{}
	for _, p := range pods {
		for _, m := range p.Machines {
			homes[m.UUID] = p.Host
			h.checkDisk(&p, &m)
		}
	}
	seen := map[reconcile.Target]bool{}
	addresses := map[netip.Addr]bool{}
	running := map[string]inventory.Bytes{"h1": h.foreign.Memory}
	for _, d := range h.domains("") {
		if d.Power.Active() {
			running[d.on] += d.Memory
		}
		if d.on != homes[d.UUID] {
			if d.Power == inventory.Running {
				h.Fatalf("invariant 2: %s runs away from its home", d.target)
			}
			continue
		}
		if seen[d.target] {
			h.Fatalf("invariant 2: %s exists twice", d.target)
		}
		if seen[d.target] = true; d.Power.Active() {
			h.checkIsolated(d, addresses)
		}
	}
	for d, uuid := range h.disks {
		if v, _ := h.hosts[d.host].Volume(d.volume); v.Serial != d.serial && !h.doomed[uuid] {
			h.Fatalf("invariant 1: disk %s was lost", d.volume)
		}
	}
	mail, _ := h.hosts["h1"].Domain("mail")
	if _, ok := h.hosts["h1"].Volume("mail.img"); !ok || mail.Power != inventory.Running || mail.Stamp != nil || mail.Run != 1 {
		h.Fatalf("invariant 4: somebody else's domain or disk was touched: %+v", mail)
	}
	promised := map[string]inventory.Bytes{"h1": h.foreign.Memory}
	for _, p := range pods {
		for _, m := range p.Machines {
			if m.Live() && (p.Lab == "a" || h.onRequest == "") {
				promised[p.Host] += m.Hardware.Size.Memory
			}
		}
	}
	for _, name := range h.names {
		if running[name] > hostMemory || promised[name] > hostMemory {
			h.Fatalf("invariant 5: %s runs %s and has promised %s", name, running[name], promised[name])
		}
	}
}

// checkDisk is invariant 1: wherever a machine goes, its disk has what it wrote, and one that it leaves stays as it was.
func (h *history) checkDisk(p *reconcile.Pod, m *reconcile.Machine) {
	if d, _ := h.hosts[p.Host].Domain(m.Domain); p.Move == nil && (d.Power.Active() || d.Power == inventory.Saved) && d.Machine.Disk.Volume != m.Disk {
		h.Fatalf("the memory of %s belongs with %s, not %s", p.TargetOf(m), d.Machine.Disk.Volume, m.Disk)
	}
	if p.Disposable || !m.Built || m.Purging {
		return
	}
	read := func(host, volume string) (disk, string) {
		v, _ := h.hosts[host].Volume(volume)
		return disk{host, volume, v.Serial}, string(v.Data)
	}
	for _, r := range m.Left {
		d, text := read(r.Host, r.Disk)
		if want, known := h.contents[d]; d.serial == 0 || known && text != want || text != "" && !strings.HasPrefix(text, m.UUID) {
			h.Fatalf("invariant 1: %s, which %s has left, is gone or holds %q", r.Disk, p.TargetOf(m), text)
		}
		h.disks[d], h.contents[d] = m.UUID, text
	}
	d, text := read(p.Host, m.Disk)
	last, wish := h.written[m.UUID], h.swaps[m.Fetched]
	want := last.text
	switch snapshot := m.Snapshot(wish.Name); {
	case last.fetched == m.Fetched:
	case wish.Wish == reconcile.WishReset:
		want = ""
	case wish.Wish == reconcile.WishRevert && len(snapshot) > 0:
		_, want = read(snapshot[0].Host, snapshot[0].Disk)
	case text == "" || strings.HasPrefix(text, m.UUID):
		want = text
	}
	if text != want {
		h.Fatalf("invariant 1: the disk of %s holds %q, not %q", p.TargetOf(m), text, want)
	}
	if p.Move == nil {
		text = fmt.Sprint(m.UUID, " ", time.Now().Unix())
		h.hosts[p.Host].Write(m.Disk, []byte(text))
	}
	h.disks[d], h.contents[d], h.written[m.UUID] = m.UUID, text, work{text, m.Fetched}
}

// checkIsolated is invariant 7, as far as it is the controller's: what the filters do is tested on real hosts.
func (h *history) checkIsolated(d placed, addresses map[netip.Addr]bool) {
	pod := reconcile.Target{Lab: d.target.Lab, Seat: d.target.Seat}
	for _, nic := range d.Machine.NICs {
		i := slices.IndexFunc(d.host.Filters(), func(f hypervisor.NIC) bool { return f.Filter == nic.Filter && f.MAC == nic.MAC })
		if i < 0 {
			h.Fatalf("invariant 7: a card of %s has no filter", d.target)
		}
		filter, private := d.host.Filters()[i], !nic.Address.IsValid()
		if !private && (addresses[nic.Address] || !slices.Contains(filter.Hosts, netip.MustParseAddr("192.0.2.1"))) {
			h.Fatalf("invariant 7: %s shares its address, or may reach its host: %+v", d.target, filter)
		}
		addresses[nic.Address] = true
		for _, other := range h.domains("") {
			if other.on == d.on && !pod.Covers(other.target) && slices.ContainsFunc(other.Machine.NICs, func(o hypervisor.NIC) bool {
				return private && o.Network.Name == nic.Network.Name || slices.Contains(filter.Peers, hypervisor.Peer{MAC: o.MAC, Address: o.Address})
			}) {
				h.Fatalf("invariant 7: %s can reach %s", d.target, other.target)
			}
		}
	}
}

func (h *history) heal() {
	h.fail = nil
	h.withdraw(reconcile.WishDrain)
	for _, host := range h.hosts {
		host.SetSilent(false)
	}
	time.Sleep(time.Hour)
	h.askFor(reconcile.WishStart, "a", 5*time.Hour)
	h.askFor(reconcile.WishStart, "b", 5*time.Hour)
	h.with(func(c *control.Controller) {
		now := time.Now()
		c.Now = func() time.Time { return now }
		first, _, err := c.Plan(h.Context())
		h.must(err)
		second, _, err := c.Plan(h.Context())
		h.must(err)
		if diff := cmp.Diff(first, second, cmpopts.EquateComparable(netip.Prefix{}, netip.Addr{})); diff != "" {
			h.Fatalf("invariant 8: one input gave two plans:\n%s", diff)
		}
	})
}

// checkConverged is invariant 3.
func (h *history) checkConverged() {
	holds := h.apply().Holds
	h.idle()
	for _, hold := range holds {
		if len(hold.Refusal) == 0 && !hold.Queued && !strings.Contains(hold.Reason, "retired") {
			h.Fatalf("held for another reason than room or the guard: %+v", hold)
		}
	}
	ready := map[reconcile.Target]bool{}
	for _, m := range h.status() {
		ready[reconcile.Target{Lab: m.Lab, Seat: m.Seat}] = true
		queued := slices.ContainsFunc(holds, func(o reconcile.Hold) bool { return o.Target.Seat != "" && o.Target.Covers(m.Target) })
		if m.State != reconcile.StateReady && !queued {
			h.Fatalf("%s is %s", m.Target, m.State)
		}
	}
	for lab, seats := range h.seats {
		for _, seat := range seats {
			t := reconcile.Target{Lab: lab, Seat: seat}
			if !ready[t] && !slices.ContainsFunc(holds, func(o reconcile.Hold) bool { return o.Target == t }) {
				h.Fatalf("%s is neither ready nor held", t)
			}
		}
	}
	h.checkNoStrays()
}

// checkNoStrays expects every volume, network and filter to be some machine's.
func (w *world) checkNoStrays() {
	w.Helper()
	used := map[string]bool{}
	for _, p := range w.records().Pods {
		for _, m := range p.Machines {
			used[p.Host+m.Disk], used[p.Host+m.Seed], used[p.Host+m.Domain] = true, true, true
			for _, volume := range m.Volumes() {
				used[p.Host+volume] = true
			}
			for _, r := range m.Left {
				for _, volume := range m.VolumesOf(r) {
					used[r.Host+volume] = true
				}
			}
			for _, n := range m.Hardware.NICs {
				used[p.Host+n.Filter()], used[p.Host+p.Switch("default", n).Name] = true, true
			}
		}
	}
	for name, host := range w.hosts {
		var have []string
		for _, v := range host.Volumes() {
			have = append(have, v.Name)
		}
		for _, n := range host.Networks() {
			have = append(have, n.Name)
		}
		for _, f := range host.Filters() {
			have = append(have, f.Filter)
		}
		for _, d := range host.Domains() {
			have = append(have, d.Name)
		}
		for _, thing := range have {
			if !used[name+thing] && strings.HasPrefix(thing, "vclab") && !strings.Contains(thing, ".image.") && !strings.Contains(thing, ".controller.") && !strings.Contains(thing, ".host.") {
				w.Fatalf("%s has a stray %s", name, thing)
			}
		}
	}
}

func TestCrashAtEveryMomentConverges(t *testing.T) {
	spec := class("a", "1GiB", "2") + "[labs.a.networks.lan]\n[labs.a.machines.x]\nnetworks = [\"uplink\", \"lan\"]\n[labs.a.machines.y]\nnetworks = [\"lan\"]\n"
	for moment, crashed := 1, true; crashed; moment++ {
		inWorld(t, 2, func(w *world) {
			w.labs(spec)
			_, crashed = w.applyCrashing(moment)
			w.settle()
			w.idle()
			w.expect("a", 4, inventory.Running)
			for _, d := range w.domains("a") {
				if d.ColdBoots != 1 {
					w.Fatalf("after a crash at moment %d, %s booted %d times", moment, d.target, d.ColdBoots)
				}
			}
			w.checkNoStrays()
		})
	}
}
