//go:build slow

package testbed

import (
	"os"
	"path/filepath"
	"testing"
)

func TestCPUCgroupOutlastsACrashAndGoesWithTheTestbed(t *testing.T) {
	b := &Bed{Dir: filepath.Join(shortDir(t), "bed"), t: t}
	t.Cleanup(func() { b.Do("down") })
	if _, err := b.TryDo("up", "1", "--cpu-cgroup", "2"); err == nil {
		t.Fatal("up gave the controller to a host that there is not")
	}
	b.Do("up", "1", "--cpu-cgroup", "1")
	child := b.Cgroup(1)
	defineGuest(t, b, "weighed", "")
	for range 2 {
		b.Virsh(1, "start", "--paused", "weighed")
		if weight := b.Weight(1, "weighed"); weight != 1 {
			t.Errorf("a new domain weighs %v", weight)
		}
		b.Do("crash", "1")
		b.Do("restart", "1")
	}
	b.Do("down")
	if _, err := os.Stat(child); !os.IsNotExist(err) {
		t.Errorf("%s is left: %v", child, err)
	}
}
