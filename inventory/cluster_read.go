package inventory

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
)

// clusterReader takes one entry at a time, so that a file is refused at its
// first fault, and at a limit before the rest has been stored.
type clusterReader struct {
	*json.Decoder
	cluster    Cluster
	hosts, vms map[string]bool
	// entry and offset are where it has got to, and vmOffsets where each VM began.
	entry     string
	offset    int64
	vmOffsets []int64
}

// unstated marks a required number, to tell one that is left out from 0.
const unstated = math.MinInt64

var unstatedSize = ClusterSize{VCPUs: unstated, MemoryMiB: unstated}

func (r *clusterReader) read() error {
	if err := r.open('{', `an object such as {"hosts": […], "vms": […]}`); err != nil {
		return err
	}
	seen := map[string]bool{}
	for r.More() {
		r.entry, r.offset = "", r.InputOffset()
		token, err := r.Token()
		if err != nil {
			return err
		}
		switch key, _ := token.(string); {
		case seen[key]:
			err = fmt.Errorf("%q is given twice", key)
		case key == "hosts":
			seen[key], err = true, r.list(key, MaxClusterHosts, r.host)
		case key == "vms":
			seen[key], err = true, r.list(key, MaxClusterVMs, r.vm)
		default:
			err = r.Decode(new(json.RawMessage))
		}
		if err != nil {
			return err
		}
	}
	r.entry, r.offset = "", r.InputOffset()
	if _, err := r.Token(); err != nil {
		return err
	}
	if _, err := r.Token(); !errors.Is(err, io.EOF) {
		return errors.New("there is more after the closing }")
	}
	return r.checkWhole()
}

func (r *clusterReader) checkWhole() error {
	if len(r.cluster.Hosts) == 0 {
		return errors.New(`no hosts; list them as in {"hosts": [{"name": "h1", "vcpus": 64, "memory_mib": 262144}]}`)
	}
	var total Resources
	for i, vm := range r.cluster.VMs {
		var err error
		total = total.Add(vm.Resources())
		if !r.hosts[vm.Host] {
			err = fmt.Errorf("its host, %.80q, is not among the hosts", vm.Host)
		} else if max(total.Memory, total.Disk) > MaxClusterHosts*MaxClusterSize {
			err = errors.New("the VMs add up to more than any cluster within the limits could hold")
		}
		if err != nil {
			r.entry, r.offset = fmt.Sprintf("vms[%d]", i), r.vmOffsets[i]
			return err
		}
	}
	return nil
}

func (r *clusterReader) open(delim json.Delim, want string) error {
	token, err := r.Token()
	if err == nil && token != delim {
		return errors.New("must be " + want)
	}
	return err
}

func (r *clusterReader) list(key string, most int, item func() error) error {
	r.entry = key
	if err := r.open('[', "a list"); err != nil {
		return err
	}
	for i := 0; r.More(); i++ {
		r.entry, r.offset = fmt.Sprintf("%s[%d]", key, i), r.InputOffset()
		if i == most {
			return fmt.Errorf("more than the limit of %d %s", most, key)
		}
		if err := item(); err != nil {
			return err
		}
	}
	_, err := r.Token()
	return err
}

func (r *clusterReader) host() error {
	h := ClusterHost{ClusterSize: unstatedSize}
	if err := r.Decode(&h); err != nil {
		return err
	}
	r.cluster.Hosts = append(r.cluster.Hosts, h)
	return cmp.Or(checkClusterName(h.Name, r.hosts), h.check(), inRange("cpus", &h.Threads, maxClusterCPUs),
		inRange("image_disk_mib", &h.ImageDiskMiB, maxClusterMiB), inRange("other_disk_mib", &h.OtherDiskMiB, maxClusterMiB))
}

func (r *clusterReader) vm() error {
	vm := ClusterVM{ClusterSize: unstatedSize}
	if err := r.Decode(&vm); err != nil {
		return err
	}
	r.cluster.VMs, r.vmOffsets = append(r.cluster.VMs, vm), append(r.vmOffsets, r.offset)
	if err := cmp.Or(checkClusterName(vm.Name, r.vms), vm.check()); err != nil || vm.Host != "" {
		return err
	}
	return errors.New(`"host" is missing`)
}

const maxClusterMiB = int64(MaxClusterSize / MiB)

func (s ClusterSize) check() error {
	return cmp.Or(inRange("vcpus", &s.VCPUs, maxClusterCPUs), inRange("memory_mib", &s.MemoryMiB, maxClusterMiB),
		inRange("disk_mib", s.DiskMiB, maxClusterMiB), inRange("bandwidth_kbps", s.BandwidthKbps, maxClusterKbps))
}

func inRange(key string, n *int64, most int64) error {
	switch {
	case n == nil:
	case *n == unstated:
		return fmt.Errorf("%q is missing", key)
	case *n < 0 || *n > most:
		return fmt.Errorf("%q must be from 0 to %d, not %d", key, most, *n)
	}
	return nil
}
