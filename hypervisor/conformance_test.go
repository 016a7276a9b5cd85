package hypervisor_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"

	"vclab/hypervisor"
	"vclab/hypervisor/hypervisortest"
	"vclab/internal/control"
	"vclab/internal/testbed"
	"vclab/inventory"
)

// subject is a host, and ways to see and change it behind its back.
type subject struct {
	control.Host
	addForeign      func(name, uuid string)
	pullPlug, pause func(domain string)
	ignoreShutdown  func(domain string, ignore bool)
	// plumbing lists "network NAME", "filter NAME" and "MAC ADDRESS".
	plumbing  func() []string
	setSilent func(bool)
	// parts is into how many its usual weight was split for a running domain. It is nil if the host cannot weigh.
	parts func(domain string) int
	// traits are nil for QEMU's.
	traits *traits
	// offers is filled in by conform. It chooses the cases that need an ability.
	offers *inventory.Facts
}

// traits are what a driver may do its own way.
type traits struct {
	hostname, accel, machineType string
	bestModel                    []string
	// loads is whether it has processor counters.
	loads bool
	// resumed is the reason it gives for a domain that runs on from saved memory.
	resumed inventory.Reason
	// networks is whether its facts must offer them.
	networks bool
}

var qemuTraits = traits{
	hostname: "h1", accel: "tcg", machineType: "pc-i440fx-", bestModel: []string{"Nehalem"},
	loads: true, resumed: inventory.Continued, networks: true,
}

func TestLibvirtConforms(t *testing.T) {
	t.Parallel()
	bed, h := realHost(t)
	conformOn(t, bed, h)
}

func defineForeign(t *testing.T, bed *testbed.Bed, name, uuid string) {
	file := filepath.Join(t.TempDir(), "domain.xml")
	must(t, os.WriteFile(file, fmt.Appendf(nil, `<domain type="qemu"><name>%s</name><uuid>%s</uuid>
		<memory unit="MiB">64</memory><vcpu>2</vcpu><os><type>hvm</type></os></domain>`, name, uuid), 0o600))
	bed.Virsh(1, "define", file)
}

// conformOn runs the suite on the bed's first host, however h reaches it.
func conformOn(t *testing.T, bed *testbed.Bed, h *hypervisor.Host) {
	stageGuest(t, h, bed.Guest())
	stock := bed.Virsh(1, "nwfilter-list")
	conform(t, subject{
		Host:       h,
		addForeign: func(name, uuid string) { defineForeign(t, bed, name, uuid) },
		pullPlug:   func(domain string) { bed.Virsh(1, "destroy", domain) },
		pause:      func(domain string) { bed.Virsh(1, "suspend", domain) },
		ignoreShutdown: func(domain string, ignore bool) {
			bed.InGuest(1, domain, map[bool]string{true: "touch", false: "rm"}[ignore]+" /ignore-power-button")
		},
		plumbing: func() (all []string) {
			for _, name := range strings.Fields(bed.Virsh(1, "net-list", "--all", "--name")) {
				all = append(all, "network "+name)
				for _, m := range regexp.MustCompile(`<host mac='(.*)' ip='(.*)'`).FindAllStringSubmatch(bed.Virsh(1, "net-dumpxml", "--inactive", name), -1) {
					all = append(all, m[1]+" "+m[2])
				}
			}
			for line := range strings.Lines(bed.Virsh(1, "nwfilter-list")) {
				if !strings.Contains(stock, strings.Fields(line)[0]) {
					all = append(all, "filter "+strings.Fields(line)[1])
				}
			}
			return all
		},
		setSilent: func(silent bool) { bed.Do(map[bool]string{true: "kill", false: "restart"}[silent], "1") },
	})
}

func TestMemoryHostConforms(t *testing.T) {
	h := hypervisortest.New("h1", site, inventory.Facts{
		CPUs: 2, Memory: inventory.GiB, Networks: true,
		Accels: []string{"tcg"}, MachineTypes: []string{"pc-i440fx-7.2"}, CPUModels: []string{"Nehalem"},
	}, inventory.TiB)
	for _, name := range []string{"vmlinuz", "initrd.gz", "base.qcow2"} {
		must(t, h.Stage(t.Context(), content(name, []byte(name)), nil))
	}
	h.SetGuest("mute", hypervisortest.Guest{NeverAnswers: true})
	conform(t, subject{
		Host: h,
		addForeign: func(name, uuid string) {
			h.AddDomain(inventory.Domain{Name: name, UUID: uuid, CPUs: 2, Memory: 64 * inventory.MiB})
		},
		pullPlug:       func(domain string) { h.Stop(domain, inventory.Destroyed) },
		pause:          func(domain string) { h.Pause(domain, inventory.Suspended) },
		ignoreShutdown: func(domain string, ignore bool) { h.SetGuest(domain, hypervisortest.Guest{IgnoresShutdown: ignore}) },
		plumbing: func() (all []string) {
			for _, n := range h.Networks() {
				all = append(all, "network "+n.Name)
			}
			for mac, address := range h.FixedAddresses() {
				all = append(all, mac+" "+address.String())
			}
			for _, nic := range h.Filters() {
				all = append(all, "filter "+nic.Filter)
			}
			return all
		},
		setSilent: h.SetSilent,
		parts: func(domain string) int {
			d, _ := h.Domain(domain)
			return max(d.Parts, 1)
		},
	})
}

// conform needs the tiny guest staged. The guest of a domain named mute must never answer.
func conform(t *testing.T, s subject) {
	if s.traits == nil {
		s.traits = &qemuTraits
	}
	s.offers = observe(t, s, hypervisor.Query{Facts: true}).Facts
	t.Run("FactsComeOnlyWhenAskedFor", s.facts)
	t.Run("StageMarksOnlyWhatItVerified", s.stage)
	t.Run("DiskIsAdoptedNeverReplaced", s.disks)
	t.Run("StampSurvivesAnyText", s.stamps)
	t.Run("ForeignDomainIsCountedAndUntouched", s.foreign)
	t.Run("LaterReleasesDomainIsUntouched", s.later)
	if s.offers.Networks {
		t.Run("NetworksConverge", s.networks)
	} else {
		t.Run("UnfilteredNetworkIsRefused", s.noNetworks)
	}
	t.Run("MachineLivesItsLife", s.life)
	t.Run("MuteGuestIsNotReady", s.mute)
	t.Run("VerifyReadsTheContent", s.verify)
	t.Run("DiskIsReadAndPutBack", s.transfer)
	t.Run("DiskIsCopiedInUseOrNot", s.copies)
	t.Run("ReleaseNeverStarts", s.release)
	t.Run("ShareLastsUntilAColdBoot", s.share)
	t.Run("SilentHostIsNeverEmpty", s.silence)
}

func (s subject) facts(t *testing.T) {
	must(t, s.Mark(t.Context(), "marker"))
	must(t, s.Mark(t.Context(), "marker"))
	brief := observe(t, s, hypervisor.Query{Marker: "marker"})
	if brief.Name != "h1" || brief.Hostname != s.traits.hostname || !brief.Answered || brief.Facts != nil || brief.Pool.UUID == "" || brief.Pool.Available <= 0 {
		t.Errorf("without facts: %+v", brief)
	}
	var want []inventory.Volume
	for _, name := range strings.Fields("base.qcow2 base.qcow2.ok initrd.gz initrd.gz.ok marker vmlinuz vmlinuz.ok") {
		want = append(want, inventory.Volume{Name: name})
	}
	if diff := cmp.Diff(want, brief.Pool.Volumes); diff != "" {
		t.Error(diff)
	}
	f := observe(t, s, hypervisor.Query{Facts: true}).Facts
	if f.CPUs < 1 || f.Memory < 256*inventory.MiB || f.Networks != s.traits.networks || !slices.Contains(f.Accels, s.traits.accel) ||
		!strings.HasPrefix(f.MachineTypes[0], s.traits.machineType) || !slices.Equal(f.CPUModels[:min(len(f.CPUModels), 1)], s.traits.bestModel) {
		t.Errorf("facts: %+v", f)
	}
	if load, err := s.Load(t.Context()); !s.traits.loads {
		wantIs(t, "Load", err, hypervisor.ErrUnsupported)
	} else if err != nil || load.Idle <= 0 || load.Idle > load.Total {
		t.Errorf("load: %+v, %v", load, err)
	}
}

func (s subject) stage(t *testing.T) {
	ctx, good := t.Context(), content("file", []byte("the right content"))
	for _, other := range []string{"the wrong content", "short", "the right content and more"} {
		changed := good
		changed.Open = content("", []byte(other)).Open
		wantError(t, "a source that became "+other, s.Stage(ctx, changed, nil), "changed")
		if _, marked := volume(t, s, good.Mark); marked {
			t.Fatalf("%q was marked", other)
		}
		must(t, s.DeleteVolume(ctx, good.Volume))
	}

	must(t, s.PutSeed(ctx, good.Volume, []byte("something else, longer than the file")))
	wantError(t, "a longer file in the way", s.Stage(ctx, good, nil), "longer")
	must(t, s.PutSeed(ctx, good.Volume, []byte("a leftover")))
	var opened, sent atomic.Int64
	counted := good
	counted.Open = func() (io.ReadCloser, error) { opened.Add(1); return good.Open() }
	var g errgroup.Group
	for range 4 {
		g.Go(func() error { return s.Stage(ctx, counted, func(n inventory.Bytes) { sent.Store(int64(n)) }) })
	}
	must(t, g.Wait())
	if v, _ := volume(t, s, good.Volume); opened.Load() != 1 || sent.Load() != int64(good.Size) || v.Capacity != good.Size {
		t.Errorf("opened %d times, sent %d bytes, and left %+v", opened.Load(), sent.Load(), v)
	}

	must(t, s.DeleteVolume(ctx, good.Mark))
	must(t, s.Stage(ctx, counted, nil))
	if _, marked := volume(t, s, good.Mark); !marked || opened.Load() != 1 {
		t.Errorf("a sound copy without a mark: marked %t, opened %d times", marked, opened.Load())
	}

	must(t, s.DeleteVolume(ctx, good.Volume))
	broken := good
	broken.Open = func() (io.ReadCloser, error) { return nil, os.ErrPermission }
	wantIs(t, "an unreadable source", s.Stage(ctx, broken, nil), os.ErrPermission)
	if _, marked := volume(t, s, good.Mark); marked {
		t.Error("an old mark vouches for an unfinished copy")
	}
}

func (s subject) disks(t *testing.T) {
	ctx, disk := t.Context(), tiny("disk").Disk
	wantSize := func(name string, want inventory.Bytes) {
		t.Helper()
		if v, _ := volume(t, s, name); v.Capacity != want || v.Allocation > inventory.MiB {
			t.Errorf("got %+v, want a thin %s", v, want)
		}
	}
	must(t, s.Mark(ctx, disk.Volume)) // as an interrupted creation leaves it
	must(t, s.CreateDisk(ctx, disk))
	wantSize(disk.Volume, disk.Size)

	larger := disk
	larger.Size = inventory.GiB
	must(t, s.GrowDisk(ctx, larger))
	must(t, s.GrowDisk(ctx, disk))
	wantError(t, "growing a disk with no name", s.GrowDisk(ctx, hypervisor.Overlay{}), "volume")
	must(t, s.CreateDisk(ctx, disk))
	wantSize(disk.Volume, larger.Size)

	rebased := disk
	rebased.Base, rebased.BaseFormat = "vmlinuz", "raw"
	wantError(t, "another base", s.CreateDisk(ctx, rebased), "not an overlay")
	rebased.Volume, rebased.Base = "orphan", "absent"
	wantError(t, "a missing base", s.CreateDisk(ctx, rebased), "no volume absent")

	for _, seed := range []string{"middling", "a much longer seed", "short"} {
		must(t, s.PutSeed(ctx, "seed", []byte(seed)))
		wantSize("seed", inventory.Bytes(len(seed)))
		for _, limit := range []int{2, 1000} {
			if got, err := s.Seed(ctx, "seed", inventory.Bytes(limit)); err != nil || string(got) != seed[:min(limit, len(seed))] {
				t.Errorf("with a limit of %d, %q read back as %q, %v", limit, seed, got, err)
			}
		}
	}
	disk.Volume = "seed"
	wantError(t, "a file in the way", s.CreateDisk(ctx, disk), "not an overlay")
	must(t, s.DeleteVolume(ctx, "seed"))
	must(t, s.DeleteVolume(ctx, "seed"))
	if _, there := volume(t, s, "seed"); there {
		t.Error("the seed was not deleted")
	}
}

func (s subject) stamps(t *testing.T) {
	ctx, m := t.Context(), tiny("stamped")
	m.Stamp.Seat, m.Stamp.Record = `Zoë <&> "O'Neil"`, " {\"a\": \"</stamp>]]>\"}\n\t&amp; "
	must(t, s.Define(ctx, m))
	must(t, s.Define(ctx, m))
	want := inventory.Domain{Name: m.Domain, UUID: m.UUID, Power: inventory.Off, CPUs: 1, Memory: m.Memory, Stamp: &m.Stamp}
	if diff := cmp.Diff(want, domain(t, s, m.Domain)); diff != "" {
		t.Error(diff)
	}
	m.Stamp.Revision, m.Stamp.Retired = m.Stamp.Revision+1, time.Now()
	must(t, s.Restamp(ctx, m.Stamp))
	want.CPUs, want.Memory = 0, 0
	if diff := cmp.Diff([]inventory.Domain{want}, observe(t, s, hypervisor.Query{}).Domains); diff != "" {
		t.Error(diff)
	}
	if d := observe(t, s, hypervisor.Query{Known: func(id string) bool { return id == m.UUID }}).Domains[0]; d.Stamp != nil {
		t.Error("a known domain's stamp was read")
	}

	twin := tiny("twin")
	twin.Domain = m.Domain
	wantError(t, "a second domain of one name", s.Define(ctx, twin), m.Domain)
	m.Stamp.Site = "elsewhere"
	wantError(t, "giving a domain away", s.Restamp(ctx, m.Stamp), "elsewhere")
	must(t, s.Undefine(ctx, m.UUID))
	must(t, s.Undefine(ctx, m.UUID))
	for call, err := range s.touch(ctx, m) {
		wantIs(t, call, err, hypervisor.ErrNoDomain)
	}
}

// touch makes every call that needs m's domain to exist.
func (s subject) touch(ctx context.Context, m hypervisor.Machine) map[string]error {
	errs := map[string]error{
		"Restamp": s.Restamp(ctx, m.Stamp), "Shutdown": s.Shutdown(ctx, m.UUID), "Save": s.Save(ctx, m.UUID), "PowerOff": s.PowerOff(ctx, m.UUID),
	}
	_, errs["Start"] = s.Start(ctx, m.UUID, readyText)
	_, errs["Watch"] = s.Watch(ctx, m.UUID, readyText)
	_, errs["Resume"] = s.Resume(ctx, m.UUID)
	_, errs["Use"] = s.Use(ctx, m.UUID)
	errs["SetClock"] = s.SetClock(ctx, m.UUID, time.Now)
	return errs
}

func (s subject) foreign(t *testing.T) {
	ctx, m := t.Context(), tiny("theirs")
	s.addForeign(m.Domain, m.UUID)
	sameName, sameUUID := tiny("other"), m
	sameName.Domain, sameUUID.Domain = m.Domain, "other"
	errs := s.touch(ctx, m)
	maps.Copy(errs, map[string]error{
		"Undefine": s.Undefine(ctx, m.UUID), "Define of its name": s.Define(ctx, sameName), "Define of its UUID": s.Define(ctx, sameUUID),
	})
	for call, err := range errs {
		wantIs(t, call, err, hypervisor.ErrNotOurs)
	}
	want := inventory.Domain{Name: m.Domain, UUID: m.UUID, Power: inventory.Off, CPUs: 2, Memory: 64 * inventory.MiB}
	if diff := cmp.Diff(want, domain(t, s, m.Domain)); diff != "" {
		t.Error(diff)
	}
}

func (s subject) later(t *testing.T) {
	ctx, m := t.Context(), tiny("later")
	later := m
	later.Stamp.Version++
	must(t, s.Define(ctx, later))
	before := domain(t, s, m.Domain)
	errs := s.touch(ctx, m)
	errs["Undefine"], errs["Define"] = s.Undefine(ctx, m.UUID), s.Define(ctx, m)
	for call, err := range errs {
		if err == nil || !strings.Contains(err.Error(), "upgrade vclab") {
			t.Errorf("%s returned %v", call, err)
		}
	}
	if diff := cmp.Diff(before, domain(t, s, m.Domain)); diff != "" {
		t.Error(diff)
	}
}

func (s subject) networks(t *testing.T) {
	ctx := t.Context()
	want := func(things ...string) {
		t.Helper()
		if diff := cmp.Diff(slices.Sorted(slices.Values(things)), slices.Sorted(slices.Values(s.plumbing()))); diff != "" {
			t.Error(diff)
		}
	}
	a, b := uplinkCard(2), uplinkCard(3)
	var g errgroup.Group
	for _, nic := range []hypervisor.NIC{a, b, a, b} {
		g.Go(func() error {
			return s.Connect(ctx, []hypervisor.NIC{nic, lanCard(2), {MAC: "52:54:00:00:03:01", Bridge: "br0"}})
		})
	}
	must(t, g.Wait())
	want("network uplink", "network lan", "filter up-2", "filter up-3", "filter lan-2", a.MAC+" 10.200.0.2", b.MAC+" 10.200.0.3")

	a.Address = b.Address // both entries are now stale
	must(t, s.Connect(ctx, []hypervisor.NIC{a}))
	must(t, s.Disconnect(ctx, []hypervisor.NIC{b, b}))
	impostor := lanCard(9)
	impostor.Network.UUID = idOf("impostor")
	wantIs(t, "a network of another UUID", s.Connect(ctx, []hypervisor.NIC{impostor}), hypervisor.ErrNotOurs)
	must(t, s.RemoveNetwork(ctx, impostor.Network))
	want("network uplink", "network lan", "filter up-2", "filter lan-2", a.MAC+" 10.200.0.3")

	for range 2 {
		must(t, s.Disconnect(ctx, []hypervisor.NIC{a, lanCard(2)}))
		must(t, errors.Join(s.RemoveNetwork(ctx, uplink), s.RemoveNetwork(ctx, lan)))
	}
	want()
}

func (s subject) noNetworks(t *testing.T) {
	for _, nic := range []hypervisor.NIC{uplinkCard(2), lanCard(2)} {
		wantIs(t, "a card on "+nic.Network.Name, s.Define(t.Context(), tiny("wired", nic)), hypervisor.ErrUnsupported)
	}
}

func (s subject) wantState(t *testing.T, name string, power inventory.Power, why inventory.Reason, run int32) {
	t.Helper()
	if d := domain(t, s, name); d.Power != power || d.Reason != why || d.Run != run {
		t.Fatalf("%s is %s (%s) in run %d, want %s (%s) in run %d", name, d.Power, d.Reason, d.Run, power, why, run)
	}
}

func (s subject) life(t *testing.T) {
	ctx, m := t.Context(), tiny("life")
	if s.offers.Networks {
		m.NICs = []hypervisor.NIC{uplinkCard(4)}
	}
	must(t, s.Define(ctx, m))
	_, err := s.Start(ctx, m.UUID, readyText)
	wantError(t, "a start without disk or network", err)
	create(t, s, m)
	must(t, errors.Join(s.Save(ctx, m.UUID), s.Shutdown(ctx, m.UUID), s.PowerOff(ctx, m.UUID)))
	_, err = s.Resume(ctx, m.UUID)
	wantError(t, "resuming what is off", err, "no saved memory")
	_, err = s.Watch(ctx, m.UUID, readyText)
	wantNotReady(t, err, true)

	boot := start(t, s, m, readyText)
	awaitReady(t, boot)
	s.wantState(t, m.Domain, inventory.Running, "", boot.Run())
	larger := m.Disk
	larger.Size *= 2
	wantError(t, "growing a disk in use", s.GrowDisk(ctx, larger), "lock")
	if s.offers.Networks {
		wantError(t, "removing a filter in use", s.Disconnect(ctx, m.NICs), "in use")
	}
	must(t, s.Connect(ctx, m.NICs))

	s.pause(m.Domain)
	s.wantState(t, m.Domain, inventory.Paused, inventory.Suspended, boot.Run())
	again, err := s.Watch(ctx, m.UUID, readyText)
	must(t, err)
	must(t, again.Go(ctx))
	awaitReady(t, again)
	s.wantState(t, m.Domain, inventory.Running, "", again.Run())

	must(t, errors.Join(s.Save(ctx, m.UUID), s.Save(ctx, m.UUID), s.Shutdown(ctx, m.UUID)))
	s.wantState(t, m.Domain, inventory.Saved, "", 0)
	m.Memory, m.Stamp.Record = 2*m.Memory, "written while saved"
	must(t, s.Define(ctx, m))
	run, err := s.Resume(ctx, m.UUID)
	must(t, err)
	s.wantState(t, m.Domain, inventory.Running, s.traits.resumed, run)
	if d := domain(t, s, m.Domain); run == boot.Run() || d.Memory != m.Memory/2 || d.Stamp.Record != m.Stamp.Record {
		t.Errorf("want a new run, the old memory and the new stamp; got %+v with %+v", d, d.Stamp)
	}

	// This guest has no agent. Waiting for one would take 10 s.
	must(t, s.SetClock(within(t, 5*time.Second), m.UUID, time.Now))
	before, err := s.Use(ctx, m.UUID)
	must(t, err)
	if after, err := s.Use(ctx, m.UUID); err != nil || before.Memory <= 0 || after.CPU < before.CPU || after.Sent < before.Sent {
		t.Errorf("want memory in use and counters that never fall; got %+v, then %+v, %v", before, after, err)
	}

	s.ignoreShutdown(m.Domain, true)
	err = s.Shutdown(within(t, 500*time.Millisecond), m.UUID)
	if !errors.Is(err, context.DeadlineExceeded) || errors.Is(err, hypervisor.ErrSilent) {
		t.Errorf("an ignored shutdown gave %v", err)
	}
	s.ignoreShutdown(m.Domain, false)
	must(t, s.Shutdown(within(t, time.Minute), m.UUID))
	s.wantState(t, m.Domain, inventory.Off, inventory.ShutDown, 0)
	must(t, s.SetClock(ctx, m.UUID, time.Now))
	if use, err := s.Use(ctx, m.UUID); err != nil || use != (inventory.Use{}) {
		t.Errorf("a domain that is off uses %+v, %v", use, err)
	}
}

func (s subject) mute(t *testing.T) {
	ctx, m, never := t.Context(), tiny("mute"), hypervisor.Probe{Console: "never printed"}
	create(t, s, m)
	boot := start(t, s, m, never)
	wantNotReady(t, boot.Wait(within(t, 300*time.Millisecond)), false)
	if again := start(t, s, m, never); again.Run() != boot.Run() {
		t.Error("a second start began another run")
	}
	s.pullPlug(m.Domain)
	wantNotReady(t, boot.Wait(within(t, 10*time.Second)), true)
	s.wantState(t, m.Domain, inventory.Off, inventory.Destroyed, 0)

	start(t, s, m, never)
	must(t, s.Save(ctx, m.UUID))
	must(t, s.PowerOff(ctx, m.UUID))
	s.wantState(t, m.Domain, inventory.Off, "", 0)

	start(t, s, m, never)
	must(t, s.Undefine(ctx, m.UUID))
	if _, kept := volume(t, s, m.Disk.Volume); !kept || domain(t, s, m.Domain).UUID != "" {
		t.Error("Undefine must remove the domain and keep its disk")
	}
}

func (s subject) silence(t *testing.T) {
	s.setSilent(true)
	seen, err := s.Observe(t.Context(), hypervisor.Query{})
	wantIs(t, "Observe", err, hypervisor.ErrSilent)
	if seen.Name != "h1" || seen.Answered || seen.Problem == "" {
		t.Errorf("got %+v", seen)
	}
	wantIs(t, "Undefine", s.Undefine(t.Context(), idOf("any")), hypervisor.ErrSilent)
	wantIs(t, "DeleteVolume", s.DeleteVolume(t.Context(), "vmlinuz"), hypervisor.ErrSilent)
	s.setSilent(false)
	if _, kept := volume(t, s, "vmlinuz"); !kept {
		t.Error("a call to a dead host took effect")
	}
}
