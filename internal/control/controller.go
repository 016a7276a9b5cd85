// Package control runs the reconciler: it observes the hosts, has package
// reconcile plan, carries the plan out at a pace that each host can bear, and
// writes down what happened.
package control

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"vclab/hypervisor"
	"vclab/internal/image"
	"vclab/internal/lab"
	"vclab/internal/reconcile"
	"vclab/internal/store"
	"vclab/inventory"
)

// Controller ties a spec, a ledger and the hosts together.
type Controller struct {
	Store *store.Store
	// Load reads the spec, and Resolve one of its images.
	Load    func() (lab.Spec, error)
	Resolve func(context.Context, lab.Image) (image.Image, error)
	// Cache is where Resolve keeps what it fetches, and where captured images go.
	Cache image.Cache
	// Dial returns a host, which connects when it is first used.
	Dial func(hypervisor.Config) Host
	Now  func() time.Time
	// Shell runs a host's sleep or wake command.
	Shell func(ctx context.Context, command string) error
	// Deadline is how long a host has to say what it holds.
	Deadline time.Duration
	// RetryAfter is the pause before a pod whose task failed is tried again.
	RetryAfter time.Duration
	// Scope, unless empty, limits the work to these targets.
	Scope []reconcile.Target
	// Unattended is set when no person is watching, as under cron.
	Unattended bool
	// Prompted is set on an unattended run that some event called for, and that so says nothing of how often they come.
	Prompted bool
	// AuditBudget, if set, replaces the 1,000 machines that a run surveys only because it is their hosts' turn.
	AuditBudget int
	// Acquainted, if set, says whether a caller that keeps the plans' surveys has one of a host. If not, it is surveyed.
	Acquainted func(host string) bool
	// Planned, if set, is shown each plan with what it was made from. It must copy what it keeps.
	Planned func(*reconcile.Input, reconcile.Plan)
	// Stay is how long Apply goes on giving batch pods their turns, once all else is done.
	Stay time.Duration
	// Patient gives even a host that is known to be off its whole Deadline.
	Patient bool
	Log     zerolog.Logger
	// Report, if set, is called several times a second while Apply runs.
	Report func(Progress)
}

// Progress is how far a run has got.
type Progress struct {
	// Working counts the pods that have a task, and Finished the tasks that have ended.
	Working, Finished int
	// Booting and Ready count machines.
	Booting, Ready int
	Copies         []Copy
}

// Copy is an image or a pod on its way to a host.
type Copy struct {
	What, Host string
	Sent, Size inventory.Bytes
}

// Faults is what is wrong with the spec. The last accepted one stands in.
type Faults struct {
	// File is a fault of lab.toml as a whole.
	File error
	Labs []lab.Invalid
}

// Lines returns each fault once, though several labs may share it. It is never nil.
func (f Faults) Lines() []string {
	lines, errs := []string{}, []error{f.File}
	for _, l := range f.Labs {
		errs = append(errs, l.Err)
	}
	if all := errors.Join(errs...); all != nil {
		seen := map[string]bool{}
		for line := range strings.SplitSeq(all.Error(), "\n") {
			if !seen[line] {
				lines, seen[line] = append(lines, line), true
			}
		}
	}
	return lines
}

// Config says how to reach one of a site's hosts.
func (c *Controller) Config(site lab.Site, h lab.Host) hypervisor.Config {
	return hypervisor.Config{Name: h.Name, URI: h.URI, Pool: h.Pool, Accel: h.Accel, Site: site.Name, SSH: h.SSH, Deadline: c.Deadline}
}

// glance is observe, without keeping a person waiting for a host that is expected to be off.
func (c *Controller) glance(ctx context.Context, h Host, q hypervisor.Query, dormant bool) (inventory.Host, error) {
	if dormant && !c.Unattended && !c.Patient {
		brief, cancel := context.WithTimeout(ctx, dormantDeadline)
		defer cancel()
		if _, err := h.Load(brief); err != nil && !errors.Is(err, hypervisor.ErrUnsupported) {
			return inventory.Host{}, fmt.Errorf("%w within %s", hypervisor.ErrSilent, dormantDeadline)
		}
	}
	return c.observe(ctx, h, q)
}

// observe asks one host what it holds.
func (c *Controller) observe(ctx context.Context, h Host, q hypervisor.Query) (inventory.Host, error) {
	// A survey of a big host takes many calls, each with a deadline of its own.
	if !q.Facts {
		// The whole command is to answer within the deadline, not just this call.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.Deadline-c.Deadline/25)
		defer cancel()
	}
	return h.Observe(ctx, q)
}

// query is for an ordinary observation of one host, or if that is empty of any.
func query(r *reconcile.Records, host string) hypervisor.Query {
	known := map[string]bool{}
	for i := range r.Pods {
		for j, p := 0, &r.Pods[i]; (host == "" || p.Host == host) && j < len(p.Machines); j++ {
			known[p.Machines[j].UUID] = true
		}
	}
	return hypervisor.Query{Known: func(uuid string) bool { return known[uuid] }, Marker: reconcile.Marker(r.Site.Name, r.Controller)}
}
