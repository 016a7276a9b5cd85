package inventory

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode"
)

// The limits of a cluster file. They keep every sum over it within an int64.
const (
	MaxClusterFile  = 128 * MiB
	MaxClusterHosts = 10_000
	MaxClusterVMs   = 500_000
	// MaxClusterSize is the most memory or storage of one host or VM.
	MaxClusterSize = 512 * TiB

	maxClusterCPUs = 1 << 23
	maxClusterKbps = 10_000_000_000
	maxClusterName = 512
)

// Cluster is a cluster file: hosts and the VMs on them, for questions that touch no host.
type Cluster struct {
	Hosts []ClusterHost `json:"hosts"`
	VMs   []ClusterVM   `json:"vms"`
}

// ClusterSize is what a host may promise, or what a VM is promised, in the file's units.
type ClusterSize struct {
	VCPUs     int64 `json:"vcpus"`
	MemoryMiB int64 `json:"memory_mib"`
	// A host that leaves one of these out has no limit on it.
	DiskMiB       *int64 `json:"disk_mib,omitempty"`
	BandwidthKbps *int64 `json:"bandwidth_kbps,omitempty"`
}

// ClusterHost is one host of a cluster file. Only its name, processors and memory are required.
type ClusterHost struct {
	Name string `json:"name"`
	ClusterSize
	// Problem, if set, says why the host can take nothing.
	Problem string `json:"problem,omitempty"`
	// Threads is the hardware behind VCPUs.
	Threads int64 `json:"cpus,omitempty"`
	// ImageDiskMiB is taken by the site's images, and OtherDiskMiB by volumes that are not the site's.
	ImageDiskMiB int64             `json:"image_disk_mib,omitempty"`
	OtherDiskMiB int64             `json:"other_disk_mib,omitempty"`
	Labels       map[string]string `json:"labels,omitempty"`
	Accel        string            `json:"accel,omitempty"`
	Arch         string            `json:"arch,omitempty"`
	Networks     *bool             `json:"networks,omitempty"`
	Bridges      []string          `json:"bridges,omitempty"`
	Draining     bool              `json:"draining,omitempty"`
}

// ClusterVM is one VM of a cluster file.
type ClusterVM struct {
	Name string `json:"name"`
	ClusterSize
	Host string `json:"host"`
	UUID string `json:"uuid,omitempty"`
}

// Resources has 0 for what the file leaves out.
func (s ClusterSize) Resources() Resources {
	r := Resources{CPUs: s.VCPUs, Memory: Bytes(s.MemoryMiB) * MiB}
	if s.DiskMiB != nil {
		r.Disk = Bytes(*s.DiskMiB) * MiB
	}
	if s.BandwidthKbps != nil {
		r.Bandwidth = BitRate(*s.BandwidthKbps * 1000)
	}
	return r
}

// ReadCluster reads the cluster file at path. Keys that it does not know are passed over.
func ReadCluster(path string) (Cluster, error) {
	text, err := ReadClusterText(path)
	if err != nil {
		return Cluster{}, err
	}
	return ParseCluster(path, text)
}

// ReadClusterText reads a cluster file without parsing it.
func ReadClusterText(path string) ([]byte, error) {
	text, err := readAtMost(path, MaxClusterFile)
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

func readAtMost(path string, limit Bytes) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	tooLarge := fmt.Errorf("larger than the limit of %s", limit)
	if info, err := f.Stat(); err == nil && Bytes(info.Size()) > limit {
		return nil, tooLarge
	}
	// A pipe has no size to ask for.
	text, err := io.ReadAll(io.LimitReader(f, int64(limit)+1))
	if Bytes(len(text)) > limit {
		return nil, tooLarge
	}
	return text, err
}

// ParseCluster reads the text of a cluster file. An error begins with name, the line and the entry.
func ParseCluster(name string, text []byte) (Cluster, error) {
	text = bytes.TrimPrefix(text, []byte("\xef\xbb\xbf"))
	r := clusterReader{Decoder: json.NewDecoder(bytes.NewReader(text)), hosts: map[string]bool{}, vms: map[string]bool{}}
	err := r.read()
	if err == nil {
		return r.cluster, nil
	}
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = mistyped(e)
	} else if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		err = fmt.Errorf("not valid JSON: %w", err)
	} else if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the file ends too soon")
	}
	rest := bytes.TrimLeft(text[r.offset:], ", \t\r\n")
	place := fmt.Sprintf("%s:%d", name, 1+bytes.Count(text[:len(text)-len(rest)], []byte("\n")))
	if r.entry != "" {
		place += ": " + r.entry
	}
	return Cluster{}, fmt.Errorf("%s: %w", place, err)
}

func mistyped(e *json.UnmarshalTypeError) error {
	want := map[string]string{"int64": "a whole number", "string": "text", "bool": "true or false", "slice": "a list"}[e.Type.Kind().String()]
	if want == "" {
		want = "an object"
	}
	if field := strings.TrimPrefix(e.Field, "ClusterSize."); field != "" {
		return fmt.Errorf("%.80q must be %s, not %.40s", field, want, e.Value)
	}
	return fmt.Errorf("must be %s, not %.40s", want, e.Value)
}

func checkClusterName(name string, taken map[string]bool) error {
	switch {
	case name == "":
		return errors.New(`"name" is missing`)
	case len(name) > maxClusterName:
		return fmt.Errorf(`"name" is longer than the limit of %d bytes`, maxClusterName)
	case strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("the name %q has a control character", name)
	case taken[name]:
		return fmt.Errorf("the name %q is used twice", name)
	}
	taken[name] = true
	return nil
}
