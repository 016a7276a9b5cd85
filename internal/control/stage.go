package control

import (
	"context"
	"fmt"
	"time"

	"vclab/hypervisor"
	"vclab/internal/image"
	"vclab/inventory"
)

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
	if err := h.stage(ctx, f, func(sent inventory.Bytes) { s.meter.copying(Copy{of.Name, h.name, sent, f.Size}) }); err != nil {
		return fmt.Errorf("copy image %s: %w", of.Name, err)
	}
	return nil
}

// timedCopy is the least whose upload says more about the link than about the calls around it.
const timedCopy = 8 * inventory.MiB

// stage has all the pods that need a file share one copy of it, and one failure.
func (s *station) stage(ctx context.Context, f hypervisor.File, sent func(inventory.Bytes)) error {
	_, err, _ := s.uploads.Do(f.Volume, func() (any, error) {
		began, copied := time.Now(), false
		err := s.Stage(ctx, f, func(n inventory.Bytes) {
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
