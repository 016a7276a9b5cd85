package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"time"

	"golang.org/x/sys/unix"

	"vclab/inventory"
)

// replyMark begins the line of the guest's console that has its reply.
const replyMark = "vclab-bench: "

// beInit is the only program of a throwaway guest. It never ends, as the kernel would panic.
func beInit(options string) {
	text, _ := json.Marshal(answer(inGuest(options))) // it was read from JSON
	fmt.Printf("\n%s%s\n", replyMark, text)
	for {
		time.Sleep(time.Hour)
	}
}

func inGuest(options string) (Result, error) {
	o, err := decode(options)
	if err != nil {
		return Result{}, err
	}
	for dir, kind := range map[string]string{"/proc": "proc", "/sys": "sysfs", "/dev": "devtmpfs"} {
		if err := unix.Mount(kind, dir, kind, 0, ""); err != nil {
			return Result{}, fmt.Errorf("mount %s: %w", kind, err)
		}
	}
	r, err := Run(context.Background(), o)
	if err != nil {
		return r, err
	}
	return r, fillMemory()
}

// fillMemory makes the guest as costly to save as one that has been at work: a save skips pages of zeros.
func fillMemory() error {
	const spare = 16 * inventory.MiB
	size := availableMemory()*9/10 - spare
	if size <= 0 {
		return nil
	}
	memory, err := unix.Mmap(-1, 0, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return fmt.Errorf("fill the guest's memory: %w", err)
	}
	noise := make([]byte, inventory.MiB)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // it cannot fail
	for len(memory) > 0 {
		memory = memory[copy(memory, noise):]
	}
	return nil
}
