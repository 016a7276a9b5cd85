package control

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"vclab/internal/image"
	"vclab/internal/reconcile"
)

// Collect destroys those of the listed files that are still litter, and returns them. The caller holds the Lock.
func (c *Controller) Collect(ctx context.Context, lock *Lock, o Collection, listed []Litter) (gone []Litter, holds []reconcile.Hold, err error) {
	unlock, err := c.Cache.Lock(ctx, imagesLock, image.AloneOrNot)
	if errors.Is(err, image.ErrBusy) {
		return nil, []reconcile.Hold{{Reason: "no image is purged while a vclab image command is at work", Remedy: "purge again later"}}, nil
	} else if err != nil {
		return nil, nil, err
	}
	defer unlock()
	o.Leaving = nil
	heap, err := c.FindLitter(ctx, o)
	if err != nil {
		return nil, nil, err
	}
	ledger, err := c.Ledger()
	if err != nil {
		return nil, nil, err
	}
	f := c.dial(ledger.Site)
	defer f.close()
	left := map[string]bool{}
	for _, l := range heap.Litter {
		if !slices.ContainsFunc(listed, func(o Litter) bool { return o.Host == l.Host && o.SHA256 == l.SHA256 }) {
			left[l.SHA256] = true
			continue
		}
		if lock.Beat(); l.Host == "" {
			err = c.Cache.Remove(heap.cached[l.SHA256])
		} else {
			err = unstage(ctx, f[l.Host], ledger.Site.Name, image.File{SHA256: l.SHA256})
		}
		if err != nil {
			left[l.SHA256], holds = true, append(holds, reconcile.Hold{Host: l.Host, Reason: fmt.Sprintf("remove the image file %.12s: %v", l.SHA256, err)})
			continue
		}
		gone = append(gone, l)
	}
	for _, v := range heap.spent {
		if slices.ContainsFunc(v.Image.Files(), func(f image.File) bool { return left[f.SHA256] }) {
			continue
		}
		if _, err := c.Store.ChangeImage(v.Image.Name, func(h *image.History) { h.Forget(v.Number) }); err != nil {
			return gone, holds, err
		}
	}
	return gone, holds, ctx.Err()
}

// unstage removes the mark first, so that it never vouches for a file that is not whole.
func unstage(ctx context.Context, h Host, site string, f image.File) error {
	volume, mark := reconcile.FileVolume(site, f)
	if err := h.DeleteVolume(ctx, mark); err != nil {
		return err
	}
	return h.DeleteVolume(ctx, volume)
}
