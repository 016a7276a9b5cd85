package e2e

import (
	"testing"
)

func TestPromisesNeverExceedCapacity(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.useBootSector()
	// Each cap leaves a host room for two machines of five. On disk, a machine may grow to
	// its 64 MiB and save its 128 MiB, beside one copy of the image.
	for _, c := range []struct{ name, host, says string }{
		{"Processors", "capacity = { cpus = 1 }\ncpu_overcommit = 2", "needs 1"},
		{"Memory", `capacity = { memory = "383MiB" }`, "memory: needs 128 MiB"},
		{"Reserve", "capacity = { memory = \"1GiB\" }\nreserve = { memory = \"700MiB\" }", "memory: needs 128 MiB"},
		{"Storage", `capacity = { disk = "560MiB" }`, "needs 194 MiB"},
		{"Bandwidth", `capacity = { bandwidth = "250Mbit" }`, "bandwidth: needs 100"},
	} {
		s.step(c.name, func(t *testing.T) {
			s.setHost(1, c.host)
			s.setHost(2, c.host)
			s.setLab("intro", "seats = 5", `disk = "64MiB"`, `bandwidth = "100Mbit"`, "networks = []")
			s.start("apply").exits(3).says("intro/5", "does not fit now", c.says)
			s.wantMachines("intro/1/main running", "intro/2/main running", "intro/3/main running", "intro/4/main running")
			equal(t, "machines on h1", len(s.machines(1)), 2)

			// A stopped machine keeps its promise, so stopping makes no room.
			s.vclab("stop", "intro", "--force")
			s.changesNothing(func() { s.start("start", "intro/5").exits(3) })

			s.unset("labs.intro")
			s.vclab("apply", "--allow-retire", "intro")
			s.purgeAll()
			s.wantBare()
		})
	}
}
