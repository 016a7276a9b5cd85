package hypervisor

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"
)

const (
	pollEvery = 200 * time.Millisecond
	// settled is how long a guest with a lease must print nothing to count as
	// up, when its answer may have been missed.
	settled      = 5 * time.Second
	agentSeconds = 1
)

// boot follows one run of a domain.
type boot struct {
	host   *Host
	domain libvirt.Domain
	probe  Probe
	output *transcript

	// missed is whether the guest may have printed what we did not see.
	missed   bool
	knocker  knocker
	cards    []libvirtxml.DomainInterface // nil until read
	oldLease int64                        // expiry of the lease from before this run, if fresh
	fresh    bool                         // whether we booted it
	leased   bool

	mu      sync.Mutex
	console *console // nil while somebody else has it
	closed  bool
}

// Start starts a domain that is off, paused until Go, so that nothing it prints is missed. Any
// other is followed as by Watch, and saved memory is resumed, never discarded.
func (h *Host) Start(ctx context.Context, uuid string, p Probe) (Boot, error) {
	return h.follow(ctx, uuid, p, (*boot).launch)
}

// Watch follows a domain that is already active and whose output so far was
// missed. For a domain that is not active, the error is a *NotReady.
func (h *Host) Watch(ctx context.Context, uuid string, p Probe) (Boot, error) {
	return h.follow(ctx, uuid, p, func(*boot, *conn) error { return &NotReady{Stage: "is not running", Stopped: true} })
}

func (h *Host) follow(ctx context.Context, uuid string, p Probe, ifOff func(*boot, *conn) error) (Boot, error) {
	b := &boot{host: h, probe: p, output: newTranscript(p.Console), missed: true}
	err := h.change(ctx, uuid, func(c *conn, d libvirt.Domain) error {
		if b.domain = d; d.ID < 0 {
			if err := ifOff(b, c); err != nil {
				return err
			}
		}
		return b.attach(ctx)
	})
	if err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

func (b *boot) Go(ctx context.Context) error {
	return b.host.await(ctx, func(c *conn) error {
		s, err := c.status(b.domain)
		// A start whose caller died may still be under way. Resuming waits for it.
		if err != nil || !s.suspended() && !s.starting() {
			return err
		}
		if err = c.DomainResume(b.domain); s.starting() {
			return c.explainStuck(b.domain, ignore(err, libvirt.ErrOperationInvalid))
		}
		return err
	})
}

// launch starts the domain paused.
func (b *boot) launch(c *conn) error {
	saved, err := c.DomainHasManagedSaveImage(b.domain, 0)
	if err != nil {
		return err
	}
	b.fresh, b.missed = saved == 0, saved != 0
	if b.fresh {
		if b.oldLease, err = b.lease(c); err != nil {
			return err
		}
	}
	b.domain, err = b.host.driver().start(c, b.domain, uint32(libvirt.DomainStartPaused))
	return err
}

// attach opens the console, unless we have it. Readiness can do without one.
func (b *boot) attach(ctx context.Context) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed || b.console != nil && !isClosed(b.console.ended) {
		return nil
	}
	if b.console != nil {
		// Somebody took it. If we reopened it now, we might get in before them.
		b.console, b.missed = nil, true
		return nil
	}
	con, err := b.host.shareConsole(ctx, b.domain, b.output)
	if errors.Is(err, ErrSilent) {
		return err
	}
	b.console, b.missed = con, b.missed || err != nil
	return ctx.Err()
}

func (b *boot) attached() *console {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.console
}

func (b *boot) Run() int32 { return b.domain.ID }

func (b *boot) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	if b.console != nil {
		b.console.close()
	}
}

func (b *boot) Wait(ctx context.Context) error {
	if b.probe == (Probe{}) {
		return nil
	}
	// The text ends the wait even in the middle of a poll.
	polling, cancel := context.WithCancel(ctx)
	var wg sync.WaitGroup
	defer wg.Wait()
	defer cancel()
	wg.Go(func() {
		select {
		case <-b.output.found:
			cancel()
		case <-polling.Done():
		}
	})
	for {
		ready, err := b.poll(polling)
		switch {
		case ready || isClosed(b.output.found):
			return nil
		case ctx.Err() != nil:
			return &NotReady{Stage: b.stage()}
		case err != nil:
			return err
		}
		sleep(polling, pollEvery)
	}
}

func (b *boot) poll(ctx context.Context) (ready bool, err error) {
	err = b.host.await(ctx, func(c *conn) (err error) { ready, err = b.ask(c); return err })
	if ready || err != nil {
		return ready, err
	}
	if err := b.attach(ctx); err != nil {
		return false, err
	}
	if con := b.attached(); b.missed && con != nil {
		answered, knock := b.knocker.step(b.output)
		if knock {
			_, _ = con.keys.Write([]byte{'\r'}) // if the console has ended, the next poll sees that
		}
		return answered, nil
	}
	return false, nil
}

// ask tries the signs that the daemon knows of.
func (b *boot) ask(c *conn) (bool, error) {
	if stopped, err := c.stopped(b.domain); err != nil {
		return false, err
	} else if stopped {
		return false, &NotReady{Stage: "stopped after it " + b.stage(), Stopped: true}
	}
	if s, err := c.status(b.domain); err != nil {
		return false, ignore(err, libvirt.ErrNoDomain)
	} else if s.is(libvirt.DomainPaused) && s.reason == int32(libvirt.DomainPausedIoerror) {
		return false, &NotReady{Stage: "was paused on a disk error after it " + b.stage(), Stopped: true}
	}
	if b.probe.Lease || b.missed {
		expiry, err := b.lease(c)
		if err != nil {
			return false, ignore(err, libvirt.ErrNoDomain)
		}
		b.leased = expiry != 0 && expiry != b.oldLease
		// Without the old expiry a lease may be an earlier boot's, so it is not enough by itself.
		if b.leased && (b.probe.Lease && b.fresh || b.missed && b.output.quiet() >= settled) {
			return true, nil
		}
	}
	if b.probe.Agent || b.missed {
		// This fails at once while no agent has its end of the channel open.
		_, err := c.QEMUDomainAgentCommand(b.domain, `{"execute":"guest-ping"}`, agentSeconds, 0)
		return err == nil, c.wire.err()
	}
	return false, nil
}

// lease returns when the domain's latest lease expires, or 0 if it has none.
// Taking a lease again moves its expiry, which tells it from the old one.
func (b *boot) lease(c *conn) (int64, error) {
	if b.cards == nil {
		def, err := c.definition(b.domain, 0)
		if err != nil {
			return 0, err
		}
		b.cards = append([]libvirtxml.DomainInterface{}, def.Devices.Interfaces...)
	}
	var latest int64
	for _, card := range b.cards {
		if card.MAC == nil || card.Source == nil || card.Source.Network == nil {
			continue
		}
		network, err := c.NetworkLookupByName(card.Source.Network.Network)
		if err != nil {
			return 0, err
		}
		leases, _, err := c.NetworkGetDhcpLeases(network, libvirt.OptString{card.MAC.Address}, 1, 0)
		if err != nil {
			return 0, err
		}
		for _, lease := range leases {
			latest = max(latest, lease.Expirytime)
		}
	}
	return latest, nil
}

// stage completes the sentence "the guest …".
func (b *boot) stage() string {
	var stage string
	switch line := b.output.lastLine(); {
	case line != "":
		stage = fmt.Sprintf("last printed %q on its console", line)
	case b.missed && b.attached() == nil:
		stage = "could not be heard, as its console was not free"
	case b.missed:
		stage = "did not answer on its console"
	default:
		stage = "printed nothing on its console"
	}
	switch {
	case b.leased:
		stage = "took its address and " + stage
	case b.probe.Lease:
		stage += ", and took no address"
	}
	if b.probe.Agent {
		stage += "; its agent did not answer"
	}
	return stage
}
