package hypervisor

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// spawning keeps concurrent connections from starting a daemon each.
var spawning sync.Mutex

// spawns reports whether virsh would start a daemon for this URI.
func (e endpoint) spawns() bool {
	return e.session && e.options.Get("socket") == "" && os.Geteuid() != 0 && os.Getenv("LIBVIRT_AUTOSTART") != "0"
}

// sessionDaemon finds the program, which a user's PATH seldom has.
func (e endpoint) sessionDaemon() (string, error) {
	if path := cmp.Or(os.Getenv("VIRTD_PATH"), os.Getenv("LIBVIRTD_PATH")); path != "" {
		return path, nil
	}
	names := e.byMode("virt"+e.driver+"d", "libvirtd")
	for _, name := range names {
		for _, candidate := range []string{"/usr/sbin/" + name, name} {
			if path, err := exec.LookPath(candidate); err == nil {
				return path, nil
			}
		}
	}
	return "", fmt.Errorf("%s is not installed: install libvirt's daemon, or correct the uri", names[len(names)-1])
}

// spawnSession starts the user's own daemon. It ends by itself after two minutes without clients or guests.
func (e endpoint) spawnSession(ctx context.Context) (io.ReadWriteCloser, error) {
	spawning.Lock()
	defer spawning.Unlock()
	if c, err := e.dialSockets(ctx); err == nil {
		return c, nil
	}
	path, err := e.sessionDaemon()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, path, "--daemon", "--timeout=120")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// A failure may only mean that another program's daemon came first.
	failure := cmd.Run()
	for {
		c, err := e.dialSockets(ctx)
		if err == nil {
			return c, nil
		}
		if !sleep(ctx, 20*time.Millisecond) {
			return nil, fmt.Errorf("%s did not start (%w): run it by hand to see why", path, cmp.Or(failure, ctx.Err()))
		}
	}
}
