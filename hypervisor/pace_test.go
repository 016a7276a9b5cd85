package hypervisor

import (
	"testing"
	"time"

	"vclab/inventory"
)

func TestTempo(t *testing.T) {
	const ms, gib = time.Millisecond, inventory.GiB
	eager := tempo{speed: fullSpeed, downtime: 10 * ms}
	for name, c := range map[string]struct {
		at   position
		want tempo
	}{
		"at first":                          {position{}, eager},
		"in the last free pass":             {position{passes: 3}, eager},
		"two passes later":                  {position{passes: 5}, tempo{speed: fullSpeed, downtime: 40 * ms}},
		"in the last pass":                  {position{passes: 40}, tempo{speed: fullSpeed, downtime: 5000 * ms}},
		"after it":                          {position{passes: 41}, tempo{speed: fullSpeed, downtime: 5000 * ms, giveUp: true}},
		"far ahead":                         {position{passes: 1, left: gib, slowest: 4 * gib}, tempo{speed: heldSpeed, downtime: ms}},
		"a little ahead":                    {position{passes: 1, left: 8 * gib, slowest: 9 * gib}, eager},
		"far ahead, but still on its disk":  {position{left: gib, slowest: 4 * gib}, eager},
		"far ahead, but a sibling stopped":  {position{passes: 1, left: gib, slowest: 4 * gib, waited: ms}, eager},
		"long after a sibling stopped":      {position{passes: 1, waited: 1100 * ms}, tempo{speed: fullSpeed, downtime: 10 * ms, suspend: true}},
		"too long after a sibling stopped":  {position{waited: 16000 * ms}, tempo{speed: fullSpeed, downtime: 10 * ms, suspend: true, giveUp: true}},
		"forgetful and alone":               {position{forgetful: true, alone: true}, tempo{speed: fullSpeed, downtime: 2000 * ms}},
		"forgetful, with siblings":          {position{forgetful: true}, eager},
		"forgetful and far ahead":           {position{forgetful: true, passes: 1, left: gib, slowest: 4 * gib}, tempo{speed: heldSpeed, downtime: ms}},
		"forgetful, in a second pass":       {position{forgetful: true, passes: 2}, tempo{speed: fullSpeed, downtime: 2000 * ms, suspend: true}},
		"out of passes, but sure to finish": {position{passes: 41, waited: 1100 * ms}, tempo{speed: fullSpeed, downtime: 5000 * ms, suspend: true}},
	} {
		if got := c.at.tempo(); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
