package bench

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// chooseCPU takes the last CPU that is allowed, because the first tends to get the interrupts.
func chooseCPU(wanted int) (int, error) {
	var set unix.CPUSet
	if err := unix.SchedGetaffinity(0, &set); err != nil {
		return 0, fmt.Errorf("%w: sched_getaffinity: %w", ErrUnpinned, err)
	}
	var allowed []int
	for cpu := range int(unsafe.Sizeof(set)) * 8 {
		if set.IsSet(cpu) {
			allowed = append(allowed, cpu)
		}
	}
	switch {
	case len(allowed) == 0:
		return 0, fmt.Errorf("%w: the kernel does not say which CPUs are allowed", ErrUnpinned)
	case wanted == AnyCPU:
		return allowed[len(allowed)-1], nil
	case !set.IsSet(wanted):
		return 0, fmt.Errorf("this process may not use CPU %d; choose from %s", wanted, ranges(allowed))
	}
	return wanted, nil
}

// ranges writes sorted numbers as taskset does: 0-3,8.
func ranges(numbers []int) string {
	var parts []string
	for i := 0; i < len(numbers); i++ {
		first := numbers[i]
		for i+1 < len(numbers) && numbers[i+1] == numbers[i]+1 {
			i++
		}
		part := strconv.Itoa(first)
		if numbers[i] != first {
			part += "-" + strconv.Itoa(numbers[i])
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ",")
}

// pin ties the calling goroutine to its thread, and the thread to a CPU, for good.
func pin(cpu int) error {
	runtime.LockOSThread()
	var want, got unix.CPUSet
	want.Set(cpu)
	err := unix.SchedSetaffinity(0, &want)
	// Only the outcome counts: a sandbox may feign success, and taskset may have done it already.
	switch {
	case unix.SchedGetaffinity(0, &got) == nil && got == want:
		return nil
	case err != nil:
		return fmt.Errorf("%w: sched_setaffinity: %w", ErrUnpinned, err)
	}
	return fmt.Errorf("%w: sched_setaffinity had no effect", ErrUnpinned)
}

// currentCPU returns -1 if the kernel will not say.
func currentCPU() int {
	var cpu uint32
	if _, _, errno := unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&cpu)), 0, 0); errno != 0 {
		return -1
	}
	return int(cpu)
}
