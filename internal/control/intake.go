package control

import (
	"context"
	"errors"
	"slices"
	"sync"

	"vclab/internal/image"
	"vclab/internal/lab"
	"vclab/internal/reconcile"
	"vclab/internal/store"
)

// intake is a spec on its way to being accepted. Its images are read in the
// background, since one of them may be a long download.
type intake struct {
	spec lab.Spec
	err  error
	// done is closed when all images have been read.
	done chan struct{}

	mu       sync.Mutex
	images   map[string]resolved
	recorded map[string]bool
	// scope, unless empty, has the only labs that are of interest.
	scope []reconcile.Target
}

type resolved struct {
	reading
	// image is the current version, which after a capture or a roll-back is not the source.
	image image.Image
	err   error
	// accepted is set once a lab has been accepted with it.
	accepted bool
}

// resolve reads an image's source, and says which version is then current.
func (c *Controller) resolve(ctx context.Context, source lab.Image, pinned []image.Image) (r resolved) {
	r.reading = reading{from: image.Origin(source.Disk), at: c.Now(), pinned: pinned}
	if r.source, r.err = c.Resolve(ctx, source); r.err != nil {
		return r
	}
	var histories []image.History
	histories, r.err = c.Store.Images()
	h := historyOf(histories, source.Name)
	if r.update(&h); h.Current == 0 {
		r.image = r.source
	} else {
		r.image = h.Image()
	}
	return r
}

// record stores the versions that accept has taken in, each once.
func (in *intake) record(s *store.Store) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	for name, r := range in.images {
		if r.accepted && !in.recorded[name] {
			if _, err := s.ChangeImage(name, r.update); err != nil {
				return err
			}
			in.recorded[name] = true
		}
	}
	return nil
}

// read loads the spec, and sets about reading its images. The caller waits for done.
func (c *Controller) read(ctx context.Context, r *reconcile.Input) *intake {
	in := &intake{done: make(chan struct{}), images: map[string]resolved{}, recorded: map[string]bool{}, scope: r.Scope}
	if in.spec, in.err = c.load(&r.Records); in.err != nil {
		close(in.done)
		return in
	}
	var wg sync.WaitGroup
	begun, pins := map[string]bool{}, pinned(&r.Records)
	for _, l := range in.spec.Labs {
		for _, source := range l.Images() {
			if begun[source.Name] || !in.concerns(l.Name) {
				continue
			}
			begun[source.Name] = true
			wg.Go(func() {
				img := c.resolve(ctx, source, pins[source.Name])
				in.mu.Lock()
				defer in.mu.Unlock()
				in.images[source.Name] = img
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
			for _, source := range l.Images() {
				img := in.images[source.Name]
				img.accepted = true
				in.images[source.Name] = img
			}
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
