package calendar

import (
	"time"

	"vclab/sched"
)

const day = 24 * time.Hour

// A zone gives the offset from UTC at an instant.
//
// A "wall" time in this package is a clock's reading, held in a time.Time as if
// it were UTC. Repetition is worked out in wall times, where every day has 24
// hours, and only zone.instant knows about clock changes.
type zone func(instant time.Time) time.Duration

func utc(time.Time) time.Duration { return 0 }

func zoneOf(loc *time.Location) zone {
	return func(instant time.Time) time.Duration {
		_, seconds := instant.In(loc).Zone()
		return time.Duration(seconds) * time.Second
	}
}

func (z zone) wall(instant time.Time) time.Time { return instant.Add(z(instant)) }

// instant follows RFC 5545 3.3.5, which time.Date does not: a reading that
// occurs twice is the first, and one that is skipped has the offset from before the gap.
func (z zone) instant(wall time.Time) time.Time {
	before, after := z(wall.Add(-day)), z(wall.Add(day))
	early, late := wall.Add(-before), wall.Add(-after)
	if before != after && z(early) != before && z(late) == after {
		return late
	}
	return early
}

// session lasts from one wall time to a later one.
func (z zone) session(start, end time.Time) sched.Session {
	s := sched.Session{Start: z.instant(start), End: z.instant(end)}
	// A start inside a gap can be pushed up to the end, or past it.
	if !s.End.After(s.Start) {
		s.End = s.Start.Add(end.Sub(start))
	}
	return s
}

func dateOf(wall time.Time) time.Time { return wall.Truncate(day) }
