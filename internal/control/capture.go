package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"vclab/internal/image"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

// Capture asks for a machine's disk to become the current version of an image.
type Capture struct {
	Machine reconcile.Target
	// Image, if empty, is the one that the machine was made from.
	Image string
	// Generalised is the person's word that the disk holds nothing of its seat's, so that it is taken as it is.
	Generalised bool
	// Dir is the state folder.
	Dir, Who string
	Progress func(stage string)
}

const (
	// captureLock is held for as long as anything of a capture's exists. Without a holder, all that is scrap.
	captureLock = "capture"
	// byCapture ends the signature of a capture's requests.
	byCapture = " (image capture)"
)

// Capture makes the new version. The machine is only copied, and goes on as it was.
func (c *Controller) Capture(ctx context.Context, o Capture) (image.Version, error) {
	unlock, err := c.Cache.Lock(ctx, captureLock, image.AloneOrNot)
	if errors.Is(err, image.ErrBusy) {
		return image.Version{}, errors.New("another capture is under way; try again when it has ended")
	} else if err != nil {
		return image.Version{}, err
	}
	defer unlock()
	unshare, err := c.Cache.Lock(ctx, imagesLock, image.Shared)
	if err != nil {
		return image.Version{}, err
	}
	defer unshare()
	cat, err := c.catalogue(ctx, true)
	if err != nil {
		return image.Version{}, err
	}
	if err := c.dropCapture(ctx, &cat.in); err != nil {
		return image.Version{}, err
	}
	if err := c.admitCapture(cat, &o); err != nil {
		return image.Version{}, err
	}

	o.Progress("copying the disk of " + o.Machine.String())
	desk := c.OpenDesk(ctx, o.Dir, "vclab image capture", o.Who+byCapture)
	defer desk.Close()
	loan, err := desk.Still(ctx, o.Machine)
	if err != nil {
		return image.Version{}, fmt.Errorf("copy the disk of %s: %w", o.Machine, err)
	}
	v, err := c.develop(ctx, cat, &loan.Pod, o)
	if left := loan.Return(); left != nil {
		err = errors.Join(err, fmt.Errorf("the copy of the disk is left for the next apply to remove: %w", left))
	}
	return v, err
}

// admitCapture refuses, before any copy is made, what could not end in a version.
func (c *Controller) admitCapture(cat *catalogue, o *Capture) error {
	p, err := c.Store.Pod(o.Machine)
	if err != nil {
		return err
	}
	m := p.Machine(o.Machine.Machine)
	if m == nil || !m.Built {
		return fmt.Errorf("%s has no disk yet; run vclab apply", o.Machine)
	}
	o.Image = cmp.Or(o.Image, m.Image.Name)
	if _, err := cat.named(o.Image); err != nil {
		return err
	}
	if r, ok := cat.intake.images[o.Image]; !ok || r.err != nil {
		return cmp.Or(r.err, fmt.Errorf("no valid lab uses the image %s; see vclab validate", o.Image))
	}
	if err := cat.fits(image.Image{Name: o.Image, VirtualSize: m.Hardware.Size.Disk}); err != nil || o.Generalised {
		return err
	}
	u, survey := reconcile.Usages(cat.in)[p.Host], cat.in.Surveys[p.Host]
	if u.Problem != "" {
		return fmt.Errorf("host %s: %s", p.Host, u.Problem)
	}
	free := u.Capacity.Memory
	for _, d := range survey.Domains {
		if d.Power.Active() && d.Name != captureDomain(cat.in.Site.Name) {
			free -= d.Memory
		}
	}
	if need := m.Hardware.Size.Memory; free < need {
		return fmt.Errorf("a copy of %s must boot on %s to be cleaned, and needs %s of memory where %s is free; stop it, or something else", o.Machine, p.Host, need, max(free, 0))
	}
	return nil
}

// develop turns a machine's Still into a version.
func (c *Controller) develop(ctx context.Context, cat *catalogue, p *reconcile.Pod, o Capture) (_ image.Version, err error) {
	m := p.Machine(o.Machine.Machine)
	if m == nil || m.Still == nil {
		return image.Version{}, fmt.Errorf("the copy of %s was taken away; try again", o.Machine)
	}
	own := m.Still.Disks[slices.IndexFunc(m.Still.Disks, func(r reconcile.Remnant) bool { return r.Data == "" })]
	w, err := c.washroom(cat.in.Site, own.Host)
	if err != nil {
		return image.Version{}, err
	}
	defer w.Close()
	volume, secret := own.Disk, ""
	if !o.Generalised {
		defer func() { err = errors.Join(err, w.clear(context.WithoutCancel(ctx))) }()
		if volume, err = w.clean(ctx, p, m, o.Progress); err != nil {
			return image.Version{}, fmt.Errorf("%s is not captured, because its copy could not be cleaned: %w", o.Machine, err)
		}
		secret = p.Password
	}
	o.Progress("fetching the image")
	img, err := c.fetchCapture(ctx, w, volume, o.Image, secret)
	if err != nil {
		return image.Version{}, fmt.Errorf("%s is not captured: %w", o.Machine, err)
	}
	// The disk goes with the kernel that it was prepared under.
	img.Kernel, img.Initrd, img.Cmdline = m.Image.Kernel, m.Image.Initrd, m.Image.Cmdline
	h, err := c.Store.ChangeImage(o.Image, func(h *image.History) {
		// An apply may have read a later source in the meantime.
		if h.Source == 0 || h.Last <= historyOf(cat.histories, o.Image).Last {
			cat.intake.images[o.Image].update(h)
		}
		h.Capture(img, o.Machine.String(), c.Now())
	})
	v, _ := h.Version(h.Current)
	return v, err
}

// fetchCapture brings a volume into the cache, unless it holds the secret.
func (c *Controller) fetchCapture(ctx context.Context, h Host, volume, name, secret string) (image.Image, error) {
	disk, _, err := h.Read(ctx, volume)
	if err != nil {
		return image.Image{}, err
	}
	defer disk.Close()
	return c.Cache.Keep(ctx, name, disk, func(f image.File) error {
		if secret != "" {
			if found, err := f.Contains(secret); err != nil || found {
				return cmp.Or(err, errors.New("the seat's password is still on the disk; remove the file that has it (grep -r finds it), and try again"))
			}
		}
		file := poolFile("", f)
		file.Volume = volume
		return h.Verify(ctx, file)
	})
}

// dropCapture removes what a capture that was killed has left. The caller holds the captureLock.
func (c *Controller) dropCapture(ctx context.Context, in *reconcile.Input) error {
	requests, hosts := captureRemains(in)
	errs := []error{c.Cache.Abandon()}
	for _, name := range hosts {
		w, err := c.washroom(in.Site, name)
		if err == nil {
			err = w.clear(ctx)
			w.Close()
		}
		errs = append(errs, err)
	}
	if len(requests) > 0 {
		errs = append(errs, c.Store.Withdraw(requests))
	}
	return errors.Join(errs...)
}

func captureRemains(in *reconcile.Input) (requests []int64, hosts []string) {
	for _, i := range in.Intents {
		if i.Wish == reconcile.WishStill && strings.HasSuffix(i.By, byCapture) {
			requests = append(requests, i.ID)
		}
	}
	prefix := captureVolume(in.Site.Name, "")
	for _, h := range in.Site.Hosts {
		seen := in.Seen[h.Name]
		if slices.ContainsFunc(seen.Pool.Volumes, func(v inventory.Volume) bool { return strings.HasPrefix(v.Name, prefix) }) ||
			slices.ContainsFunc(seen.Domains, func(d inventory.Domain) bool { return d.UUID == captureUUID(in.Site.Name) }) {
			hosts = append(hosts, h.Name)
		}
	}
	return requests, hosts
}

// tidyCapture clears up after a capture that was killed. What it cannot remove now, the next run does.
func (r *run) tidyCapture(ctx context.Context, f fleet) (err error) {
	if requests, hosts := captureRemains(&r.in); len(requests)+len(hosts) == 0 {
		return nil
	}
	// Another controller's capture is none of this one's business.
	if _, blocked := reconcile.Obstacles(r.in); blocked {
		return nil
	}
	unlock, err := r.Cache.Lock(ctx, captureLock, image.AloneOrNot)
	if errors.Is(err, image.ErrBusy) {
		return nil
	} else if err != nil {
		return err
	}
	defer unlock()
	if err := r.dropCapture(ctx, &r.in); err != nil {
		r.Log.Warn().Err(err).Msg("clear up after a capture")
	}
	r.look(ctx, f, &r.in, true)
	r.in.Intents, err = r.Store.Intents()
	return err
}
