package hypervisortest

import (
	"context"
	"slices"

	"vclab/hypervisor"
)

// Users returns, for each of some volumes, the overlays and the domains that rest on it.
func (h *Host) Users(ctx context.Context, volumes []string) (map[string][]string, error) {
	users := map[string][]string{}
	note := func(user string, used ...string) {
		for _, v := range used {
			if slices.Contains(volumes, v) && !slices.Contains(users[v], user) {
				users[v] = append(users[v], user)
			}
		}
	}
	err := h.call(ctx, "Users", func() error {
		for _, v := range sorted(h.volumes) {
			note(v.Name, v.Base)
		}
		for _, d := range h.listDomains() {
			for _, m := range []hypervisor.Machine{d.Machine, d.live} {
				note(d.Name, m.Disk.Base, m.Kernel, m.Initrd, m.ISO)
			}
		}
		return nil
	})
	return users, err
}
