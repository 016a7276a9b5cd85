package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gofrs/flock"

	"vclab/hypervisor"
	"vclab/internal/control"
	"vclab/internal/image"
	"vclab/internal/lab"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

// perHost is how many pods are copied on a host at once: one is read while the next is made.
const perHost = 2

// Exporter writes archives under Dir, as LAB/SEAT/TIME.
type Exporter struct {
	*control.Controller
	Desk *control.Desk
	Site lab.Site
	Dir  string
	// Keep, unless 0, is how many of each seat's archives stay.
	Keep int
	// Reread has it verify an archive that it would otherwise keep on its files' sizes alone.
	Reread bool
	// Ended, if set, is called as each pod's export ends, by one goroutine at a time.
	Ended func(Result)
}

// Subject is a pod, or with a Machine in its Target just that one.
type Subject struct {
	reconcile.Target
	Pod *reconcile.Pod
}

// State is how an export ended.
type State string

// The states.
const (
	Written   State = "written"
	Unchanged State = "unchanged"
	Failed    State = "failed"
)

// Result is what came of one Subject.
type Result struct {
	reconcile.Target
	State State           `json:"state"`
	Path  string          `json:"path,omitempty"`
	Size  inventory.Bytes `json:"bytes"`
	Error string          `json:"error,omitempty"`
}

// Export archives each subject that has changed since its latest archive. No subject's failure stops another's export.
func (e *Exporter) Export(ctx context.Context, subjects []Subject) ([]Result, error) {
	if err := os.MkdirAll(e.Dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(e.Dir, ".lock"))
	if locked, err := lock.TryLock(); err != nil || !locked {
		return nil, cmp.Or(err, fmt.Errorf("another export to %s is under way", e.Dir))
	}
	defer lock.Close()
	results := make([]Result, len(subjects))
	for i, s := range subjects {
		// This stands only if no host's worker takes it.
		results[i] = Result{Target: s.Target, State: Failed, Error: "it is on " + s.Pod.Host + ", which lab.toml no longer has"}
	}
	var wg sync.WaitGroup
	var mu sync.Mutex
	for _, spec := range e.Site.Hosts {
		host, slots := e.Dial(e.Config(e.Site, spec)), make(chan struct{}, perHost)
		defer host.Close()
		for i, s := range subjects {
			if s.Pod.Host != spec.Name {
				continue
			}
			wg.Go(func() {
				r := (&export{Exporter: e, Subject: s, host: host}).run(ctx, slots)
				mu.Lock()
				defer mu.Unlock()
				if results[i] = r; e.Ended != nil {
					e.Ended(r)
				}
			})
		}
	}
	wg.Wait()
	return results, ctx.Err()
}

// export is that of one Subject.
type export struct {
	*Exporter
	Subject
	host control.Host
	// previous is nil unless the seat's latest archive is sound.
	previous *Archive
}

// seatDir keeps the archives of one machine apart, so that they never pass for the whole pod's, nor push those out.
func (x *export) seatDir() string {
	if x.Machine != "" && len(x.Pod.Machines) > 1 {
		return filepath.Join(x.Dir, x.Lab, x.Seat+"+"+x.Machine)
	}
	return filepath.Join(x.Dir, x.Lab, x.Seat)
}

func (x *export) run(ctx context.Context, slots chan struct{}) Result {
	a, err := x.update(ctx, slots)
	if err == nil {
		err = prune(x.seatDir(), x.Keep)
	}
	switch {
	case err != nil:
		return Result{Target: x.Target, State: Failed, Error: err.Error()}
	case a == x.previous:
		return Result{x.Target, Unchanged, a.Dir, a.Size(), ""}
	}
	return Result{x.Target, Written, a.Dir, a.Size(), ""}
}

// update returns an archive that is up to date, which may be the previous one.
func (x *export) update(ctx context.Context, slots chan struct{}) (*Archive, error) {
	if x.previous = x.latest(); x.previous != nil && !x.Reread && x.unchanged(ctx) {
		return x.previous, nil
	}
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if x.previous != nil && x.Reread {
		if x.previous.Verify(ctx) != nil {
			x.previous = nil
		} else if x.unchanged(ctx) {
			return x.previous, nil
		}
	}
	loan, err := x.Desk.Still(ctx, x.Target)
	if err != nil {
		return nil, err
	}
	// The archive is no worse if its copy has to wait for the next apply to be removed.
	defer loan.Return() //nolint:errcheck // as above
	if loan.Pod.Host != x.Pod.Host {
		return nil, errors.New("it has just moved; export it again")
	}
	x.Pod = &loan.Pod
	return x.write(ctx)
}

func (x *export) latest() *Archive {
	dirs, _ := history(x.seatDir())
	if len(dirs) == 0 {
		return nil
	}
	a, err := open(dirs[len(dirs)-1])
	if err != nil || slices.ContainsFunc(a.files(), func(f File) bool { return a.present(f) != nil }) {
		return nil
	}
	return a
}

// machines returns those that are to be in the archive.
func (x *export) machines() (all []*reconcile.Machine) {
	for i := range x.Pod.Machines {
		if m := &x.Pod.Machines[i]; x.Pod.InStill(m, x.Target) {
			all = append(all, m)
		}
	}
	return all
}

// archived returns the disk of that version in the previous archive, if it has it.
func (x *export) archived(version string) (File, bool) {
	for i := 0; x.previous != nil && i < len(x.previous.Machines); i++ {
		disks := x.previous.Machines[i].Disks
		if at := slices.IndexFunc(disks, func(d Disk) bool { return d.Version == version }); at >= 0 {
			return disks[at].File, true
		}
	}
	return File{}, false
}

// unchanged is whether the previous archive has every disk as it is now. If the host cannot say, it has not.
func (x *export) unchanged(ctx context.Context) bool {
	for _, m := range x.machines() {
		if _, err := x.host.Flush(ctx, m.UUID); err != nil {
			return false
		}
		for _, r := range m.Present(x.Pod.Host, x.Now()) {
			version, err := x.host.Version(ctx, r.Disk)
			if _, has := x.archived(version); err != nil || !has {
				return false
			}
		}
	}
	return true
}

func (x *export) write(ctx context.Context) (a *Archive, err error) {
	machines, changed := x.machines(), false
	for _, m := range machines {
		if m.Still == nil {
			return nil, errors.New("its copy was taken away before it could be read; export it again")
		}
		changed = changed || slices.ContainsFunc(m.Still.Disks, func(r reconcile.Remnant) bool { _, has := x.archived(r.Version); return !has })
	}
	if len(machines) == 0 {
		return nil, errors.New("it has no disk yet")
	}
	if !changed {
		return x.previous, nil
	}
	d, err := newDraft(x.seatDir(), Manifest{Format: Format, Lab: x.Lab, Seat: x.Seat, Taken: machines[0].Still.Disks[0].Retired, Loan: x.Pod.Loan}, x.previous)
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(d.Dir)
	for _, m := range machines {
		archived, err := x.writeMachine(ctx, d, m)
		if err == nil {
			_, err = d.Parcel(archived)
		}
		if err != nil {
			return nil, err
		}
		d.Machines = append(d.Machines, archived)
	}
	return &d.Archive, d.commit()
}

func (x *export) writeMachine(ctx context.Context, d *draft, m *reconcile.Machine) (Machine, error) {
	own := m.Still.Disks[0]
	out := Machine{
		Name: m.Name, CPUs: m.Hardware.Size.CPUs, Memory: m.Hardware.Size.Memory, Devices: m.Hardware.Devices,
		Image: own.Image.Name, Instance: own.Instance, Ready: own.Ready, Cmdline: own.Image.Cmdline,
	}
	for _, r := range m.Still.Disks {
		name := m.Name + ".qcow2"
		if r.Data != "" {
			name = m.Name + "." + r.Data + ".qcow2"
		}
		old, _ := x.archived(r.Version)
		f, err := x.fetch(ctx, d, r.Disk, name, old)
		if err != nil {
			return out, err
		}
		out.Disks = append(out.Disks, Disk{f, r.Data, r.Version})
	}
	var errs [3]error
	out.Kernel, errs[0] = x.fetchImage(ctx, d, own.Image.Kernel, m.Name+".kernel")
	out.Initrd, errs[1] = x.fetchImage(ctx, d, own.Image.Initrd, m.Name+".initrd")
	if volume := m.NVRAMOf(own); volume != "" {
		// A machine has none before its first start. If the whole copy has been taken away, its disk went first.
		if out.Variables, errs[2] = x.fetch(ctx, d, volume, m.Name+".nvram", File{}); errors.Is(errs[2], hypervisor.ErrNoVolume) {
			_, errs[2] = x.host.Version(ctx, own.Disk)
		}
	}
	return out, cmp.Or(errs[:]...)
}

func (x *export) fetchImage(ctx context.Context, d *draft, want image.File, name string) (f File, err error) {
	if want.SHA256 == "" {
		return f, nil
	}
	if x.previous != nil {
		files := x.previous.files()
		if i := slices.IndexFunc(files, func(f File) bool { return f.SHA256 == want.SHA256 }); i >= 0 {
			f = files[i]
		}
	}
	volume, _ := reconcile.FileVolume(x.Site.Name, want)
	if f, err = x.fetch(ctx, d, volume, name, f); err == nil && f.SHA256 != want.SHA256 {
		err = fmt.Errorf("volume %s %w", volume, hypervisor.ErrDiffers)
	}
	return f, err
}

// fetch adds a volume to the draft. old, unless it is zero, is a file of the previous archive with the same content.
func (x *export) fetch(ctx context.Context, d *draft, volume, name string, old File) (File, error) {
	if old != (File{}) {
		if f, linked := d.reuse(old, name); linked {
			return f, nil
		}
	}
	content, _, err := x.host.Read(ctx, volume)
	if err != nil {
		return File{}, err
	}
	defer content.Close()
	return d.add(ctx, name, content)
}
