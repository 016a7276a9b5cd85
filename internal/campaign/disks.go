package campaign

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"vclab/internal/testbed"
)

// shelf is what must not be lost.
type shelf struct {
	// live has the sectors that must be on each machine's present disk, in order; retired, those that a reset sent to the trash.
	live, retired map[string][]int
	// disks are those that have been a machine's since the last purge.
	disks map[volume]bool
	// read has the sound records of each version of a disk that has been read.
	read map[version]map[int]bool
}

type volume struct {
	host int
	name string
}

type version struct {
	volume
	mark string
}

func newShelf() shelf {
	return shelf{map[string][]int{}, map[string][]int{}, map[volume]bool{}, map[version]map[int]bool{}}
}

func (c *Campaign) checkDisks(w work, echoed map[string][]int, trash []entry) (err error) {
	s := &c.shelf
	for machine, sectors := range echoed {
		s.live[machine] = slices.Sorted(slices.Values(append(s.live[machine], sectors...)))
		c.summary.Records += len(sectors)
	}
	if w.purges {
		due := c.due()
		maps.DeleteFunc(s.live, func(machine string, _ []int) bool { _, wanted := due[machine]; return !wanted })
		clear(s.retired)
		clear(s.disks)
	}
	present, earlier := map[string]volume{}, map[string][]volume{}
	for _, d := range c.last.machines() {
		present[machineOf(d.Name)] = volume{d.Host, d.Disk()}
		s.disks[volume{d.Host, d.Disk()}] = true
	}
	for _, e := range trash {
		earlier[e.machine()] = append(earlier[e.machine()], volume{e.host(), e.Volume})
		s.disks[volume{e.host(), e.Volume}] = true
	}
	for _, survey := range c.last {
		for _, name := range survey.Lacks() {
			s.disks[volume{survey.Host, name}] = true
		}
	}
	for v := range s.disks {
		if !slices.Contains(c.last[v.host-1].Volumes, v.name) {
			err = errors.Join(err, broke(KeepsDisks, "h%d lacks %s", v.host, v.name))
		}
	}
	for machine := range s.live {
		err = errors.Join(err, c.checkRecords(machine, among(w.resets, machine), present[machine], earlier[machine]))
	}
	return err
}

func (c *Campaign) checkRecords(machine string, reset bool, present volume, earlier []volume) error {
	s := &c.shelf
	found, err := c.records(machine, present)
	if err != nil {
		return err
	}
	if live := s.live[machine]; reset {
		// All that was written from the first record on the present disk must be there.
		first := slices.IndexFunc(live, func(sector int) bool { return found[sector] })
		if first < 0 {
			first = len(live)
		}
		s.retired[machine], s.live[machine] = append(s.retired[machine], live[:first]...), live[first:]
	}
	if lost := without(s.live[machine], found); len(lost) > 0 {
		return broke(KeepsRecords, "the disk of %s lacks %d of its %d, the first in sector %d", machine, len(lost), len(s.live[machine]), lost[0])
	}
	lost := s.retired[machine]
	for i := 0; i < len(earlier) && len(lost) > 0; i++ {
		if found, err = c.records(machine, earlier[i]); err != nil {
			return err
		}
		lost = without(lost, found)
	}
	if len(lost) > 0 {
		return broke(KeepsRecords, "the trash lacks %d that %s had before a reset, the first in sector %d", len(lost), machine, lost[0])
	}
	return nil
}

func without(sectors []int, found map[int]bool) []int {
	return slices.DeleteFunc(slices.Clone(sectors), func(sector int) bool { return found[sector] })
}

// records returns the sectors of a disk that hold the machine's record. It reads the disk with its image.
func (c *Campaign) records(machine string, v volume) (map[int]bool, error) {
	if v.host == 0 {
		return nil, nil
	}
	key := version{v, c.last[v.host-1].Marks[testbed.PoolDir+v.name]}
	if found, ok := c.shelf.read[key]; ok {
		return found, nil
	}
	raw, size := c.path("disk.raw"), (c.students.skip(machine, 0)+1)*sectorSize
	defer os.Remove(raw)
	if err := c.do("exec", v.host, "qemu-img", "dd", "-U", "bs=64k", fmt.Sprint("count=", size>>16+1), "if="+inPool(v.name), "of="+raw); err != nil {
		return nil, broke(KeepsDisks, "%v", err)
	}
	disk, err := os.ReadFile(raw)
	found := map[int]bool{}
	for sector := range len(disk) / sectorSize {
		if strings.HasPrefix(string(disk[sector*sectorSize:][:32]), record(machine, sector)) {
			found[sector] = true
		}
	}
	maps.DeleteFunc(c.shelf.read, func(old version, _ map[int]bool) bool { return old.volume == v })
	c.shelf.read[key] = found
	return found, err
}

// inPool is a volume's path inside its host.
func inPool(name string) string { return "/var/lib/libvirt/images/" + name }
