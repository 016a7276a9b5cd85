//go:build slow

package hypervisor_test

import (
	"fmt"
	"testing"
	"time"

	"vclab/hypervisor"
	"vclab/inventory"
)

// There is no copy of a disk to relay, and the one store has another path on each host.
func TestSharedStoreMigratesOverSSH(t *testing.T) {
	p := newPair(t, tiny("one"))
	p.bed.Do("exec", "2", "mount", "-n", "--bind", p.bed.Dir+"/h1/lib/pool1", "/var/lib/libvirt/pool2")
	p.bed.Do("cut", "2")
	for i := range p.hosts {
		p.hosts[i] = p.connect(t, i, p.bed.Do("ssh", fmt.Sprint(i)), 30*time.Second)
	}
	p.move(t, hypervisor.Migration{
		Machines: p.pod, Route: inventory.Route{Way: inventory.OverSSH}, Shared: true, Commit: func() error { return nil },
	})
	p.wantIntact(t)
}
