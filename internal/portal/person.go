package portal

import (
	"slices"

	"vclab/internal/reconcile"
)

// Person is somebody who has signed in. What they may do is looked up in each Board, so it follows lab.toml.
type Person struct {
	// ID is as in class lists, staff and admins.
	ID string
	// Lab is set if the ID is theirs only in that lab, as when it is a seat's number.
	Lab string
	// Admin is set if they were vouched for as one, whether or not lab.toml lists them.
	Admin bool
}

// Signature is who events say that they are.
func (p Person) Signature() string { return reconcile.PortalPrefix + p.ID }

// Role is what a person is to a lab or a seat. Each may do all that the lesser ones may.
type Role int

// The roles.
const (
	Nobody Role = iota
	Student
	Staff
	Admin
)

// Role returns what a person is to a seat; with no seat, to the whole lab; and with no lab, to the site.
func (b *Board) Role(p Person, lab, seat string) Role {
	l := b.labs[lab]
	switch {
	case p.ID == "":
	case p.Admin || p.Lab == "" && slices.Contains(b.Site.Serve.Admins, p.ID):
		return Admin
	case l == nil || p.Lab != "" && p.Lab != lab:
	case slices.Contains(l.Staff, p.ID):
		return Staff
	case slices.Contains(b.Seats(p), b.Pod(lab, seat)):
		return Student
	}
	return Nobody
}

// Seats returns a person's own pods, in the order of their labs.
func (b *Board) Seats(p Person) []*Pod {
	return slices.DeleteFunc(slices.Clone(b.seats[p.ID]), func(pod *Pod) bool {
		return pod.Lab != p.Lab && (p.Lab != "" || b.labs[pod.Lab].spec.Numbered(pod.Seat))
	})
}

// Taught returns the labs of which a person is staff. An admin has all.
func (b *Board) Taught(p Person) []*Lab {
	return slices.DeleteFunc(slices.Clone(b.Labs), func(l *Lab) bool { return b.Role(p, l.Name, "") < Staff })
}
