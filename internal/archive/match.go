package archive

import (
	"cmp"
	"fmt"
	"slices"

	"vclab/internal/lab"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

// Wishes returns the requests that import some archives. Each goes to the lab and the seat
// that it came from, but for those parts that as names. With a Machine, only that one is imported.
func Wishes(archives []*Archive, labs []lab.Lab, as reconcile.Target) (intents []reconcile.Intent, err error) {
	if as.Seat != "" && len(archives) > 1 {
		return nil, fmt.Errorf("there are %d archives, and %s is one seat; name one seat's folder, such as %s", len(archives), as, archives[0].Dir)
	}
	from := map[reconcile.Target]string{}
	for _, a := range archives {
		seat := reconcile.Target{Lab: cmp.Or(as.Lab, a.Lab), Seat: cmp.Or(as.Seat, a.Seat), Machine: as.Machine}
		more, err := a.wishes(labs, seat)
		if err != nil {
			return nil, err
		}
		for _, i := range more {
			if other, twice := from[i.Target]; twice {
				return nil, fmt.Errorf("both %s and %s are for %s; import one at a time", other, a.Dir, i.Target)
			}
			from[i.Target] = a.Dir
		}
		intents = append(intents, more...)
	}
	return intents, nil
}

func (a *Archive) wishes(labs []lab.Lab, to reconcile.Target) (intents []reconcile.Intent, err error) {
	at := slices.IndexFunc(labs, func(l lab.Lab) bool { return l.Name == to.Lab })
	if at < 0 || !slices.Contains(labs[at].Seats, to.Seat) {
		return nil, fmt.Errorf("%s: lab.toml has no seat %s/%s; add it, or name the lab or the seat that is to have this archive", a.Dir, to.Lab, to.Seat)
	}
	specs := slices.DeleteFunc(slices.Clone(labs[at].Machines), func(m lab.Machine) bool { return to.Machine != "" && m.Name != to.Machine })
	for _, m := range a.Machines {
		i := slices.IndexFunc(specs, func(spec lab.Machine) bool { return spec.Name == m.Name || len(specs) == 1 && len(a.Machines) == 1 })
		switch {
		case i < 0 && to.Machine != "":
			continue
		case i < 0:
			return nil, fmt.Errorf("%s: lab %s has no machine %s; add it, or import one machine by naming LAB/SEAT/MACHINE", a.Dir, to.Lab, m.Name)
		case firmware(specs[i].Devices) != firmware(m.Devices):
			return nil, fmt.Errorf("%s: machine %s booted with %s, and lab.toml gives %s %s; make that the same", a.Dir, m.Name, firmware(m.Devices), specs[i].Name, firmware(specs[i].Devices))
		}
		parcel, err := a.Parcel(m)
		if err != nil {
			return nil, err
		}
		intents = append(intents, reconcile.Intent{Wish: reconcile.WishImport, Target: reconcile.Target{Lab: to.Lab, Seat: to.Seat, Machine: specs[i].Name}, Parcel: parcel})
	}
	if len(intents) == 0 {
		return nil, fmt.Errorf("%s: it has no machine %s", a.Dir, to.Machine)
	}
	return intents, nil
}

func firmware(d inventory.Devices) string {
	switch {
	case d.SecureBoot:
		return "secure boot"
	case d.UEFI:
		return "UEFI"
	}
	return "BIOS"
}
