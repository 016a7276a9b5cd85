package reconcile

import (
	"cmp"
	"fmt"
	"slices"

	"vclab/internal/image"
	"vclab/internal/lab"
)

// NewLab joins a lab to its images, and refuses a disk that could not hold one.
func NewLab(l lab.Lab, images []image.Image) (Lab, error) {
	joined := Lab{l, images}
	for _, m := range l.Machines {
		if size := joined.image(m.Image.Name).VirtualSize; m.Disk != 0 && m.Disk < size {
			return Lab{}, fmt.Errorf("%s: the image is %s, more than the %s disk of labs.%s, machine %s; raise disk or leave it out",
				m.Image.Disk.Place, size, m.Disk, l.Name, m.Name)
		}
	}
	return joined, nil
}

// CheckSite refuses a site that the ledger's pods could not live in.
func (r *Records) CheckSite(site lab.Site) error {
	if len(r.Hosts) > 0 && site.Name != r.Site.Name {
		return fmt.Errorf("site: the state folder %s belongs to site %q, not %q; put the name back, or choose another state_dir",
			site.StateDir, r.Site.Name, site.Name)
	}
	for _, h := range r.Hosts {
		for _, used := range h.Uplinks {
			if used != site.Uplink.Subnet && used.Overlaps(site.Uplink.Subnet) {
				return fmt.Errorf("uplink.subnet: %s overlaps %s, which machines still use; choose a range apart from it, and each moves there at its next cold boot",
					site.Uplink.Subnet, used)
			}
		}
	}
	const unsettled = "hosts.%s: this host is missing, but a move of %s is still open; put it back until apply has settled that"
	hosts := hostSet(site)
	for i := range r.Pods {
		switch p := &r.Pods[i]; {
		case !hosts[p.Host] && (r.HostWish(p.Host, WishDead).Wish == "" || p.Live() && !p.Lent && r.asks(p.Target())):
			return fmt.Errorf("hosts.%s: this host is missing, but it holds the disks of %s; put it back until its pods are moved or purged", p.Host, p.Target())
		case !hosts[p.Host] && (p.Move != nil || slices.ContainsFunc(p.Strays, func(s Stray) bool { return hosts[s.Host] })):
			return fmt.Errorf(unsettled, p.Host, p.Target())
		case p.Move != nil && !hosts[p.Away()]:
			return fmt.Errorf(unsettled, p.Away(), p.Target())
		}
	}
	return nil
}

func hostSet(site lab.Site) map[string]bool {
	hosts := map[string]bool{}
	for _, h := range site.Hosts {
		hosts[h.Name] = true
	}
	return hosts
}

func (r *Records) asks(seat Target) bool {
	return slices.ContainsFunc(r.Labs, func(l Lab) bool { return l.Name == seat.Lab && slices.Contains(l.Seats, seat.Seat) })
}

// housed returns the pods whose hosts the site has. The others went with a dead host.
func (r *Records) housed(site lab.Site) []Pod {
	hosts := hostSet(site)
	lost := func(p Pod) bool { return !hosts[p.Host] }
	if !slices.ContainsFunc(r.Pods, lost) {
		return r.Pods
	}
	return slices.DeleteFunc(slices.Clone(r.Pods), lost)
}

// Accept makes site and labs the accepted spec. The labs named in keep could not
// be read, and stay as they were. A lab that is in neither list has lost its
// seats, but is remembered for as long as it has pods.
func (r *Records) Accept(site lab.Site, labs []Lab, keep []string) {
	hasPods, fresh := map[string]bool{}, map[string]bool{}
	for i := range r.Pods {
		hasPods[r.Pods[i].Lab] = true
	}
	for i := range labs {
		fresh[labs[i].Name] = true
	}
	// A new lab that cannot be read may be an old one under another name.
	unsure := slices.ContainsFunc(keep, func(name string) bool {
		return !slices.ContainsFunc(r.Labs, func(l Lab) bool { return l.Name == name })
	})
	labs = slices.Clone(labs)
	for _, old := range r.Labs {
		switch {
		case fresh[old.Name]:
		case slices.Contains(keep, old.Name), unsure:
			labs = append(labs, old)
		case hasPods[old.Name]:
			old.Seats = nil
			labs = append(labs, old)
		}
	}
	slices.SortFunc(labs, func(a, b Lab) int { return cmp.Compare(a.Name, b.Name) })
	r.Site, r.Labs, r.Pods = site, labs, r.housed(site)
	r.Hosts = slices.DeleteFunc(slices.Clone(r.Hosts), func(h HostRecord) bool {
		return !slices.ContainsFunc(site.Hosts, func(o lab.Host) bool { return o.Name == h.Name })
	})
}
