package reconcile

import (
	"math"
	"time"

	"vclab/inventory"
	"vclab/placement"
)

// Meter is a machine's processor time as it was last read.
type Meter struct {
	Run int32         `json:"run"`
	CPU time.Duration `json:"cpu"`
	At  time.Time     `json:"at"`
}

// Tally sums samples of what a lab's running pods use, so that tallies can be added.
type Tally struct {
	Samples               int64
	CPUs, CPUsSquared     float64
	Memory, MemorySquared float64
}

// trustedSamples is the fewest from which a mean and a variance are believed.
const trustedSamples = 30

// Use returns the mean and deviation, or zero if there are too few samples.
func (t Tally) Use() placement.Use {
	if t.Samples < trustedSamples {
		return placement.Use{}
	}
	n := float64(t.Samples)
	deviation := func(sum, squares float64) float64 { return math.Sqrt(max(squares-sum*sum/n, 0) / (n - 1)) }
	return placement.Use{
		Mean:   placement.Amount{CPUs: t.CPUs / n, Memory: inventory.Bytes(t.Memory / n)},
		StdDev: placement.Amount{CPUs: deviation(t.CPUs, t.CPUsSquared), Memory: inventory.Bytes(deviation(t.Memory, t.MemorySquared))},
	}
}

// shortestSample keeps the kernel's ticks from showing as variance.
const shortestSample = time.Second

// Sample compares the hosts' surveys with the last readings, by UUID. It returns
// the new readings, and for each lab a sample of each pod that has been ready all the while.
func Sample(in Input, last map[string]Meter) (map[string]Meter, map[string]Tally) {
	domains := map[string]inventory.Domain{}
	for _, survey := range in.Surveys {
		for _, d := range survey.Domains {
			domains[d.UUID] = d
		}
	}
	meters, tallies := map[string]Meter{}, map[string]Tally{}
	for i := range in.Pods {
		p := &in.Pods[i]
		var cpus, memory float64
		whole := p.Live()
		for j := range p.Machines {
			m := &p.Machines[j]
			d, before := domains[m.UUID], last[m.UUID]
			running := d.Power == inventory.Running && m.Boot.Answered && d.Run == m.Boot.Run
			if (!in.Seen[p.Host].Answered || in.Spared[p.Host]) && !before.At.IsZero() {
				meters[m.UUID] = before
			}
			if running {
				meters[m.UUID] = Meter{d.Run, d.Use.CPU, in.Now}
			}
			elapsed := in.Now.Sub(before.At)
			if !running || before.Run != d.Run || before.At.Before(m.Boot.Ready) || elapsed < shortestSample || d.Use.CPU < before.CPU {
				whole = whole && !m.Live()
				continue
			}
			cpus += float64(d.Use.CPU-before.CPU) / float64(elapsed)
			if d.Use.Memory == 0 {
				d.Use.Memory = d.Memory
			}
			memory += float64(d.Use.Memory)
		}
		if t := tallies[p.Lab]; whole {
			tallies[p.Lab] = Tally{t.Samples + 1, t.CPUs + cpus, t.CPUsSquared + cpus*cpus, t.Memory + memory, t.MemorySquared + memory*memory}
		}
	}
	return meters, tallies
}
