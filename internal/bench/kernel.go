package bench

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"vclab/inventory"
)

// Kernel is a Linux kernel for the guest.
type Kernel struct {
	Path string
	data []byte
}

// ReadKernel reads a kernel that QEMU can boot directly.
func ReadKernel(path string) (Kernel, error) {
	const largest, magicAt = 256 * inventory.MiB, 0x202
	info, err := os.Stat(path)
	if err != nil {
		return Kernel{}, fmt.Errorf("read the kernel: %w", err)
	}
	if info.Mode().IsRegular() && info.Size() > magicAt && inventory.Bytes(info.Size()) <= largest {
		data, err := os.ReadFile(path)
		if err != nil {
			return Kernel{}, fmt.Errorf("read the kernel: %w", err)
		}
		if len(data) > magicAt && bytes.HasPrefix(data[magicAt:], []byte("HdrS")) {
			return Kernel{path, data}, nil
		}
	}
	return Kernel{}, fmt.Errorf("%s is not a Linux kernel for x86-64, such as /boot/vmlinuz-*", path)
}

// LocalKernels lists the kernels of the demo's cached guests, then this machine's own, each newest first.
func LocalKernels() []string {
	var found []string
	if cache, err := os.UserCacheDir(); err == nil {
		found = newestFirst(filepath.Join(cache, "vclab", "guest-*", "vmlinuz"))
	}
	return append(found, newestFirst("/boot/vmlinuz*")...)
}

func newestFirst(pattern string) []string {
	written := func(path string) time.Time {
		if info, err := os.Stat(path); err == nil {
			return info.ModTime()
		}
		return time.Time{}
	}
	paths, _ := filepath.Glob(pattern)
	slices.SortStableFunc(paths, func(a, b string) int { return written(b).Compare(written(a)) })
	return paths
}
