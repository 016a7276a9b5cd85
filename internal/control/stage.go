package control

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"vclab/hypervisor"
	"vclab/internal/image"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

// staged is whether a pool has a verified copy of a file.
func staged(site string, pool inventory.Pool, f image.File) bool {
	volume, mark := reconcile.FileVolume(site, f)
	return pool.Has(volume) && pool.Has(mark)
}

// supply makes sure that a host has an image's files, from the controller or else from any host that has them.
func (s *shared) supply(ctx context.Context, h *station, of image.Image, files []image.File) error {
	for _, f := range files {
		file := poolFile(s.site, s.Cache.Find(f))
		local := file.Open
		file.Open = func() (io.ReadCloser, error) {
			if s.Cache.Intact(ctx, of.Name, f) {
				return local()
			}
			return s.elsewhere(ctx, h, f)
		}
		if err := s.stage(ctx, h, of, file); err != nil {
			return err
		}
	}
	return nil
}

// elsewhere reads a file from some other host.
func (s *shared) elsewhere(ctx context.Context, to *station, f image.File) (io.ReadCloser, error) {
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(s.hosts)), func(name string) bool { return name == to.name })
	var silent []string
	for _, h := range inventory.Collect(ctx, others, func(ctx context.Context, name string) (inventory.Host, error) {
		return s.observe(ctx, s.hosts[name], hypervisor.Query{Known: func(string) bool { return true }})
	}) {
		if staged(s.site, h.Pool, f) {
			if r, _, err := s.hosts[h.Name].Read(ctx, fileVolume(s.site, f)); err == nil {
				return r, nil
			}
		} else if h.Answered {
			continue
		}
		silent = append(silent, h.Name)
	}
	return nil, noCopy(f, silent)
}

func noCopy(f image.File, silent []string) error {
	if len(silent) > 0 {
		return fmt.Errorf("%s has changed or is gone, and no host that answers has a copy; try again when %s can be asked", f.Path, strings.Join(silent, ", "))
	}
	return fmt.Errorf("no copy is left: %s has changed or is gone, and no host has one; put back the file with sha256 %s", f.Path, f.SHA256)
}

// stage makes sure that a host has one of an image's files. Of the hosts of one store, only one sends it.
func (s *shared) stage(ctx context.Context, h *station, of image.Image, f hypervisor.File) error {
	if store := h.store.Load(); store != nil {
		entry, _ := s.writing.LoadOrStore([2]string{*store, f.Volume}, &gate{slots: 1})
		alone := entry.(*gate)
		if err := alone.enter(ctx, 0, 1); err != nil {
			return err
		}
		defer alone.leave(1)
	}
	f.Public = f.SHA256 == of.Kernel.SHA256 || f.SHA256 == of.Initrd.SHA256
	defer s.meter.copying(Copy{What: of.Name, Host: h.name})
	if err := h.stage(ctx, s.Cache, f, func(sent inventory.Bytes) { s.meter.copying(Copy{of.Name, h.name, sent, f.Size}) }); err != nil {
		return fmt.Errorf("copy image %s: %w", of.Name, err)
	}
	return nil
}

// timedCopy is the least whose upload says more about the link than about the calls around it.
const timedCopy = 8 * inventory.MiB

// stage has all the pods that need a file share one copy of it, and one failure.
func (s *station) stage(ctx context.Context, cache image.Cache, f hypervisor.File, sent func(inventory.Bytes)) error {
	_, err, _ := s.uploads.Do(f.Volume, func() (any, error) {
		// image pull may be sending the same file from another process.
		unlock, err := cache.Lock(ctx, fmt.Sprintf("%s.%.16s", *cmp.Or(s.store.Load(), &s.name), f.SHA256), image.Alone)
		if err != nil {
			return nil, err
		}
		defer unlock()
		began, copied := time.Now(), false
		err = s.Stage(ctx, f, func(n inventory.Bytes) {
			copied = true
			sent(n)
		})
		if err == nil && copied {
			s.verified.Store(f.Volume, true)
		}
		if took := time.Since(began); err == nil && copied && f.Size >= timedCopy && took > 0 {
			s.copyRate.Store(int64(float64(f.Size) / took.Seconds()))
		}
		return nil, err
	})
	return err
}

// verify reads an image's file back, once in a run.
func (s *station) verify(ctx context.Context, f hypervisor.File) error {
	_, err, _ := s.uploads.Do("verify "+f.Volume, func() (any, error) {
		if _, done := s.verified.Load(f.Volume); done {
			return nil, nil
		}
		err := s.Verify(ctx, f)
		if err == nil {
			s.verified.Store(f.Volume, true)
		}
		return nil, err
	})
	return err
}
