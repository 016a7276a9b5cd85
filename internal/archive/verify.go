package archive

import (
	"context"
	"fmt"
	"io"
	"os"

	"vclab/internal/image"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

// Verify reads all of an archive, and returns an error unless each file is as its manifest says and each disk stands alone.
func (a *Archive) Verify(ctx context.Context) error {
	for _, f := range a.files() {
		if err := a.verify(ctx, f); err != nil {
			return err
		}
	}
	for _, m := range a.Machines {
		if _, err := a.Parcel(m); err != nil {
			return err
		}
	}
	return nil
}

// present is the part of verify that reads nothing.
func (a *Archive) present(f File) error {
	path := a.locate(f).Path
	// A link could hand a student any file that the admin can read.
	switch info, err := os.Lstat(path); {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a plain file", path)
	case inventory.Bytes(info.Size()) != f.Size:
		return fmt.Errorf("%s has %d bytes, not the %d that it was written with", path, info.Size(), f.Size)
	}
	return nil
}

func (a *Archive) verify(ctx context.Context, f File) error {
	if err := a.present(f); err != nil {
		return err
	}
	r, err := a.locate(f).Open()
	if err != nil {
		return err
	}
	defer r.Close()
	defer context.AfterFunc(ctx, func() { r.Close() })()
	if _, err := io.Copy(io.Discard, r); err != nil {
		return fmt.Errorf("%s: %w", a.locate(f).Path, err)
	}
	return nil
}

// Parcel describes one of the archive's machines for the reconciler. It refuses a disk that names another file.
func (a *Archive) Parcel(m Machine) (*reconcile.Parcel, error) {
	parcel := &reconcile.Parcel{}
	for _, d := range m.Disks {
		disk := reconcile.ParcelDisk{File: a.locate(d.File)}
		kind, size, err := image.Inspect(disk.File.Path)
		if err == nil && kind != "qcow2" {
			err = fmt.Errorf("is %s, not qcow2", kind)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", disk.File.Path, err)
		}
		if disk.Data, disk.Size = d.Data, size; d.Data == "" {
			disk.Instance, disk.Ready, disk.Variables = m.Instance, m.Ready, a.locate(m.Variables)
			disk.Image = image.Image{Name: m.Image, Kernel: a.locate(m.Kernel), Initrd: a.locate(m.Initrd), Cmdline: m.Cmdline}
		}
		parcel.Disks = append(parcel.Disks, disk)
	}
	return parcel, nil
}
