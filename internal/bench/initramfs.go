package bench

import (
	"bytes"
	"cmp"
	"debug/elf"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/cavaliergopher/cpio"
)

// libraryDir is where the guest's loader is told to look.
const libraryDir = "/lib"

// initramfs returns an archive whose init is this program. It is not compressed,
// because an emulated guest would take longer to unpack it than it takes to send.
func initramfs() ([]byte, error) {
	files, err := ownFiles()
	if err != nil {
		return nil, fmt.Errorf("pack this program for the guest: %w", err)
	}
	dirs := map[string]bool{"/dev": true, "/proc": true, "/sys": true}
	for name := range files {
		for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
			dirs[dir] = true
		}
	}
	var archive bytes.Buffer
	w := cpio.NewWriter(&archive)
	add := func(name string, kind cpio.FileMode, data []byte) {
		err = cmp.Or(err, w.WriteHeader(&cpio.Header{Name: name[1:], Mode: kind | 0o755, Size: int64(len(data))}))
		_, unwritten := w.Write(data)
		err = cmp.Or(err, unwritten)
	}
	for _, dir := range slices.Sorted(maps.Keys(dirs)) {
		add(dir, cpio.TypeDir, nil)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		add(name, cpio.TypeReg, files[name])
	}
	err = cmp.Or(err, w.Close())
	return archive.Bytes(), err
}

// ownFiles returns this program and, if it was linked dynamically, its loader and libraries, by their paths in the guest.
func ownFiles() (map[string][]byte, error) {
	self, err := os.ReadFile(selfPath)
	if err != nil {
		return nil, err
	}
	program, err := elf.NewFile(bytes.NewReader(self))
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	var end uint64
	for _, segment := range program.Progs {
		end = max(end, segment.Off+segment.Filesz)
		if segment.Type != elf.PT_INTERP {
			continue
		}
		name, err := io.ReadAll(segment.Open())
		if err != nil {
			return nil, err
		}
		loader := path.Join("/", strings.TrimRight(string(name), "\x00"))
		if files[loader], err = os.ReadFile(loader); err != nil {
			return nil, err
		}
	}
	// What follows the last segment is for debuggers.
	files["/init"] = self[:min(end, uint64(len(self)))]
	return files, addLibraries(files)
}

// addLibraries takes those that this process has mapped, which saves searching as the loader did.
func addLibraries(files map[string][]byte) error {
	mappings, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		return err
	}
	for mapping := range strings.Lines(string(mappings)) {
		start := strings.IndexByte(mapping, '/')
		if start < 0 || !strings.Contains(strings.Fields(mapping)[1], "x") || !strings.Contains(path.Base(mapping), ".so") {
			continue
		}
		file := strings.TrimSuffix(strings.TrimSpace(mapping[start:]), " (deleted)")
		data, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		library, err := elf.NewFile(bytes.NewReader(data))
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		if names, _ := library.DynString(elf.DT_SONAME); len(names) > 0 {
			files[path.Join(libraryDir, names[0])] = data
		}
	}
	return nil
}
