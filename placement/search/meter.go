package search

import "math"

// pollEvery is the number of steps between calls of Budget.Stop.
const pollEvery = 500_000

// meter counts work against a Budget. It also holds the only source of chance.
type meter struct {
	spent, limit, poll int64
	stop               func() bool
	stopped            bool
	seed               uint64
}

func newMeter(b Budget) *meter {
	m := &meter{limit: b.Steps, stop: b.Stop}
	if b.Steps == 0 && b.Stop != nil {
		m.limit = math.MaxInt64
	}
	return m
}

func (m *meter) spend(steps int) { m.spent += int64(steps) }

// out is whether the work in hand must end.
func (m *meter) out() bool {
	if m.spent >= m.poll {
		m.poll = m.spent + pollEvery
		m.stopped = m.stopped || m.stop != nil && m.stop()
	}
	return m.stopped || m.spent >= m.limit
}

// within runs f on a share of what is left.
func (m *meter) within(steps int64, f func()) {
	if m.out() {
		return
	}
	whole := m.limit
	m.limit = m.spent + min(steps, whole-m.spent)
	f()
	m.limit = whole
}

// random is SplitMix64, written out so that results do not change with Go's version.
func (m *meter) random() uint64 {
	m.seed += 0x9e3779b97f4a7c15
	z := m.seed
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

func (m *meter) intn(n int) int { return int((m.random() >> 32) * uint64(n) >> 32) }

func (m *meter) float() float64 { return float64(m.random()>>11) / (1 << 53) }
