package bench

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"time"

	"vclab/hypervisor"
	"vclab/inventory"
)

// A run has one name, for its site, its domain and the stem of its volumes:
//
//	vclab-bench.ORIGIN.PID.BEGAN
//
// The dots keep it apart from every site of a lab.toml. The rest tells any later
// run, on any controller, whether this one can still be going.
var runName = regexp.MustCompile(`^(vclab-bench\.([0-9a-f]{12})\.(\d{1,9})\.(\d{1,12}))(\.kernel|\.initrd)?$`)

const (
	// longestRun is when a run gives up. After abandoned it is over, even by a clock that is somewhat wrong.
	longestRun = time.Hour
	abandoned  = 2 * longestRun
)

func newRunName(now time.Time) string {
	return fmt.Sprintf("vclab-bench.%s.%d.%d", origin(), os.Getpid(), now.Unix())
}

// origin is the same for processes that mean the same thing by a process id.
func origin() string {
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	space, errSpace := os.Readlink("/proc/self/ns/pid")
	if err != nil || errSpace != nil {
		space = rand.Text()
	}
	sum := sha256.Sum256(append(boot, space...))
	return fmt.Sprintf("%x", sum[:6])
}

// deadRun returns the run that a domain or a volume belongs to, if that is surely over.
func deadRun(name string, now time.Time) (string, bool) {
	m := runName.FindStringSubmatch(name)
	if m == nil {
		return "", false
	}
	pid, _ := strconv.Atoi(m[3])
	began, _ := strconv.ParseInt(m[4], 10, 64)
	gone := m[2] == origin() && errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)
	return m[1], gone || now.Sub(time.Unix(began, 0)) > abandoned
}

// Sweep removes from a host what killed runs left on it, and returns how many runs those were.
func Sweep(ctx context.Context, config hypervisor.Config, seen inventory.Host) (int, error) {
	var dead []string
	note := func(name string) {
		if run, ok := deadRun(name, time.Now()); ok && !slices.Contains(dead, run) {
			dead = append(dead, run)
		}
	}
	for _, d := range seen.Domains {
		if d.Of(d.Name) {
			note(d.Name)
		}
	}
	for _, v := range seen.Pool.Volumes {
		note(v.Name)
	}
	for _, run := range dead {
		if err := remove(ctx, config, run); err != nil {
			return 0, fmt.Errorf("remove %s from %s: %w", run, config.Name, err)
		}
	}
	return len(dead), nil
}

// remove looks again after each attempt, because a call that was interrupted may still take effect.
func remove(ctx context.Context, config hypervisor.Config, run string) error {
	config.Site = run
	h := hypervisor.New(config)
	defer h.Close()
	var failure error
	for attempt := range 5 {
		seen, err := h.Observe(ctx, hypervisor.Query{})
		if err != nil {
			return err
		}
		var outcomes []error
		for _, d := range seen.Domains {
			if d.Of(run) {
				outcomes = append(outcomes, h.Undefine(ctx, d.UUID))
			}
		}
		for _, v := range seen.Pool.Volumes {
			if v.Name == run+kernelSuffix || v.Name == run+initrdSuffix {
				outcomes = append(outcomes, h.DeleteVolume(ctx, v.Name))
			}
		}
		if len(outcomes) == 0 {
			return nil
		}
		if failure = errors.Join(outcomes...); failure != nil {
			time.Sleep(time.Duration(attempt+1) * 200 * time.Millisecond)
		}
	}
	return errors.Join(errors.New("it is still there"), failure)
}
