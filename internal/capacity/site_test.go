package capacity

import (
	"fmt"
	"net/netip"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"vclab/internal/image"
	"vclab/internal/lab"
	"vclab/internal/reconcile"
	"vclab/inventory"
	"vclab/sched"
)

// monday is midnight, and the tests' present.
var monday = time.Date(2027, 1, 11, 0, 0, 0, 0, time.UTC)

func hours(from, until int) sched.Session {
	return sched.Session{Start: monday.Add(time.Duration(from) * time.Hour), End: monday.Add(time.Duration(until) * time.Hour)}
}

// hostsOf makes hosts h1 and up, with that many GiB each.
func hostsOf(gib ...int64) (c inventory.Cluster) {
	for i, size := range gib {
		c.Hosts = append(c.Hosts, inventory.ClusterHost{Name: fmt.Sprint("h", i+1), ClusterSize: inventory.ClusterSize{VCPUs: 1000, MemoryMiB: size << 10}})
	}
	return c
}

func labOf(name string, seats int, gib inventory.Bytes, sessions ...sched.Session) reconcile.Lab {
	l := reconcile.Lab{
		Lab:    lab.Lab{Name: name, Placement: "spread", Machines: []lab.Machine{{Name: "main", Image: lab.Image{Name: "i"}, CPUs: 1, Memory: gib * inventory.GiB}}},
		Images: []image.Image{{Name: "i", VirtualSize: inventory.GiB, Disk: image.File{SHA256: "00", Size: inventory.MiB}}},
	}
	if sessions != nil {
		l.Timetable = &lab.Timetable{Sessions: sessions, WarmUp: new(time.Duration), Linger: new(time.Duration)}
	}
	return withSeats(l, seats)
}

func siteOf(c inventory.Cluster, labs ...reconcile.Lab) reconcile.Input {
	in := reconcile.Input{Now: monday}
	in.Controller, in.Labs = "c", labs
	in.Site = lab.Site{Name: "s", Timezone: "UTC", Uplink: lab.Uplink{Subnet: netip.MustParsePrefix("10.0.0.0/16")}}
	return StandIn(in, c)
}

// applied has the pods that the reconciler itself would create.
func applied(in reconcile.Input) reconcile.Input {
	for _, t := range reconcile.Next(in).Tasks {
		in.Pods = append(in.Pods, t.Pod)
	}
	return in
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
