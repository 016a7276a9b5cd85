package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

func checksum(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

func TestImageFromURLIsFetchedOnceAndVerified(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	raw, disk := filepath.Join(t.TempDir(), "disk.raw"), filepath.Join(t.TempDir(), "disk.qcow2")
	must(t, os.WriteFile(raw, append([]byte("downloaded\n"), make([]byte, 1<<20-11)...), 0o600))
	must(t, exec.Command("qemu-img", "convert", "-f", "raw", "-O", "qcow2", raw, disk).Run())
	var fetches atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fetches.Add(1)
		http.ServeFile(w, r, disk)
	}))
	defer server.Close()
	url := source(server.URL + "/disk.qcow2")
	s.setLab("intro", "seats = 1")

	s.step("AWrongChecksumReachesNoHost", func(*testing.T) {
		s.setImage(url, fmt.Sprintf("sha256 = %q", strings.Repeat("0", 64)))
		s.changesNothing(func() { s.start("apply").exits(3).saysOnly(1, "images.tiny", checksum(s.t, disk)) })
	})

	s.step("TheGuestReadsWhatWasDownloaded", func(t *testing.T) {
		fetches.Store(0)
		s.setImage(url, fmt.Sprintf("sha256 = %q", checksum(t, disk)))
		s.vclab("validate")
		equal(t, "fetches by validate", fetches.Load(), 0)
		s.vclab("apply")
		s.wantNotes(s.machine("intro/1/main"), "downloaded", "")
		s.changesNothing(func() { s.vclab("apply") })
		equal(t, "fetches by two applies", fetches.Load(), 1)
	})
}
