package image

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"vclab/internal/lab"
	"vclab/inventory"
)

const place = "lab.toml:4: images.tiny.source"

var rawDisk = bytes.Repeat([]byte("disk"), 1<<18)

func sum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func write(t *testing.T, path string, data []byte) string {
	t.Helper()
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func fails(t *testing.T, err error, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func tiny(location, sha string) lab.Image {
	return lab.Image{Name: "tiny", Disk: lab.Source{Location: location, SHA256: sha, Place: place}}
}

func resolve(t *testing.T, c Cache, spec lab.Image) Image {
	t.Helper()
	img, err := c.Resolve(t.Context(), spec)
	if err != nil {
		t.Fatal(err)
	}
	return img
}

func TestAllFilesOfAnImageAreRead(t *testing.T) {
	dir := t.TempDir()
	spec := tiny(write(t, dir+"/disk", rawDisk), sum(rawDisk))
	spec.Kernel.Location = write(t, dir+"/kernel", []byte("k"))
	spec.Initrd.Location = write(t, dir+"/initrd", []byte("\x1f\x8b\x08"))
	spec.Cmdline = "quiet"
	want := Image{
		Name: "tiny", Format: "raw", VirtualSize: inventory.MiB, Cmdline: "quiet",
		Disk:   File{sum(rawDisk), inventory.MiB, dir + "/disk"},
		Kernel: File{sum([]byte("k")), 1, dir + "/kernel"},
		Initrd: File{sum([]byte("\x1f\x8b\x08")), 3, dir + "/initrd"},
	}
	if got := resolve(t, Cache{Dir: dir + "/state/images"}, spec); got != want {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
	if _, err := os.Stat(dir + "/state"); err == nil {
		t.Error("reading local files made the state folder")
	}
}

func TestAFileIsHashedAgainOnlyOnceItChanges(t *testing.T) {
	dir := t.TempDir()
	path := write(t, dir+"/disk", rawDisk)
	reads := 0
	c := Cache{Dir: dir + "/images", Progress: func(_ string, done, total inventory.Bytes) {
		if done == total {
			reads++
		}
	}}
	first := resolve(t, c, tiny(path, ""))
	if first != resolve(t, c, tiny(path, "")) || reads != 1 {
		t.Errorf("an unchanged file was read %d times", reads)
	}

	info, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	other := bytes.ToUpper(rawDisk)
	if err := os.Chtimes(write(t, path, other), info.ModTime(), info.ModTime()); err != nil {
		t.Fatal(err)
	}
	if resolve(t, c, tiny(path, "")).Disk.SHA256 != sum(other) {
		t.Error("missed a change that kept the size and the time")
	}

	write(t, c.memoPath(path), []byte(`{"version":`))
	if resolve(t, c, tiny(path, "")).Disk.SHA256 != sum(other) {
		t.Error("trusted a torn memo")
	}
}

func TestFaultsOfLocalFilesNameTheirPlace(t *testing.T) {
	dir := t.TempDir()
	disk := write(t, dir+"/disk", rawDisk)
	for want, spec := range map[string]lab.Image{
		"expected sha256 " + sum(nil) + ", but the file has " + sum(rawDisk): tiny(disk, sum(nil)),
		"no such file":       tiny(dir+"/absent", ""),
		"not a regular file": tiny(dir, ""),
		"empty":              tiny(write(t, dir+"/nothing", nil), ""),
		"web page":           tiny(write(t, dir+"/page", []byte("<html>")), ""),
	} {
		_, err := Cache{Dir: dir + "/images"}.Resolve(t.Context(), spec)
		fails(t, err, place+": "+spec.Disk.Location, want)
	}
}

func TestAFileThatIsStillBeingWrittenIsRefused(t *testing.T) {
	dir := t.TempDir()
	path := write(t, dir+"/disk", rawDisk)
	c := Cache{Dir: dir + "/images", Progress: func(string, inventory.Bytes, inventory.Bytes) { write(t, path, rawDisk) }}
	_, err := c.Resolve(t.Context(), tiny(path, ""))
	fails(t, err, "changed while it was read")
}

func TestHashingStopsWhenCancelled(t *testing.T) {
	dir := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	c := Cache{Dir: dir + "/images", Progress: func(string, inventory.Bytes, inventory.Bytes) { cancel() }}
	if _, err := c.Resolve(ctx, tiny(write(t, dir+"/disk", rawDisk), "")); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestHashingTakesConstantMemory(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "disk"), nil)
	if err := os.Truncate(path, 64<<20); err != nil {
		t.Fatal(err)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	resolve(t, Cache{Dir: t.TempDir()}, tiny(path, ""))
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 2<<20 {
		t.Errorf("allocated %d bytes", used)
	}
}
