package reconcile

import "vclab/inventory"

// Obstacles returns what is wrong with the hosts, and whether it keeps Next from creating any pod at all.
func Obstacles(in Input) (holds []Hold, blocked bool) {
	v := newView(in)
	return v.siteHolds(), v.rival != nil || v.outdated != nil || v.trusted == 0
}

// Charge is what the machine's host has promised it, images apart.
func (m *Machine) Charge() inventory.Resources {
	if !m.Live() {
		return m.Hardware.charge().Sub(m.Hardware.running())
	}
	return m.Hardware.charge()
}
