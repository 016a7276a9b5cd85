// Package hypervisor is the only code that speaks to libvirt. No libvirt type
// leaves it.
package hypervisor

import (
	"context"
	"errors"
	"io"
	"net/netip"
	"time"

	"vclab/inventory"
)

// Errors that callers act on.
var (
	// ErrSilent means that the host did not answer: the outcome of the call is unknown.
	ErrSilent = errors.New("host did not answer")
	// ErrNotOurs means that a domain of that name or UUID lacks this site's stamp.
	ErrNotOurs = errors.New("not made by this site")
	// ErrNoDomain means that the host has no domain of that UUID.
	ErrNoDomain = errors.New("no such domain")
	// ErrStuck means that the daemon takes no call on a domain, because its start does not end.
	ErrStuck = errors.New("libvirt is stuck in its start")
	// ErrUnsupported means that the host's driver lacks the call.
	ErrUnsupported = errors.New("not supported by this host")
	// ErrConsoleBusy means that somebody else has the console open.
	ErrConsoleBusy = errors.New("the console is in use")
)

// Config says how to reach a host, and on whose behalf.
type Config struct {
	Name, URI, Pool string
	Accel           string // "kvm", "tcg" or "xen"
	Site            string
	// SSH, if set, is a login on the host as [USER@]HOST[:PORT], for what libvirt's
	// own connection cannot carry. A +ssh URI is one already.
	SSH string
	// Deadline bounds connecting and each call that only reads. Calls that do
	// real work get longer, for as long as the daemon shows signs of life.
	Deadline time.Duration
}

// Query says how much Observe must find out.
type Query struct {
	// Facts asks for the host's Facts, fresh pool figures, and the size and
	// stamp of every domain and the size of every volume.
	Facts bool
	// Known reports the UUIDs whose stamps need not be read without Facts. It may be nil.
	Known func(uuid string) bool
	// Marker, if set, names a volume that is listed only if its file is really
	// there. libvirt goes on listing the volumes of a pool that was unmounted.
	Marker string
}

// File is immutable content to be copied into a pool: a base disk, a kernel or an initrd.
type File struct {
	Volume string
	// Mark is an empty volume, made last, which says that Volume was verified.
	Mark   string
	Size   inventory.Bytes
	SHA256 string
	// Public has every user of the host able to read it. libvirt gives a kernel and an initrd back to
	// root when any of their machines stops, which on NFS would deny them to one that is starting.
	Public bool
	Open   func() (io.ReadCloser, error)
}

// Overlay is a thin qcow2 disk on top of a base volume, or with no Base a blank one.
type Overlay struct {
	Volume     string
	Size       inventory.Bytes
	Base       string
	BaseFormat string // "qcow2" or "raw"
	// Cluster is the unit in which a new disk allocates and discards. 0 leaves it to QEMU.
	Cluster inventory.Bytes
}

// Mirror is a copy of a disk that a domain is using. To has From's base, or none.
type Mirror struct {
	UUID, From string
	To         Overlay
}

// Network is a libvirt network that vclab owns.
type Network struct {
	Name, UUID string
	Bridge     string // at most 15 characters
	MAC        string // the bridge's own
	Subnet     netip.Prefix
	// Gateway is set on the uplink alone, which has NAT, DHCP and DNS. Any other
	// network is a bare switch, whose Subnet, if valid, only the guests use.
	Gateway netip.Addr
}

// NIC is one network card. It is on a Network of ours, or else on a host Bridge.
type NIC struct {
	MAC     string
	Network Network
	Bridge  string
	// Filter names the card's own packet filter. A card on a host bridge has none.
	Filter string

	// The remaining fields apply on the uplink.

	// Address should always go with the same MAC: DHCP withholds it from
	// another until the last lease ends, which takes up to an hour.
	Address netip.Addr
	// Peers are the other machines of the pod, which this one may reach.
	Peers []Peer
	// Expected are cards that will join the same uplink soon. If it has to be made,
	// it is made with their addresses: libvirt rewrites its firewall for each one added later.
	Expected []Peer
	// KeepAddress has Disconnect spare that rewrite, and leave the address fixed for a card that may come back.
	KeepAddress bool
	// Allow lists destinations that may be reached although they are private or denied.
	Allow []netip.Prefix
	// Deny lists public destinations that may not be reached.
	Deny []netip.Prefix
	// Hosts are the hosts' own addresses. Allow opens one only by naming it alone.
	Hosts []netip.Addr
}

// Peer is another machine's card on the uplink.
type Peer struct {
	MAC     string
	Address netip.Addr
}

// Machine is everything that goes into a domain's definition.
type Machine struct {
	Domain, UUID string
	Stamp        inventory.Stamp
	CPUs         int64
	Memory       inventory.Bytes
	MachineType  string
	CPUModel     string // empty leaves it to the hypervisor
	Disk         Overlay
	Seed         string // volume
	// Kernel and Initrd are volumes. With a Kernel, the machine boots it directly.
	Kernel, Initrd, Cmdline string
	NICs                    []NIC
	inventory.Devices
	// Data are further disks, in order. They have no Base, and one with no Volume only keeps a place.
	Data []Overlay
	// ISO is a volume for the CD drive. NVRAM is the one for UEFI's variables, which libvirt makes at the first start.
	ISO, NVRAM string
	// Screen gives it a display, a pointer and VNC on a socket. Xen ignores it.
	Screen bool
}

// Probe says what counts as a guest's answer. Any one of them is enough.
type Probe struct {
	Console string // this text appears on the serial console
	Agent   bool   // the guest agent answers a ping
	Lease   bool   // the guest took its address on the uplink
}

// Boot follows one run of a domain until its guest answers.
type Boot interface {
	// Run is the inventory.Domain.Run of this run.
	Run() int32
	// Go lets the domain run, if it was started paused.
	Go(ctx context.Context) error
	// Wait returns nil once the guest answers. If ctx ends or the domain stops
	// first, the error is a *NotReady.
	Wait(ctx context.Context) error
	// Close frees the console.
	Close()
}

// NotReady says how far a guest got.
type NotReady struct {
	// Stage completes the sentence "the guest …": "printed nothing on its console".
	Stage string
	// Stopped is whether the domain is no longer running.
	Stopped bool
}

func (e *NotReady) Error() string { return "the guest " + e.Stage }
