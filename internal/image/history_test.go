package image

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestHistoryKeepsNumbersAndKnowsARecoveredCapture(t *testing.T) {
	disk := func(digest, path string) Image { return Image{Name: "a", Disk: File{SHA256: digest, Path: path}} }
	now := time.Now()
	var h History
	h.Adopt(disk("c", "/state/images/"+capturedName("c")), now)
	if v, _ := h.Version(1); !v.Captured || h.Current != 0 {
		t.Fatalf("got %+v", h)
	}
	for i, step := range []struct {
		digest, path string
		choose, want int
	}{
		{"x", "/one", 0, 2},
		{"x", "/one", 1, 1},
		{"x", "/moved", 0, 1},
		{"y", "/moved", 0, 3},
		{"x", "/one", 0, 2},
	} {
		if h.Follow(disk(step.digest, step.path), step.path, now); step.choose > 0 {
			h.Choose(step.choose, now)
		}
		if h.Current != step.want {
			t.Fatalf("after step %d, version %d is current, not %d", i, h.Current, step.want)
		}
	}
}

func TestContainsFindsATextAcrossItsWindows(t *testing.T) {
	f := File{Path: filepath.Join(t.TempDir(), "disk")}
	if err := os.WriteFile(f.Path, append(make([]byte, 1<<20-3), "secret"...), 0o600); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]bool{"secret": true, "secrets": false} {
		if got, err := f.Contains(text); err != nil || got != want {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
}
