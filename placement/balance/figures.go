package balance

import "math"

// Figures describe the load on the hosts that are not closed.
type Figures struct {
	// Imbalance is the population standard deviation of load/capacity across hosts, for memory plus that for processors.
	Imbalance float64 `json:"imbalance"`
	// Fairness is the coefficient of variation of the mean of each host's two shares. 0 is perfectly fair.
	Fairness float64 `json:"fairness_cv"`
	// Satisfied is the part of all load that is within its host's capacity, in the resource that fares worse.
	Satisfied float64 `json:"satisfied_demand"`
	// Hosts is how many have a VM.
	Hosts int `json:"hosts_in_use"`
}

// Measure returns the figures of a cluster as it stands.
func Measure(c Cluster, by Basis) (Figures, error) {
	m, err := newModel(c, Options{By: by})
	if err != nil {
		return Figures{}, err
	}
	return m.figures(nil), nil
}

// figures starts from the snapshot, so that no rounding from a search is in what is reported.
func (m *model) figures(moves []move) Figures {
	s := m.after(moves)
	f := Figures{Satisfied: 1, Hosts: s.inUse()}
	shares := make([]float64, len(m.hosts))
	for d := range len(demand{}) {
		var wanted, unmet float64
		for h := range m.hosts {
			load := s.on[h].load[d]
			shares[h] = load * m.hosts[h].per[d]
			if wanted += load; shares[h] > 1+noise {
				unmet += load - load/shares[h]
			}
		}
		_, deviation := spread(shares)
		if f.Imbalance += deviation; unmet > 0 {
			f.Satisfied = min(f.Satisfied, 1-unmet/wanted)
		}
	}
	for h := range m.hosts {
		shares[h] = m.hosts[h].share(s.on[h].load)
	}
	if mean, deviation := spread(shares); mean > 0 {
		f.Fairness = deviation / mean
	}
	return f
}

func spread(values []float64) (mean, deviation float64) {
	n := float64(len(values))
	for _, v := range values {
		mean += v / n
	}
	for _, v := range values {
		deviation += (v - mean) * (v - mean) / n
	}
	return mean, math.Sqrt(deviation)
}
