package control

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"vclab/hypervisor"
	"vclab/internal/image"
	"vclab/internal/reconcile"
	"vclab/internal/store"
	"vclab/inventory"
)

// copyDisks makes the task's copies, and records them all or none.
func (j *job) copyDisks(ctx context.Context) error {
	copies := j.task.Copies
	if err := j.makeCopies(ctx); err != nil {
		j.dropCopies(ctx)
		return &stepError{reconcile.Step{Action: "copy the disks of"}, err}
	}
	var kind store.Kind
	if copies[0].For.Wish == reconcile.WishSnapshot {
		kind = store.Kind(reconcile.Snapshot)
	}
	return j.record(kind, "", copies[0].For.Name, func(p *reconcile.Pod) {
		p.Copied(copies)
		for _, c := range copies {
			if kind != "" && c.To.Data == "" {
				j.done = append(j.done, reconcile.Step{Action: reconcile.Snapshot, Machine: c.Machine})
			}
		}
	})
}

// dropCopies frees the guests and the pool at once. Whatever it cannot do is in the ledger, for the next task.
func (j *job) dropCopies(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), landingGrace)
	defer cancel()
	p := j.current()
	for _, c := range j.task.Copies {
		if m := p.Machine(c.Machine); !c.InUse || j.host.EndMirrors(ctx, m.UUID) == nil {
			_ = j.destroy(ctx, j.host, m.VolumesOf(c.To)...)
		}
	}
}

// makeCopies notes in the task the version at which each disk was copied.
func (j *job) makeCopies(ctx context.Context) (err error) {
	p := j.current()
	var mirrors []hypervisor.Mirror
	var mirrored []*reconcile.Copy
	var guests []string
	for i := range j.task.Copies {
		c := &j.task.Copies[i]
		m := p.Machine(c.Machine)
		if c.To.Version, err = j.copyOne(ctx, m, *c); err != nil {
			return err
		}
		if c.InUse {
			mirrors = append(mirrors, hypervisor.Mirror{UUID: m.UUID, From: c.From.Disk, To: diskOf(j.site, c.To)})
			mirrored, guests = append(mirrored, c), append(guests, m.UUID)
		}
	}
	if len(mirrors) == 0 {
		return nil
	}
	if err := together(slices.Compact(guests), func(uuid string) error { _, err := j.host.Flush(ctx, uuid); return err }); err != nil {
		return err
	}
	what := j.task.Pod.Target().String()
	defer j.meter.copying(Copy{What: what, Host: j.host.name})
	versions, err := j.host.Mirror(ctx, mirrors, func(sent, total inventory.Bytes) { j.meter.copying(Copy{what, j.host.name, sent, total}) })
	for i, version := range versions {
		mirrored[i].To.Version = version
	}
	return err
}

// copyOne copies what goes with a disk, and the disk itself unless it is in use. It returns the version that the source had.
func (j *job) copyOne(ctx context.Context, m *reconcile.Machine, c reconcile.Copy) (version string, err error) {
	if c.From.Host == "" {
		return "", j.unpack(ctx, m, c)
	}
	from, to := j.hosts[c.From.Host], diskOf(j.site, c.To)
	if from != j.host {
		if err := j.bring(ctx, from, j.host, c.To.Image, c.To.Files()); err != nil {
			return "", err
		}
	}
	if err := j.copyVariables(ctx, from, j.host, m.VolumesOf(c.From.Remnant)[1:], m.VolumesOf(c.To)[1:], ""); err != nil || c.InUse {
		return "", err
	}
	if version, err = from.Version(ctx, c.From.Disk); err != nil {
		return "", err
	}
	if from == j.host && to.Base == "" {
		err = j.host.Flatten(ctx, c.From.Disk, to)
	} else {
		// libvirt has no call that copies an overlay without its base.
		_, err = j.copyDisk(ctx, from, j.host, c.From.Disk, to)
	}
	if err != nil {
		return "", err
	}
	after, err := from.Version(ctx, c.From.Disk)
	if err == nil && after != version {
		err = fmt.Errorf("somebody wrote to %s while it was being copied", c.From.Disk)
	}
	return version, err
}

// unpack puts a disk from an archive on the pod's host.
func (j *job) unpack(ctx context.Context, m *reconcile.Machine, c reconcile.Copy) error {
	for _, f := range c.To.Files() {
		if err := j.stage(ctx, j.host, c.To.Image, poolFile(j.site, f)); err != nil {
			return err
		}
	}
	if f := c.From.Variables; f.SHA256 != "" && m.Hardware.Devices.UEFI {
		if err := j.putVariables(ctx, m.NVRAMOf(c.To), f); err != nil {
			return fmt.Errorf("%s: %w", f.Path, err)
		}
	}
	file, err := c.From.File.Open()
	if err != nil {
		return err
	}
	defer file.Close()
	if err := j.putDisk(ctx, j.host, diskOf(j.site, c.To), file, c.From.File.Size); err != nil {
		return fmt.Errorf("%s: %w", c.From.File.Path, err)
	}
	return nil
}

func (j *job) putVariables(ctx context.Context, volume string, f image.File) error {
	file, err := f.Open()
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(maxVariables)))
	if err != nil {
		return err
	}
	return j.host.PutSeed(ctx, volume, data)
}

// maxVariables is several times the largest store of UEFI variables.
const maxVariables = 8 * inventory.MiB

// copyVariables copies volumes of UEFI variables, but for one. A machine has none before its first start.
func (j *job) copyVariables(ctx context.Context, from, to *station, volumes, as []string, except string) error {
	for i, volume := range volumes {
		if volume == except {
			continue
		}
		data, err := from.Seed(ctx, volume, maxVariables)
		if err == nil {
			err = to.PutSeed(ctx, as[i], data)
		}
		if err != nil && !errors.Is(err, hypervisor.ErrNoVolume) {
			return fmt.Errorf("copy the UEFI variables %s: %w", volume, err)
		}
	}
	return nil
}

func (j *job) copyDisk(ctx context.Context, from, to *station, volume string, as hypervisor.Overlay) (inventory.Bytes, error) {
	file, length, err := from.Read(ctx, volume)
	if err == nil {
		defer file.Close()
		err = j.putDisk(ctx, to, as, file, length)
	}
	if err != nil {
		return 0, fmt.Errorf("copy disk %s: %w", volume, err)
	}
	return length, nil
}

func (j *job) putDisk(ctx context.Context, to *station, as hypervisor.Overlay, file io.Reader, length inventory.Bytes) error {
	progress := Copy{What: j.task.Pod.Target().String(), Host: to.name, Size: length}
	defer j.meter.copying(Copy{What: progress.What, Host: to.name})
	return to.PutDisk(ctx, as, io.TeeReader(file, &tracker{&j.meter, progress}), length)
}
