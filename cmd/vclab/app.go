package main

import (
	"cmp"
	"errors"
	"io"
	"os"
	"os/user"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"vclab/hypervisor"
	"vclab/internal/control"
	"vclab/internal/image"
	"vclab/internal/lab"
	"vclab/internal/store"
	"vclab/placement"
)

// app is what every verb needs: the global flags and the streams.
type app struct {
	stdout, stderr io.Writer
	config         string
	deadline       time.Duration
	verbose        bool
	json           bool
	yes, force     bool
	// zone is the site's, once that is known.
	zone *time.Location
	// reload is what SIGHUP does, if not to stop.
	reload atomic.Pointer[func()]
}

// site is an open state folder with its controller.
type site struct {
	*control.Controller
	dir      string
	progress *progressLine
}

func (s *site) close() {
	s.progress.clear()
	s.Store.Close()
}

// open opens the site for reading. If it has no state yet, none is made.
func (a *app) open() (*site, error) { return a.openWith(store.Open) }

// openToChange opens the site, and makes its state if lab.toml is sound.
func (a *app) openToChange() (*site, error) {
	return a.openWith(func(dir string) (*store.Store, error) {
		if _, err := os.Stat(dir); err != nil {
			if _, err := a.load(); err != nil {
				return nil, err
			}
		}
		return store.Create(dir)
	})
}

func (a *app) load() (lab.Spec, error) {
	spec, err := lab.Load(a.config, placement.Strategies())
	budgetMemory(spec)
	if _, missing := os.Stat(a.config); errors.Is(missing, os.ErrNotExist) {
		err = errors.Join(err, errors.New("name it with -c, or write one with vclab init"))
	}
	return spec, err
}

func (a *app) openWith(open func(dir string) (*store.Store, error)) (*site, error) {
	dir := lab.StateDir(a.config)
	if err := checkOwner(dir); err != nil {
		return nil, err
	}
	st, err := open(dir)
	if err != nil {
		return nil, err
	}
	s := &site{dir: dir, progress: newProgressLine(a.stderr, !a.verbose)}
	cache := image.Cache{Dir: filepath.Join(dir, "images"), Progress: s.progress.reading}
	s.Controller = &control.Controller{
		Store: st, Load: a.load, Now: clock, Shell: control.Shell, Deadline: a.deadline, RetryAfter: time.Second, Log: zerolog.Nop(),
		Resolve: cache.Resolve, Cache: cache,
		Dial: func(c hypervisor.Config) control.Host { return hypervisor.New(c) },
	}
	if a.verbose {
		out := zerolog.ConsoleWriter{Out: a.stderr, TimeFormat: "15:04:05.000", NoColor: !isTerminal(a.stderr)}
		zerolog.TimeFieldFormat = time.RFC3339Nano
		s.Log = zerolog.New(zerolog.SyncWriter(out)).With().Timestamp().Logger()
	}
	return s, nil
}

// withLedger opens the site for reading, and hands over its records.
func (a *app) withLedger(do func(*site, control.Ledger) error) error {
	return a.withSite(a.open, func(s *site, ledger control.Ledger) error {
		a.printFaults(control.Faults{File: ledger.Faults.File})
		return do(s, ledger)
	})
}

// withSite is withLedger for a verb that opens the site in its own way, and reports faults itself.
func (a *app) withSite(open func() (*site, error), do func(*site, control.Ledger) error) error {
	s, err := open()
	if err != nil {
		return err
	}
	defer s.close()
	ledger, err := s.Ledger()
	if err != nil {
		return err
	}
	a.zone = ledger.Site.Zone()
	return do(s, ledger)
}

// who is the person at the keyboard.
func who() string {
	name := "unknown"
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	return cmp.Or(os.Getenv("SUDO_USER"), name)
}
