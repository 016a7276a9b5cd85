package reconcile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"vclab/internal/lab"
)

// Target is LAB[/SEAT[/MACHINE]]. An empty field stands for all.
type Target struct {
	Lab     string `json:"lab,omitempty"`
	Seat    string `json:"seat,omitempty"`
	Machine string `json:"machine,omitempty"`
}

// ParseTarget reads LAB[/SEAT[/MACHINE]]. Seats are lower case, however they are typed.
func ParseTarget(s string) (Target, error) {
	parts := strings.Split(strings.TrimSuffix(s, "/"), "/")
	if len(parts) > 3 || slices.Contains(parts, "") {
		return Target{}, fmt.Errorf("%q is not of the form LAB, LAB/SEAT or LAB/SEAT/MACHINE", s)
	}
	parts = append(parts, "", "")
	t := Target{Lab: parts[0], Machine: parts[2]}
	var err error
	if parts[1] != "" {
		t.Seat, err = lab.ParseSeat(parts[1])
	}
	return t, err
}

func (t Target) String() string {
	return strings.TrimRight(t.Lab+"/"+t.Seat+"/"+t.Machine, "/")
}

// Compare orders targets as people do: seat 2 comes before seat 10.
func (t Target) Compare(o Target) int {
	return cmp.Or(cmp.Compare(t.Lab, o.Lab), compareSeats(t.Seat, o.Seat), cmp.Compare(t.Machine, o.Machine))
}

func compareSeats(a, b string) int {
	stemA, stemB := strings.TrimRight(a, "0123456789"), strings.TrimRight(b, "0123456789")
	return cmp.Or(cmp.Compare(stemA, stemB), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

// Covers is whether o is t or a part of it.
func (t Target) Covers(o Target) bool {
	within := func(all, one string) bool { return all == "" || all == one }
	return within(t.Lab, o.Lab) && within(t.Seat, o.Seat) && within(t.Machine, o.Machine)
}

// Overlaps is whether one of t and o is a part of the other.
func (t Target) Overlaps(o Target) bool { return t.Covers(o) || o.Covers(t) }

// In is whether t overlaps one of scope. An empty scope has everything in it.
func (t Target) In(scope []Target) bool {
	return len(scope) == 0 || slices.ContainsFunc(scope, t.Overlaps)
}

// Wish is what an Intent asks for.
type Wish string

// The wishes.
const (
	WishStart    Wish = "start"
	WishCold     Wish = "start-cold" // start, discarding any saved memory
	WishShutdown Wish = "shutdown"
	WishSave     Wish = "save"
	WishPowerOff Wish = "power-off"

	WishPause  Wish = "pause" // stands until it lapses or is withdrawn
	WishExtend Wish = "extend"
	WishBook   Wish = "book" // a pod, From a time Until another

	WishRestore Wish = "restore"
	WishDiscard Wish = "discard" // undo a restore
	WishPurge   Wish = "purge"
	WishRetire  Wish = "allow-retire"

	WishMove Wish = "move" // a pod, to Host

	WishReset       Wish = "reset"
	WishImport      Wish = "import" // a Parcel
	WishUndo        Wish = "undo"   // bring back what a machine has Replaced
	WishRestoreDisk Wish = "restore-disk"
	WishPurgeDisk   Wish = "purge-disk"

	// These Name one of a pod's snapshots.
	WishSnapshot Wish = "snapshot"
	WishRevert   Wish = "snapshot-restore"
	WishForget   Wish = "snapshot-delete"

	// These two keep something at a verb's disposal until they are withdrawn, and WishLeave has it cleared up at once.
	WishVisit Wish = "visit" // running machines
	WishStill Wish = "copy"  // their Still
	WishLeave Wish = "leave"

	// wishQuit is no person's: it shuts a guest down, and pulls the plug if that fails.
	wishQuit Wish = "quit"

	// These are about a Host, and have no Target.
	WishDrain  Wish = "drain"
	WishDead   Wish = "dead" // a person has seen that it is off
	WishReturn Wish = "host-restore"
	WishAwake  Wish = "wake"
)

// Power is whether the wish is about running or not.
func (w Wish) Power() bool {
	return w.Run() || w == WishShutdown || w == WishSave || w == WishPowerOff
}

// Run is whether the wish is that a machine runs.
func (w Wish) Run() bool { return w == WishStart || w == WishCold }

// Swaps is whether the wish is that a machine gets other disks.
func (w Wish) Swaps() bool { return swapActions[w] != "" }

// Borrows is whether the wish keeps something at a verb's disposal.
func (w Wish) Borrows() bool { return w == WishVisit || w == WishStill }

// Intent is a person's request, recorded before anything is done about it.
type Intent struct {
	ID     int64
	Wish   Wish
	Target Target
	// Host and Name, which is a snapshot's, or the id of a Remnant or of a machine to purge, are set if the wish names one.
	Host, Name string
	// Force lets a swap discard a machine's memory at once.
	Force  bool
	Parcel *Parcel
	At     time.Time
	From   time.Time
	// Until is when the intent lapses, if ever.
	Until time.Time
	// For is how long a start, or an extension, is to last once it is granted.
	For time.Duration
	By  string
	// Settled is set once the intent has been carried out.
	Settled bool
}

// PortalPrefix, in an intent's By, tells the portal's people from the controller's own users.
const PortalPrefix = "web:"

// Stands is whether the intent outlives being carried out. One with a length does
// not: the machines' leases take over.
func (i Intent) Stands() bool {
	return i.Wish.Power() && i.For == 0 || i.Wish.Borrows() || slices.Contains([]Wish{WishPause, WishBook, WishDrain, WishDead, WishAwake}, i.Wish)
}

// OfHost is whether the intent is about a host, and so about the pods that are on it.
func (i Intent) OfHost() bool { return i.Host != "" && i.Wish != WishMove }

// Lapsed is whether the intent's time is over.
func (i Intent) Lapsed(now time.Time) bool { return !i.Until.IsZero() && !now.Before(i.Until) }

// intents finds the intents that bear on a machine.
type intents map[Target][]Intent

func indexIntents(all []Intent, now time.Time) intents {
	index := intents{}
	for _, i := range all {
		if !i.Lapsed(now) {
			index[i.Target] = append(index[i.Target], i)
		}
	}
	return index
}

// latest returns the newest intent that covers t and matches, or the zero Intent.
func (x intents) latest(t Target, matches func(Intent) bool) Intent { return x.find(t, matches, 1) }

func (x intents) oldest(t Target, matches func(Intent) bool) Intent { return x.find(t, matches, -1) }

func (x intents) find(t Target, matches func(Intent) bool, order int) Intent {
	var found Intent
	for _, scope := range [...]Target{{}, {Lab: t.Lab}, {Lab: t.Lab, Seat: t.Seat}, t} {
		for _, i := range x[scope] {
			if matches(i) && (found.ID == 0 || cmp.Compare(i.ID, found.ID) == order) {
				found = i
			}
		}
	}
	return found
}
