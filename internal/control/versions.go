package control

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"vclab/internal/image"
	"vclab/internal/lab"
	"vclab/internal/reconcile"
)

// imagesLock keeps purge from the images while a verb outside the reconciler's lock counts on them.
const imagesLock = "images"

// Rider is a disk that is on an image.
type Rider struct {
	reconcile.Target
	// Kind is "machine", "trash", "snapshot", or "copy" for one that a request has made or is to make.
	Kind string `json:"kind"`
	// Name is a snapshot's, or the id of a disk in the trash.
	Name string `json:"name,omitempty"`

	volume string
	image  image.Image
}

// on is whether it is on that version of that image. A CD is known only by its content.
func (r Rider) on(img image.Image) bool {
	return r.image.Name == img.Name && r.image.Same(img) || r.image.Name == "" && r.image.Disk.SHA256 == img.Disk.SHA256
}

// riders lists all that the ledger has on any image. A machine's CD counts as a second rider.
func riders(r *reconcile.Records) (all []Rider) {
	for i := range r.Pods {
		p := &r.Pods[i]
		for j := range p.Machines {
			m := &p.Machines[j]
			t, kind := p.TargetOf(m), "machine"
			if !m.Live() {
				kind = "trash"
			}
			all = append(all, Rider{t, kind, "", m.Disk, m.Image})
			if m.Hardware.ISO.SHA256 != "" {
				all = append(all, Rider{t, kind, "", m.Disk, image.Image{Disk: m.Hardware.ISO}})
			}
			for _, d := range m.Left {
				if d.Trashed() {
					all = append(all, Rider{t, "trash", d.ID, d.Disk, d.Image})
				} else {
					all = append(all, Rider{t, "snapshot", d.Snapshot, d.Disk, d.Image})
				}
			}
			for _, copies := range []*reconcile.Copies{m.Next, m.Still} {
				for k := 0; copies != nil && k < len(copies.Disks); k++ {
					all = append(all, Rider{t, "copy", "", copies.Disks[k].Disk, copies.Disks[k].Image})
				}
			}
		}
	}
	for _, i := range r.Intents {
		for k := 0; i.Parcel != nil && !i.Settled && k < len(i.Parcel.Disks); k++ {
			all = append(all, Rider{i.Target, "copy", "", "", i.Parcel.Disks[k].Image})
		}
	}
	return all
}

// pinned returns the distinct images that the ledger names, by name.
func pinned(r *reconcile.Records) map[string][]image.Image {
	byName := map[string][]image.Image{}
	add := func(img image.Image) {
		if img.Disk.SHA256 != "" && !slices.ContainsFunc(byName[img.Name], img.Same) {
			byName[img.Name] = append(byName[img.Name], img)
		}
	}
	for _, rider := range riders(r) {
		add(rider.image)
	}
	for i := range r.Labs {
		for _, img := range r.Labs[i].Images {
			add(img)
		}
	}
	return byName
}

// reading is an image's source as lab.toml gave it at some time.
type reading struct {
	source image.Image
	from   string
	at     time.Time
	pinned []image.Image
}

// update is the one rule for what is current: those who only look apply it to a copy of the history.
func (r reading) update(h *image.History) {
	for _, img := range r.pinned {
		h.Adopt(img, r.at)
	}
	// validate downloads nothing, and so may not know the content.
	if r.source.Disk.SHA256 != "" {
		h.Follow(r.source, r.from, r.at)
	}
}

func historyOf(all []image.History, name string) image.History {
	if i := slices.IndexFunc(all, func(h image.History) bool { return h.Name == name }); i >= 0 {
		return all[i]
	}
	return image.History{Name: name}
}

// catalogue is the site's images as the next apply would have them.
type catalogue struct {
	in        reconcile.Input
	intake    *intake
	faults    Faults
	histories []image.History // by name
}

// catalogue reads lab.toml and its images, and then looks at the hosts, or with facts surveys them.
func (c *Controller) catalogue(ctx context.Context, facts bool) (*catalogue, error) {
	records, err := c.Store.Records()
	if err != nil {
		return nil, err
	}
	cat := &catalogue{in: c.input(records)}
	cat.intake = c.read(ctx, &cat.in)
	<-cat.intake.done
	if cat.faults = cat.intake.accept(&cat.in); cat.in.Site.Name == "" {
		return nil, cat.faults.File
	}
	if cat.histories, err = c.Store.Images(); err != nil {
		return nil, err
	}
	for name, r := range cat.intake.images {
		h := historyOf(cat.histories, name)
		if r.update(&h); len(h.Versions) > 0 {
			cat.histories = append(slices.DeleteFunc(cat.histories, func(o image.History) bool { return o.Name == name }), h)
		}
	}
	slices.SortFunc(cat.histories, func(a, b image.History) int { return strings.Compare(a.Name, b.Name) })
	f := c.dial(cat.in.Site)
	defer f.close()
	c.look(ctx, f, &cat.in, facts)
	return cat, ctx.Err()
}

// named returns the histories with those names, or with none all.
func (cat *catalogue) named(names ...string) (found []image.History, err error) {
	if len(names) == 0 {
		return cat.histories, nil
	}
	var known []string
	for _, h := range cat.histories {
		if known = append(known, h.Name); slices.Contains(names, h.Name) {
			found = append(found, h)
		}
	}
	for _, name := range names {
		switch {
		case slices.Contains(known, name):
		case cat.intake.images[name].err != nil:
			return nil, cat.intake.images[name].err
		case len(known) == 0:
			return nil, fmt.Errorf("no lab uses an image %q, nor any other", name)
		default:
			return nil, fmt.Errorf("no lab uses an image %q; there is %s", name, strings.Join(known, ", "))
		}
	}
	return found, nil
}

// holders returns the hosts that have verified copies of all the files.
func (cat *catalogue) holders(files ...image.File) []string {
	hosts := []string{}
	for _, h := range cat.in.Site.Hosts {
		if !slices.ContainsFunc(files, func(f image.File) bool { return !staged(cat.in.Site.Name, cat.in.Seen[h.Name].Pool, f) }) {
			hosts = append(hosts, h.Name)
		}
	}
	return hosts
}

func (cat *catalogue) silent() (hosts []string) {
	for _, h := range cat.in.Site.Hosts {
		if !cat.in.Seen[h.Name].Answered {
			hosts = append(hosts, h.Name)
		}
	}
	return hosts
}

// fits refuses a version that would make a lab invalid.
func (cat *catalogue) fits(img image.Image) error {
	for _, l := range cat.intake.spec.Labs {
		for _, m := range l.Machines {
			if m.Image.Name == img.Name && m.Disk != 0 && m.Disk < img.VirtualSize {
				return fmt.Errorf("the image would be %s, more than the %s disk of labs.%s, machine %s; raise disk or leave it out", img.VirtualSize, m.Disk, l.Name, m.Name)
			}
		}
	}
	return nil
}

func uses(l lab.Lab, name string) bool {
	return slices.ContainsFunc(l.Images(), func(i lab.Image) bool { return i.Name == name })
}

// Edition is a version of an image, with where it is and what is on it.
type Edition struct {
	image.Version
	Current bool
	// Local is whether the controller has its files.
	Local  bool
	Hosts  []string
	Riders []Rider
}

// Editions returns the versions of the named images, or of all, and the hosts that could not be asked.
func (c *Controller) Editions(ctx context.Context, names ...string) (all []Edition, silent []string, _ Faults, _ error) {
	cat, err := c.catalogue(ctx, false)
	if err != nil {
		return nil, nil, Faults{}, err
	}
	histories, err := cat.named(names...)
	everyone := riders(&cat.in.Records)
	for _, h := range histories {
		for _, v := range h.Versions {
			e := Edition{Version: v, Current: v.Number == h.Current, Hosts: cat.holders(v.Image.Files()...)}
			e.Local = !slices.ContainsFunc(v.Image.Files(), func(f image.File) bool { return !c.Cache.Intact(ctx, h.Name, f) })
			for _, r := range everyone {
				if r.on(v.Image) {
					e.Riders = append(e.Riders, r)
				}
			}
			all = append(all, e)
		}
	}
	return all, cat.silent(), cat.faults, err
}

// Rollback makes a version current: with the number 0, the one before the current one. No machine changes.
func (c *Controller) Rollback(ctx context.Context, name string, number int) (image.Version, Faults, error) {
	unlock, err := c.Cache.Lock(ctx, imagesLock, image.Shared)
	if err != nil {
		return image.Version{}, Faults{}, err
	}
	defer unlock()
	cat, err := c.catalogue(ctx, true)
	if err != nil {
		return image.Version{}, Faults{}, err
	}
	v, err := c.restorable(ctx, cat, name, number)
	if err == nil {
		_, err = c.Store.ChangeImage(name, func(h *image.History) {
			cat.intake.images[name].update(h)
			h.Choose(v.Number, c.Now())
		})
	}
	return v, cat.faults, err
}

func (c *Controller) restorable(ctx context.Context, cat *catalogue, name string, number int) (image.Version, error) {
	found, err := cat.named(name)
	if err != nil {
		return image.Version{}, err
	}
	v, ok := found[0].Version(number)
	if number == 0 {
		if v, ok = found[0].Previous(); !ok {
			return v, fmt.Errorf("image %s has no version before %d, which is current", name, found[0].Current)
		}
	}
	if !ok {
		return v, fmt.Errorf("image %s has no version %d; see vclab image list %[1]s", name, number)
	}
	for _, f := range v.Image.Files() {
		if len(cat.holders(f)) == 0 && !c.Cache.Intact(ctx, name, f) {
			return v, errors.Join(fmt.Errorf("version %d of %s: %w", v.Number, name, noCopy(f, cat.silent())), ctx.Err())
		}
	}
	return v, cat.fits(v.Image)
}
