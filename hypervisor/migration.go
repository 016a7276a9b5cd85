package hypervisor

import (
	"context"
	"errors"
	"time"

	"vclab/inventory"
)

// ErrDiffers means that a volume does not hold the content that its name stands for.
var ErrDiffers = errors.New("differs from the image that it is named for")

// Destination is the host that machines migrate to. It must be of the same type as their source.
type Destination interface {
	Observe(ctx context.Context, q Query) (inventory.Host, error)
}

// Migration takes a pod's active machines to another host, all or none.
type Migration struct {
	// Machines are as they are to be on the destination, which must have their
	// bases, seeds, kernels, networks and filters, and their overlays, still empty.
	Machines []Machine
	Route    inventory.Route
	// Shared is set if the two hosts' pools are one store. The machines then keep their volumes, and only memory is copied.
	Shared bool
	// Commit is called once, when every machine is whole on the destination and
	// paused on both hosts. None has run there before it, and none runs on the source after it.
	Commit func() error
	// Progress, if set, is told from time to time how much has been sent, of about how much.
	Progress func(sent, total inventory.Bytes)
}

// Handover is what a migration cost.
type Handover struct {
	// Downtime is the longest that any one machine stood still.
	Downtime time.Duration
	// Split runs from when the first machine stopped until the last ran again. It is 0 for one machine.
	Split time.Duration
	Sent  inventory.Bytes
}
