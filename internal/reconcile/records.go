package reconcile

import (
	"net/netip"
	"slices"
	"time"

	"vclab/internal/image"
	"vclab/internal/lab"
	"vclab/inventory"
)

// Records is the ledger: what vclab has made, and what people have asked for.
// The tags of the types in this file are a stored format.
type Records struct {
	// Controller tells this ledger from any other. Hosts carry it in their marker.
	Controller string
	// Unproven is set if the state file is a copy, a host has been seen to be ahead of it, or its recovery was cut short.
	Unproven bool
	// Secret seeds ids and passwords.
	Secret string
	// Site and Labs are the last accepted spec. Site.Name is empty in a new ledger.
	Site    lab.Site
	Labs    []Lab
	Hosts   []HostRecord
	Pods    []Pod
	Intents []Intent // oldest first
	// Use has what each lab's pods have lately used.
	Use map[string]Tally
	// Runs are the times of the latest unattended runs, oldest first.
	Runs []time.Time
}

// Lab is a lab whose images have been read.
type Lab struct {
	lab.Lab
	Images []image.Image `json:"images"`
}

func (l *Lab) image(name string) image.Image {
	return l.Images[slices.IndexFunc(l.Images, func(i image.Image) bool { return i.Name == name })]
}

// HostRecord is a host whose pool holds this controller's marker.
type HostRecord struct {
	Name string `json:"name"`
	// Uplinks are the subnets of the uplink networks that may exist there.
	Uplinks []netip.Prefix `json:"uplinks,omitempty"`
	Costs   []Cost         `json:"costs,omitempty"`
	// CopyRate is how many bytes of an image it has taken in a second.
	CopyRate inventory.Bytes `json:"copy_rate,omitempty"`
	// Sharers are the hosts whose pool proved to be the same store, when that was Proven. Mirrors only looked it.
	Sharers []string  `json:"sharers,omitempty"`
	Mirrors []string  `json:"mirrors,omitempty"`
	Proven  time.Time `json:"proven,omitzero"`
	// Sleep is set while it is powered down. Woke is when the last one ended, and WakeTook how long waking it took.
	Sleep    *Sleep        `json:"sleep,omitempty"`
	Woke     time.Time     `json:"woke,omitzero"`
	WakeTook time.Duration `json:"wake_took,omitempty"`
}

// Pod is one seat's machines. It is written before the first call that creates any of them.
type Pod struct {
	ID       string    `json:"id"`
	Lab      string    `json:"lab"`
	Seat     string    `json:"seat"`
	Host     string    `json:"host"`
	Created  time.Time `json:"created"`
	User     string    `json:"user"`
	Password string    `json:"password,omitempty"`
	Machines []Machine `json:"machines"`
	// Disposable is whether its disks may be destroyed after each use.
	Disposable bool `json:"disposable,omitempty"`
	// PlacedBy is the strategy that chose its host, and Turn its place among the pods created with it.
	PlacedBy string `json:"placed_by,omitempty"`
	Turn     int    `json:"turn,omitempty"`
	// Scarcity is the share of hosts that could not take it when it was placed.
	Scarcity float64 `json:"scarcity,omitempty"`
	// Allow and Deny adjust what the uplink lets through.
	Allow []netip.Prefix `json:"allow,omitempty"`
	Deny  []netip.Prefix `json:"deny,omitempty"`
	// Hosts is a hash of the site's hosts, whose addresses the filters block.
	Hosts string `json:"hosts,omitempty"`
	// Filtered is the hash of the rules that the host last took.
	Filtered string `json:"filtered,omitempty"`
	// Unplugged are cards that no machine has any more, and whose filters and
	// networks may still be on the host.
	Unplugged []NIC `json:"unplugged,omitempty"`

	// Stint is set once it has been a batch pod.
	Stint Stint `json:"stint,omitzero"`
	// Move is set while one is open. It is only ever replaced.
	Move   *Move   `json:"move,omitempty"`
	Moved  Attempt `json:"moved,omitzero"`
	Strays []Stray `json:"strays,omitempty"`
	// DrainedFrom is the host to which host restore returns it.
	DrainedFrom string `json:"drained_from,omitempty"`
	// Loan is set on a pod that was made to stand in for one on a dead host. That
	// one is Lent: its Seat is an alias, and For the real one.
	Loan bool   `json:"loan,omitempty"`
	Lent bool   `json:"lent,omitempty"`
	For  string `json:"for,omitempty"`
}

// Machine is one VM of a pod.
type Machine struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	Domain   string `json:"domain"`
	UUID     string `json:"uuid"`
	Hostname string `json:"hostname"`
	// Instance is cloud-init's instance id. A new one repeats the first-boot set-up.
	Instance    string      `json:"instance"`
	Generation  int         `json:"generation"` // counts its disks
	Disk        string      `json:"disk"`       // volume
	Seed        string      `json:"seed"`       // volume
	Image       image.Image `json:"image"`
	Ready       lab.Ready   `json:"ready"`
	MachineType string      `json:"machine_type"`
	CPUModel    string      `json:"cpu_model,omitempty"`
	// Hardware is what the host has promised. It changes only while the machine is off.
	Hardware Hardware `json:"hardware"`

	// Since is when the machine was created or last restored.
	Since time.Time `json:"since"`
	// Retired is when the machine went to the trash; Approved, that a person saw to it.
	Retired  time.Time `json:"retired,omitzero"`
	Approved bool      `json:"approved,omitempty"`
	// Kept is set on a machine restored from the trash while the spec lacks it.
	Kept bool `json:"kept,omitempty"`
	// Purging is set before the first call that destroys any of the machine.
	Purging bool `json:"purging,omitempty"`
	// Left are its earlier disks and its snapshots.
	Left []Remnant `json:"left,omitempty"`

	Progress
}

// Progress is the part of a machine's record that changes from day to day. It is not in its stamp.
type Progress struct {
	// Built is set once the disk exists. From then on it is never created again.
	Built bool `json:"built,omitempty"`
	// DataBuilt names the data disks of which the same is true.
	DataBuilt []string `json:"data_built,omitempty"`
	// Named is the highest generation that a volume of its may have, copies that failed included.
	Named int `json:"named,omitempty"`
	// Used is set before the disk is first booted, and Primed once a first boot has run its course.
	Used   bool `json:"used,omitempty"`
	Primed bool `json:"primed,omitempty"`
	// Scrap are the volumes that a disposable machine has finished with, and copies that were never finished.
	Scrap []string `json:"scrap,omitempty"`
	// Defined and Stamped are hashes of what the host last took. libvirt adds
	// defaults to a definition, so its own XML cannot be compared.
	Defined string `json:"defined,omitempty"`
	Stamped string `json:"stamped,omitempty"`
	// Revision is that of the latest stamp that the host may have.
	Revision int `json:"revision,omitempty"`
	// Obeyed is the id of the last intent about its power that was carried out.
	Obeyed int64 `json:"obeyed,omitempty"`
	// Fetched is that of the last one that swapped its disks.
	Fetched int64 `json:"fetched,omitempty"`
	// Resets are the times of its latest, which bound those that a student may ask for.
	Resets []time.Time `json:"resets,omitempty"`
	// Copying is set while copies are being made for it, and until what a failure left of them is cleared.
	Copying bool `json:"copying,omitempty"`
	// Next are the disks that a swap is about to give it, and Still those that a verb is reading.
	Next  *Copies `json:"next,omitempty"`
	Still *Copies `json:"still,omitempty"`
	Lease Lease   `json:"lease,omitzero"`
	Boot  Boot    `json:"boot,omitzero"`
}

// Lease is a machine's leave to run.
type Lease struct {
	// Bell is that of the latest session that it has run for.
	Bell time.Time `json:"bell,omitzero"`
	// Until is the end of what a person asked for.
	Until time.Time `json:"until,omitzero"`
}

// Hardware is the part of a machine that lab.toml may change.
type Hardware struct {
	Size    inventory.Resources `json:"size"` // Disk is the size that the guest sees
	NICs    []NIC               `json:"nics,omitempty"`
	Devices inventory.Devices   `json:"devices,omitzero"`
	ISO     image.File          `json:"iso,omitzero"`
	Data    []DataDisk          `json:"data,omitempty"`
	// Variables are the endings of the volumes of UEFI variables that the machine may have made.
	Variables []string `json:"variables,omitempty"`
	// Screen is unset on a machine from before there were screens, until it is next off. lab.toml has no say in it.
	Screen bool `json:"screen,omitempty"`
}

func (h Hardware) equal(o Hardware) bool {
	return h.Size == o.Size && slices.Equal(h.NICs, o.NICs) && h.Devices == o.Devices && h.ISO.SHA256 == o.ISO.SHA256 && slices.Equal(h.Data, o.Data)
}

// NIC is a network card.
type NIC struct {
	Network string `json:"network"`
	MAC     string `json:"mac"`
	// Bridge is set on a card that joins one of the host's own bridges.
	Bridge string `json:"bridge,omitempty"`
	// Address carries the length of its subnet. It is not valid if there is none.
	Address netip.Prefix `json:"address,omitzero"`
}

// Uplink is whether the card is on the built-in network.
func (n NIC) Uplink() bool { return n.Network == lab.UplinkName }

// Boot is a machine's latest start or resumption.
type Boot struct {
	Requested  time.Time `json:"requested,omitzero"`
	Dispatched time.Time `json:"dispatched,omitzero"`
	Ready      time.Time `json:"ready,omitzero"`
	// Released is when vclab set about stopping the machine.
	Released time.Time `json:"released,omitzero"`
	Cause    Cause     `json:"cause,omitempty"`
	Bell     time.Time `json:"bell,omitzero"`
	// CPUShare and MemoryShare are its part of what its host may promise.
	CPUShare    float64 `json:"cpu_share,omitempty"`
	MemoryShare float64 `json:"memory_share,omitempty"`
	Resumed     bool    `json:"resumed,omitempty"`
	// Run is the inventory.Domain.Run that all this is about; 0 until it is known.
	Run int32 `json:"run,omitempty"`
	// Answered is whether the guest has answered since it was last powered on.
	Answered bool `json:"answered,omitempty"`
	// Stuck says how far a guest got that did not answer in time, when last Probed.
	Stuck  string    `json:"stuck,omitempty"`
	Probed time.Time `json:"probed,omitzero"`
	// Halted is when it was found powered off by somebody. libvirt forgets why when it restarts.
	Halted time.Time `json:"halted,omitzero"`
	// Sample is what it had used at SampledAt; Idled, that it then used next to no more.
	Sample    inventory.Use `json:"sample,omitzero"`
	SampledAt time.Time     `json:"sampled_at,omitzero"`
	Idled     bool          `json:"idled,omitempty"`
	// Flushed is set if its guest wrote all that it had to its disks just before it was saved.
	Flushed bool `json:"flushed,omitempty"`
	// PutBack is how it is to be stopped, while it runs only for a visit.
	PutBack Wish `json:"put_back,omitempty"`
	// Restarts are the latest times at which the machine was found dead and started again.
	Restarts []time.Time `json:"restarts,omitempty"`
}

// Live is whether the machine is not in the trash.
func (m *Machine) Live() bool { return m.Retired.IsZero() }

// Target names the pod.
func (p *Pod) Target() Target { return Target{Lab: p.Lab, Seat: p.Seat} }

// TargetOf names one of the pod's machines.
func (p *Pod) TargetOf(m *Machine) Target { return Target{p.Lab, p.Seat, m.Name} }

// Live is whether any of the pod's machines is not in the trash.
func (p *Pod) Live() bool {
	return slices.ContainsFunc(p.Machines, func(m Machine) bool { return m.Live() })
}

// Gone is whether nothing is left of the pod, so that its record can go too.
func (p *Pod) Gone() bool { return len(p.Machines)+len(p.Unplugged)+len(p.Strays) == 0 }

// Machine returns the machine of that name, or nil.
func (p *Pod) Machine(name string) *Machine {
	for i := range p.Machines {
		if p.Machines[i].Name == name {
			return &p.Machines[i]
		}
	}
	return nil
}

// Clone returns a pod whose machines can be changed without changing p's.
// The lists within a machine are only ever replaced, so they are shared.
func (p *Pod) Clone() Pod {
	c := *p
	c.Machines = slices.Clone(p.Machines)
	c.Unplugged = slices.Clone(p.Unplugged)
	return c
}
