package hypervisortest

import (
	"context"
	"fmt"
	"time"

	"vclab/hypervisor"
	"vclab/inventory"
)

// Guest says how a guest misbehaves. The zero Guest does not.
type Guest struct {
	NeverAnswers, IgnoresShutdown bool
	// Agent is whether it can be flushed.
	Agent bool
	// Answer, if set, plays its agent. It may be called concurrently.
	Answer func(command []byte) ([]byte, error)
	// Busy is how many processors it has kept busy since its run began.
	Busy float64
}

// SetGuest applies to the domain of that name or UUID, which need not exist
// yet. Under "" it applies to all that have no setting of their own.
func (h *Host) SetGuest(domain string, g Guest) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.guests[domain] = g
}

func (h *Host) guest(d *Domain) Guest {
	for _, key := range []string{d.UUID, d.Name} {
		if g, ok := h.guests[key]; ok {
			return g
		}
	}
	return h.guests[""]
}

// Stop turns off the domain of that name or UUID behind vclab's back.
func (h *Host) Stop(domain string, why inventory.Reason) {
	h.behindBack(domain, func(d *Domain) { d.set(inventory.Off, why) })
}

// Pause pauses the domain of that name or UUID behind vclab's back, if it is active.
func (h *Host) Pause(domain string, why inventory.Reason) {
	h.behindBack(domain, func(d *Domain) {
		if d.Power.Active() {
			d.set(inventory.Paused, why)
		}
	})
}

// Befall puts a domain in another state behind vclab's back, and says whether it did: only if it is running,
// which a call that is under way may just have changed.
func (h *Host) Befall(uuid string, power inventory.Power, why inventory.Reason) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	d := h.domains[uuid]
	if d == nil || d.Power != inventory.Running {
		return false
	}
	if d.set(power, why); d.transient && !power.Active() {
		delete(h.domains, uuid)
	}
	return true
}

// Unpause lets the domain of that name or UUID run behind vclab's back, if it is active.
func (h *Host) Unpause(domain string, why inventory.Reason) {
	h.behindBack(domain, func(d *Domain) {
		if d.Power.Active() {
			d.set(inventory.Running, why)
		}
	})
}

func (d *Domain) set(power inventory.Power, why inventory.Reason) {
	if d.Power, d.Reason = power, why; !power.Active() {
		d.Run, d.Mirroring = 0, false
	}
}

// launch fails, as QEMU would, if anything that the domain uses is missing.
func (h *Host) launch(d *Domain) error {
	m, why := d.Machine, inventory.Reason("")
	if d.Power == inventory.Saved {
		m, why = d.live, inventory.Continued
	}
	if err := h.need(append(disks(m), m.Disk.Base, m.Seed, m.Kernel, m.Initrd, m.ISO)...); err != nil {
		return err
	}
	if m.UEFI && !h.has(m.NVRAM) {
		h.create(file(m.NVRAM, 0))
	}
	for _, nic := range m.NICs {
		if _, ok := h.networks[nic.Network.Name]; !ok && nic.Network.Name != "" {
			return fmt.Errorf("there is no network %s", nic.Network.Name)
		}
		if _, ok := h.filters[nic.Filter]; !ok && nic.Filter != "" {
			return fmt.Errorf("there is no filter %s", nic.Filter)
		}
	}
	if d.Power == inventory.Off {
		h.boots[d.UUID]++
		d.Parts = 0
	}
	h.lastRun++
	d.live, d.Run, d.began = m, h.lastRun, time.Now()
	d.set(inventory.Running, why)
	return nil
}

// Start boots a domain that is off, resumes one that is saved, and follows any other.
func (h *Host) Start(ctx context.Context, uuid string, p hypervisor.Probe) (hypervisor.Boot, error) {
	return h.follow(ctx, "Start", uuid, p, h.launch)
}

// Watch follows a domain that is active.
func (h *Host) Watch(ctx context.Context, uuid string, p hypervisor.Probe) (hypervisor.Boot, error) {
	return h.follow(ctx, "Watch", uuid, p, func(*Domain) error { return &hypervisor.NotReady{Stage: "is not running", Stopped: true} })
}

func (h *Host) follow(ctx context.Context, call, uuid string, p hypervisor.Probe, ifOff func(*Domain) error) (hypervisor.Boot, error) {
	b := &boot{host: h, uuid: uuid, probed: p != hypervisor.Probe{}}
	err := h.change(ctx, call, uuid, func(d *Domain) error {
		if !d.Power.Active() {
			if err := ifOff(d); err != nil {
				return err
			}
			d.set(inventory.Paused, inventory.Suspended)
		}
		b.run = d.Run
		return nil
	})
	if err != nil {
		return nil, err
	}
	return b, nil
}

type boot struct {
	host   *Host
	uuid   string
	run    int32
	probed bool
}

func (b *boot) Run() int32 { return b.run }

func (b *boot) Close() {}

func (b *boot) Go(ctx context.Context) error {
	return b.host.change(ctx, "Go", b.uuid, func(d *Domain) error {
		if d.Reason == inventory.Suspended {
			d.set(inventory.Running, "")
		}
		return nil
	})
}

func (b *boot) Wait(ctx context.Context) error {
	if !b.probed {
		return nil
	}
	const stage = "printed nothing on its console"
	err := b.host.until(ctx, "Wait", func() (bool, error) {
		d := b.host.domains[b.uuid]
		if d == nil || d.Run != b.run {
			return false, &hypervisor.NotReady{Stage: "stopped after it " + stage, Stopped: true}
		}
		return d.Power == inventory.Running && !b.host.guest(d).NeverAnswers, nil
	})
	if err != nil && ctx.Err() != nil {
		return &hypervisor.NotReady{Stage: stage}
	}
	return err
}

// until is a call that goes on trying, unseen by the hooks, until it is done or ctx ends.
func (h *Host) until(ctx context.Context, call string, try func() (bool, error)) error {
	var done bool
	op := func() (err error) { done, err = try(); return err }
	err := h.call(ctx, call, op)
	for err == nil && !done {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(5 * time.Millisecond):
			err = h.answer(op)
		}
	}
	return err
}

// Resume runs a saved or paused domain. It never boots one afresh.
func (h *Host) Resume(ctx context.Context, uuid string) (run int32, err error) {
	err = h.change(ctx, "Resume", uuid, func(d *Domain) (err error) {
		switch d.Power {
		case inventory.Off:
			err = fmt.Errorf("domain %s is off, and has no saved memory", d.Name)
		case inventory.Saved:
			err = h.launch(d)
		case inventory.Paused:
			d.set(inventory.Running, "")
		}
		run = d.Run
		return err
	})
	return run, err
}

// Shutdown returns once the guest has powered off, or ctx ends.
func (h *Host) Shutdown(ctx context.Context, uuid string) error {
	return h.until(ctx, "Shutdown", func() (bool, error) {
		d := h.domains[uuid]
		if d == nil {
			return false, fmt.Errorf("%w: %s", hypervisor.ErrNoDomain, uuid)
		}
		if err := h.checkOurs(d); err != nil {
			return false, err
		}
		if d.Reason == inventory.Suspended {
			d.set(inventory.Running, "")
		}
		if d.Power == inventory.Running && !h.guest(d).IgnoresShutdown {
			d.set(inventory.Off, inventory.ShutDown)
		}
		return !d.Power.Active(), nil
	})
}

// Save stops an active domain and keeps its memory.
func (h *Host) Save(ctx context.Context, uuid string) error {
	return h.change(ctx, "Save", uuid, func(d *Domain) error {
		if d.Mirroring {
			return fmt.Errorf("domain %s has an active block job", d.Name)
		}
		if d.Power.Active() {
			d.set(inventory.Saved, "")
		}
		return nil
	})
}

// PowerOff pulls the plug and discards any saved memory.
func (h *Host) PowerOff(ctx context.Context, uuid string) error {
	return h.change(ctx, "PowerOff", uuid, func(d *Domain) error {
		if d.Power.Active() {
			d.Reason = inventory.Destroyed
		}
		d.set(inventory.Off, d.Reason)
		return nil
	})
}

// SetClock notes the time in Domain.Clock.
func (h *Host) SetClock(ctx context.Context, uuid string, now func() time.Time) error {
	return h.change(ctx, "SetClock", uuid, func(d *Domain) error {
		d.Clock = now()
		return nil
	})
}

// Share notes the parts in Domain.Parts.
func (h *Host) Share(ctx context.Context, uuid string, parts int) error {
	return h.change(ctx, "Share", uuid, func(d *Domain) error {
		if d.Parts == 0 && d.Power.Active() {
			d.Parts = parts
		}
		return nil
	})
}

// Use reads what an active domain has used.
func (h *Host) Use(ctx context.Context, uuid string) (use inventory.Use, err error) {
	err = h.change(ctx, "Use", uuid, func(d *Domain) error {
		use = h.snapshot(d).Use
		return nil
	})
	return use, err
}
