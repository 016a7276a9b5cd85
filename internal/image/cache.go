package image

import (
	"context"
	"fmt"
	"time"

	"vclab/internal/lab"
	"vclab/inventory"
)

// Cache keeps downloads, unpacked disks and the digests of local files. Any number of
// goroutines and processes may share one Dir.
type Cache struct {
	Dir string
	// Progress, if set, is called while a file of the named image is hashed or
	// downloaded. The total is 0 while it is unknown. The last call for a file
	// that was read to its end has done equal to total.
	Progress func(name string, done, total inventory.Bytes)

	// Tests shorten these. Zero means the default.
	stall       time.Duration
	maxDownload inventory.Bytes
	maxUnpacked inventory.Bytes
	spare       inventory.Bytes
}

// Resolve reads, or downloads, and checks the files of an image. An error
// begins with the place in lab.toml that names the file.
func (c Cache) Resolve(ctx context.Context, spec lab.Image) (Image, error) {
	img := Image{Name: spec.Name, Cmdline: spec.Cmdline}
	var err error
	if img.Disk, err = c.file(ctx, spec.Name, spec.Disk); err != nil {
		return Image{}, err
	}
	published := img.Disk
	if img.Disk, err = c.unpacked(ctx, spec.Name, published); err != nil {
		return Image{}, blame(spec.Disk, err)
	}
	if img.Format, img.VirtualSize, err = Inspect(img.Disk.Path); err != nil {
		if img.Disk != published {
			err = fmt.Errorf("once unpacked, as %s: %w", img.Disk.Path, err)
		}
		return Image{}, blame(spec.Disk, err)
	}
	if spec.Kernel.Location != "" {
		if img.Kernel, err = c.file(ctx, spec.Name, spec.Kernel); err != nil {
			return Image{}, err
		}
	}
	if spec.Initrd.Location != "" {
		if img.Initrd, err = c.file(ctx, spec.Name, spec.Initrd); err != nil {
			return Image{}, err
		}
	}
	return img, nil
}

func (c Cache) file(ctx context.Context, name string, src lab.Source) (File, error) {
	var (
		f   File
		err error
	)
	if src.IsURL() {
		f, err = c.fetch(ctx, name, src)
	} else {
		f, err = c.digest(ctx, name, src.Location)
	}
	switch {
	case err != nil:
		return File{}, blame(src, err)
	case f.Size == 0:
		return File{}, blame(src, errEmpty)
	case src.SHA256 != "" && f.SHA256 != src.SHA256:
		return File{}, blame(src, wrongChecksum(src.SHA256, f.SHA256))
	}
	return f, nil
}

func blame(src lab.Source, err error) error {
	location := src.Location
	if src.IsURL() {
		location = redact(location)
	}
	return fmt.Errorf("%s: %s: %w", src.Place, location, err)
}

func wrongChecksum(expected, actual string) error {
	return fmt.Errorf("wrong checksum: expected sha256 %s, but the file has %s", expected, actual)
}
