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
	travelling := "" // with its memory
	if power != inventory.Off {
		travelling = old.NVRAM()
	}
	if err := j.copyVariables(ctx, from, to, old.Variables(), m.Variables(), travelling); err != nil {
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
