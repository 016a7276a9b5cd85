package balance_test

import (
	"slices"
	"strings"
	"testing"

	"vclab/placement/balance"
)

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"hosts":[{"name":"a","vcpus":4,"memory_mib":4096,"domains":[{"uuid":"u","ours":true}]}],` +
		`"vms":[{"name":"v","host":"a","uuid":"u","vcpus":1,"memory_mib":512,"used_vcpus":0.5}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		c, err := balance.Parse("c.json", text)
		if err != nil && !strings.HasPrefix(err.Error(), "c.json") {
			t.Errorf("%q does not name the file", err)
		}
		for _, vm := range c.VMs {
			if vm.Promised.CPUs < 0 || vm.Promised.Memory < 0 || !slices.ContainsFunc(c.Hosts, func(h balance.Host) bool { return h.Name == vm.Host }) {
				t.Errorf("accepted %+v", vm)
			}
		}
	})
}
