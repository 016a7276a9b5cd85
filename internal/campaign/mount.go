package campaign

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

const confined = "VCLAB_CAMPAIGN_CONFINED"

// Confine starts this program anew in a mount namespace of its own, unless that has been done.
// The disks that a campaign fills are then seen by nothing else, and go when it ends in any way.
func Confine() error {
	if isConfined() {
		return nil
	}
	if os.Geteuid() != 0 {
		return errors.New("the campaign needs root to make namespaces; use sudo")
	}
	unshare, err := exec.LookPath("unshare")
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := os.Setenv(confined, fmt.Sprint(os.Getpid())); err != nil {
		return err
	}
	return syscall.Exec(unshare, append([]string{"unshare", "--mount", self}, os.Args[1:]...), os.Environ())
}

func isConfined() bool { return os.Getenv(confined) == fmt.Sprint(os.Getpid()) }

// diskSize is only a limit: a disk takes no more memory than it holds, which is some tens of MiB.
const diskSize = "size=8G"

// mountDisk makes a folder a file system in memory.
func mountDisk(dir string) error {
	if !isConfined() {
		return errors.New("mount a disk: the campaign is not in a mount namespace of its own")
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.NewSyscallError("mount "+dir, syscall.Mount("tmpfs", dir, "tmpfs", 0, "mode=755,"+diskSize))
}

func resize(dir, size string) error {
	return os.NewSyscallError("resize "+dir, syscall.Mount("", dir, "", syscall.MS_REMOUNT, size))
}

// fill shrinks a disk until it has only some pages free.
func fill(dir string, pages int) error {
	for {
		var fs syscall.Statfs_t
		if err := syscall.Statfs(dir, &fs); err != nil {
			return err
		}
		// It is refused if the disk has outgrown that size meanwhile.
		if err := resize(dir, fmt.Sprint("nr_blocks=", max(int(fs.Blocks-fs.Bfree)+pages, 1))); !errors.Is(err, syscall.EINVAL) {
			return err
		}
	}
}
