package balance

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"vclab/inventory"
)

// extras is what a cluster file may say about moving, beyond what inventory.Cluster holds.
type extras struct {
	Hosts []struct {
		// Domains is there only in what inventory --json writes.
		Domains []domain `json:"domains"`
	} `json:"hosts"`
	VMs []vmExtras `json:"vms"`
}

type domain struct {
	inventory.Domain
	Ours bool `json:"ours"`
}

type vmExtras struct {
	Pod        string   `json:"pod"`
	Fixed      bool     `json:"fixed"`
	Allowed    []string `json:"allowed_hosts"`
	UsedCPUs   *float64 `json:"used_vcpus"`
	UsedMemory *float64 `json:"used_memory_mib"`
}

// Parse reads the text of a cluster file. An error begins with name.
func Parse(name string, text []byte) (Cluster, error) {
	file, err := inventory.ParseCluster(name, text)
	if err != nil {
		return Cluster{}, err
	}
	more, err := parseExtras(bytes.TrimPrefix(text, []byte("\xef\xbb\xbf")))
	if err != nil {
		return Cluster{}, fmt.Errorf("%s%w", name, err)
	}
	if len(more.Hosts) != len(file.Hosts) || len(more.VMs) != len(file.VMs) {
		// encoding/json takes "VMs" for "vms", which the first reading passed over.
		return Cluster{}, fmt.Errorf(`%s: "hosts" and "vms" must be in lower case`, name)
	}
	var c Cluster
	surveyed, domains := map[string]bool{}, map[[2]string]domain{}
	for i, h := range file.Hosts {
		c.Hosts, surveyed[h.Name] = append(c.Hosts, hostOf(h)), more.Hosts[i].Domains != nil
		for _, d := range more.Hosts[i].Domains {
			domains[[2]string{h.Name, d.UUID}] = d
		}
	}
	for i, entry := range file.VMs {
		vm := VM{Name: entry.Name, Host: entry.Host, Promised: entry.Resources()}
		if surveyed[vm.Host] {
			vm.learn(domains[[2]string{vm.Host, entry.UUID}])
		}
		if err := more.VMs[i].apply(&vm); err != nil {
			return Cluster{}, fmt.Errorf("%s: vms[%d]: %w", name, i, err)
		}
		c.VMs = append(c.VMs, vm)
	}
	return c, nil
}

// parseExtras returns an error that reads on from the file's name.
func parseExtras(text []byte) (extras, error) {
	var more extras
	err := json.Unmarshal(text, &more)
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		line := 1 + bytes.Count(text[:min(int(e.Offset), len(text))], []byte("\n"))
		want := map[string]string{"float64": "a number", "string": "text", "bool": "true or false", "slice": "a list", "struct": "an object"}[e.Type.Kind().String()]
		if want == "" {
			want = "a whole number"
		}
		return more, fmt.Errorf(":%d: %.80q must be %s, not %.40s", line, e.Field, want, e.Value)
	} else if err != nil {
		return more, fmt.Errorf(": %w", err)
	}
	return more, nil
}

func hostOf(h inventory.ClusterHost) Host {
	size := h.Resources()
	size.Disk = max(size.Disk-inventory.Bytes(h.ImageDiskMiB+h.OtherDiskMiB)*inventory.MiB, 0)
	if h.DiskMiB == nil {
		size.Disk = Unlimited
	}
	if h.BandwidthKbps == nil {
		size.Bandwidth = Unlimited
	}
	return Host{Name: h.Name, Capacity: size, Closed: h.Problem != "" || h.Draining}
}

// learn takes from a host's survey whose the VM is, and what it uses.
func (vm *VM) learn(d domain) {
	if vm.Fixed = !d.Ours || d.Stamp == nil || !d.Stamp.Retired.IsZero(); !vm.Fixed {
		vm.Pod = d.Stamp.Lab + "/" + d.Stamp.Seat
	}
	switch {
	case d.Use.Memory > 0:
		// One reading of processor time gives no rate, so the promise stands in for that.
		vm.Use = &Use{float64(vm.Promised.CPUs), d.Use.Memory}
	case d.Power != "" && !d.Power.Active():
		vm.Use = &Use{}
	}
}

func (e vmExtras) apply(vm *VM) error {
	if e.Pod != "" {
		vm.Pod = e.Pod
	}
	vm.Fixed, vm.Allowed = vm.Fixed || e.Fixed, e.Allowed
	if e.UsedCPUs == nil && e.UsedMemory == nil {
		return nil
	}
	if vm.Use == nil {
		vm.Use = &Use{float64(vm.Promised.CPUs), vm.Promised.Memory}
	}
	const most = float64(inventory.MaxClusterSize / inventory.MiB)
	if n := e.UsedCPUs; n != nil {
		if *n < 0 || *n > most {
			return fmt.Errorf(`"used_vcpus" must be from 0 to %.0f, not %g`, most, *n)
		}
		vm.Use.CPUs = *n
	}
	if n := e.UsedMemory; n != nil {
		if *n < 0 || *n > most {
			return fmt.Errorf(`"used_memory_mib" must be from 0 to %.0f, not %g`, most, *n)
		}
		vm.Use.Memory = inventory.Bytes(*n * float64(inventory.MiB))
	}
	return nil
}
