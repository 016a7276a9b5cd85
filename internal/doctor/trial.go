package doctor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"vclab/hypervisor"
	"vclab/internal/control"
	"vclab/internal/lab"
	"vclab/internal/reconcile"
	"vclab/internal/store"
	"vclab/inventory"
)

// GuestsPerHost is the most that a Trial has on one host: two seats, and one that moves in.
const GuestsPerHost = 3

// Trial proves hosts with real guests, as a site of its own.
type Trial struct {
	// Controller is the real site's. Its Store and Load are not used.
	Controller control.Controller
	Evidence   Evidence
	// The guest must give a shell, with ip and ping, on its serial console.
	Image    lab.Image
	Memory   inventory.Bytes
	Progress func(stage string)

	spec   lab.Spec
	result Proof
	failed map[string]bool
	// boots has the kernel's boot id of each host's first seat.
	boots map[string]string
}

// Proof is what a Trial showed.
type Proof struct {
	Report
	Passed []Pass
}

// Pass is one check that one host, or pair, passed.
type Pass struct {
	Check   string `json:"check"`
	Subject string `json:"subject"`
}

// Run leaves nothing on the hosts, even if ctx ends, or else says what is left.
func (t Trial) Run(ctx context.Context) (_ Proof, err error) {
	if t.spec, err = t.describe(); err != nil {
		return Proof{}, err
	}
	dir, err := os.MkdirTemp("", "vclab-doctor-")
	if err != nil {
		return Proof{}, err
	}
	defer os.RemoveAll(dir)
	c := &t.Controller
	if c.Store, err = store.Create(dir); err != nil {
		return Proof{}, err
	}
	defer c.Store.Close()
	c.Load, c.Scope = func() (lab.Spec, error) { return t.spec, nil }, nil
	t.failed, t.boots = map[string]bool{}, map[string]string{}
	defer func() {
		t.Progress("removing the guests")
		err = errors.Join(err, t.remove(context.WithoutCancel(ctx)))
	}()
	for _, stage := range []func(context.Context) error{t.boot, t.isolate, t.save, t.move} {
		if err := errors.Join(stage(ctx), ctx.Err()); err != nil {
			return Proof{}, err
		}
	}
	return t.result, nil
}

// describe gives each host a lab of two seats.
func (t *Trial) describe() (lab.Spec, error) {
	site := lab.Site{Name: "doctor-" + strings.ToLower(rand.Text()[:8])}
	var ok bool
	if site.Uplink.Subnet, ok = freeSubnet(t.Evidence); !ok {
		return lab.Spec{}, errors.New("the hosts use all the private addresses, so there is no subnet for the guests")
	}
	var labs []lab.Lab
	for i, h := range t.Evidence.Hosts {
		// The caller has counted the real site's promises, stopped or not.
		h.Limits.IgnoreStopped, h.Sleep, h.Wake = true, "", ""
		site.Hosts = append(site.Hosts, h.Host)
		machine := lab.Machine{Name: "main", Image: t.Image, CPUs: 1, Memory: t.Memory}
		if h.Seen.Facts.Networks {
			machine.NICs = []lab.NIC{{Network: lab.UplinkName}}
		}
		labs = append(labs, lab.Lab{
			Name: labName(i), Seats: []string{"1", "2"}, Placement: "spread", Pin: []string{h.Name},
			User: "doctor", ShutdownTimeout: time.Minute, Machines: []lab.Machine{machine},
		})
	}
	return lab.Spec{Site: site, Labs: labs}, nil
}

func labName(host int) string { return fmt.Sprintf("doctor%04d", host) }

// freeSubnet returns a range that neither the real site nor any of the hosts uses.
func freeSubnet(e Evidence) (netip.Prefix, bool) {
	taken := []netip.Prefix{e.Site.Uplink.Subnet}
	for _, h := range e.Hosts {
		for _, c := range h.claims() {
			taken = append(taken, c.prefix)
		}
	}
	for _, first := range [][2]byte{{100, 127}, {100, 126}, {172, 31}, {10, 254}, {192, 168}} {
		for third := 252; third >= 0; third -= 4 {
			p := netip.PrefixFrom(netip.AddrFrom4([4]byte{first[0], first[1], byte(third), 0}), 22)
			if !slices.ContainsFunc(taken, p.Overlaps) {
				return p, true
			}
		}
	}
	return netip.Prefix{}, false
}

// remove goes by the site's name rather than through purge, which a failed host could hold up.
func (t *Trial) remove(ctx context.Context) error {
	records, err := t.Controller.Store.Records()
	site := t.spec.Site
	uplink := reconcile.UplinkSwitch(site.Name, site.Uplink.Subnet)
	network := hypervisor.Network{Name: uplink.Name, UUID: uplink.UUID}
	var cards []hypervisor.NIC
	for i := range records.Pods {
		for _, n := range records.Pods[i].NICs() {
			cards = append(cards, hypervisor.NIC{MAC: n.MAC, Network: network, Filter: n.Filter()})
		}
	}
	failures := []error{err}
	for _, h := range t.Evidence.Hosts {
		conn := t.Controller.Dial(t.Controller.Config(site, h.Host))
		// A call that was interrupted may still take effect, so it takes a second look that finds nothing.
		var failure error
		for attempt := range 6 {
			time.Sleep(time.Duration(attempt) * 300 * time.Millisecond)
			var found bool
			if found, failure = sweep(ctx, conn, site.Name); failure == nil && h.Seen.Facts.Networks {
				failure = errors.Join(conn.Disconnect(ctx, cards), conn.RemoveNetwork(ctx, network))
			}
			if failure == nil && !found && attempt > 0 {
				break
			}
		}
		conn.Close()
		if failure != nil {
			failures = append(failures, fmt.Errorf("remove the guests from %s: %w; with virsh, remove the domains vclab-doctor0*, the network %s and the volumes vclab.%s.*",
				h.Name, failure, network.Name, site.Name))
		}
	}
	return errors.Join(failures...)
}

// sweep removes a site's domains and then its volumes, and says whether there were any.
func sweep(ctx context.Context, h control.Host, site string) (found bool, err error) {
	seen, err := h.Observe(ctx, hypervisor.Query{})
	for _, d := range seen.Domains {
		if d.Of(site) {
			found, err = true, errors.Join(err, h.Undefine(ctx, d.UUID))
		}
	}
	for _, v := range seen.Pool.Volumes {
		if err == nil && strings.HasPrefix(v.Name, "vclab."+site+".") {
			found, err = true, h.DeleteVolume(ctx, v.Name)
		}
	}
	return found, err
}
