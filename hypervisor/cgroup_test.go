//go:build slow

package hypervisor_test

import (
	"math"
	"testing"
	"time"

	"vclab/internal/testbed"
)

func TestLibvirtWithTheCPUControllerWeighs(t *testing.T) {
	t.Parallel()
	bed := testbed.Up(t, 1, "--cpu-cgroup", "1")
	h := open(t, bed.URI(1), 30*time.Second)
	stageGuest(t, h, bed.Guest())
	subject{Host: h, parts: func(domain string) int { return int(math.Round(1 / bed.Weight(1, domain))) }}.share(t)
}
