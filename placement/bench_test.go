package placement_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"vclab/inventory"
	"vclab/placement"
)

// campus has hosts of three sizes in four buildings, and labs of 20 to 200 seats in
// twelve sizes and at four times. Half of the labs have a rule.
func campus(hosts, pods int, strategy placement.Strategy) site {
	r := rand.New(rand.NewPCG(1, 2))
	s := site{moments: []string{"Mon", "Tue", "Wed"}}
	for i := range hosts {
		n := pick[int64](r, 2, 3, 4)
		s.hosts = append(s.hosts, placement.Host{
			Name: fmt.Sprint("h", i), Labels: map[string]string{"building": fmt.Sprint(i % 4), "gpu": pick(r, "yes", "no")},
			Capacity: inventory.Resources{CPUs: 24 * n, Memory: inventory.Bytes(n) * 48 * inventory.GiB, Disk: 2 * inventory.TiB, Bandwidth: inventory.Unlimited},
		})
	}
	for g := 0; len(s.pods) < pods; g++ {
		p := placement.Pod{Group: fmt.Sprint("lab", g), Strategy: strategy, When: pick(r, nil, []int{0}, []int{1}, []int{2})}
		p.GroupSize = min(20+r.IntN(181), pods-len(s.pods))
		p.Demand = inventory.Resources{CPUs: pick[int64](r, 1, 2, 4), Memory: pick[inventory.Bytes](r, 1, 2, 4, 8) * inventory.GiB, Disk: 20 * inventory.GiB}
		switch r.IntN(8) {
		case 0:
			p.Require = map[string]string{"gpu": "yes"}
		case 1:
			p.MaxPerHost = 5
		case 2:
			p.SpreadOver = "building"
		case 3:
			p.Apart = []string{fmt.Sprint("lab", g-1)}
		}
		s.pods = append(s.pods, slices.Repeat([]placement.Pod{p}, p.GroupSize)...)
	}
	return s
}

// BenchmarkCampus places 100,000 pods on 5,000 hosts, beside a tenth of that and beside a plain scan.
func BenchmarkCampus(b *testing.B) {
	for _, strategy := range []placement.Strategy{placement.Spread, "first-fit", "best-fit-decreasing"} {
		b.Run(string(strategy), func(b *testing.B) {
			large, small := campus(5000, 100_000, strategy), campus(500, 10_000, strategy)
			var hosts []string
			fastest := func(s site) time.Duration {
				best := time.Hour
				for range 5 {
					began := time.Now()
					hosts = s.cluster().PlaceAll(s.pods, placement.Options{Steps: -1}).Hosts
					best = min(best, time.Since(began))
				}
				return best
			}
			for b.Loop() {
				tenth, whole := fastest(small), fastest(large)
				began := time.Now()
				scanned := large.cluster().ScanAll(large.pods)
				scan := time.Since(began)
				if !slices.Equal(hosts, scanned) || slices.Contains(hosts, "") {
					b.Fatal("the scan gave another result, or a pod was left out")
				}
				b.ReportMetric(whole.Seconds(), "s")
				b.ReportMetric(scan.Seconds()/whole.Seconds(), "x-scan")
				b.ReportMetric(whole.Seconds()/tenth.Seconds(), "x-tenth")
			}
		})
	}
}

// BenchmarkSizes is the same without the scan, for profiling.
func BenchmarkSizes(b *testing.B) {
	for _, hosts := range []int{500, 5000} {
		b.Run(fmt.Sprint(hosts), func(b *testing.B) {
			s := campus(hosts, 20*hosts, placement.Spread)
			for b.Loop() {
				s.cluster().PlaceAll(s.pods, placement.Options{Steps: -1})
			}
		})
	}
}
