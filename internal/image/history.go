package image

import (
	"path/filepath"
	"slices"
	"time"
)

// History is the versions of one [images.NAME] table. Its tags are a stored format.
type History struct {
	Name     string    `json:"name"`
	Versions []Version `json:"versions"` // oldest first
	// Current is the number of the version that new and reset machines get. Source is that of the one
	// that lab.toml gave when it was last read: a capture or a roll-back stands until that changes.
	Current int `json:"current"`
	Source  int `json:"source"`
	// Last is the highest number so far. One that was purged is not used again.
	Last int `json:"last"`
}

// Version is one content that an image has had.
type Version struct {
	Number int       `json:"number"`
	Image  Image     `json:"image"`
	Added  time.Time `json:"added"`
	// From is the file or URL that it was read from, or the machine that it was Captured from.
	From     string `json:"from"`
	Captured bool   `json:"captured,omitempty"`
	// Superseded is when it last stopped being current.
	Superseded time.Time `json:"superseded,omitzero"`
}

// Version returns the version with that number.
func (h History) Version(number int) (Version, bool) {
	if i := slices.IndexFunc(h.Versions, func(v Version) bool { return v.Number == number }); i >= 0 {
		return h.Versions[i], true
	}
	return Version{}, false
}

// Image returns that of the current version.
func (h History) Image() Image {
	v, _ := h.Version(h.Current)
	return v.Image
}

// Previous returns the latest version that is older than the current one.
func (h History) Previous() (Version, bool) {
	for _, v := range slices.Backward(h.Versions) {
		if v.Number < h.Current {
			return v, true
		}
	}
	return Version{}, false
}

// add returns the index of v's content, which keeps the number that it has had before.
func (h *History) add(v Version) int {
	h.Versions = slices.Clone(h.Versions)
	if i := slices.IndexFunc(h.Versions, func(o Version) bool { return o.Image.Same(v.Image) }); i >= 0 {
		return i
	}
	h.Last++
	v.Number, v.Superseded = h.Last, v.Added
	// Its file's name says so even to a ledger that has forgotten, and purge must know.
	v.Captured = v.Captured || filepath.Base(v.Image.Disk.Path) == capturedName(v.Image.Disk.SHA256)
	h.Versions = append(h.Versions, v)
	return len(h.Versions) - 1
}

// Adopt lists an image that something is on, if the history lacks it, as it does once a lost ledger is recovered.
func (h *History) Adopt(img Image, now time.Time) {
	h.add(Version{Image: img, Added: now, From: img.Disk.Path})
}

// Follow takes in what lab.toml gives now, from a file or a URL.
func (h *History) Follow(source Image, from string, now time.Time) {
	i := h.add(Version{Image: source, Added: now, From: from})
	v := &h.Versions[i]
	if !v.Captured {
		v.Image, v.From = source, from
	}
	if v.Number != h.Source {
		h.Source = v.Number
		h.Choose(v.Number, now)
	}
}

// Capture makes a machine's disk the current version.
func (h *History) Capture(img Image, machine string, now time.Time) {
	i := h.add(Version{Image: img, Added: now, From: machine, Captured: true})
	h.Choose(h.Versions[i].Number, now)
}

// Choose makes one of the versions current.
func (h *History) Choose(number int, now time.Time) {
	h.Versions = slices.Clone(h.Versions)
	for i := range h.Versions {
		switch v := &h.Versions[i]; v.Number {
		case number:
			v.Superseded = time.Time{}
		case h.Current:
			v.Superseded = now
		}
	}
	h.Current = number
}

// Forget drops a version.
func (h *History) Forget(number int) {
	h.Versions = slices.DeleteFunc(slices.Clone(h.Versions), func(v Version) bool { return v.Number == number })
}
