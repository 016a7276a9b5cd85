// Package archive writes pods' disks to folders that open without vclab, and reads them back.
package archive

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"vclab/internal/image"
	"vclab/internal/lab"
	"vclab/inventory"
)

const (
	manifestName = "manifest.json"
	sumsName     = "SHA256SUMS"
	// Format is the version of the layout and of Manifest's tags, which every later release reads.
	Format = 1

	maxManifest = inventory.MiB
	maxMachines = 64
	maxDisks    = 16
)

// Manifest describes an archive: one pod's disks, as they were at one moment.
type Manifest struct {
	Format   int       `json:"vclab_archive"`
	Lab      string    `json:"lab"`
	Seat     string    `json:"seat"`
	Taken    time.Time `json:"taken"`
	Machines []Machine `json:"machines"`
	// Loan is set if the pod stood in for the seat's own, whose host was dead.
	Loan bool `json:"loan,omitempty"`
}

// Machine is one machine of an archive.
type Machine struct {
	Name    string            `json:"name"`
	CPUs    int64             `json:"cpus"`
	Memory  inventory.Bytes   `json:"memory_bytes"`
	Devices inventory.Devices `json:"devices,omitzero"`
	Image   string            `json:"image"`
	// Instance is cloud-init's instance id.
	Instance string    `json:"instance"`
	Ready    lab.Ready `json:"ready"`
	// Disks has its own disk first.
	Disks     []Disk `json:"disks"`
	Variables File   `json:"uefi_variables,omitzero"`
	Kernel    File   `json:"kernel,omitzero"`
	Initrd    File   `json:"initrd,omitzero"`
	Cmdline   string `json:"cmdline,omitempty"`
}

// Disk is a qcow2 file with no base.
type Disk struct {
	File
	// Data is the name of a data disk.
	Data string `json:"data,omitempty"`
	// Version is that of the volume that it was copied from.
	Version string `json:"version"`
}

// File is one of the archive's own.
type File struct {
	Name   string          `json:"file"`
	SHA256 string          `json:"sha256"`
	Size   inventory.Bytes `json:"bytes"`
}

// Archive is a folder with its manifest.
type Archive struct {
	Dir string
	Manifest
}

func (a *Archive) files() (all []File) {
	for _, m := range a.Machines {
		for _, d := range m.Disks {
			all = append(all, d.File)
		}
		all = append(all, m.Variables, m.Kernel, m.Initrd)
	}
	return slices.DeleteFunc(all, func(f File) bool { return f == File{} })
}

func (a *Archive) locate(f File) image.File {
	if f == (File{}) {
		return image.File{}
	}
	return image.File{SHA256: f.SHA256, Size: f.Size, Path: filepath.Join(a.Dir, f.Name)}
}

// Size is that of all its files.
func (a *Archive) Size() (size inventory.Bytes) {
	for _, f := range a.files() {
		size += f.Size
	}
	return size
}

// open reads the manifest in a folder.
func open(dir string) (*Archive, error) {
	path := filepath.Join(dir, manifestName)
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	m, err := parse(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &Archive{dir, m}, nil
}

var (
	// plainName is what may become part of a volume's name, or stand for a file in the archive's own folder.
	plainName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,31}$`)
	fileName  = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$`)
	digest    = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

func parse(r io.Reader) (m Manifest, err error) {
	if err := json.NewDecoder(io.LimitReader(r, int64(maxManifest))).Decode(&m); err != nil {
		return m, fmt.Errorf("it is not an archive's manifest of at most %s: %w", maxManifest, err)
	}
	switch {
	case m.Format < 1:
		return m, errors.New("it is not the manifest of one of vclab's archives")
	case m.Format > Format:
		return m, fmt.Errorf("its format is version %d, and this vclab knows %d at most: upgrade vclab", m.Format, Format)
	case len(m.Machines) == 0 || len(m.Machines) > maxMachines:
		return m, fmt.Errorf("it has %d machines, and must have from 1 to %d", len(m.Machines), maxMachines)
	}
	for i, machine := range m.Machines {
		if !plainName.MatchString(machine.Name) || slices.ContainsFunc(m.Machines[:i], func(o Machine) bool { return o.Name == machine.Name }) {
			return m, fmt.Errorf("machines[%d]: %q is not a machine's name, or is there twice", i, machine.Name)
		}
		if err := machine.check(); err != nil {
			return m, fmt.Errorf("machine %s: %w", machine.Name, err)
		}
	}
	for _, f := range (&Archive{Manifest: m}).files() {
		if !fileName.MatchString(f.Name) || !digest.MatchString(f.SHA256) || f.Size <= 0 {
			return m, fmt.Errorf("file %q needs a name in this folder, a sha256 and a size", f.Name)
		}
	}
	return m, nil
}

func (m Machine) check() error {
	if len(m.Disks) == 0 || len(m.Disks) > maxDisks || m.Disks[0].Data != "" {
		return fmt.Errorf("it must have its own disk first, and at most %d in all", maxDisks)
	}
	for i, d := range m.Disks {
		if d.File == (File{}) || i > 0 && (!plainName.MatchString(d.Data) || slices.ContainsFunc(m.Disks[:i], func(o Disk) bool { return o.Data == d.Data })) {
			return fmt.Errorf("disks[%d] needs a file, and a data disk a name of its own", i)
		}
	}
	return nil
}
