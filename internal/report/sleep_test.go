package report_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"vclab/internal/report"
)

const hour = 3600

// slept reports on the ten hours from nine, on h1, which idles at 200 W, and h2.
func slept(sleeps ...report.Sleep) report.Report {
	return report.New(report.History{Sleeps: sleeps}, report.Scope{
		Zone: time.UTC, Period: report.Period{Since: nine, Until: at(10 * hour)}, Hosts: []string{"h1", "h2"}, IdleWatts: map[string]float64{"h1": 200},
	})
}

func sleep(host string, from, until int) report.Sleep {
	return report.Sleep{Host: host, From: at(from), Until: at(until)}
}

func TestOnlySleepWithinThePeriodIsSaved(t *testing.T) {
	for name, c := range map[string]struct {
		sleeps []report.Sleep
		hours  float64
	}{
		"across both ends":      {[]report.Sleep{sleep("h1", 9*hour, 12*hour), sleep("h1", -5*hour, 2*hour)}, 3},
		"still asleep":          {[]report.Sleep{sleep("h1", 6*hour, no)}, 4},
		"its end was not noted": {[]report.Sleep{sleep("h1", hour, no), sleep("h1", 3*hour, 4*hour)}, 3},
		"on a host that left":   {[]report.Sleep{sleep("old", 0, hour), sleep("old", 2*hour, no)}, 1},
	} {
		if got := slept(c.sleeps...).Saved; got == nil || got.Hours != c.hours {
			t.Errorf("%s: saved %+v, not %v hours", name, got, c.hours)
		}
	}
}

func TestSavingsAreInEveryFormatOnlyIfThereWereAny(t *testing.T) {
	some, none := slept(sleep("h2", 0, hour/2), sleep("h1", 0, 5*hour)), slept(sleep("h1", -2*hour, 0))
	same(t, some.Saved.Table(), report.Table{{"Host", "Hours asleep", "Energy saved"}, {"h1", "5.0", "1.0 kWh"}, {"h2", "0.5", "-"}})
	same(t, slept(sleep("h2", 0, hour)).Saved.Table(), report.Table{{"Host", "Hours asleep"}, {"h2", "1.0"}})
	formats := func(r report.Report) string {
		var out strings.Builder
		if err := r.WriteHTML(&out); err != nil {
			t.Fatal(err)
		}
		if err := json.NewEncoder(&out).Encode(r); err != nil {
			t.Fatal(err)
		}
		return out.String() + strings.Join(slices.Concat(r.Tidy()...), ",")
	}
	for _, want := range []string{
		"5.5 host-hours saved by sleeping, and 1.0 kWh on the hosts whose draw is known",
		`"saved":{"host_hours":5.5,"kwh":1,"hosts":[{"host":"h1","host_hours":5,"kwh":1},{"host":"h2","host_hours":0.5}]}`,
		",h1,saved,kwh,1,",
	} {
		if !strings.Contains(formats(some), want) {
			t.Errorf("no format has %s", want)
		}
	}
	if strings.Contains(formats(none), "saved") {
		t.Error("a report without sleep speaks of savings")
	}
}
