// Package image finds, downloads and checks the files that machines boot from.
package image

import "vclab/inventory"

// Image is an [images.NAME] table whose files have been read. Machines pin it
// in the ledger, so its tags are a stored format.
type Image struct {
	Name   string `json:"name"`
	Disk   File   `json:"disk"`
	Format string `json:"format"` // "qcow2" or "raw"
	// VirtualSize is the size of the disk as a guest sees it.
	VirtualSize inventory.Bytes `json:"virtual_size"`
	Kernel      File            `json:"kernel,omitzero"`
	Initrd      File            `json:"initrd,omitzero"`
	Cmdline     string          `json:"cmdline,omitempty"`
}

// File is content, named by its digest.
type File struct {
	SHA256 string          `json:"sha256"`
	Size   inventory.Bytes `json:"size"`
	// Path is where the content was when it was read. It may have changed since.
	Path string `json:"path"`
}

// Same is whether two images boot the same content, wherever their files are.
func (i Image) Same(o Image) bool {
	i.Name, i.Disk.Path, i.Kernel.Path, i.Initrd.Path = o.Name, o.Disk.Path, o.Kernel.Path, o.Initrd.Path
	return i == o
}

// Files returns the disk, then the kernel and the initrd if there are any.
func (i Image) Files() []File {
	files := []File{i.Disk}
	for _, f := range []File{i.Kernel, i.Initrd} {
		if f.SHA256 != "" {
			files = append(files, f)
		}
	}
	return files
}
