package inventory_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"vclab/inventory"
)

const oneHost = `{"hosts": [{"name": "a", "vcpus": 4, "memory_mib": 1024}]`

var badClusters = []struct{ text, want string }{
	{``, "c.json:1: the file ends too soon"},
	{`[]`, "c.json:1: must be an object"},
	{`{}`, "no hosts"},
	{`{"hosts": 3}`, "hosts: must be a list"},
	{`{"hosts": [7]}`, "hosts[0]: must be an object, not number"},
	{"{\"hosts\": [\n\n{\"name\": \"a\", \"vcpus\": 4}]}", `c.json:3: hosts[0]: "memory_mib" is missing`},
	{`{"hosts": [{"vcpus": 4, "memory_mib": 1}]}`, `"name" is missing`},
	{`{"hosts": [{"name": "a", "vcpus": "4"}]}`, `hosts[0]: "vcpus" must be a whole number, not string`},
	{`{"hosts": [{"name": "a", "vcpus": -1, "memory_mib": 1}]}`, `"vcpus" must be from 0 to`},
	{`{"hosts": [{"name": "a", "vcpus": 1, "memory_mib": 9000000000000000000}]}`, `"memory_mib" must be from 0 to`},
	{`{"hosts": [{"name": "a\u001b", "vcpus": 1, "memory_mib": 1}]}`, "control character"},
	{`{"hosts": [{"name": "a", "vcpus": 1, "memory_mib": 1}, {"name": "a"}]}`, `hosts[1]: the name "a" is used twice`},
	{`{"hosts": [{"name": a}]}`, "hosts[0]: not valid JSON"},
	{`{"x": ` + strings.Repeat("[", 20000), "not valid JSON"},
	{oneHost, "ends too soon"},
	{oneHost + `} {}`, "more after"},
	{oneHost + `, "hosts": []}`, "given twice"},
	{oneHost + `, "vms": [{"name": "v", "vcpus": 1, "memory_mib": 1}]}`, `vms[0]: "host" is missing`},
	{oneHost + ",\n" + `"vms": [{"name": "v", "vcpus": 1, "memory_mib": 1, "host": "b"}]}`, `c.json:2: vms[0]: its host, "b", is not`},
}

func TestABadClusterFileIsRefusedWithPlaceAndCause(t *testing.T) {
	for _, c := range badClusters {
		if _, err := inventory.ParseCluster("c.json", []byte(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.80s: got %v, want %s", c.text, err, c.want)
		}
	}
}

func TestAnOversizedClusterFileIsRefused(t *testing.T) {
	var text strings.Builder
	text.WriteString(`{"hosts": [`)
	for i := range inventory.MaxClusterHosts + 1 {
		fmt.Fprintf(&text, `{"name": "h%d", "vcpus": 1, "memory_mib": 1},`, i)
	}
	if _, err := inventory.ParseCluster("c.json", []byte(text.String())); err == nil || !strings.Contains(err.Error(), "limit of 10000 hosts") {
		t.Errorf("too many hosts: %v", err)
	}
	path := filepath.Join(t.TempDir(), "c.json")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(path, int64(inventory.MaxClusterFile)+1); err != nil {
		t.Fatal(err)
	}
	if _, err := inventory.ReadCluster(path); err == nil || !strings.Contains(err.Error(), "limit of 128 MiB") {
		t.Errorf("too many bytes: %v", err)
	}
}

func FuzzParseCluster(f *testing.F) {
	for _, c := range badClusters {
		f.Add([]byte(c.text))
	}
	f.Add([]byte(oneHost + `, "vms": [{"name": "v", "vcpus": 1, "memory_mib": 1, "disk_mib": 5, "host": "a"}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		c, err := inventory.ParseCluster("c.json", text)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "c.json:") || strings.Contains(err.Error(), "\n") {
				t.Fatalf("not one line with a place: %q", err)
			}
			return
		}
		c.VMs = append([]inventory.ClusterVM{}, c.VMs...)
		again, err := json.Marshal(c)
		if err == nil {
			_, err = inventory.ParseCluster("again.json", again)
		}
		if err != nil {
			t.Fatal(err)
		}
	})
}
