package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"vclab/internal/doctor"
	"vclab/internal/lab"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

func (a *app) bootTrial(ctx context.Context, s *site, spec lab.Spec, in reconcile.Input, e doctor.Evidence, image string) (doctor.Proof, error) {
	guest, err := trialGuest(spec, image)
	if err != nil {
		return doctor.Proof{}, err
	}
	files, err := s.Resolve(ctx, guest.Image)
	if err != nil {
		return doctor.Proof{}, err
	}
	const n = doctor.GuestsPerHost
	demand := inventory.Resources{CPUs: n, Memory: n * guest.Memory, Disk: n * (files.VirtualSize + guest.Memory)}
	for _, f := range files.Files() {
		demand.Disk += f.Size
	}
	var refusals []string
	for _, h := range e.Hosts {
		if err := admitGuest(in, h.Host, demand); err != nil {
			first, _, _ := strings.Cut(err.Error(), "\n") // the rest is advice about bench's flags
			refusals = append(refusals, first)
		}
	}
	if refusals != nil {
		return doctor.Proof{}, fmt.Errorf("%s\nnothing was booted; see vclab doctor without --boot, or name the other hosts", strings.Join(refusals, "\n"))
	}
	trial := doctor.Trial{Controller: *s.Controller, Evidence: e, Image: guest.Image, Memory: guest.Memory, Progress: s.progress.show}
	if a.verbose {
		trial.Progress = func(stage string) { s.Log.Info().Msg(stage) }
	}
	proof, err := trial.Run(ctx)
	if err != nil && ctx.Err() != nil {
		// After an interruption only that is reported, and what could not be removed must be too.
		for line := range strings.Lines(err.Error()) {
			if !strings.HasSuffix(strings.TrimSpace(line), context.Canceled.Error()) && !strings.Contains(line, "signal received") {
				printError(a.stderr, errors.New(line))
			}
		}
	}
	return proof, err
}

// trialGuest returns a machine with the named image, or else the tiny guest, or else the first lab's.
func trialGuest(spec lab.Spec, image string) (lab.Machine, error) {
	if tiny, built := tinyGuest(); built && image == "" {
		return tiny, nil
	}
	var images []string
	for _, l := range spec.Labs {
		for _, m := range l.Machines {
			if image == "" || m.Image.Name == image {
				return m, nil
			}
			images = append(images, m.Image.Name)
		}
	}
	if images == nil {
		return lab.Machine{}, errors.New("there is no guest to boot: add a lab to lab.toml, or run vclab demo once, which builds a tiny one")
	}
	return lab.Machine{}, fmt.Errorf("no valid lab uses an image %q; there is %s", image, some(distinct(images)))
}

// tinyGuest returns the newest that vclab demo has built.
func tinyGuest() (m lab.Machine, built bool) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return m, false
	}
	disks, _ := filepath.Glob(filepath.Join(cache, "vclab", "guest-"+strings.Repeat("?", 12), "base.qcow2"))
	var newest time.Time
	for _, disk := range disks {
		info, err := os.Stat(disk)
		if err != nil || info.ModTime().Before(newest) {
			continue
		}
		file := func(name string) lab.Source {
			return lab.Source{Location: filepath.Join(filepath.Dir(disk), name), Place: "the tiny guest"}
		}
		newest, built = info.ModTime(), true
		m = lab.Machine{Memory: 128 * inventory.MiB, Image: lab.Image{
			Name: "tiny", Disk: file("base.qcow2"), Kernel: file("vmlinuz"), Initrd: file("initrd.gz"),
			Cmdline: "console=ttyS0 quiet panic=-1", Ready: lab.Ready{Console: "READY", Timeout: 5 * time.Minute},
		}}
	}
	return m, built
}
