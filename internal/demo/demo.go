// Package demo runs a throwaway site: private libvirt daemons, the tiny guest and a lab.toml
// for them. It needs no root and leaves the machine's own libvirt alone.
package demo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// Site is a set of running hosts, named h1, h2 and so on.
type Site struct {
	// Config is the path of a lab.toml with the hosts, the image tiny and the lab intro.
	Config string
	// URIs holds each host's libvirt URI, h1's first.
	URIs []string
	// Guest is the folder with the tiny guest's vmlinuz, initrd.gz and base.qcow2.
	Guest string

	keeper *keeper
}

// Start brings up a site, which lasts until Close or the end of this process.
// The context bounds only the start; after an error nothing is left to close.
func Start(ctx context.Context, hosts int, progress io.Writer) (*Site, error) {
	if hosts < 1 {
		return nil, fmt.Errorf("a demo needs at least one host, not %d", hosts)
	}
	if err := checkPrograms(findProgram); err != nil {
		return nil, err
	}
	_, _ = fmt.Fprintf(progress, "Starting %d private libvirt daemons\n", hosts)
	keeper, dir, err := startKeeper(ctx, hosts)
	if err != nil {
		return nil, err
	}
	site := &Site{Config: filepath.Join(dir, "lab.toml"), keeper: keeper}
	for i := 1; i <= hosts; i++ {
		site.URIs = append(site.URIs, hostIn(dir, i).uri())
	}
	if err := site.furnish(ctx, dir, progress); err != nil {
		if ctx.Err() != nil {
			err = ctx.Err() // not "signal: killed", from whichever program was running
		}
		return nil, errors.Join(err, site.Close())
	}
	return site, nil
}

// Close ends the daemons and all that they started, and removes the site's folder.
// Calling it again does nothing more.
func (s *Site) Close() error {
	return s.keeper.stop()
}

// The people of the lab that AddPractice adds.
const (
	Student = "student1"
	Tutor   = "tutor"
)

// AddPractice adds to lab.toml the lab practice, whose students start their own machines.
func (s *Site) AddPractice() error {
	// The first line ends intro's table, so that the tutor has a wall of running screens to look at.
	practice := fmt.Sprintf(`staff    = [%[2]q]

[labs.practice]
image    = "tiny"
memory   = "128MiB"
seats    = [%[1]q]
staff    = [%[2]q]
start    = "on-request"
networks = []
shutdown_timeout = "10s"
`, Student, Tutor)
	return os.WriteFile(s.Config, []byte(s.config()+practice), 0o600)
}

// furnish gives freshly started daemons all that a class needs.
func (s *Site) furnish(ctx context.Context, dir string, progress io.Writer) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		s.Guest, err = buildGuest(ctx, dir, progress)
		return err
	})
	for i := range s.URIs {
		group.Go(func() error { return preparePool(ctx, hostIn(dir, i+1)) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := os.Mkdir(filepath.Join(dir, "state"), 0o700); err != nil {
		return err
	}
	return os.WriteFile(s.Config, []byte(s.config()), 0o600)
}

func preparePool(ctx context.Context, h host) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	// Asking for capabilities makes the daemon probe QEMU now, not during a call with a deadline.
	cmd := exec.CommandContext(ctx, findProgram("virsh"), "-q", "-c", h.uri(),
		"capabilities; pool-define-as default dir --target "+h.path("images")+"; pool-start default")
	// Left to itself, virsh would answer a dead socket by starting the user's own daemon.
	cmd.Env = append(os.Environ(), "LIBVIRT_AUTOSTART=0")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("make the storage pool of %s: %w: %s", h.name(), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return nil
}

func (s *Site) config() string {
	var text strings.Builder
	text.WriteString("state_dir = \"state\"\n")
	for i, uri := range s.URIs {
		fmt.Fprintf(&text, `
[hosts.h%d]
uri               = %q
accel             = "tcg"
reserve           = { memory = "256MiB", disk = "64MiB" }
migration_address = "127.0.0.1"
`, i+1, uri)
	}
	fmt.Fprintf(&text, `
[images.tiny]
source  = %q
kernel  = %q
initrd  = %q
cmdline = "console=ttyS0 quiet panic=-1"
ready   = "console:READY"

[labs.intro]
image    = "tiny"
memory   = "128MiB"
seats    = 4
networks = [] # a daemon without root cannot make networks
`, filepath.Join(s.Guest, "base.qcow2"), filepath.Join(s.Guest, "vmlinuz"), filepath.Join(s.Guest, "initrd.gz"))
	return text.String()
}
