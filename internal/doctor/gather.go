package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"vclab/hypervisor"
	"vclab/internal/control"
	"vclab/internal/lab"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

// libvirt hands these out from the first, so a knock at the last disturbs no move.
const firstMigrationPort, lastMigrationPort = 49152, 49215

// Gather adds to a survey what the named hosts, or with no names all, can tell. It changes nothing.
func Gather(ctx context.Context, c *control.Controller, in reconcile.Input, names []string) Evidence {
	e := Evidence{Site: in.Site, Knocks: map[Pair]Knock{}}
	usages := reconcile.Usages(in)
	for _, spec := range in.Site.Hosts {
		if len(names) > 0 && !slices.Contains(names, spec.Name) {
			continue
		}
		h := Host{Host: spec, Seen: in.Seen[spec.Name], Usage: usages[spec.Name]}
		switch {
		case in.HostWish(spec.Name, reconcile.WishDead).Wish != "":
			h.Away = "it was declared dead"
		case h.Seen.Sleep != "":
			h.Away = "it is asleep"
		}
		e.Hosts = append(e.Hosts, h)
	}
	var (
		wg sync.WaitGroup
		mu sync.Mutex
	)
	surveyed := slices.Clone(e.Hosts)
	for i := range e.Hosts {
		if h := &e.Hosts[i]; h.up() {
			wg.Go(func() {
				conn := hypervisor.New(c.Config(in.Site, h.Host))
				defer conn.Close()
				h.examine(ctx, conn, c.Deadline)
				h.knockAll(ctx, conn, c.Deadline, surveyed, func(to string, k Knock) {
					mu.Lock()
					defer mu.Unlock()
					e.Knocks[Pair{h.Name, to}] = k
				})
			})
		}
	}
	wg.Wait()
	return e
}

// insideScript is one line, since csh as a login shell cannot pass on more.
const insideScript = `PATH=$PATH:/usr/sbin:/sbin; echo; echo "time $(date +%s)"; ` +
	`echo "bridges $(cat /proc/sys/net/bridge/bridge-nf-call-iptables 2>/dev/null)"; ` +
	`echo "ports $(cat /proc/sys/net/ipv4/ip_local_port_range)"; ` +
	`ls /sys/class/net | sed 's/^/device /'; ip -4 -o route show table all | sed 's/^/route /'`

func (h *Host) examine(ctx context.Context, conn *hypervisor.Host, deadline time.Duration) {
	var err error
	if h.Seen.Facts.Networks {
		if h.Subnets, err = conn.Subnets(ctx); err != nil {
			h.Unlisted = err.Error()
		}
	} else if err := conn.CheckNetworks(ctx); err != nil {
		h.NoNetworks = err.Error()
	}
	local, noLogin := conn.Login()
	// A socket can lead to another machine.
	if here, _ := os.Hostname(); local && shortName(here) != shortName(h.Seen.Hostname) {
		return
	}
	h.Addresses, _ = conn.Addresses(ctx) // as far as they can be known
	if h.Local = local; noLogin != nil {
		return
	}
	before := time.Now()
	out, err := conn.Run(ctx, insideScript)
	if err == nil {
		h.Inside, err = parseInside(out, before, time.Now())
	}
	if err != nil {
		h.LoginFailure = err.Error()
	} else if !local {
		if k := knock(ctx, conn, deadline, "127.0.0.1"); k.Failure == forwardingForbidden {
			h.NoForwarding = k.Failure
		}
	}
}

func shortName(hostname string) string {
	name, _, _ := strings.Cut(strings.ToLower(hostname), ".")
	return name
}

// parseInside reads what insideScript printed at some moment between two times.
func parseInside(out string, before, after time.Time) (*Inside, error) {
	var (
		in    Inside
		timed bool
	)
	for line := range strings.Lines(out) {
		words := append(strings.Fields(line), "", "", "")
		switch words[0] {
		case "time":
			seconds, err := strconv.ParseInt(words[1], 10, 64)
			theirs := time.Unix(seconds, 0)
			timed, in.Skew = err == nil, max(theirs.Sub(after), 0)+min(theirs.Add(time.Second).Sub(before), 0)
		case "bridges":
			in.BridgesUnfiltered = words[1] == "0"
		case "ports":
			in.Ports[0], _ = strconv.Atoi(words[1])
			in.Ports[1], _ = strconv.Atoi(words[2])
		case "device":
			in.Devices = append(in.Devices, words[1])
		case "route":
			if route, ok := parseRoute(words[1:]); ok {
				in.Routes = append(in.Routes, route)
			}
		}
	}
	if !timed {
		return nil, errors.New("its login does not run commands")
	}
	return &in, nil
}

// parseRoute reads a line of ip route, whose destination may follow a type.
func parseRoute(words []string) (r Route, ok bool) {
	if at := slices.Index(words, "dev"); at >= 0 && at+1 < len(words) {
		r.Device = words[at+1]
	}
	for _, word := range words[:2] {
		if !strings.Contains(word, "/") {
			word += "/32"
		}
		if prefix, err := netip.ParsePrefix(word); err == nil {
			r.Prefix = prefix
			return r, true
		}
	}
	return r, false
}

// knockAll tries the migration ports of each host that h would send to directly.
func (h *Host) knockAll(ctx context.Context, conn *hypervisor.Host, deadline time.Duration, hosts []Host, result func(to string, k Knock)) {
	var g errgroup.Group
	g.SetLimit(4) // under sshd's MaxStartups
	for _, to := range hosts {
		route, err := lab.Route(h.Host, to.Host)
		if h.Inside == nil || !peers(*h, to) || err != nil || route.Way == inventory.OverSSH {
			continue
		}
		g.Go(func() error {
			result(to.Name, knock(ctx, conn, deadline, cmp.Or(route.Address, to.Seen.Hostname)))
			return nil
		})
	}
	_ = g.Wait() // none fails
}

const forwardingForbidden = "sshd forbids forwarding"

func knock(ctx context.Context, from *hypervisor.Host, deadline time.Duration, machine string) Knock {
	ctx, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	return readKnock(from.Knock(ctx, net.JoinHostPort(machine, strconv.Itoa(lastMigrationPort))), deadline)
}

// readKnock takes a refusal for an open port, since nothing listens between moves.
func readKnock(err error, deadline time.Duration) Knock {
	if err == nil || errors.Is(err, io.EOF) {
		return Knock{}
	}
	said := strings.ToLower(err.Error())
	switch untried := errors.Is(err, hypervisor.ErrNoKnock); {
	case untried && strings.Contains(said, "administratively prohibited"):
		return Knock{forwardingForbidden, true}
	case untried:
		return Knock{err.Error(), true}
	case strings.Contains(said, "connection refused"):
		return Knock{}
	case errors.Is(err, context.DeadlineExceeded):
		return Knock{Failure: fmt.Sprintf("no reply within %s", deadline)}
	}
	// Without the address, so that pairs that share a cause get the same words.
	for _, cause := range []string{"no route to host", "network is unreachable", "name or service not known", "no such host"} {
		if strings.Contains(said, cause) {
			return Knock{Failure: cause}
		}
	}
	return Knock{Failure: err.Error()}
}
