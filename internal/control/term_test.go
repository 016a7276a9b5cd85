package control_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"vclab/inventory"
)

// term is 14 weeks of one lab under cron, as seen from outside vclab.
type term struct {
	*world
	rand     *rand.Rand
	enrolled []string
	first    map[string]placed // by seat
	// runs counts the distinct runs of each seat's machine.
	runs map[string]map[int32]bool
}

// The clocks in London went forward on 26 March 2000.
const termTimetable = `[labs.net]
image = "tiny"
memory = "512MiB"
roster = "class.csv"
[labs.net.timetable]
sessions = ["Tue 09:00-11:00", "Fri 14:00-15:30"]
from = 2000-01-10
until = 2000-04-14
except = [2000-02-15]
`

func TestWholeTermHasNoLateOrDoubledSession(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.unattended = true
		w.delay = map[string]time.Duration{"Wait": 40 * time.Second, "Resume": 8 * time.Second, "Save": 8 * time.Second}
		term := &term{world: w, rand: rand.New(rand.NewPCG(14, 14)), first: map[string]placed{}, runs: map[string]map[int32]bool{}}
		for i := range 16 {
			term.enrolled = append(term.enrolled, fmt.Sprint("s", 1000+i))
		}
		term.writeRoster()
		w.labs(termTimetable)
		london, err := time.LoadLocation("Europe/London")
		w.must(err)
		sessions := 0
		for day := time.Date(2000, 1, 10, 0, 0, 0, 0, london); day.Before(time.Date(2000, 4, 22, 0, 0, 0, 0, london)); day = day.AddDate(0, 0, 1) {
			hour, length := 9, 2*time.Hour
			if day.Weekday() == time.Friday {
				hour, length = 14, 90*time.Minute
			} else if day.Weekday() != time.Tuesday {
				continue
			}
			bell := time.Date(2000, day.Month(), day.Day(), hour, 0, 0, 0, london)
			meets := day.Format(time.DateOnly) != "2000-02-15" && day.Format(time.DateOnly) <= "2000-04-14"
			if term.attend(bell, bell.Add(length), meets); meets {
				sessions++
			}
		}
		if sessions != 27 {
			w.Fatalf("%d sessions were checked", sessions)
		}
	})
}

func (t *term) writeRoster() {
	t.write("class.csv", "Name,Username\n"+"Student,"+strings.Join(t.enrolled, "\nStudent,")+"\n")
}

// attend follows one slot of the week, with a change to the class list beforehand.
func (t *term) attend(bell, end time.Time, meets bool) {
	if seat := fmt.Sprint("s", 1000+t.rand.IntN(20)); slices.Contains(t.enrolled, seat) {
		t.enrolled = slices.DeleteFunc(t.enrolled, func(s string) bool { return s == seat })
	} else {
		t.enrolled = append(t.enrolled, seat)
	}
	t.writeRoster()
	// Cron was down since the last session.
	time.Sleep(time.Until(bell.Add(-70*time.Minute + time.Duration(t.rand.IntN(300))*time.Second)))
	t.cronUntil(bell.Add(-30 * time.Minute))
	t.expectAll(inventory.Saved)
	if t.rand.IntN(3) == 0 {
		t.write("class.csv", pick(t.rand, "", "Name,Username\n", "<!DOCTYPE html><html><body><form>Sign in</form></body></html>"))
	}
	clear(t.runs)
	t.cronUntil(bell)
	want := inventory.Saved
	if meets {
		want = inventory.Running
		for _, p := range t.records().Pods {
			if ready := p.Machines[0].Boot.Ready; p.Live() && (ready.After(bell) || ready.Before(bell.Add(-30*time.Minute))) {
				t.Fatalf("%s was ready at %s for the bell at %s", p.Target(), ready, bell)
			}
		}
	}
	t.expectAll(want)
	time.Sleep(time.Until(end.Add(-10 * time.Minute)))
	t.cronUntil(end.Add(10 * time.Minute))
	t.expectAll(want)
	t.cronUntil(end.Add(30 * time.Minute))
	t.expectAll(inventory.Saved)
	for seat, runs := range t.runs {
		if len(runs) != 1 || !meets || !slices.Contains(t.enrolled, seat) {
			t.Fatalf("%s ran %d times around %s", seat, len(runs), bell)
		}
	}
}

// cronUntil applies every five minutes. One run in four is missed, but never two in a row.
func (t *term) cronUntil(end time.Time) {
	for next := time.Now().Truncate(5 * time.Minute).Add(5 * time.Minute); next.Before(end); next = next.Add(5 * time.Minute) {
		time.Sleep(time.Until(next))
		if next.Minute()%20 == 10+5*(next.YearDay()%2) {
			continue
		}
		if o := t.apply(); len(o.Holds) > 0 || o.Faults.File != nil {
			t.Fatalf("at %s: %+v", next, o)
		}
		for _, d := range t.domains("net") {
			if d.Power.Active() {
				if t.runs[d.target.Seat] == nil {
					t.runs[d.target.Seat] = map[int32]bool{}
				}
				t.runs[d.target.Seat][d.Run] = true
			}
		}
	}
	time.Sleep(time.Until(end))
}

// expectAll checks the enrolled students' machines, and that nobody's has changed since it was made.
func (t *term) expectAll(power inventory.Power) {
	t.Helper()
	for _, seat := range t.enrolled {
		t.expect("net/"+seat, 1, power)
	}
	for _, d := range t.domains("net") {
		was, ok := t.first[d.target.Seat]
		if !ok {
			t.first[d.target.Seat] = d
		} else if d.on != was.on || d.Name != was.Name || d.Machine.Disk != was.Machine.Disk || d.Machine.NICs[0].Address != was.Machine.NICs[0].Address || d.ColdBoots != 1 {
			t.Fatalf("%s was %+v, and is %+v", d.target, was, d)
		}
	}
}
