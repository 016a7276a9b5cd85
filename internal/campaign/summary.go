package campaign

import (
	"fmt"
	"io"
	"text/tabwriter"
	"time"
)

// Summary counts the steps that passed their checks.
type Summary struct {
	Faults map[string]Tally
	// Records counts those that guests acknowledged.
	Records int
	// Unpaused counts the machines that had to be started by hand, and SetAside the volumes that recover found without a domain.
	Unpaused, SetAside int
	// Unstuck counts the starts that a killed daemon left for a person to clear.
	Unstuck int
}

// Tally is for one kind of fault. MidWork counts those that struck while the day's command was running.
type Tally struct {
	Count, MidWork int
	Took           time.Duration
}

func (t Tally) plus(o Tally) Tally {
	return Tally{t.Count + o.Count, t.MidWork + o.MidWork, t.Took + o.Took}
}

func (s *Summary) add(kind string, midWork bool, took time.Duration) {
	one := Tally{Count: 1, Took: took}
	if midWork {
		one.MidWork = 1
	}
	if s.Faults == nil {
		s.Faults = map[string]Tally{}
	}
	s.Faults[kind] = s.Faults[kind].plus(one)
}

// Print writes it as a table.
func (s Summary) Print(out io.Writer) {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	row := func(name string, t Tally) {
		if t.Count > 0 {
			fmt.Fprintf(w, "%s\t%d\t%d\t%.1f s\n", name, t.Count, t.MidWork, t.Took.Seconds()/float64(t.Count))
		}
	}
	fmt.Fprintln(w, "FAULT\tSURVIVED\tMID-WORK\tMEAN STEP")
	var all Tally
	for _, kind := range Kinds() {
		row(kind, s.Faults[kind])
		all = all.plus(s.Faults[kind])
	}
	row("all", all)
	w.Flush()
	fmt.Fprintf(out, "Records acknowledged: %d. Paused machines started by hand: %d. Volumes removed after recover: %d. Stuck starts cleared: %d.\n",
		s.Records, s.Unpaused, s.SetAside, s.Unstuck)
}
