package control

import (
	"context"
	"io"
	"net/netip"
	"time"

	"vclab/hypervisor"
	"vclab/inventory"
)

// Host is what the controller needs of a hypervisor. Every method is safe to
// repeat and to call concurrently, and returns hypervisor.ErrSilent if the host
// stops answering. One that names a domain returns hypervisor.ErrNotOurs, and
// does nothing, unless the domain carries the site's stamp and its own UUID.
type Host interface {
	Observe(ctx context.Context, q hypervisor.Query) (inventory.Host, error)
	// Load reads the processor counters, or returns hypervisor.ErrUnsupported.
	Load(ctx context.Context) (inventory.Load, error)
	// Addresses returns the host's own IPv4 addresses, as far as they can be known.
	Addresses(ctx context.Context) ([]netip.Addr, error)

	// Mark makes an empty volume, if there is none of that name.
	Mark(ctx context.Context, volume string) error
	// Stage copies f into the pool, verifies it and then makes its mark, unless
	// both are there. It reports the bytes sent so far.
	Stage(ctx context.Context, f hypervisor.File, sent func(inventory.Bytes)) error
	// CreateDisk makes an overlay, or adopts a sound one of that name. It replaces
	// only an empty file, which is what an interrupted creation leaves.
	CreateDisk(ctx context.Context, o hypervisor.Overlay) error
	// GrowDisk makes the disk of a machine that is off at least o.Size.
	GrowDisk(ctx context.Context, o hypervisor.Overlay) error
	// PutSeed writes a small raw volume, replacing its content.
	PutSeed(ctx context.Context, volume string, data []byte) error
	// Seed reads back a small volume, up to a limit.
	Seed(ctx context.Context, volume string, limit inventory.Bytes) ([]byte, error)

	// Connect makes sure of all that the cards need: running networks, fixed
	// addresses and filters. A changed filter applies to a running machine at once.
	Connect(ctx context.Context, nics []hypervisor.NIC) error
	// Define creates or replaces a domain's stored definition, without autostart.
	Define(ctx context.Context, m hypervisor.Machine) error
	// Restamp replaces a domain's stamp, in its stored and its live definition.
	Restamp(ctx context.Context, s inventory.Stamp) error

	// Start starts a domain that is off, paused until its Boot's Go, so that nothing it prints is missed.
	Start(ctx context.Context, uuid string, p hypervisor.Probe) (hypervisor.Boot, error)
	// Watch follows a domain that is already active and whose output so far was
	// missed.
	Watch(ctx context.Context, uuid string, p hypervisor.Probe) (hypervisor.Boot, error)
	// Resume runs a saved or paused domain, and returns its inventory.Domain.Run.
	Resume(ctx context.Context, uuid string) (int32, error)
	// SetClock sets a running guest's clock through its agent. A guest without
	// one is no error, and costs no wait.
	SetClock(ctx context.Context, uuid string, now func() time.Time) error
	// Share gives an active domain one of so many equal parts of a domain's usual
	// processor weight, once in its run. A host that cannot weigh domains is no error.
	Share(ctx context.Context, uuid string, parts int) error
	// Use reads what an active domain has used.
	Use(ctx context.Context, uuid string) (inventory.Use, error)
	// Shutdown asks the guest to power off, again and again, until it has or ctx ends.
	Shutdown(ctx context.Context, uuid string) error
	// Flush has a running guest write all that it has cached to its disks, and says whether it did.
	// A guest without an agent is no error, and costs no wait.
	Flush(ctx context.Context, uuid string) (bool, error)
	// Agent sends one command to a domain's guest agent, for package guest. It alone is not safe to repeat.
	Agent(ctx context.Context, uuid string, command []byte) ([]byte, error)
	// Save stops an active domain and keeps its memory on disk.
	Save(ctx context.Context, uuid string) error
	// PowerOff pulls the plug and discards any saved memory.
	PowerOff(ctx context.Context, uuid string) error

	// Verify reads f.Volume back, and returns hypervisor.ErrDiffers unless it is f.
	Verify(ctx context.Context, f hypervisor.File) error
	// Read streams a volume's file, and returns its length. The reader fails rather than end early.
	Read(ctx context.Context, volume string) (io.ReadCloser, inventory.Bytes, error)
	// PutDisk makes a new overlay from the file of another, on this host's copy of
	// the base, and verifies it. It fails if there is a volume of that name.
	PutDisk(ctx context.Context, o hypervisor.Overlay, file io.Reader, length inventory.Bytes) error
	// Version returns a text that no other volume has, and that changes whenever its file is written to.
	Version(ctx context.Context, volume string) (string, error)
	// Flatten copies a disk that nothing is writing to, with its base, into a new volume that has none.
	Flatten(ctx context.Context, from string, to hypervisor.Overlay) error
	// Mirror copies disks of running domains into new volumes, all as they are at one moment, and returns their
	// Versions then. The guests are paused only for that moment. After a failure or a crash, call EndMirrors.
	Mirror(ctx context.Context, disks []hypervisor.Mirror, progress func(sent, total inventory.Bytes)) ([]string, error)
	// EndMirrors breaks off the copying of a domain's disks, and lets it run if that had paused it.
	EndMirrors(ctx context.Context, uuid string) error
	// Migrate copies active machines to another host. On success they run there,
	// as transient domains, and are off here. If it fails before m.Commit, none has
	// run there. If m.Commit fails, they are left paused on both. It removes no volume.
	Migrate(ctx context.Context, to hypervisor.Destination, m hypervisor.Migration) (hypervisor.Handover, error)
	// Release ends any migration of a domain from this host, and lets it run if it is
	// paused. It returns its inventory.Domain.Run, which is 0 if it is not active.
	Release(ctx context.Context, uuid string) (int32, error)

	// Undefine powers a domain off and removes it, but none of its volumes.
	Undefine(ctx context.Context, uuid string) error
	// Disconnect removes the cards' filters and fixed addresses.
	Disconnect(ctx context.Context, nics []hypervisor.NIC) error
	// RemoveNetwork stops and removes a network, if it has that name and UUID.
	RemoveNetwork(ctx context.Context, n hypervisor.Network) error
	// Users returns, for each of some volumes, the overlays and domains that rest on it, whoever made them.
	Users(ctx context.Context, volumes []string) (map[string][]string, error)
	// DeleteVolume destroys a volume. It is the only call that can lose work.
	DeleteVolume(ctx context.Context, volume string) error

	Close()
}
