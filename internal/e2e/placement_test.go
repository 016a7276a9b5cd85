package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// setSized describes a lab of boot-sector guests with no network.
func (s *site) setSized(name string, seats, mib int, lines ...string) {
	s.t.Helper()
	s.set("labs."+name, append([]string{`image = "tiny"`, "networks = []", fmt.Sprintf("seats = %d\nmemory = \"%dMiB\"", seats, mib)}, lines...)...)
}

// memoryOn adds up the MiB of a host's domains.
func (s *site) memoryOn(i int) (mib int) {
	for _, d := range s.machines(i) {
		mib += d.KiB >> 10
	}
	return mib
}

// Each host holds one large pod and two small. First fit leaves one out, whichever size it takes first.
func TestAClassThatFirstFitCannotPlaceBootsWhole(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.useBootSector()
	s.setHost(1, `capacity = { memory = "224MiB" }`)
	s.setHost(2, `capacity = { memory = "224MiB" }`)
	s.setSized("large", 2, 96, `placement = "first-fit"`)
	s.setSized("small", 4, 64, `placement = "first-fit"`)
	s.vclab("apply")
	s.wantMachines("large/1/main running", "large/2/main running",
		"small/1/main running", "small/2/main running", "small/3/main running", "small/4/main running")
	equal(t, "memory on each host", []int{s.memoryOn(1), s.memoryOn(2)}, []int{224, 224})
	for target, state := range s.states() {
		equal(t, target, state, "ready")
	}
	type decision struct {
		Host     string
		PlacedBy string `json:"placed_by"`
	}
	for _, d := range s.machines() {
		seat := d.Stamp.Lab + "/" + d.Stamp.Seat
		equal(t, "explain "+seat, decode[decision](s.vclab("explain", seat, "--json")), decision{fmt.Sprint("h", d.Host), "the optimiser"})
	}
}

func TestLabsAtDifferentHoursShareAHost(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.top = inUTC
	s.useBootSector()
	s.setHost(1, `capacity = { memory = "128MiB" }`)
	day := time.Now().UTC().AddDate(0, 0, 21).Truncate(24 * time.Hour)
	from := func(hour time.Duration) period {
		return period{day.Add(hour * time.Hour), day.Add((hour + 2) * time.Hour)}
	}
	s.setSized("early", 2, 64, timetable("early", from(9)))
	s.setSized("late", 1, 96, timetable("late", from(14)))
	s.vclab("apply")
	equal(t, "memory defined on a host of 128 MiB", s.memoryOn(1), 224)
	s.vclab("plan")

	s.setSized("late", 1, 96, timetable("late", from(10)))
	s.changesNothing(func() { s.start("plan").exits(3).says("cannot hold all of early and late", "10:00", "96 MiB short") })
}

func TestCapacitysNumberIsWhatApplyPlaces(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.useBootSector()
	s.setHost(1, `capacity = { memory = "190MiB" }`)
	s.setHost(2, `capacity = { disk = "200MiB" }`)
	s.setSized("intro", 1, 64)
	s.vclab("apply")
	more := func(args ...string) int {
		return decode[struct{ Labs []struct{ More int } }](s.vclab(append(args, "--json")...)).Labs[0].More
	}
	var n int
	s.changesNothing(func() { n = more("capacity") })
	equal(t, "more", n, 3)

	must(t, os.WriteFile(filepath.Join(s.dir, "cluster.json"), []byte(s.vclab("inventory", "--json").Stdout.String()), 0o600))
	equal(t, "more, by the cluster file", more("capacity", "--from", "cluster.json"), n)

	s.setSized("intro", 1+n, 64)
	s.vclab("apply")
	equal(t, "machines", len(s.machines()), 1+n)
	equal(t, "more, once full", more("capacity"), 0)
	s.setSized("intro", 2+n, 64)
	s.start("apply").exits(3).says("does not fit now")
	equal(t, "machines after one too many", len(s.machines()), 1+n)
}
