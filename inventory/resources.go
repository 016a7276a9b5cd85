// Package inventory holds the values that describe hosts, their domains and
// their resources, and collects them from many hosts at once.
package inventory

import (
	"fmt"
	"strconv"

	"github.com/dustin/go-humanize"
)

// Bytes is an amount of memory or storage.
type Bytes int64

// Binary units of size.
const (
	KiB Bytes = 1 << (10 * (iota + 1))
	MiB
	GiB
	TiB
)

func (b Bytes) String() string {
	if b < 0 {
		return "-" + (-b).String()
	}
	unit, name := Bytes(1), "B"
	for _, next := range []string{"KiB", "MiB", "GiB", "TiB", "PiB"} {
		if b/unit < 1024 {
			break
		}
		unit, name = unit*1024, next
	}
	return humanize.FtoaWithDigits(float64(b)/float64(unit), 2) + " " + name
}

// BitRate is network bandwidth in bits a second.
type BitRate int64

func (r BitRate) String() string { return humanize.SIWithDigits(float64(r), 2, "bit/s") }

// Resources is an amount of each of the four things that a host shares out.
type Resources struct {
	CPUs      int64   `json:"cpus"`
	Memory    Bytes   `json:"memory_bytes"`
	Disk      Bytes   `json:"disk_bytes"`
	Bandwidth BitRate `json:"bandwidth_bps"`
}

// Add returns r + o.
func (r Resources) Add(o Resources) Resources {
	return Resources{r.CPUs + o.CPUs, r.Memory + o.Memory, r.Disk + o.Disk, r.Bandwidth + o.Bandwidth}
}

// Sub returns r - o, which may be negative.
func (r Resources) Sub(o Resources) Resources {
	return Resources{r.CPUs - o.CPUs, r.Memory - o.Memory, r.Disk - o.Disk, r.Bandwidth - o.Bandwidth}
}

// Resource names one field of Resources.
type Resource int

// The four resources.
const (
	CPUs Resource = iota
	Memory
	Disk
	Bandwidth
)

// AllResources lists the resources in the order in which they are reported.
var AllResources = [...]Resource{CPUs, Memory, Disk, Bandwidth}

func (k Resource) String() string { return [...]string{"cpus", "memory", "disk", "bandwidth"}[k] }

// Format writes an amount of k with its unit.
func (k Resource) Format(amount int64) string {
	switch k {
	case Memory, Disk:
		return Bytes(amount).String()
	case Bandwidth:
		return BitRate(amount).String()
	default:
		return strconv.FormatInt(amount, 10)
	}
}

// Of returns the amount of k in r.
func (r Resources) Of(k Resource) int64 {
	return [...]int64{r.CPUs, int64(r.Memory), int64(r.Disk), int64(r.Bandwidth)}[k]
}

func (r Resources) String() string {
	text := fmt.Sprintf("%d vCPU, %s of memory, %s of storage", r.CPUs, r.Memory, r.Disk)
	if r.Bandwidth != 0 {
		text += ", " + r.Bandwidth.String()
	}
	return text
}

// Max returns the larger of r and o in each resource.
func (r Resources) Max(o Resources) Resources {
	return Resources{max(r.CPUs, o.CPUs), max(r.Memory, o.Memory), max(r.Disk, o.Disk), max(r.Bandwidth, o.Bandwidth)}
}
