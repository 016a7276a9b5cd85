package sched

// Headroom is the latest measurement of a host's processors.
type Headroom struct {
	CPUs int
	// Idle is the number of processors that had nothing to do.
	Idle float64
	// Booting is the number of guests let go and not yet ready.
	Booting int
}

// Slots returns how many guests may boot at once. A boot is bound by one
// processor, so any more than there are processors to spare only makes every
// guest late, and any fewer leaves a processor idle while a pod waits.
func (h Headroom) Slots() int {
	// Guests that wait on a timer or a disk use no processor, and so make room
	// for more. The ceiling bounds the storm should they all wake together.
	ceiling := h.CPUs
	spare := int(h.Idle + idleEnough)
	if spare > 0 {
		ceiling *= 3
	}
	// A host that is busy with other work still has to get its class up.
	return max(min(h.Booting+spare, ceiling), h.CPUs/4, 1)
}

// idleEnough is how much of a processor may be in use for it to count as idle.
const idleEnough = 0.5
