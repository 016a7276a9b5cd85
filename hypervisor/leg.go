package hypervisor

import (
	"context"
	"encoding/xml"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/digitalocean/go-libvirt"

	"vclab/inventory"
)

const (
	// fullSpeed is libvirt's own "unlimited", in MiB/s.
	fullSpeed = math.MaxInt64 >> 20
	// synchronousSince is the first libvirt that can mirror a guest's writes as they are made.
	synchronousSince = 8_000_000
	// mindfulSince is the first QEMU whose emulation notes every write during a migration.
	mindfulSince = 9_000_000
	portTries    = 8
)

// leg takes one machine through libvirt's five phases: Begin, Perform and
// Confirm on the source, and between them Prepare and Finish on the destination.
// It is its own courier for QEMU.
type leg struct {
	*move
	index   int
	machine Machine
	courier courier

	source, target  *side
	domain, arrival libvirt.Domain // on the source, and on the destination
	flags           libvirt.DomainMigrateFlags
	cookie          []byte // from the last phase to the next
	passage         passage
	forgetful       bool // as in position
	running         bool // when the move began

	// What there is to undo.
	begun, prepared, arrived bool
	// late is what went wrong after the commit.
	late      error
	confirmed bool

	stopped, resumed time.Time
	sent             inventory.Bytes
}

func textParam(name, value string) libvirt.TypedParam {
	return libvirt.TypedParam{Field: name, Value: *libvirt.NewTypedParamValueString(value)}
}

// params adds to what every phase is told.
func (l *leg) params(more ...libvirt.TypedParam) []libvirt.TypedParam {
	var copied []libvirt.TypedParam
	if !l.Shared {
		for _, disk := range writableTargets(l.machine) {
			copied = append(copied, textParam(libvirt.MigrateParamMigrateDisks, disk))
		}
	}
	return slices.Concat(more, copied, []libvirt.TypedParam{
		textParam(libvirt.MigrateParamDestName, l.machine.Domain),
		// Left out, it would be whatever an earlier attempt was held back to.
		{Field: libvirt.MigrateParamBandwidth, Value: *libvirt.NewTypedParamValueUllong(fullSpeed)},
	})
}

// sourceFlags keep others from changing the domain between the phases.
func (l *leg) sourceFlags() libvirt.DomainMigrateFlags {
	return l.flags | libvirt.MigrateChangeProtection
}

func (l *leg) blame(err error) error { return fmt.Errorf("migrate %s: %w", l.machine.Domain, err) }

// check ends the whole move if err is not nil.
func (l *leg) check(err error) {
	if err != nil {
		l.fail(l.blame(err))
	}
}

// open connects to both hosts, and returns the folder of the destination's volumes.
func (l *leg) open() (dir string, err error) {
	if l.source, err = l.from.side(l.life); err != nil {
		return "", err
	}
	if l.target, err = l.to.side(l.life); err != nil {
		return "", err
	}
	if dir, err = l.to.admit(l.target.conn, l.machine); err != nil {
		return "", l.target.failed(err)
	}
	l.passage, err = l.choosePassage()
	return dir, err
}

// prepare leaves an empty QEMU waiting on the destination.
func (l *leg) prepare() error {
	dir, err := l.open()
	if err != nil {
		return err
	}
	if err := l.chooseFlags(); err != nil {
		return err
	}
	live, err := l.begin()
	if err != nil {
		return l.source.failed(err)
	}
	text, err := rehouse(live, l.machine, dir)
	if err != nil {
		return err
	}
	if err := l.listen(text); err != nil {
		return l.advise(l.target.failed(err))
	}
	return nil
}

func (l *leg) chooseFlags() error {
	l.flags = libvirt.MigrateLive | libvirt.MigratePaused | libvirt.MigrateAutoConverge | l.passage.flags
	if l.Shared {
		// libvirt knows only some file systems for shared, and the caller has proof.
		l.flags |= libvirt.MigrateUnsafe
		return nil
	}
	l.flags |= libvirt.MigrateNonSharedInc | libvirt.MigrateNonSharedSynchronousWrites
	for _, s := range []*side{l.source, l.target} {
		version, err := s.ConnectGetLibVersion()
		if err != nil {
			return s.failed(err)
		}
		if version < synchronousSince {
			l.flags &^= libvirt.MigrateNonSharedSynchronousWrites
		}
	}
	return nil
}

// begin returns the domain's live definition.
func (l *leg) begin() (live string, err error) {
	if l.domain, err = l.from.ours(l.source.conn, l.machine.UUID); err != nil {
		return "", err
	}
	s, err := l.source.status(l.domain)
	if err != nil {
		return "", err
	}
	l.running = s.is(libvirt.DomainRunning)
	qemu, err := l.source.ConnectGetVersion()
	if err != nil {
		return "", err
	}
	l.forgetful = l.from.accel() == "tcg" && qemu < mindfulSince
	if l.cookie, live, err = l.source.DomainMigrateBegin3Params(l.domain, l.params(), uint32(l.sourceFlags())); err != nil {
		return "", err
	}
	l.begun = true
	return live, l.source.DomainMigrateSetMaxDowntime(l.domain, unsigned(l.origin().tempo().downtime.Milliseconds()), 0)
}

// listen starts the destination's QEMU. libvirt picks its ports well before it
// binds them, so another daemon on the same machine may take one meanwhile.
func (l *leg) listen(definition string) error {
	params := l.params(append(l.passage.listening(), textParam(libvirt.MigrateParamDestXML, definition))...)
	for try := 1; ; try++ {
		cookie, uri, err := l.target.DomainMigratePrepare3Params(params, l.cookie, uint32(l.flags))
		if err == nil {
			l.cookie, l.prepared = cookie, true
			l.passage.uri = strings.Join(uri, "")
			return nil
		}
		if try == portTries || l.wanted.Err() != nil || !strings.Contains(err.Error(), "Address already in use") {
			return err
		}
	}
}

// copy leaves the machine whole and paused on both hosts.
func (l *leg) copy() error {
	if err := l.openPassage(); err != nil {
		return err
	}
	performing, performed := context.WithCancel(l.life)
	var helpers sync.WaitGroup
	defer helpers.Wait() // not before Finish, for which the guest is waiting
	helpers.Go(func() { l.pace(performing) })
	helpers.Go(func() { l.abortIfUnwanted(performing) })
	cookie, err := l.source.DomainMigratePerform3Params(l.domain, nil, l.params(l.passage.sending()...), l.cookie, l.sourceFlags())
	performed()
	if err != nil {
		l.begun = false // a failed Perform ends the job itself
		return l.advise(l.whyBroken(err))
	}
	l.account(cookie)
	if l.wanted.Err() != nil {
		return nil
	}
	l.prepared = false
	l.arrival, l.cookie, err = l.target.DomainMigrateFinish3Params(l.params(), cookie, uint32(l.flags), 0)
	l.arrived = err == nil
	return l.target.failed(err)
}

func (l *leg) abortIfUnwanted(performing context.Context) {
	select {
	case <-performing.Done():
		return
	case <-l.target.wire.ended:
		// The two QEMUs would carry on, and stop the guest for nothing.
		l.check(l.target.failed(l.target.wire.cause))
	case <-l.wanted.Done():
	}
	l.source.abortMigration(l.domain)
}

// whyBroken adds the destination's account, since the source may see only a closed socket.
func (l *leg) whyBroken(err error) error {
	if relayErr := l.passage.err(); relayErr != nil {
		return relayErr
	}
	why := l.source.failed(err)
	if !is(err, libvirt.ErrOperationFailed) || l.wanted.Err() != nil {
		return why
	}
	if theirs := l.turnAway(); theirs != nil && !is(theirs, libvirt.ErrMigrateFinishOk) {
		return fmt.Errorf("%w; %w", why, l.target.failed(theirs))
	}
	return why
}

// account reads Perform's cookie. Its two times are both by the source's clock,
// where libvirt's own figure for the downtime compares the clocks of two hosts.
func (l *leg) account(cookie []byte) {
	now := time.Now()
	var stats struct {
		Stopped int64  `xml:"statistics>stopped"`
		Sent    int64  `xml:"statistics>sent"`
		Memory  uint64 `xml:"statistics>memory_processed"`
		Disk    uint64 `xml:"statistics>disk_processed"`
	}
	_ = xml.Unmarshal(cookie, &stats) // the figures are no reason to fail
	l.sent = size(stats.Memory + stats.Disk)
	if l.running {
		l.stopped = now
		if stats.Stopped > 0 && stats.Sent > stats.Stopped {
			l.stopped = now.Add(-time.Duration(stats.Sent-stats.Stopped) * time.Millisecond)
		}
	}
	l.convoy.arrive(l.index, l.sent, l.stopped)
}

// turnAway ends the destination's waiting QEMU. libvirt answers with an error even if that worked.
func (l *leg) turnAway() error {
	l.prepared = false
	_, _, err := l.target.DomainMigrateFinish3Params(l.params(), nil, uint32(l.flags), 1)
	return err
}

// cancel undoes what it can; Release and Undefine can do the rest later. The
// source need not wait for the destination, whose copy never runs by itself.
func (l *leg) cancel() {
	var wg sync.WaitGroup
	defer wg.Wait()
	if l.begun {
		wg.Go(func() {
			_ = l.source.DomainMigrateConfirm3Params(l.domain, l.params(), nil, uint32(l.sourceFlags()), 1)
		})
	}
	switch {
	case l.prepared:
		_ = l.turnAway()
	case l.arrived:
		_ = l.target.destroy(l.arrival)
	}
}

// takeOver has nothing to do: the source's QEMU gave up the disks as it stopped.
func (*leg) takeOver() {}

func (l *leg) resume() {
	if l.late != nil {
		return
	}
	l.late = l.target.failed(l.target.DomainResume(l.arrival))
	l.resumed = time.Now()
}

// confirm ends the source's QEMU, unless that may hold the only copy of the memory.
func (l *leg) confirm() {
	if l.late == nil {
		l.late = l.source.failed(l.source.DomainMigrateConfirm3Params(l.domain, l.params(), l.cookie, uint32(l.sourceFlags()), 0))
		l.confirmed = l.late == nil
	}
}

func (l *leg) close() {
	l.passage.close()
	l.source.close(l.confirmed)
	l.target.close(l.confirmed)
}
