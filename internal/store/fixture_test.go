package store_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"vclab/internal/image"
	"vclab/internal/lab"
	"vclab/internal/reconcile"
	"vclab/internal/report"
	"vclab/internal/store"
)

// firstFullFixture is the first version whose fixture has a row in every table.
const firstFullFixture = 7

// A new version needs its fixture: scripts/test --slow -run Fixtures ./internal/e2e -keep-fixtures
func TestEveryVersionSinceTheFirstReleaseOpensWhole(t *testing.T) {
	for version := firstFullFixture; version <= store.Format(); version++ {
		name := fmt.Sprintf("version%d.sql", version)
		t.Run(name, func(t *testing.T) {
			s, written := released(t, name), loaded(t, name, t.TempDir())
			r, err := s.Records()
			must(t, err)
			events, err := s.Events(reconcile.Target{}, time.Time{}, 0)
			must(t, err)
			credentials, err := s.Credentials(time.Time{})
			must(t, err)
			revocations, err := s.Revocations()
			must(t, err)
			images, err := s.Images()
			must(t, err)
			h, err := s.History(report.Period{Since: events[0].At.Add(-time.Hour), Until: events[0].At.Add(2 * time.Hour)})
			must(t, err)
			problems := column(t, written, "problem FROM problems")
			unheard, err := s.Unheard(problems, false)
			must(t, err)
			for query, got := range map[string]int{
				"1 FROM labs": len(r.Labs), "1 FROM hosts": len(r.Hosts), "1 FROM pods": len(r.Pods), "1 FROM intents": len(r.Intents),
				"1 FROM runs": len(r.Runs), "DISTINCT lab FROM use": len(r.Use), "1 FROM events": len(events), "1 FROM images": len(images),
				"1 FROM boots": len(h.Boots), "1 FROM sessions": len(h.Bells), "1 FROM turns": len(h.Turns), "1 FROM sleeps": len(h.Sleeps),
				"1 FROM credentials": len(credentials), "1 FROM problems": len(problems) - len(unheard), "1 FROM revocations WHERE count > 0": int(min(revocations, 1)),
			} {
				if want := len(column(t, written, query)); got != want || want == 0 {
					t.Errorf("SELECT %s gave %d rows, and %d were read", query, want, got)
				}
			}

			wantEveryField[lab.Site](t, column(t, written, "site FROM controller"))
			wantEveryField[reconcile.Lab](t, column(t, written, "doc FROM labs"))
			wantEveryField[reconcile.HostRecord](t, column(t, written, "doc FROM hosts"))
			wantEveryField[reconcile.Pod](t, column(t, written, "doc FROM pods"))
			wantEveryField[image.History](t, column(t, written, "doc FROM images"))
			wantEveryField[map[string]reconcile.Meter](t, column(t, written, "doc FROM meters"))
			wantEveryField[[]reconcile.Hold](t, column(t, written, "held FROM intents"))

			ada, err := s.Pod(reconcile.Target{Lab: "intro", Seat: "ada"})
			must(t, err)
			if m := ada.Machines[0]; ada.Host != "h2" || ada.Password != "not-a-password" || !strings.HasSuffix(m.Disk, ".g2.qcow2") || len(m.Left) != 4 {
				t.Errorf("intro/ada, which has two disks, moved and had a snapshot, is %+v", ada)
			}
			must(t, s.Accept(&r))
			must(t, s.PutPods(r.Pods, nil))
		})
	}
}

func column(t *testing.T, db *sql.DB, query string) (values []string) {
	t.Helper()
	rows, err := db.Query("SELECT " + query)
	must(t, err)
	defer rows.Close()
	for rows.Next() {
		var value string
		must(t, rows.Scan(&value))
		values = append(values, value)
	}
	must(t, rows.Err())
	return values
}

// wantEveryField fails on a field that has since been renamed or removed, which a plain read would drop in silence.
func wantEveryField[T lab.Site | reconcile.Lab | reconcile.HostRecord | reconcile.Pod | image.History | map[string]reconcile.Meter | []reconcile.Hold](t *testing.T, docs []string) {
	t.Helper()
	for _, doc := range docs {
		decoder := json.NewDecoder(strings.NewReader(doc))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(new(T)); err != nil {
			t.Errorf("%v in %s", err, doc)
		}
	}
}
