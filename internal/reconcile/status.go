package reconcile

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	"vclab/inventory"
)

// State is what has become of a machine.
type State string

// The states of a machine.
const (
	StateUnknown State = "unknown" // its host did not answer
	StatePending State = "pending" // placed, but not yet made
	StateMissing State = "missing" // its disk or domain was removed behind vclab's back
	StateStopped State = "stopped"
	StateSaved   State = "saved"
	StatePaused  State = "paused"
	StateMoving  State = "moving"
	StateBooting State = "booting"
	StateStuck   State = "stuck" // running, but it did not answer in time
	StateReady   State = "ready"
)

// Wrong is whether the state needs somebody's attention.
func (s State) Wrong() bool {
	return s == StateUnknown || s == StateMissing || s == StatePaused || s == StateStuck
}

// MachineStatus is one machine as it is now.
type MachineStatus struct {
	Target
	Host       string     `json:"host"`
	Domain     string     `json:"domain"`
	State      State      `json:"state"`
	Address    netip.Addr `json:"address,omitzero"`
	Detail     string     `json:"detail,omitempty"`
	Loan       bool       `json:"loan,omitempty"`
	Requested  time.Time  `json:"requested,omitzero"`
	Dispatched time.Time  `json:"dispatched,omitzero"`
	Ready      time.Time  `json:"ready,omitzero"`
}

// Status returns the machines in scope that are not in the trash, in the order of
// Input.Pods, and what is wrong with the hosts.
func Status(in Input) ([]MachineStatus, []Hold) { return NewProspects(in).Status() }

// Status is that of its Input.
func (pr Prospects) Status() ([]MachineStatus, []Hold) {
	v := pr.v
	machines := make([]MachineStatus, 0, len(v.Pods))
	for i := range v.Pods {
		p := &v.Pods[i]
		for j := range p.Machines {
			m := &p.Machines[j]
			if !m.Live() || p.Lent || !p.TargetOf(m).In(v.Scope) {
				continue
			}
			s := MachineStatus{
				Target: p.TargetOf(m), Host: p.Host, Domain: m.Domain, Address: m.Address(), Loan: p.Loan,
				Requested: m.Boot.Requested, Dispatched: m.Boot.Dispatched, Ready: m.Boot.Ready,
			}
			if s.State, s.Detail = v.state(p, m); s.Detail == "" {
				s.Detail = v.remark(p, m)
			}
			if note := v.loanNote(p); note != "" {
				s.Detail = strings.TrimSuffix(note+"; "+s.Detail, "; ")
			}
			machines = append(machines, s)
		}
	}
	holds := v.siteHolds()
	for i, h := range holds {
		holds[i] = v.affected(h)
	}
	return machines, append(holds, v.pauses()...)
}

// HostNotes says which hosts are drained, dead or asleep.
func (pr Prospects) HostNotes() []Hold { return pr.v.hostNotes() }

// remark says why a machine is not as lab.toml alone would have it.
func (v *view) remark(p *Pod, m *Machine) string {
	i := v.override(p, m)
	switch {
	case v.pending(p, m):
		return pendingHardware
	case i.Wish.Run() && !i.Settled && i.ID > m.Obeyed:
		return "asked for by " + i.By + "; see vclab queue"
	case v.Now.Before(m.Lease.Until):
		return "until " + v.clock(m.Lease.Until)
	case len(v.bookings(p)) > 0:
		next := slices.MinFunc(v.bookings(p), func(a, b Intent) int { return a.From.Compare(b.From) })
		return "booked from " + v.clock(next.From) + " until " + v.clock(next.Until)
	case i.Wish != "" && !i.Wish.Run() && i.Until.IsZero():
		return "stopped by " + i.By
	case i.Wish != "" && !i.Wish.Run():
		return "stopped by " + i.By + " until " + v.clock(i.Until)
	case v.batch(p) && !p.Stint.Arrived.IsZero():
		return v.batchNote(p)
	case m.Boot.Idled:
		return "it was idle"
	case !m.Boot.Halted.IsZero():
		return "somebody powered it off"
	}
	return ""
}

// pending is whether lab.toml asks for hardware that the machine does not have.
func (v *view) pending(p *Pod, m *Machine) bool {
	l := v.labs[p.Lab]
	if l == nil {
		return false
	}
	for _, spec := range l.Machines {
		if spec.Name == m.Name {
			return !v.hardware(l, spec, m).equal(m.Hardware)
		}
	}
	return false
}

func (v *view) state(p *Pod, m *Machine) (State, string) {
	host := v.hosts[p.Host]
	d, defined := v.domain(p, m)
	switch {
	case host.doubt != nil:
		return StateUnknown, ""
	case p.Move != nil:
		return StateMoving, "from " + p.Move.From + " to " + p.Move.To
	case m.missing(host.pool) != "":
		return StateMissing, "its disk is gone from the pool"
	case !defined && m.Defined != "":
		return StateMissing, "its domain is gone; apply defines it again on its disk"
	case !defined:
		return StatePending, ""
	case d.Power == inventory.Saved:
		return StateSaved, ""
	case d.Power == inventory.Off:
		return StateStopped, ""
	// A start that was cut short is let go only while the machine is due to run.
	case held(m, d), d.Power == inventory.Paused && !v.desire(p, m).wish.Run():
		return StatePaused, paused(p, m, d).Reason
	case m.Boot.Answered && sameBoot(m, d):
		return StateReady, ""
	case m.Boot.Stuck != "" && sameBoot(m, d):
		return StateStuck, stuck(p, m).Reason
	default:
		return StateBooting, ""
	}
}

// Address is the machine's address on the uplink. It is not valid if it has none.
func (m *Machine) Address() netip.Addr {
	for _, n := range m.Hardware.NICs {
		if n.Uplink() {
			return n.Address.Addr()
		}
	}
	return netip.Addr{}
}
