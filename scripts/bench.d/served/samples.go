package served

import (
	"slices"
	"sync"
	"time"
)

// Samples are times, which may be taken concurrently.
type Samples struct {
	mu  sync.Mutex
	all []time.Duration
}

func (s *Samples) Time(f func() error) error {
	began := time.Now()
	err := f()
	took := time.Since(began)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all = append(s.all, took)
	return err
}

// At returns a quantile, once all have been taken.
func (s *Samples) At(q float64) time.Duration {
	slices.Sort(s.all)
	return s.all[int(q*float64(len(s.all)-1))].Round(10 * time.Microsecond)
}

// Len is how many have been taken.
func (s *Samples) Len() int { return len(s.all) }
