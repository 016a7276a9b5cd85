package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"vclab/hypervisor"
)

const poolName = "lab"

func uri(dir string, host int) string {
	return "test+unix:///default?socket=" + filepath.Join(dir, hostName(host), "libvirt-sock")
}

// daemon is a libvirtd with the test driver alone. What it holds lasts as long as one connection is open.
type daemon struct {
	*hypervisor.Host
	name, dir, uri string
	process        *exec.Cmd
}

type daemons []*daemon

func startDaemons(dir string, n int) (daemons, error) {
	all := make(daemons, n)
	for i := range all {
		all[i] = &daemon{name: hostName(i), dir: filepath.Join(dir, hostName(i)), uri: uri(dir, i)}
	}
	return all, all.each((*daemon).start)
}

// each takes the hosts four at a time.
func (all daemons) each(do func(*daemon) error) error {
	var g errgroup.Group
	g.SetLimit(4)
	for _, d := range all {
		g.Go(func() error { return do(d) })
	}
	return g.Wait()
}

func (all daemons) signal(s syscall.Signal) {
	for _, d := range all {
		if d.process != nil {
			_ = d.process.Process.Signal(s)
		}
	}
}

func (all daemons) stop() {
	all.signal(syscall.SIGKILL)
	for _, d := range all {
		if d.process != nil {
			_ = d.process.Wait()
			d.Close()
		}
	}
}

func (d *daemon) start() error {
	conf, noDrivers := filepath.Join(d.dir, "libvirtd.conf"), filepath.Join(d.dir, "drivers")
	settings := fmt.Sprintf("unix_sock_dir = %q\nunix_sock_rw_perms = \"0700\"\nauth_unix_rw = \"none\"\n", d.dir)
	if err := errors.Join(os.MkdirAll(noDrivers, 0o700), os.WriteFile(conf, []byte(settings), 0o600)); err != nil {
		return err
	}
	process := exec.Command("/usr/sbin/libvirtd", "--config", conf, "--pid-file", filepath.Join(d.dir, "pid"))
	process.Env = []string{"LIBVIRT_DRIVER_DIR=" + noDrivers, "HOME=" + d.dir, "XDG_RUNTIME_DIR=" + d.dir}
	process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := process.Start(); err != nil {
		return err
	}
	d.process, d.Host = process, hypervisor.New(hypervisor.Config{Name: d.name, URI: d.uri, Pool: poolName, Site: "default", Deadline: time.Minute})
	var err error
	for range 600 {
		if _, err = d.Pools(context.Background()); err == nil {
			pool := fmt.Sprintf("<pool type='dir'><name>%s</name><uuid>%s</uuid><target><path>/lab</path></target></pool>", poolName, uuid.New())
			file := filepath.Join(d.dir, "pool.xml")
			if err := os.WriteFile(file, []byte(pool), 0o600); err != nil {
				return err
			}
			_, err = d.virsh("destroy test", "undefine test", "pool-create "+file)
			return err
		}
		time.Sleep(20 * time.Millisecond)
	}
	return err
}

// virsh runs all the commands on one connection.
func (d *daemon) virsh(commands ...string) (string, error) {
	var complaints strings.Builder
	cmd := exec.Command("virsh", "-q", "-c", d.uri, strings.Join(commands, ";"))
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil || complaints.Len() > 0 {
		return "", fmt.Errorf("virsh on %s: %.300s (%w)", d.name, complaints.String(), err)
	}
	return string(out), nil
}

// peer is what an admin would script for the same knowledge as status has: one virsh for
// the domains' states, and one more for all their metadata. It returns how many it read.
func (d *daemon) peer() (int, error) {
	states, err := d.virsh("domstats --state")
	if err != nil {
		return 0, err
	}
	var reads []string
	for line := range strings.Lines(states) {
		if name, found := strings.CutPrefix(strings.TrimSpace(line), "Domain: "); found {
			reads = append(reads, "metadata "+name+" urn:vclab:stamp")
		}
	}
	stamps, err := d.virsh(reads...)
	return strings.Count(stamps, "<stamp "), err
}
