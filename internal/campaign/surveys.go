package campaign

import (
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"vclab/internal/testbed"
)

// surveys has one for each host, in order.
type surveys []testbed.Survey

func (c *Campaign) survey() (surveys, error) {
	all := make(surveys, len(hosts))
	var group errgroup.Group
	for i, host := range hosts {
		group.Go(func() (err error) {
			all[i], err = c.bed.Survey(host)
			return err
		})
	}
	return all, group.Wait()
}

// machines returns the domains that vclab made.
func (all surveys) machines() (ours []testbed.Domain) {
	for _, s := range all {
		ours = append(ours, s.Domains...)
	}
	return slices.DeleteFunc(ours, func(d testbed.Domain) bool { return !d.Ours() })
}

// promised returns the MiB that a host's domains need during a session, when all of them run.
func (all surveys) promised(host int) (mib int) {
	for _, s := range all {
		for _, d := range s.Domains {
			if d.Host == host && d.Stamp.Retired == "" {
				mib += d.KiB >> 10
			}
		}
	}
	return mib
}

// foreign describes somebody else's domain and its disk. The domain starts with its host.
func (all surveys) foreign() string {
	s := all[0]
	running := slices.ContainsFunc(s.Domains, func(d testbed.Domain) bool { return d.Name == foreignDomain && d.ID > 0 })
	return fmt.Sprintf("[running: %t; definition: %s; disk: %s]", running, s.Marks["etc/qemu/"+foreignDomain+".xml"], s.Marks[testbed.PoolDir+foreignVolume])
}
