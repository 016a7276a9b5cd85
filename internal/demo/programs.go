package demo

import (
	"fmt"
	"os/exec"
	"strings"
)

// needs lists the programs that a site runs, each with the Debian packages that provide it.
var needs = []struct{ program, packages string }{
	{"libvirtd", "libvirt-daemon libvirt-daemon-driver-qemu"},
	{"virsh", "libvirt-clients"},
	{"qemu-system-x86_64", "qemu-system-x86"},
	{"qemu-img", "qemu-utils"},
	{"busybox", "busybox-static"},
	{"cpio", "cpio"},
}

// findProgram returns a program's path, or "". Debian leaves /usr/sbin off a user's PATH.
func findProgram(name string) string {
	for _, candidate := range []string{name, "/usr/sbin/" + name, "/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	return ""
}

func checkPrograms(find func(name string) string) error {
	var programs, packages []string
	for _, need := range needs {
		if find(need.program) == "" {
			programs = append(programs, need.program)
			packages = append(packages, need.packages)
		}
	}
	if len(programs) == 0 {
		return nil
	}
	return fmt.Errorf("the demo needs %s; on Debian, run: sudo apt-get install %s",
		strings.Join(programs, ", "), strings.Join(packages, " "))
}
