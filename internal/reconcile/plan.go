// Package reconcile compares what is asked for with what is there, and says what
// to do next. It is pure: the time and the seed are arguments.
package reconcile

import (
	"net/netip"
	"regexp"
	"slices"
	"time"

	"vclab/inventory"
	"vclab/placement"
)

// Input is all that Next looks at.
type Input struct {
	Records
	// Seen is the latest word from each host, and Surveys the latest with Facts.
	Seen, Surveys map[string]inventory.Host
	Now           time.Time
	// Began is when this run of the reconciler began.
	Began time.Time
	// Unattended is set when no person is watching, as under cron.
	Unattended bool
	// Busy holds the ids of pods that have a task under way, or whose host has
	// not been observed since one ended.
	Busy map[string]bool
	// Ended has those of them whose tasks are over.
	Ended map[string]bool
	// Alive has when each domain was last seen running, by UUID. It may be nil.
	Alive map[string]time.Time
	// Spared are the hosts that are not to be surveyed unless there is work on them.
	Spared map[string]bool
	// Scope, unless empty, limits the plan to these targets.
	Scope []Target
	// Unread are the labs whose images are still being read, and Invalid those
	// whose input is wrong. Labs has them as they were last accepted.
	Unread, Invalid map[string]bool
	// Unoptimised leaves placement to the strategies alone, so that they can be compared.
	Unoptimised bool
}

// See takes in an observation.
func (in *Input) See(h inventory.Host) {
	if r := in.Record(h.Name); r != nil && r.Sleep != nil && in.HostWish(h.Name, WishDead).Wish == "" {
		h = r.Sleep.sighting(h, in.Now)
	}
	if in.Surveys[h.Name].Sleep != h.Sleep {
		delete(in.Surveys, h.Name)
	}
	for i := 0; in.Alive != nil && i < len(h.Domains); i++ {
		if h.Domains[i].Power == inventory.Running {
			in.Alive[h.Domains[i].UUID] = in.Now
		}
	}
	in.Seen[h.Name] = h
	if h.Facts != nil || !h.Answered {
		in.Surveys[h.Name] = h
	}
}

// Plan is what to do next.
type Plan struct {
	// Chores come before all Tasks.
	Chores []Chore
	// Tasks that start machines come last, in the order of their turns.
	Tasks []Task
	// Deferred are the tasks that wait for a host to wake.
	Deferred []Task
	Holds    []Hold
	// Queue has the held pods that wait for room, in order on each host.
	Queue []Waiting
	// Moves has every pod that is to move, with or without a task yet.
	Moves []Passage
	Naps  []Nap
	// Awaited names the hosts that are on their way up or down.
	Awaited []string
	// Batch is set while any batch pod has work left. Due is then when a slice, a job or the spare room next ends, if one does.
	Batch bool
	Due   time.Time
	// Interrupt has the ids of busy pods that must stop waiting for their guests, and give way.
	Interrupt []string
	// Notes are differences that need nobody's attention.
	Notes []Hold
	// Survey names hosts whose Facts are needed. The plan lacks what depends on them.
	Survey []string
	// Suspect has the hosts with which something is wrong.
	Suspect map[string]bool
	// Unproven is what the ledger's is to be, before anything else is done.
	Unproven bool
	// Settled are the ids of intents that have been carried out.
	Settled []int64
}

// Chore is work on a host that belongs to no pod.
type Chore struct {
	// Host is the record to write: after Claim and Remove, and before any task.
	Host  HostRecord
	Claim bool
	// Sign is set if its pool lacks its HostMarker. The rest of the plan must then wait for fresh surveys.
	Sign bool
	// Prove lists the hosts that are to be sorted into the record's Sharers and Mirrors.
	Prove  []string
	Remove []netip.Prefix // uplinks that nothing uses
}

// Task is all that is to be done to one pod.
type Task struct {
	// Pod is the record to write before the first step.
	Pod Pod
	// Changes say how Pod differs from the ledger.
	Changes []Step
	Steps   []Step
	// Others are the hosts that it works on besides the pod's own.
	Others []string
	Copies []Copy
	// Spare is set on the tasks of a batch pod's turns, which also give way, and may go on for ever.
	Spare bool
	// Prime is set on a first boot, which is let run its course and gives way to all else.
	Prime           bool
	UserData        string
	ShutdownTimeout time.Duration
}

// Hosts returns those that the task works on.
func (t *Task) Hosts() []string {
	if slices.Contains(t.Steps, Step{Action: Sweep}) || slices.Contains(t.Others, t.Pod.Host) {
		return t.Others
	}
	return append([]string{t.Pod.Host}, t.Others...)
}

// Step is one thing done to one machine, or with no Machine to the pod.
type Step struct {
	Action  Action `json:"action"`
	Machine string `json:"machine,omitempty"`
}

// Action is a kind of step.
type Action string

// Changes to the ledger alone.
const (
	Create  Action = "create"
	Retire  Action = "retire"
	Restore Action = "restore"
	Refit   Action = "refit"   // new hardware
	Restart Action = "restart" // found dead
	Halt    Action = "halted"  // found powered off from inside
	Rename  Action = "rename"
	Renew   Action = "renew" // a fresh disk for a disposable machine
	Extend  Action = "extend"
	Amend   Action = "amend" // anything else

	Reset       Action = "reset"
	Revert      Action = "snapshot-restore"
	Import      Action = "import"
	RestoreDisk Action = "restore-disk"
	Forget      Action = "snapshot-delete"

	PurgeDisk Action = "purge-disk"
	SetAside  Action = "set-aside" // its host is dead
	Lend      Action = "loan"      // created to stand in for one that is set aside
	Rescue    Action = "rescue"    // given another host of its store
	Reinstate Action = "reinstate"
)

// Steps on the host, in the order in which a task takes them.
const (
	EndCopy  Action = "end-copy"
	Shutdown Action = "shutdown"
	Quit     Action = "quit"
	Save     Action = "save"
	PowerOff Action = "power-off"
	Scrap    Action = "scrap"
	Purge    Action = "purge"
	Unplug   Action = "unplug"
	Build    Action = "build"
	Define   Action = "define"
	Restamp  Action = "restamp"
	Connect  Action = "connect"
	Start    Action = "start"
	Resume   Action = "resume"
	Watch    Action = "watch"
)

// Steps that are a task by themselves.
const (
	Carry     Action = "move"
	Land      Action = "land"
	Sweep     Action = "sweep"
	CopyDisks Action = "copy-disks"
	// Snapshot is what CopyDisks comes to, if that is what it is for.
	Snapshot Action = "snapshot"
)

// Notable is whether people care to hear of the action; the others are its mechanics.
func (a Action) Notable() bool {
	return !slices.Contains([]Action{Amend, EndCopy, Quit, CopyDisks, Scrap, Unplug, Build, Define, Restamp, Connect, Watch, Land, Sweep}, a)
}

var stepOrder = []Action{EndCopy, Shutdown, Quit, Save, PowerOff, Scrap, Purge, Unplug, Build, Define, Restamp, Connect, Start, Resume, Watch}

// Hold is something that cannot be done, with the reason and what would help.
type Hold struct {
	Target Target `json:"target,omitzero"`
	Host   string `json:"host,omitempty"`
	Reason string `json:"reason"`
	// Detail has figures that may drift while the Reason stays.
	Detail  string            `json:"detail,omitempty"`
	Refusal placement.Refusal `json:"hosts,omitempty"`
	Remedy  string            `json:"remedy,omitempty"`
	// Queued is set on a request that is only waiting its turn.
	Queued bool `json:"queued,omitempty"`
}

var figures = regexp.MustCompile(`[0-9]+`)

// Key identifies a hold from run to run. It leaves out figures, such as sizes and port numbers, which drift.
func (h Hold) Key() string {
	return h.Target.String() + "\n" + h.Host + "\n" + figures.ReplaceAllString(h.Reason, "#")
}

// Done notes in the record that a step has succeeded.
func (p *Pod) Done(site string, s Step) {
	m := p.Machine(s.Machine)
	switch s.Action {
	case Build:
		m.Built, m.DataBuilt = true, nil
		for _, d := range m.Hardware.Data {
			m.DataBuilt = append(m.DataBuilt, d.Name)
		}
	case Define:
		m.Defined, m.Stamped = m.definitionHash(), p.stampHash(site, m)
	case Restamp:
		m.Stamped = p.stampHash(site, m)
	case Connect:
		p.Filtered = p.rulesHash()
	case EndCopy:
		m.Copying = false
	case Scrap:
		m.Scrap = nil
	case Purge:
		p.Unplugged = append(p.Unplugged, m.Hardware.NICs...)
		p.Machines = slices.DeleteFunc(slices.Clone(p.Machines), func(m Machine) bool { return m.Name == s.Machine })
	case Unplug:
		p.Unplugged = nil
	default:
	}
}
