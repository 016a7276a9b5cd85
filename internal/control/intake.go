package control

import (
	"context"
	"errors"
	"slices"
	"sync"

	"vclab/internal/image"
	"vclab/internal/lab"
	"vclab/internal/reconcile"
)

// intake is a spec on its way to being accepted. Its images are read in the
// background, since one of them may be a long download.
type intake struct {
	spec lab.Spec
	err  error
	// done is closed when all images have been read.
	done chan struct{}

	mu     sync.Mutex
	images map[string]resolved
}

type resolved struct {
	image image.Image
	err   error
}

// read loads the spec, and sets about reading its images. The caller waits for done.
func (c *Controller) read(ctx context.Context, r *reconcile.Records) *intake {
	in := &intake{done: make(chan struct{}), images: map[string]resolved{}}
	if in.spec, in.err = c.load(r); in.err != nil {
		close(in.done)
		return in
	}
	var wg sync.WaitGroup
	begun := map[string]bool{}
	for _, l := range in.spec.Labs {
		for _, m := range l.Machines {
			if begun[m.Image.Name] {
				continue
			}
			begun[m.Image.Name] = true
			wg.Go(func() {
				img, err := c.Resolve(ctx, m.Image)
				in.mu.Lock()
				defer in.mu.Unlock()
				in.images[m.Image.Name] = resolved{img, err}
			})
		}
	}
	go func() {
		wg.Wait()
		close(in.done)
	}()
	return in
}

func (c *Controller) load(r *reconcile.Records) (lab.Spec, error) {
	spec, err := c.Load()
	if err == nil {
		err = r.CheckSite(spec.Site)
	}
	return spec, err
}

// accept puts into r all of the spec that is sound and has been read. It returns
// whether that is the whole of it.
func (in *intake) accept(r *reconcile.Records) (f Faults, whole bool) {
	if in.err != nil {
		return Faults{File: in.err}, true
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	f.Labs, whole = slices.Clone(in.spec.Invalid), true
	var labs []reconcile.Lab
	var keep []string
	for _, l := range in.spec.Labs {
		switch accepted, err := in.withImages(l); {
		case errors.Is(err, errUnread):
			keep, whole = append(keep, l.Name), false
		case err != nil:
			f.Labs = append(f.Labs, lab.Invalid{Lab: l.Name, Err: err})
		default:
			labs = append(labs, accepted)
		}
	}
	for _, invalid := range f.Labs {
		keep = append(keep, invalid.Lab)
	}
	r.Accept(in.spec.Site, labs, keep)
	return f, whole
}

var errUnread = errors.New("an image is still being read")

func (in *intake) withImages(l lab.Lab) (reconcile.Lab, error) {
	var images []image.Image
	for _, m := range l.Machines {
		r, ok := in.images[m.Image.Name]
		if !ok {
			return reconcile.Lab{}, errUnread
		}
		if r.err != nil {
			return reconcile.Lab{}, r.err
		}
		if !slices.Contains(images, r.image) {
			images = append(images, r.image)
		}
	}
	return reconcile.NewLab(l, images)
}
