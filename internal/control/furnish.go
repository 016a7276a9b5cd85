package control

import (
	"context"
	"errors"
	"fmt"
	"io"

	"vclab/hypervisor"
	"vclab/internal/image"
	"vclab/internal/reconcile"
	"vclab/internal/seed"
	"vclab/internal/store"
	"vclab/inventory"
)

// check makes sure of what the pod's disks rest on. libvirt would move a guest onto
// any file of the right name, and the guest would then read wrong data.
func (j *job) check(ctx context.Context, from, to *station, p *reconcile.Pod) error {
	if p.Move.Shared {
		return j.proveShared(ctx, from, to, p)
	}
	for _, c := range p.Move.Cargo {
		m := p.ByID(c.Machine)
		if err := j.bring(ctx, from, to, m.Image, m.Files()); err != nil {
			return err
		}
	}
	return nil
}

// bring makes sure that a host has an image, taking it from another: its file on the controller may have changed since.
func (j *job) bring(ctx context.Context, from, to *station, of image.Image, files []image.File) error {
	for _, f := range files {
		file := poolFile(j.site, f)
		file.Open = func() (io.ReadCloser, error) {
			r, _, err := from.Read(ctx, file.Volume)
			return r, err
		}
		if err := j.stage(ctx, to, of, file); err != nil {
			return err
		}
		if err := to.verify(ctx, file); errors.Is(err, hypervisor.ErrDiffers) {
			return fmt.Errorf("image %s is not the same on %s: %w; if nothing runs on it there, delete that volume", of.Name, to.name, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// furnish gives the destination a machine's seed, and its disks: whole if they are not in use, and otherwise empty.
func (j *job) furnish(ctx context.Context, from, to *station, old, m *reconcile.Machine, power inventory.Power) (sent inventory.Bytes, err error) {
	// A machine that was never defined has no seed, and gets one when it is.
	if old.Defined != "" {
		iso, err := from.Seed(ctx, old.Seed, seed.MaxSize)
		if err == nil {
			err = to.PutSeed(ctx, m.Seed, iso)
		}
		if err != nil && (power != inventory.Off || old.Live()) {
			return 0, fmt.Errorf("copy the seed of %s: %w", m.Name, err)
		}
	}
	if err := j.copyVariables(ctx, from, to, old, m, power); err != nil {
		return 0, err
	}
	put := func(volume string, as hypervisor.Overlay, inUse bool) error {
		if inUse {
			return to.CreateDisk(ctx, as)
		}
		n, err := j.copyDisk(ctx, from, to, volume, as)
		sent += n
		return err
	}
	err = put(old.Disk, overlay(j.site, m), power != inventory.Off)
	for i, d := range old.Hardware.Data {
		if err == nil && old.Made(d) {
			err = put(d.Volume, blank(m.Hardware.Data[i]), power != inventory.Off && !d.Detached)
		}
	}
	return sent, err
}

// maxVariables is several times the largest store of UEFI variables.
const maxVariables = 8 * inventory.MiB

// copyVariables copies a machine's UEFI variables, but for those that travel with its memory. It has none before its first start.
func (j *job) copyVariables(ctx context.Context, from, to *station, old, m *reconcile.Machine, power inventory.Power) error {
	for i, volume := range old.Variables() {
		if power != inventory.Off && volume == old.NVRAM() {
			continue
		}
		data, err := from.Seed(ctx, volume, maxVariables)
		if err == nil {
			err = to.PutSeed(ctx, m.Variables()[i], data)
		}
		if err != nil && !errors.Is(err, hypervisor.ErrNoVolume) {
			return fmt.Errorf("copy the UEFI variables of %s: %w", m.Name, err)
		}
	}
	return nil
}

func (j *job) copyDisk(ctx context.Context, from, to *station, volume string, as hypervisor.Overlay) (inventory.Bytes, error) {
	file, length, err := from.Read(ctx, volume)
	if err == nil {
		defer file.Close()
		progress := Copy{What: j.task.Pod.Target().String(), Host: to.name, Size: length}
		defer j.meter.copying(Copy{What: progress.What, Host: to.name})
		err = to.PutDisk(ctx, as, io.TeeReader(file, &tracker{&j.meter, progress}), length)
	}
	if err != nil {
		return 0, fmt.Errorf("copy disk %s: %w", volume, err)
	}
	return length, nil
}

// fetch gives a machine a copy of one of its earlier disks.
func (j *job) fetch(ctx context.Context, s reconcile.Step) error {
	p, f := j.current(), j.task.Fetch
	m, from := *p.Machine(s.Machine), j.hosts[f.Host]
	as := hypervisor.Overlay{Volume: f.As, Size: f.Size}
	if m.Disk, m.Image = f.As, f.Image; f.Data == "" {
		as = overlay(j.site, &m)
	}
	err := j.bring(ctx, from, j.host, f.Image, f.Files())
	if err == nil {
		_, err = j.copyDisk(ctx, from, j.host, f.Disk, as)
	}
	if err != nil {
		return &stepError{reconcile.Step{Action: "restore a disk to"}, err}
	}
	return j.record(store.Kind(s.Action), s.Machine, f.ID, func(p *reconcile.Pod) {
		j.done = append(j.done, s)
		p.Fetched(p.Machine(s.Machine), f, j.Now())
	})
}
