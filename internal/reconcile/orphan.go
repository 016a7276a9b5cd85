package reconcile

import (
	"regexp"
	"strings"
)

// Orphan is a volume of the site's that the ledger does not know.
type Orphan struct {
	Host   string `json:"host"`
	Volume string `json:"volume"`
}

func isDisk(volume string) bool { return strings.HasSuffix(volume, ".qcow2") }

// ofMachine matches a pod's id, a machine's and a generation, as nextVolumes names them.
var ofMachine = regexp.MustCompile(`\.([0-9a-f]{12})\.[0-9a-f]{12}\.g\d+\.`)

// pod returns the id of the pod that it was made for, if its name says.
func (o Orphan) pod() string {
	if match := ofMachine.FindStringSubmatch(o.Volume); match != nil {
		return match[1]
	}
	return ""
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

// orphans returns them by the label in their names.
func (v *view) orphans() map[string]Orphan {
	byLabel := map[string]Orphan{}
	for _, o := range findOrphans(v.Input, v.Pods, isDisk) {
		label, _, _ := strings.Cut(strings.TrimPrefix(o.Volume, volumePrefix(v.site)), ".")
		byLabel[label] = o
	}
	return byLabel
}

// orphaned holds a seat whose work may be on an orphan, which a blank disk would hide.
func (pl *planner) orphaned(l *Lab, seat string, orphans map[string]Orphan) bool {
	for i := 0; len(orphans) > 0 && i < len(l.Machines); i++ {
		if o, ok := orphans[slug(l.Name, seat, l.Machines[i].Name)]; ok {
			pl.hold(Hold{
				Target: Target{Lab: l.Name, Seat: seat}, Host: o.Host, Reason: "disk " + o.Volume + " seems to be its own, but the state file does not know it",
				Remedy: "put the latest state folder back; or keep the file somewhere outside the pool, and the seat gets a blank disk",
			})
			return true
		}
	}
	return false
}
