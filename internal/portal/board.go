package portal

import (
	"net/netip"
	"time"

	"vclab/hypervisor"
	"vclab/internal/capacity"
	"vclab/internal/lab"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

// Board is the whole site at one moment. Nothing in it is ever changed, so any number of viewers can
// read it at no cost to the hosts. A Lab or a Pod that is as it was on the last Board is the same pointer.
type Board struct {
	At   time.Time
	Site lab.Site
	Zone *time.Location
	// Labs are sorted by name.
	Labs  []*Lab
	Hosts []Host
	// Queue is in order on each host.
	Queue []Place
	// Problems are those of the hosts and of whole labs, and Faults what is wrong with lab.toml.
	Problems []reconcile.Hold
	Faults   []string
	// Week is zero until the reconciler has surveyed the hosts.
	Week capacity.Week
	// Stale is closed when there is a newer Board.
	Stale chan struct{}

	labs  map[string]*Lab
	pods  map[reconcile.Target]*Pod
	seats map[string][]*Pod // by person
}

// Lab returns the lab of that name, or nil.
func (b *Board) Lab(name string) *Lab { return b.labs[name] }

// Pod returns a seat's pod, or nil if lab.toml has no such seat.
func (b *Board) Pod(lab, seat string) *Pod { return b.pods[reconcile.Target{Lab: lab, Seat: seat}] }

// Lab is a lab with all its seats.
type Lab struct {
	Name string `json:"name"`
	// Always is set if its pods run unless they are stopped.
	Always     bool `json:"always_runs"`
	Disposable bool `json:"disposable"`
	// Session is the one that is open, or else the next. It is nil if there is none.
	Session *Session `json:"session,omitempty"`
	// Ready counts the pods all of whose machines are.
	Ready  int             `json:"ready"`
	Pods   []*Pod          `json:"pods"`
	Limits lab.SelfService `json:"-"`
	Staff  []string        `json:"staff,omitempty"`

	spec    *lab.Lab
	outlook reconcile.Outlook
}

// Session is a class. Open is set from its warm-up until its linger ends.
type Session struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	Open  bool      `json:"open"`
}

// Pod is a seat, with what its people may know of it.
type Pod struct {
	Lab     string   `json:"lab"`
	Seat    string   `json:"seat"`
	Members []string `json:"members"`
	// Host and Machines are empty until it has been placed.
	Host     string    `json:"host,omitempty"`
	Machines []Machine `json:"machines"`
	// State is that of the machine that is furthest from ready.
	State reconcile.State `json:"state"`
	// Until is when it is to be put away, if it is due to run and has an end.
	Until time.Time `json:"until,omitzero"`
	// Doing is what was asked of it and is under way: start, shutdown, reset and so on.
	Doing reconcile.Wish `json:"doing,omitempty"`
	// Place is set while it waits for room.
	Place    *Place    `json:"queue,omitempty"`
	Bookings []Booking `json:"bookings,omitempty"`
	// Problems say why it is stuck or held, with remedies that are meant for an admin.
	Problems []reconcile.Hold `json:"problems,omitempty"`
	// Refused says why the last request that was accepted could not be carried out, until the next.
	Refused string `json:"refused,omitempty"`
	// Loan is set if it stands in for a pod on a dead host, and so lacks the seat's work.
	Loan bool `json:"loan,omitempty"`
	// Resets counts those of the last 24 hours, and Undoable is whether the latest can be undone.
	Resets   int  `json:"resets"`
	Undoable bool `json:"undoable"`
	// Locked is set if somebody other than its own people has stopped it.
	Locked bool `json:"locked,omitempty"`
	// Credentials are left out of its JSON, so that no listing has them.
	Credentials Credentials `json:"-"`

	// swapping is set while a change of disks is under way, even if Doing shows a later request.
	swapping bool
	// lastReset names the machines that an Undo is for, and imposed is set if it was not their own people who reset them.
	lastReset []string
	imposed   bool
}

// Target names the pod.
func (p *Pod) Target() reconcile.Target { return reconcile.Target{Lab: p.Lab, Seat: p.Seat} }

// Machine returns the machine of that name, or nil.
func (p *Pod) Machine(name string) *Machine {
	for i := range p.Machines {
		if p.Machines[i].Name == name {
			return &p.Machines[i]
		}
	}
	return nil
}

// Credentials open each of a pod's machines.
type Credentials struct {
	User     string `json:"user"`
	Password string `json:"password"`
}

// Machine is one VM of a pod.
type Machine struct {
	Name     string          `json:"name"`
	Hostname string          `json:"hostname"`
	State    reconcile.State `json:"state"`
	Detail   string          `json:"detail,omitempty"`
	Address  netip.Addr      `json:"address,omitzero"`
	// UUID is its domain's, and Run changes each time that is started, resumed or moved.
	UUID string `json:"-"`
	Run  int32  `json:"-"`
}

// Place is a pod's in the queue of its host.
type Place struct {
	reconcile.Waiting
	// Estimate is when it should get room, or zero if that cannot be told.
	Estimate time.Time `json:"estimate,omitzero"`
}

// Booking is a time for which a pod is promised room.
type Booking struct {
	ID    int64     `json:"id"`
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
	By    string    `json:"by"`
}

// Host is one of the site's.
type Host struct {
	Name string `json:"name"`
	// State is "up", "silent", "asleep", "drained" or "dead".
	State   string `json:"state"`
	Problem string `json:"problem,omitempty"`
	Pods    int    `json:"pods"`
	Running int    `json:"running_machines"`
	// Capacity is what it may promise, and Promised what it has at its peak, to us or to others.
	Capacity inventory.Resources `json:"capacity"`
	Promised inventory.Resources `json:"promised"`
	// Config says how to reach it.
	Config hypervisor.Config `json:"-"`
}
