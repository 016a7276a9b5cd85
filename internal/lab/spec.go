// Package lab turns lab.toml into a validated Spec.
package lab

import (
	"net/netip"
	"slices"
	"time"

	"vclab/inventory"
	"vclab/sched"
)

// Spec is what the admin asked for. Its parts are stored as JSON once accepted,
// so their tags are a stored format.
type Spec struct {
	Site Site
	// Labs are the valid labs, sorted by name.
	Labs []Lab
	// Invalid are the labs whose input is wrong, sorted by name.
	Invalid []Invalid
}

// Invalid is a lab that could not be read.
type Invalid struct {
	Lab string
	Err error
}

// Site is the part of a Spec that all labs share.
type Site struct {
	Name     string `json:"name"`
	Timezone string `json:"timezone,omitempty"`
	StateDir string `json:"-"` // absolute
	// ApplyEvery is how often cron runs apply. If it is 0, that is measured.
	ApplyEvery time.Duration `json:"apply_every,omitempty"`
	Uplink     Uplink        `json:"uplink"`
	Hosts      []Host        `json:"hosts"` // sorted by name
	Sharing    Sharing       `json:"sharing,omitzero"`
	Serve      Serve         `json:"serve,omitzero"`
	// Rebalance is nil if lab.toml has no such table.
	Rebalance *Rebalance `json:"rebalance,omitempty"`
}

// Rebalance is the [rebalance] table.
type Rebalance struct {
	// Above is the forecast imbalance over which apply evens out the load. 0 leaves that to vclab rebalance.
	Above float64 `json:"above,omitempty"`
	// The next fields are as in balance.Options.
	Aim      string  `json:"aim"`
	By       string  `json:"by"`
	Strategy string  `json:"strategy"`
	MinGain  float64 `json:"min_gain"`
	// MaxMoves is the most pods that one rebalance moves, or that apply moves within one Cooldown.
	MaxMoves int `json:"max_moves"`
	// Cooldown is how long a pod stays put after a move.
	Cooldown time.Duration `json:"cooldown"`
}

// Host returns the host of that name, if the site has one.
func (s Site) Host(name string) (Host, bool) {
	if i := slices.IndexFunc(s.Hosts, func(h Host) bool { return h.Name == name }); i >= 0 {
		return s.Hosts[i], true
	}
	return Host{}, false
}

// Zone returns the site's time zone, or the machine's if it names none.
func (s Site) Zone() *time.Location {
	if zone, err := time.LoadLocation(s.Timezone); err == nil && s.Timezone != "" {
		return zone
	}
	return time.Local
}

// Sharing is the [sharing] table. A zero field takes its default.
type Sharing struct {
	// Requests orders the queue of people's requests, and Batch that of batch pods.
	Requests sched.Policy `json:"requests,omitempty"`
	Batch    sched.Policy `json:"batch,omitempty"`
	// Quantum is a batch pod's slice. Without one, it follows from Efficiency.
	Quantum    time.Duration `json:"quantum,omitempty"`
	Efficiency float64       `json:"efficiency,omitempty"`
}

// The defaults of Sharing. Batch work may be endless, so it takes turns.
const (
	DefaultBatchPolicy sched.Policy = "rr"
	DefaultEfficiency               = 0.95
)

// Uplink configures the built-in NAT network.
type Uplink struct {
	// Subnet is the same on every host, so that a machine keeps its address wherever it runs.
	Subnet netip.Prefix `json:"subnet"`
	// Deny lists public addresses that no seat may reach.
	Deny []netip.Prefix `json:"deny,omitempty"`
}

// Host is one [hosts.NAME] table.
type Host struct {
	Name   string            `json:"name"`
	URI    string            `json:"uri"`
	Pool   string            `json:"pool"`
	Accel  string            `json:"accel"`
	Labels map[string]string `json:"labels,omitempty"`
	// Bridges are the host's own bridges that labs may join.
	Bridges []string         `json:"bridges,omitempty"`
	Limits  inventory.Limits `json:"limits"`
	// Draining hosts get no new pods.
	Draining bool `json:"draining,omitempty"`
	// IdleWatts and PeakWatts are its draw when empty and when full, if the admin knows them.
	IdleWatts float64 `json:"idle_watts,omitempty"`
	PeakWatts float64 `json:"peak_watts,omitempty"`
	// MigrationAddress is its address on a network that guests' memory may cross in clear.
	MigrationAddress string `json:"migration_address,omitempty"`
	// MigrationTLS is whether its QEMU has certificates for migration.
	MigrationTLS bool `json:"migration_tls,omitempty"`
	// SSH is a login as [USER@]HOST[:PORT], if URI is not one.
	SSH string `json:"ssh,omitempty"`
	// MaxMoves limits the pods on their way to or from it at once. 0 stands for DefaultMaxMoves.
	MaxMoves int `json:"max_moves,omitempty"`
	// Sleep and Wake are shell commands, run on the controller, that power it down and up. It has both or neither.
	Sleep string `json:"sleep,omitempty"`
	Wake  string `json:"wake,omitempty"`
}

// DefaultMaxMoves keeps a link busy through the pauses of each move, and leaves most of the daemon's workers free.
const DefaultMaxMoves = 4

// Image is one [images.NAME] table.
type Image struct {
	Name    string `json:"name"`
	Disk    Source `json:"disk"`
	Kernel  Source `json:"kernel,omitzero"`
	Initrd  Source `json:"initrd,omitzero"`
	Cmdline string `json:"cmdline,omitempty"`
	Ready   Ready  `json:"ready"`
}

// Source is where a file comes from.
type Source struct {
	Location string `json:"location"` // an absolute path, or an http(s) URL
	SHA256   string `json:"sha256,omitempty"`
	// Place is where lab.toml names it, as "lab.toml:12: images.debian.source".
	Place string `json:"place"`
}

// Ready says what counts as a guest's answer. Any one of them is enough.
type Ready struct {
	Console string        `json:"console,omitempty"`
	Agent   bool          `json:"agent,omitempty"`
	Lease   bool          `json:"lease,omitempty"`
	Timeout time.Duration `json:"timeout"`
}

// UplinkName is the name of the built-in network.
const UplinkName = "uplink"

// Lab is one [labs.NAME] table, with all that it refers to.
type Lab struct {
	Name  string   `json:"name"`
	Seats []string `json:"seats"` // in the order given
	// Staff are those of the Seats whose people may see and act on all the others.
	Staff []string `json:"staff,omitempty"`
	// SelfService is nil unless lab.toml has it: see Limits.
	SelfService *SelfService `json:"self_service,omitempty"`
	// Roster is set if the seats came from a class list.
	Roster *Roster `json:"roster,omitempty"`
	// RenamedFrom is the lab's earlier name; RenamedSeats maps a seat's earlier name to its present one.
	RenamedFrom  string            `json:"renamed_from,omitempty"`
	RenamedSeats map[string]string `json:"renamed_seats,omitempty"`
	// Timetable says when the pods run. Without one they always do, unless OnRequest.
	Timetable *Timetable `json:"timetable,omitempty"`
	OnRequest bool       `json:"on_request,omitempty"`
	// Batch labs, which are also OnRequest, run on what is spare: each pod for Work, or if that is 0 until it powers off.
	Batch bool          `json:"batch,omitempty"`
	Work  time.Duration `json:"work,omitempty"`
	// Weight and Quota are as in sched.Share.
	Weight float64             `json:"weight,omitempty"`
	Quota  inventory.Resources `json:"quota,omitzero"`
	// ShutDown is whether pods whose time is up are shut down rather than saved.
	ShutDown bool `json:"shut_down,omitempty"`
	// Disposable pods start from a fresh disk each time.
	Disposable bool `json:"disposable,omitempty"`
	// SaveIdleAfter, unless 0, is how long a pod may be idle outside a session.
	SaveIdleAfter time.Duration `json:"save_idle_after,omitempty"`
	// Placement names a strategy of package placement.
	Placement string            `json:"placement"`
	Require   map[string]string `json:"require,omitempty"`
	// The next fields are as in placement.Rules and placement.Pod.
	Hypervisor string   `json:"hypervisor,omitempty"`
	Pin        []string `json:"pin,omitempty"`
	With       []string `json:"with,omitempty"`
	Apart      []string `json:"apart,omitempty"`
	MaxPerHost int      `json:"max_per_host,omitempty"`
	SpreadOver string   `json:"spread_over,omitempty"`
	Overflow   float64  `json:"overflow,omitempty"`
	// User is the account that each seat's password opens.
	User     string `json:"user"`
	UserData string `json:"user_data,omitempty"`
	// Allow lists private or denied addresses that seats may reach through the uplink.
	Allow           []netip.Prefix `json:"allow,omitempty"`
	ShutdownTimeout time.Duration  `json:"shutdown_timeout"`
	Networks        []Network      `json:"networks,omitempty"` // sorted by name; without the uplink
	Machines        []Machine      `json:"machines"`           // sorted by name
}

// Roster says how a class list was read.
type Roster struct {
	File string `json:"file"`
	// Column is the header of the column that gave the ids, or empty for a plain list.
	Column string `json:"column"`
	// Skipped counts the rows that are nobody's seat: test, withdrawn and excluded people.
	Skipped int `json:"skipped"`
	// Teams maps each team's seat to its members' ids.
	Teams map[string][]string `json:"teams,omitempty"`
}

// Timetable is one [labs.LAB.timetable] table, expanded.
type Timetable struct {
	// Sessions are the whole term's, in UTC, sorted by start and then end, without repeats.
	Sessions []sched.Session `json:"sessions"`
	// WarmUp and Linger are nil unless the admin set them.
	WarmUp *time.Duration `json:"warm_up,omitempty"`
	Linger *time.Duration `json:"linger,omitempty"`
}

// Network is one [labs.LAB.networks.NAME] table.
type Network struct {
	Name string `json:"name"`
	// Bridge, if set, is a bridge of the host's that all seats share. Otherwise
	// each pod has an isolated copy of the network.
	Bridge string `json:"bridge,omitempty"`
	// Subnet is where machines get their fixed addresses. If it is not valid
	// they get none, or on a Bridge use DHCP.
	Subnet netip.Prefix `json:"subnet,omitzero"`
}

// Machine is one [labs.LAB.machines.NAME] table.
type Machine struct {
	Name        string            `json:"name"`
	RenamedFrom string            `json:"renamed_from,omitempty"`
	Image       Image             `json:"image"`
	CPUs        int64             `json:"cpus"`
	Memory      inventory.Bytes   `json:"memory"`
	Disk        inventory.Bytes   `json:"disk,omitempty"` // 0: the image's own size
	Bandwidth   inventory.BitRate `json:"bandwidth,omitempty"`
	NICs        []NIC             `json:"nics,omitempty"` // in the order given
	Devices     inventory.Devices `json:"devices,omitzero"`
	// ISO has no Name if the machine has no CD.
	ISO  Image      `json:"iso,omitzero"`
	Data []DataDisk `json:"data,omitempty"` // sorted by name
}

// DataDisk is a further disk, which starts blank.
type DataDisk struct {
	Name string          `json:"name"`
	Size inventory.Bytes `json:"size"`
	// Keep is set on a student's work disk, which stays when the machine gets fresh disks.
	Keep bool `json:"keep,omitempty"`
}

// NIC joins a machine to a network.
type NIC struct {
	Network string `json:"network"`
	// Address is the one that the admin chose on a pod network, if any.
	Address netip.Addr `json:"address,omitzero"`
}
