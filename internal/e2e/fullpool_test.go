package e2e

import (
	"os"
	"path/filepath"
	"testing"
)

func TestBootThatAFullPoolPausesIsReportedAtOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.onHost(1, "mount -n -t tmpfs -o size=8G tmpfs /var/lib/libvirt/images")
	// It writes its own sector back over and over, each time to a new part of its disk, and never answers.
	disk := make([]byte, 1<<20)
	copy(disk, []byte{
		0x31, 0xc0, 0x8e, 0xd8, // ds = 0
		0xbe, 0x00, 0x7d, 0xb8, 0x00, 0x43, 0xb2, 0x80, 0xcd, 0x13, // have the BIOS carry out the request at 7d00
		0xff, 0x06, 0x09, 0x7d, 0xfb, 0xf4, 0xeb, 0xee, // move that on by 256 sectors; wait for a tick; again
	})
	copy(disk[0x100:], []byte{16, 0, 1, 0, 0x00, 0x7c})
	copy(disk[510:], []byte{0x55, 0xaa})
	must(t, os.WriteFile(filepath.Join(s.dir, "writer.raw"), disk, 0o600))
	s.set("images.tiny", source("writer.raw"), `ready = "console:READY"`, `ready_timeout = "1h"`)
	s.setLab("intro", "seats = 1", "networks = []", `disk = "4GiB"`)
	apply := s.start("apply", "-v")
	apply.awaitSaying("dispatched")
	s.onHost(1, "d=/var/lib/libvirt/images; mount -n -o remount,size=$(($(df --output=used $d | tail -n 1) + 4096))k $d")
	apply.exits(3).says("the pool may be full")
}
