package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// period is a session, in whole seconds.
type period struct{ Start, End time.Time }

func periodIn(wait, length time.Duration) period {
	bell := time.Now().UTC().Add(wait).Truncate(time.Second)
	return period{bell, bell.Add(length)}
}

// timetable ends the table of a lab. The site's zone must be UTC.
func timetable(lab string, sessions ...period) string {
	var quoted []string
	for _, p := range sessions {
		quoted = append(quoted, strconv.Quote(p.Start.Format(time.DateTime)+"-"+p.End.Format(time.TimeOnly)))
	}
	return fmt.Sprintf("[labs.%s.timetable]\nsessions = [%s]", lab, strings.Join(quoted, ", "))
}

const inUTC = "timezone = \"UTC\"\n"

// awaitAll waits until h1 has n domains that virsh lists under the flag. It looks seldom, because the wait is long.
func (s *site) awaitAll(n int, flag string) {
	s.t.Helper()
	eventually(s.t, fmt.Sprintf("%d domains are %s", n, flag), func() bool {
		time.Sleep(500 * time.Millisecond)
		return len(strings.Fields(s.virsh(1, "list", "--all", "--name", flag))) == n
	})
}

// lead returns the warm-up that vclab has worked out for the only lab, once it has seen how often cron runs.
func (s *site) lead() (lead time.Duration) {
	s.t.Helper()
	type outlook struct {
		Session period
		WarmUp  time.Time `json:"warm_up"`
	}
	eventually(s.t, "the warm-up follows cron's interval", func() bool {
		time.Sleep(time.Second)
		o := decode[struct{ Sessions []outlook }](s.vclab("status", "--json")).Sessions[0]
		lead = o.Session.Start.Sub(o.WarmUp)
		return lead < 4*time.Minute
	})
	return lead
}
