package reconcile

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Orphan is a volume of the site's that the ledger does not know.
type Orphan struct {
	Host   string `json:"host"`
	Volume string `json:"volume"`
}

func isDisk(volume string) bool { return strings.HasSuffix(volume, ".qcow2") }

// ofMachine matches a pod's id, a machine's and a generation, as nextVolumes names them.
var ofMachine = regexp.MustCompile(`\.([0-9a-f]{12})\.([0-9a-f]{12})\.g(\d+)\.`)

// pod returns the id of the pod that it was made for, if its name says.
func (o Orphan) pod() string {
	if match := ofMachine.FindStringSubmatch(o.Volume); match != nil {
		return match[1]
	}
	return ""
}

// follows is whether it was made for a machine after the disk that the ledger has.
func (o Orphan) follows(m *Machine) bool {
	match := ofMachine.FindStringSubmatch(o.Volume)
	if match == nil || match[2] != m.ID {
		return false
	}
	generation, _ := strconv.Atoi(match[3]) // it is digits
	return generation > m.Generation
}

// isFitting is whether a volume is a machine's seed or UEFI variables.
func isFitting(volume string) bool { return !isDisk(volume) && ofMachine.MatchString(volume) }

// findOrphans lists the volumes of a kind in the hosts' pools that none of the pods has.
func findOrphans(in Input, pods []Pod, kind func(string) bool) []Orphan {
	// Hosts may share a pool, so a name is known wherever it turns up.
	known := map[string]bool{}
	for i := range pods {
		for _, l := range append(pods[i].working(), pods[i].resting()...) {
			known[l.volume] = true
		}
	}
	var orphans []Orphan
	for _, h := range in.Site.Hosts {
		for _, v := range in.Seen[h.Name].Pool.Volumes {
			if o := (Orphan{h.Name, v.Name}); strings.HasPrefix(v.Name, volumePrefix(in.Site.Name)) && !known[v.Name] && kind(v.Name) {
				orphans = append(orphans, o)
			}
		}
	}
	return orphans
}

// orphaned holds a seat if the work of one of its machines may be on an orphan, which a blank disk would hide.
func (pl *planner) orphaned(seat Target, machine string) bool {
	orphans := pl.unknownDisks()
	if len(orphans) == 0 {
		return false
	}
	prefix := volumePrefix(pl.site) + slug(seat.Lab, seat.Seat, machine) + "."
	i := slices.IndexFunc(orphans, func(o Orphan) bool { return strings.HasPrefix(o.Volume, prefix) })
	if i >= 0 {
		pl.hold(Hold{
			Target: seat, Host: orphans[i].Host, Reason: "disk " + orphans[i].Volume + " seems to be its own, but the state file does not know it",
			Remedy: "put the latest state folder back; or keep the file somewhere outside the pool, and the seat gets a blank disk",
		})
	}
	return i >= 0
}
