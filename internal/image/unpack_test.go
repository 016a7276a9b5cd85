package image

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"vclab/inventory"
)

var holedDisk = slices.Concat(rawDisk[:5000], make([]byte, 2<<20), rawDisk[:300], make([]byte, 1<<20))

func packed(t *testing.T, program string, data []byte) []byte {
	t.Helper()
	cmd := exec.Command(program, "-c")
	cmd.Stdin = bytes.NewReader(data)
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v", program, err)
	}
	return out
}

func TestACompressedDiskIsUnpackedOnceAndThinly(t *testing.T) {
	for _, program := range []string{"gzip", "xz", "zstd", "bzip2"} {
		t.Run(program, func(t *testing.T) {
			c, published := Cache{Dir: t.TempDir()}, packed(t, program, holedDisk)
			spec := tiny(write(t, filepath.Join(t.TempDir(), "disk"), published), sum(published))
			img := resolve(t, c, spec)
			content, err := os.ReadFile(img.Disk.Path)
			if err != nil || !bytes.Equal(content, holedDisk) || img.Disk.SHA256 != sum(holedDisk) || img.Format != "raw" {
				t.Fatalf("got %+v, %v", img, err)
			}
			var st syscall.Stat_t
			if err := syscall.Stat(img.Disk.Path, &st); err != nil || st.Blocks*512 > 1<<20 {
				t.Errorf("it takes %d sectors: %v", st.Blocks, err)
			}
			c.Progress = func(string, inventory.Bytes, inventory.Bytes) { t.Error("it was read again") }
			resolve(t, c, spec)

			c.Progress = nil
			write(t, img.Disk.Path, rawDisk)
			if again := resolve(t, c, spec); again != img {
				t.Errorf("after the copy was changed: got %+v, want %+v", again, img)
			}
			_, err = c.Resolve(t.Context(), tiny(write(t, spec.Disk.Location, published[:len(published)*2/3]), ""))
			fails(t, err, place, "cut short")
		})
	}
}

func TestAnUnpackingThatCannotFinishLeavesNothing(t *testing.T) {
	spec := tiny(write(t, filepath.Join(t.TempDir(), "disk"), packed(t, "gzip", holedDisk)), "")
	for want, c := range map[string]Cache{"more than the limit": {maxUnpacked: inventory.MiB}, "make room": {spare: 1 << 60}} {
		c.Dir = t.TempDir()
		_, err := c.Resolve(t.Context(), spec)
		fails(t, err, want)
		if left, _ := filepath.Glob(filepath.Join(c.Dir, "*.unpacked*")); left != nil {
			t.Errorf("%s: left %v", want, left)
		}
	}
}

func TestALongZstdWindowIsNotCalledDamage(t *testing.T) {
	cmd := exec.Command("zstd", "-c", "--long=28")
	cmd.Stdin = bytes.NewReader(rawDisk)
	long, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	_, err = Cache{Dir: t.TempDir()}.Resolve(t.Context(), tiny(write(t, filepath.Join(t.TempDir(), "disk"), long), ""))
	fails(t, err, "zstd -dc --long")
}

func TestWhatWasCompressedIsCheckedLikeAnyDisk(t *testing.T) {
	for want, disk := range map[string][]byte{
		"qemu-img convert -f vmdk": qemuImg(t, "create -f vmdk out 1M"),
		"data file":                qemuImg(t, "create -f qcow2 -o data_file=data out 1M"),
		"gunzip":                   packed(t, "gzip", rawDisk),
	} {
		_, err := Cache{Dir: t.TempDir()}.Resolve(t.Context(), tiny(write(t, filepath.Join(t.TempDir(), "disk"), packed(t, "xz", disk)), ""))
		fails(t, err, "once unpacked", want)
	}
}

func TestAnISOIsARawDisk(t *testing.T) {
	iso, err := exec.Command("genisoimage", "-quiet", write(t, filepath.Join(t.TempDir(), "file"), rawDisk)).Output()
	if err != nil {
		t.Fatal(err)
	}
	img := resolve(t, Cache{Dir: t.TempDir()}, tiny(write(t, filepath.Join(t.TempDir(), "tools.iso"), iso), ""))
	if img.Format != "raw" || int(img.VirtualSize) != len(iso) {
		t.Errorf("got %+v", img)
	}
}
