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
	// scope, unless empty, has the only labs that are of interest.
	scope []reconcile.Target
}

type resolved struct {
	image image.Image
	err   error
}

// read loads the spec, and sets about reading its images. The caller waits for done.
func (c *Controller) read(ctx context.Context, r *reconcile.Input) *intake {
	in := &intake{done: make(chan struct{}), images: map[string]resolved{}, scope: r.Scope}
	if in.spec, in.err = c.load(&r.Records); in.err != nil {
		close(in.done)
		return in
	}
	var wg sync.WaitGroup
	begun := map[string]bool{}
	for _, l := range in.spec.Labs {
		for _, source := range l.Images() {
			if begun[source.Name] || !in.concerns(l.Name) {
				continue
			}
			begun[source.Name] = true
			wg.Go(func() {
				img, err := c.Resolve(ctx, source)
				in.mu.Lock()
				defer in.mu.Unlock()
				in.images[source.Name] = resolved{img, err}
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

func (in *intake) concerns(name string) bool { return reconcile.Target{Lab: name}.In(in.scope) }

// accept puts into r all of the spec that is sound and has been read.
func (in *intake) accept(r *reconcile.Input) Faults {
	r.Unread, r.Invalid = map[string]bool{}, map[string]bool{}
	if in.err != nil {
		for i := range r.Labs {
			r.Invalid[r.Labs[i].Name] = true
		}
		return Faults{File: in.err}
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	f := Faults{Labs: slices.Clone(in.spec.Invalid)}
	var labs []reconcile.Lab
	var keep []string
	for _, l := range in.spec.Labs {
		switch accepted, err := in.withImages(l); {
		case !in.concerns(l.Name):
			keep = append(keep, l.Name)
		case errors.Is(err, errUnread):
			keep, r.Unread[l.Name] = append(keep, l.Name), true
		case err != nil:
			f.Labs = append(f.Labs, lab.Invalid{Lab: l.Name, Err: err})
		default:
			labs = append(labs, accepted)
		}
	}
	for _, invalid := range f.Labs {
		keep, r.Invalid[invalid.Lab] = append(keep, invalid.Lab), true
	}
	r.Accept(in.spec.Site, labs, keep)
	return f
}

var errUnread = errors.New("an image is still being read")

func (in *intake) withImages(l lab.Lab) (reconcile.Lab, error) {
	var images []image.Image
	for _, source := range l.Images() {
		r, ok := in.images[source.Name]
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
