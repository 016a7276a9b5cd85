package demo

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// nobody runs the daemons when the caller is root. Under root, libvirtd is always the system
// daemon, and would take over the machine's own domains and state.
const nobody = 65534

// host is the folder of one session-mode libvirtd.
type host string

func hostIn(dir string, i int) host { return host(filepath.Join(dir, "h"+strconv.Itoa(i))) }

func (h host) name() string            { return filepath.Base(string(h)) }
func (h host) path(name string) string { return filepath.Join(string(h), name) }
func (h host) socket() string          { return h.path("run/libvirt/libvirt-sock") }
func (h host) uri() string             { return "qemu+unix:///session?socket=" + h.socket() }

// create lays out the folder. Hosts need different numbers for libvirt to tell them apart.
func (h host) create(number int) error {
	for _, dir := range []string{"libvirt", "run", "cache", "images"} {
		if err := os.MkdirAll(h.path(dir), 0o700); err != nil {
			return err
		}
	}
	for name, text := range map[string]string{
		"libvirt/libvirtd.conf": fmt.Sprintf("host_uuid = \"77777777-0000-4000-8001-%012d\"\n", number),
		// Writing logs straight to files saves a virtlogd for each host.
		"libvirt/qemu.conf": "stdio_handler = \"file\"\nsecurity_driver = \"none\"\nmax_core = 0\n",
	} {
		if err := os.WriteFile(h.path(name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	if os.Geteuid() != 0 {
		return nil
	}
	// The folder itself goes last: until then, nobody cannot get in to swap a path for a link.
	err := filepath.WalkDir(string(h), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || path == string(h) {
			return err
		}
		return os.Lchown(path, nobody, nobody)
	})
	if err != nil {
		return err
	}
	return os.Lchown(string(h), nobody, nobody)
}

// start runs the daemon as a child of this process, and returns once it listens.
func (h host) start(ctx context.Context) error {
	log, err := os.Create(string(h) + ".log")
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(findProgram("libvirtd"))
	cmd.Dir = string(h)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH") + ":/usr/sbin:/sbin",
		"HOME=" + string(h),
		"XDG_CONFIG_HOME=" + string(h), // not a subfolder: QEMU's sockets go far below, in 107 bytes
		"XDG_CACHE_HOME=" + h.path("cache"),
		"XDG_RUNTIME_DIR=" + h.path("run"),
	}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	if err := cmd.Start(); err != nil {
		return err
	}

	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(h.socket()); err == nil {
			return nil
		}
		if pid, _ := syscall.Wait4(cmd.Process.Pid, nil, syscall.WNOHANG, nil); pid > 0 {
			said, _ := os.ReadFile(log.Name())
			return fmt.Errorf("libvirtd exited: %s", bytes.TrimSpace(said))
		}
	}
	return fmt.Errorf("wait for libvirtd: %w", ctx.Err())
}
