package doctor

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"vclab/internal/lab"
	"vclab/inventory"
)

// hardware finds hosts of one kind between which a running guest cannot move.
func (r *Report) hardware(up []Host) {
	kinds := map[string][]Host{}
	for _, h := range up {
		if h.runs() {
			kinds[h.Accel] = append(kinds[h.Accel], h)
		}
	}
	for _, accel := range slices.Sorted(maps.Keys(kinds)) {
		r.common(kinds[accel], "cpu", "CPU model", func(f *inventory.Facts) []string { return f.CPUModels },
			"give unlike hosts different labels, and keep each lab to one kind with require")
		r.common(kinds[accel], "machine", "machine type", func(f *inventory.Facts) []string { return f.MachineTypes },
			"install one distribution's QEMU on all of them, or keep each lab to one kind with labels and require")
	}
}

func (h Host) runs() bool { return h.up() && slices.Contains(h.Seen.Facts.Accels, h.Accel) }

func (r *Report) common(hosts []Host, check, noun string, offered func(*inventory.Facts) []string, fix string) {
	// A driver that lists none leaves the choice to the hypervisor.
	hosts = slices.DeleteFunc(slices.Clone(hosts), func(h Host) bool { return len(offered(h.Seen.Facts)) == 0 })
	var best []string
	for _, h := range hosts {
		best = append(best, h.Name+" has "+offered(h.Seen.Facts)[0])
		for _, choice := range offered(h.Seen.Facts) {
			if !slices.ContainsFunc(hosts, func(o Host) bool { return !slices.Contains(offered(o.Seen.Facts), choice) }) {
				return
			}
		}
	}
	for _, h := range hosts {
		r.find(check, h.Name, fmt.Sprintf("they share no %s, so pods cannot move between all of them (%s)", noun, strings.Join(best, ", ")), fix)
	}
}

// peers is whether pods may ever move from one host to another.
func peers(from, to Host) bool {
	return from.Name != to.Name && from.Accel == to.Accel && from.runs() && to.runs()
}

func (r *Report) paths(e Evidence, up []Host) {
	for _, from := range up {
		for _, to := range up {
			if peers(from, to) {
				r.path(e, from, to)
			}
		}
	}
}

func (r *Report) path(e Evidence, from, to Host) {
	pair := Pair{from.Name, to.Name}
	// Under these names, pairs that share a cause get the same words.
	source, destination := from.Host, to.Host
	source.Name, destination.Name = "the source", "the destination"
	route, err := lab.Route(source, destination)
	if err != nil {
		problem, fix, _ := strings.Cut(err.Error(), ": ")
		r.find("move", pair.String(), problem, fix)
		return
	}
	knock, tried := e.Knocks[pair]
	switch {
	case route.Way == inventory.OverSSH: // each login is judged with its host
	case !tried && !from.Local:
		r.skip("move", pair.String(), "the migration ports can be tried only from a login on the source", giveLogin+", or run vclab doctor --boot")
	case knock.Untried:
		r.skip("move", pair.String(), "the migration ports could not be tried from the source: "+knock.Failure, "run vclab doctor --boot")
	case knock.Failure != "":
		r.find("move", pair.String(), "the destination's migration ports cannot be reached: "+knock.Failure,
			fmt.Sprintf("open TCP ports %d to %d between the hosts, and check the destination's migration_address", firstMigrationPort, lastMigrationPort))
	}
}
