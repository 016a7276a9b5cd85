package control

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"vclab/internal/image"
	"vclab/internal/lab"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

// Litter is one copy of an image's file that nothing refers to.
type Litter struct {
	// Image and Version are unset for an upload that was interrupted.
	Image   string `json:"image,omitempty"`
	Version int    `json:"version,omitempty"`
	// Host is empty for the controller's cache.
	Host   string          `json:"host,omitempty"`
	SHA256 string          `json:"sha256"`
	Size   inventory.Bytes `json:"size_bytes"`
}

// Collection says which versions may go.
type Collection struct {
	// OlderThan is how long ago one must have stopped being current.
	OlderThan time.Duration
	// Captured lets go of those that were captured, and so exist nowhere else.
	Captured bool
	// Leaving names the volumes and domains that are about to be purged, and so keep nothing.
	Leaving map[string]bool
}

// Heap is what a Collection finds.
type Heap struct {
	Litter []Litter
	// Kept says, of what no machine in the ledger is on, why it stays.
	Kept []string

	// spent are the versions that have no copy but the Litter.
	spent []image.Version
	// cached has the files of the Litter that is in the cache, by digest.
	cached map[string]image.File
}

// FindLitter lists the image files that Collect would destroy. It changes nothing.
func (c *Controller) FindLitter(ctx context.Context, o Collection) (Heap, error) {
	ledger, err := c.Ledger()
	if err != nil {
		return Heap{}, err
	}
	histories, err := c.Store.Images()
	if err != nil || len(histories)+len(ledger.Hosts) == 0 {
		return Heap{}, err
	}
	if ledger.Faults.File != nil {
		return Heap{}, ledger.Faults.File
	}
	in, f := c.input(ledger.Records), c.dial(ledger.Site)
	defer f.close()
	c.look(ctx, f, &in, true)
	if holds, blocked := reconcile.Obstacles(in); blocked {
		return Heap{Kept: []string{"all images: " + Held(holds).Error()}}, ctx.Err()
	}
	s := sifting{Collection: o, in: &in, known: map[string]bool{}, needed: map[string]bool{}, ridden: map[string]bool{}, remains: map[string]bool{}}
	s.weigh(histories, ledger.Spec, c.Cache)
	s.ask(ctx, f)
	for _, h := range in.Site.Hosts {
		s.siftHost(h.Name)
	}
	s.siftCache(c.Cache)
	return s.Heap, ctx.Err()
}

// sifting is the work of FindLitter. Its sets are of digests, since versions may share files.
type sifting struct {
	Collection
	Heap
	in *reconcile.Input
	// old are the versions that may go.
	old []image.Version
	// known files are in some history, needed ones stay wherever they are whole, and ridden ones even where they are not.
	known, needed, ridden map[string]bool
	// remains has the files of which a host keeps a copy, and unsure is set if any host may.
	remains map[string]bool
	unsure  bool
	words   map[string]*word
}

// word is what a host says rests on its image files, or why it cannot be taken.
type word struct {
	users map[string][]string
	doubt string
}

func addFiles(set map[string]bool, img image.Image) {
	for _, f := range img.Files() {
		set[f.SHA256] = true
	}
}

func (s *sifting) keep(text string) {
	if !slices.Contains(s.Kept, text) {
		s.Kept = append(s.Kept, text)
	}
}

func title(v image.Version) string {
	return fmt.Sprintf("version %d of image %s", v.Number, v.Image.Name)
}

// weigh sorts the versions by what the ledger and lab.toml say.
func (s *sifting) weigh(histories []image.History, spec lab.Spec, cache image.Cache) {
	for _, r := range riders(&s.in.Records) {
		if !s.Leaving[r.volume] {
			addFiles(s.ridden, r.image)
			addFiles(s.needed, r.image)
		}
	}
	for i := range s.in.Labs {
		for _, img := range s.in.Labs[i].Images {
			addFiles(s.needed, img)
		}
	}
	// lab.toml may name a file in the cache, and not yet have been applied.
	named := func(v image.Version) bool {
		return slices.ContainsFunc(spec.Labs, func(l lab.Lab) bool {
			return slices.ContainsFunc(l.Images(), func(img lab.Image) bool { return cache.Gives(img.Disk, v.Image.Disk) })
		})
	}
	for _, h := range histories {
		for _, v := range h.Versions {
			addFiles(s.known, v.Image)
			switch {
			case v.Number == h.Current, v.Number == h.Source, s.pins(v.Image):
			case s.in.Now.Sub(v.Superseded) < s.OlderThan:
				s.keep(title(v) + ", which was current too recently (see --older-than)")
			case v.Captured && !s.Captured:
				s.keep(title(v) + ", which was captured and cannot be had again (see --captured)")
			case v.Captured && len(spec.Invalid) > 0:
				s.keep(title(v) + ", which was captured, and which the invalid lab " + spec.Invalid[0].Lab + " may name")
			case named(v) && !inForce(histories, v):
				s.keep(title(v) + ", which lab.toml names again")
			default:
				s.old = append(s.old, v)
				continue
			}
			addFiles(s.needed, v.Image)
		}
	}
}

// inForce is whether a version's disk is already that of some source, so that it stays without this version.
func inForce(histories []image.History, v image.Version) bool {
	return slices.ContainsFunc(histories, func(h image.History) bool {
		source, _ := h.Version(h.Source)
		return source.Image.Disk.SHA256 == v.Image.Disk.SHA256
	})
}

// pins is whether a disk or an accepted lab has that very image, and not only its files.
func (s *sifting) pins(img image.Image) bool {
	return slices.ContainsFunc(riders(&s.in.Records), func(r Rider) bool {
		return !s.Leaving[r.volume] && r.on(img)
	}) || slices.ContainsFunc(s.in.Labs, func(l reconcile.Lab) bool { return slices.ContainsFunc(l.Images, img.Same) })
}

// files returns the digests of the image files that a host has anything of.
func (s *sifting) files(host string) (digests []string) {
	prefix, _ := reconcile.FileVolume(s.in.Site.Name, image.File{})
	for _, v := range s.in.Seen[host].Pool.Volumes {
		rest, ok := strings.CutPrefix(v.Name, prefix)
		digest, _, _ := strings.Cut(rest, ".")
		volume, mark := reconcile.FileVolume(s.in.Site.Name, image.File{SHA256: digest})
		if ok && len(digest) == 64 && (v.Name == volume || v.Name == mark) && !slices.Contains(digests, digest) {
			digests = append(digests, digest)
		}
	}
	return digests
}

// ask has every host say what really rests on the files that the ledger does not need there.
func (s *sifting) ask(ctx context.Context, f fleet) {
	s.words = map[string]*word{}
	usages := reconcile.Usages(*s.in)
	var wg sync.WaitGroup
	for name, h := range f {
		w := &word{doubt: usages[name].Problem}
		s.words[name] = w
		var volumes []string
		for _, sharer := range storeOf(s.in, name) {
			for _, digest := range s.files(sharer) {
				if file := (image.File{SHA256: digest}); !s.needed[digest] || !staged(s.in.Site.Name, s.in.Seen[sharer].Pool, file) {
					volumes = append(volumes, fileVolume(s.in.Site.Name, file))
				}
			}
		}
		if w.doubt == "" && len(volumes) > 0 {
			wg.Go(func() {
				var err error
				if w.users, err = h.Users(ctx, volumes); err != nil {
					w.doubt = err.Error()
				}
			})
		}
	}
	wg.Wait()
}

func (s *sifting) siftHost(host string) {
	if doubt := s.words[host].doubt; doubt != "" {
		if s.unsure = true; len(s.old) > 0 {
			s.keep("the images on " + host + ": " + doubt)
		}
		return
	}
	pool := s.in.Seen[host].Pool
	for _, digest := range s.files(host) {
		file := image.File{SHA256: digest}
		volume, whole := fileVolume(s.in.Site.Name, file), staged(s.in.Site.Name, pool, file)
		litter, what := Litter{Host: host, SHA256: digest, Size: pool.Volume(volume).Allocation}, volume
		if v, ok := s.versionOf(digest); ok {
			litter.Image, litter.Version, what = v.Image.Name, v.Number, title(v)
		}
		switch why := s.inUse(host, volume); {
		case s.ridden[digest], whole && s.needed[digest]:
		case whole && !s.known[digest]:
			s.keep(what + " on " + host + ", which the state file does not know")
		case why != "":
			s.remains[digest] = true
			s.keep(what + " on " + host + ": " + why)
		default:
			s.Litter = append(s.Litter, litter)
		}
	}
}

// versionOf returns the old version that a file goes with.
func (s *sifting) versionOf(digest string) (image.Version, bool) {
	for _, v := range s.old {
		if !s.needed[digest] && slices.ContainsFunc(v.Image.Files(), func(f image.File) bool { return f.SHA256 == digest }) {
			return v, true
		}
	}
	return image.Version{}, false
}

// inUse says why a volume must stay in a host's store, if it must.
func (s *sifting) inUse(host, volume string) string {
	for _, name := range storeOf(s.in, host) {
		w := s.words[name]
		if w.doubt != "" {
			return name + " has the same store, and cannot say what uses it"
		}
		if i := slices.IndexFunc(w.users[volume], func(user string) bool { return !s.Leaving[user] }); i >= 0 {
			return w.users[volume][i] + " rests on it"
		}
	}
	return ""
}

func (s *sifting) siftCache(cache image.Cache) {
	s.cached = map[string]image.File{}
	for _, v := range s.old {
		// While it stays listed, it can be made current again.
		if s.unsure || slices.ContainsFunc(v.Image.Files(), func(f image.File) bool { return s.remains[f.SHA256] && !s.needed[f.SHA256] }) {
			continue
		}
		s.spent = append(s.spent, v)
		for _, f := range v.Image.Files() {
			if _, listed := s.cached[f.SHA256]; !listed && !s.needed[f.SHA256] && cache.Holds(f) {
				s.cached[f.SHA256] = f
				s.Litter = append(s.Litter, Litter{Image: v.Image.Name, Version: v.Number, SHA256: f.SHA256, Size: f.Size})
			}
		}
	}
}
