package hypervisor

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"vclab/inventory"
)

const (
	// xenStream is the format in which Xen has sent guests since 4.6.
	xenStream = 2
	// keeperChannel makes libxl start a QEMU for a guest that has no disks yet. It starts none for a disk that is added later.
	keeperChannel = "vclab.keeper"
)

// xenLeg takes one paravirtual machine between two Xen hosts that have one store.
//
// libxl's own order can ruin a qcow2: the destination's QEMU reads its tables while the
// source's still has newer ones in memory. So the guest arrives without its disks, and
// gets them only after the commit, when the source has closed them.
//
// It leaves out Begin, whose job would outlive a client that died, and block every later call.
type xenLeg struct {
	*leg
	definition string                  // that it arrives under
	disks      []libvirtxml.DomainDisk // that it arrives without
	// performed is set once the guest may have been asked to suspend itself.
	performed bool
}

func newXenLeg(l *leg) courier { return &xenLeg{leg: l} }

// xenCookie is what Begin would have told Prepare.
type xenCookie struct {
	XMLName  xml.Name `xml:"libxl-migration"`
	Hostname string   `xml:"hostname"`
	Name     string   `xml:"name"`
	UUID     string   `xml:"uuid"`
	Stream   int      `xml:"migration-stream-version"`
}

func (l *xenLeg) params(more ...libvirt.TypedParam) []libvirt.TypedParam {
	return append(more, textParam(libvirt.MigrateParamDestName, l.machine.Domain))
}

// prepare leaves the destination's daemon listening.
func (l *xenLeg) prepare() error {
	switch {
	case !l.Shared:
		return fmt.Errorf("%w: Xen cannot %s", ErrUnsupported, inventory.MigrateDisks)
	case l.Route.Way == inventory.OverTLS:
		return fmt.Errorf("%w: Xen cannot %s", ErrUnsupported, inventory.MigrateTLS)
	}
	dir, err := l.open()
	if err != nil {
		return err
	}
	live, err := l.inspect()
	if err != nil {
		return l.source.failed(err)
	}
	if l.definition, l.disks, err = xenArrival(live, l.machine, dir); err != nil {
		return err
	}
	return l.listen()
}

func (l *xenLeg) listen() error {
	cookie, err := xml.Marshal(xenCookie{Hostname: l.from.config.Name, Name: l.machine.Domain, UUID: l.machine.UUID, Stream: xenStream})
	if err != nil {
		return err
	}
	// libxl listens on the address that is to be dialled, and takes no other.
	where := passage{address: l.passage.address}.listening()
	_, uri, err := l.target.DomainMigratePrepare3Params(l.params(append(where, textParam(libvirt.MigrateParamDestXML, l.definition))...),
		append(cookie, 0), uint32(l.flags))
	if err != nil {
		return l.advise(l.target.failed(err))
	}
	l.prepared, l.passage.uri = true, strings.Join(uri, "")
	return nil
}

// inspect returns the domain's live definition.
func (l *xenLeg) inspect() (live string, err error) {
	if l.domain, err = l.from.ours(l.source.conn, l.machine.UUID); err != nil {
		return "", err
	}
	s, err := l.source.status(l.domain)
	if err != nil {
		return "", err
	}
	if s.off() {
		return "", fmt.Errorf("domain %s is not running", l.domain.Name)
	}
	// One that was paused is stopped again as soon as it can be, and then sent.
	if l.running, l.flags = s.is(libvirt.DomainRunning), libvirt.MigratePaused; l.running {
		l.flags |= libvirt.MigrateLive
	}
	return l.source.DomainGetXMLDesc(l.domain, 0)
}

// xenArrival returns the definition that a guest arrives under, and the disks that it leaves out.
func xenArrival(live string, m Machine, dir string) (definition string, later []libvirtxml.DomainDisk, err error) {
	wanted, err := xenDisks(m, dir, false)
	if err != nil {
		return "", nil, err
	}
	var def libvirtxml.Domain
	if err := def.Unmarshal(live); err != nil {
		return "", nil, fmt.Errorf("read the live definition: %w", err)
	}
	if def.OS != nil && def.OS.Type != nil && def.OS.Type.Type == xenHVM {
		return "", nil, fmt.Errorf("%w: Xen cannot %s", ErrUnsupported, inventory.MigrateEmulated)
	}
	if err := rehouseDefinition(&def, m, dir, wanted); err != nil {
		return "", nil, err
	}
	all := def.Devices.Disks
	def.Devices.Disks = slices.DeleteFunc(slices.Clone(all), writable)
	later = slices.DeleteFunc(all, func(d libvirtxml.DomainDisk) bool { return !writable(d) })
	def.Devices.Channels = []libvirtxml.DomainChannel{{
		Source: &libvirtxml.DomainChardevSource{Pty: &libvirtxml.DomainChardevSourcePty{}},
		Target: &libvirtxml.DomainChannelTarget{Xen: &libvirtxml.DomainChannelTargetXen{Name: keeperChannel}},
	}}
	definition, err = def.Marshal()
	return definition, later, err
}

func writable(d libvirtxml.DomainDisk) bool { return d.ReadOnly == nil }

// copy leaves the machine suspended on the source, and paused on the destination.
func (l *xenLeg) copy() error {
	if err := rouseXen(l.source.conn, l.domain); err != nil {
		return l.source.failed(err)
	}
	if l.wanted.Err() != nil {
		return nil
	}
	err := l.send()
	if errors.Is(err, errNotLive) {
		if err = l.startOver(); err == nil {
			err = l.send()
		}
	}
	if err != nil {
		return err
	}
	l.sent = l.machine.Memory // libxl does not count the pages that it sends again
	l.convoy.arrive(l.index, l.sent, l.stopped)
	l.arrival, _, err = l.target.DomainMigrateFinish3Params(l.params(), nil, uint32(l.flags), 0)
	return l.target.failed(err)
}

// startOver prepares a copy that is not live, after one that was.
func (l *xenLeg) startOver() error {
	l.passage.close()
	l.passage.relays, l.flags = nil, l.flags&^libvirt.MigrateLive
	if err := unsuspendXen(l.source.conn, l.domain); err != nil {
		return l.source.failed(err)
	}
	turnAwayXen(l.target.conn, l.machine.Domain)
	return l.listen()
}

// errNotLive means that a live copy broke off, and that one for which the guest stands still may yet work.
// A Xen built without shadow paging cannot tell which pages a guest changes, and libvirt shows that in no other way.
var errNotLive = errors.New("the live copy broke off")

// send can be neither paced nor aborted.
func (l *xenLeg) send() error {
	if err := l.openPassage(); err != nil {
		return err
	}
	performing, performed := context.WithCancel(l.life)
	var watcher sync.WaitGroup
	if l.running {
		watcher.Go(func() { l.stopped = l.lastRan(performing) })
	}
	l.performed = true
	_, err := l.source.DomainMigratePerform3Params(l.domain, nil, l.params(l.passage.sending()...), nil, l.flags)
	performed()
	watcher.Wait()
	switch broken := l.passage.err(); {
	case err == nil:
		return nil
	case broken != nil:
		return broken
	case is(err, libvirt.ErrInternalError) && l.flags&libvirt.MigrateLive != 0 && l.wanted.Err() == nil:
		return errNotLive
	default:
		return l.advise(l.source.failed(err))
	}
}

// lastRan returns when the guest was last seen to use a processor. libvirt does not say when it stops.
func (l *xenLeg) lastRan(performing context.Context) time.Time {
	last, total := time.Now(), uint64(0)
	for sleep(performing, xenWatchEvery) {
		if _, _, _, _, used, err := l.source.DomainGetInfo(l.domain); err == nil && used != total {
			last, total = time.Now(), used
		}
	}
	return last
}

// cancel lets the source run on at once: the copy has no disks, and so can do no harm.
func (l *xenLeg) cancel() {
	var wg sync.WaitGroup
	defer wg.Wait()
	// A failure may have closed the leg's own connections, and libxl ties nothing to them.
	if l.performed {
		wg.Go(func() { _, _ = l.from.Release(l.life, l.machine.UUID) })
	}
	if l.prepared {
		_ = l.to.Undefine(l.life, l.machine.UUID)
	}
}

// takeOver passes the disks from the source to the destination.
func (l *xenLeg) takeOver() {
	if l.late = l.source.failed(vacateXen(l.source.conn, l.domain)); l.late == nil {
		l.late = l.target.failed(attachXen(l.target.conn, l.arrival, l.disks))
	}
}

// confirm has nothing left to end.
func (l *xenLeg) confirm() { l.confirmed = l.late == nil }
