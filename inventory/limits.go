package inventory

// Limits are the admin's word on how much of a host may be promised.
type Limits struct {
	// Capacity caps what is discovered; a zero field caps nothing. Bandwidth
	// cannot be discovered, so it is unlimited until declared.
	Capacity Resources `json:"capacity"`
	Reserve  Reserve   `json:"reserve"`
	// CPUOvercommit is the number of virtual processors per hardware thread.
	CPUOvercommit float64 `json:"cpu_overcommit"`
	// MemoryOvercommit is the memory that may be promised for each byte. Below 1 it is taken as 1.
	MemoryOvercommit float64 `json:"memory_overcommit,omitempty"`
	// IgnoreStopped leaves out the processors and memory of other people's
	// domains while they are off.
	IgnoreStopped bool `json:"ignore_stopped,omitempty"`
}

// Reserve is kept back for the host itself. A nil field takes the default.
type Reserve struct {
	CPUs      int64   `json:"cpus,omitempty"`
	Memory    *Bytes  `json:"memory,omitempty"`
	Disk      *Bytes  `json:"disk,omitempty"`
	Bandwidth BitRate `json:"bandwidth,omitempty"`
}

// Unlimited stands for the bandwidth of a host that declares none.
const Unlimited BitRate = 1 << 60

// Usable returns what may be promised on h, to anybody. h must have Facts.
func (l Limits) Usable(h Host) Resources {
	// The pool's own capacity would include whatever else shares its file system.
	pool := h.Pool.Available
	for _, v := range h.Pool.Volumes {
		pool += v.Allocation
	}
	threads := capped(h.Facts.CPUs, l.Capacity.CPUs) - l.Reserve.CPUs
	u := Resources{
		CPUs:      int64(float64(max(threads, 0)) * l.CPUOvercommit),
		Memory:    usable(h.Facts.Memory, l.Capacity.Memory, l.Reserve.Memory, min(max(h.Facts.Memory/16, GiB), 8*GiB)),
		Disk:      usable(pool, l.Capacity.Disk, l.Reserve.Disk, min(max(pool/20, GiB), 50*GiB)),
		Bandwidth: Unlimited,
	}
	u.Memory = Bytes(float64(u.Memory) * max(l.MemoryOvercommit, 1))
	if l.Capacity.Bandwidth > 0 {
		u.Bandwidth = max(l.Capacity.Bandwidth-l.Reserve.Bandwidth, 0)
	}
	return u
}

// usable takes a stated reserve from the capped amount, but the default one from
// the whole: whatever a cap leaves out is already kept for the host.
func usable(whole, limit Bytes, reserve *Bytes, modest Bytes) Bytes {
	if reserve != nil {
		return max(capped(whole, limit)-*reserve, 0)
	}
	return capped(max(whole-modest, 0), limit)
}

func capped[T ~int64](amount, limit T) T {
	if limit > 0 {
		return min(amount, limit)
	}
	return amount
}
