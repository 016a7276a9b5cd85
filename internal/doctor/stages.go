package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"vclab/hypervisor"
	"vclab/internal/lab"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

const (
	readBootID = "cat /proc/sys/kernel/random/boot_id"
	seeLog     = "see libvirt's log on the host: journalctl -u libvirtd -u virtqemud, and /var/log/libvirt"
)

func seat(host int, id string) reconcile.Target {
	return reconcile.Target{Lab: labName(host), Seat: id}
}

// step is the trial's site after one run of the reconciler.
type step struct {
	*Trial
	pods     []reconcile.Pod
	machines []reconcile.MachineStatus
	holds    []reconcile.Hold
}

// apply carries out some wishes, and looks at the hosts.
func (t *Trial) apply(ctx context.Context, intents []reconcile.Intent) (step, error) {
	c := &t.Controller
	for i := range intents {
		intents[i].At, intents[i].By = c.Now(), "doctor"
	}
	if _, err := c.Store.Ask(intents); err != nil {
		return step{}, err
	}
	outcome, err := c.Apply(ctx)
	if err == nil && len(outcome.Faults.Labs) > 0 {
		err = outcome.Faults.Labs[0].Err
	}
	if err != nil {
		return step{}, err
	}
	records, err := c.Store.Records()
	if err != nil {
		return step{}, err
	}
	machines, _ := reconcile.Status(c.Look(ctx, records, false))
	return step{t, records.Pods, machines, outcome.Holds}, nil
}

// each runs a check on every host that has passed all so far.
func (t *Trial) each(check string, test func(i int, h Host) error) {
	for i, h := range t.Evidence.Hosts {
		if !t.failed[h.Name] {
			t.failed[h.Name] = !t.note(check, h.Name, test(i, h))
		}
	}
}

// errNotTried marks a check that does not apply.
var errNotTried = errors.New("not tried")

// remedied is a failure that comes with its fix.
type remedied struct{ problem, fix string }

func (r remedied) Error() string { return r.problem }

// note records a result, and says whether to go on.
func (t *Trial) note(check, subject string, err error) bool {
	switch r, _ := errors.AsType[remedied](err); {
	case err == nil:
		t.result.Passed = append(t.result.Passed, Pass{check, subject})
	case !errors.Is(err, errNotTried):
		t.result.find(check, subject, err.Error(), cmp.Or(r.fix, seeLog))
		return false
	}
	return true
}

// want says why a seat is not in some state on some host.
func (s step) want(target reconcile.Target, host string, state reconcile.State) error {
	found := "has no machine"
	for _, m := range s.machines {
		if target.Covers(m.Target) {
			if m.Host == host && m.State == state {
				return nil
			}
			found = fmt.Sprintf("is %s on %s", m.State, m.Host)
		}
	}
	for _, h := range s.holds {
		if h.Target.Lab != "" && h.Target.Overlaps(target) || h.Target.Lab == "" && h.Host == host {
			for _, o := range h.Refusal {
				if o.Host == host {
					h.Reason += "; " + o.Reason
				}
			}
			return remedied{h.Reason, h.Remedy}
		}
	}
	return fmt.Errorf("the guest %s, not %s on %s", found, state, host)
}

func (s step) pod(target reconcile.Target) *reconcile.Pod {
	return &s.pods[slices.IndexFunc(s.pods, func(p reconcile.Pod) bool { return p.Target() == target })]
}

// ask runs a command in a seat's guest, which want has found ready.
func (s step) ask(ctx context.Context, target reconcile.Target, command string) (string, error) {
	p, site := s.pod(target), s.spec.Site
	patience := cmp.Or(s.Image.Ready.Timeout, 10*time.Minute)
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("none within %s", patience))
	defer cancel()
	spec, _ := site.Host(p.Host) // the trial placed it
	host := hypervisor.New(s.Controller.Config(site, spec))
	defer host.Close()
	console, err := host.Console(ctx, p.Machines[0].UUID, true)
	if err != nil {
		return "", fmt.Errorf("open the guest's console: %w", err)
	}
	out, err := converse(ctx, console, p.User, p.Password, command)
	if err != nil {
		return "", remedied{err.Error(), "choose a Linux image with cloud-init and a serial console, with --image"}
	}
	return out, nil
}

// carriedOn checks that a host's first seat is ready somewhere, and has not booted again.
func (s step) carriedOn(ctx context.Context, i int, where string) error {
	if err := s.want(seat(i, "1"), where, reconcile.StateReady); err != nil {
		return err
	}
	id, err := s.ask(ctx, seat(i, "1"), readBootID)
	if err == nil && id != s.boots[labName(i)] {
		return errors.New("the guest booted again, and lost its memory")
	}
	return err
}

func (t *Trial) boot(ctx context.Context) error {
	t.Progress("booting two guests on each host")
	s, err := t.apply(ctx, nil)
	if err != nil {
		return err
	}
	t.each("boot", func(i int, h Host) (err error) {
		if err := cmp.Or(s.want(seat(i, "1"), h.Name, reconcile.StateReady), s.want(seat(i, "2"), h.Name, reconcile.StateReady)); err != nil {
			return err
		}
		t.boots[labName(i)], err = s.ask(ctx, seat(i, "1"), readBootID)
		return err
	})
	return nil
}

func (t *Trial) isolate(ctx context.Context) error {
	t.Progress("trying to reach one seat from another")
	records, err := t.Controller.Store.Records()
	if err != nil {
		return err
	}
	s := step{Trial: t, pods: records.Pods}
	t.each("isolation", func(i int, h Host) error {
		if !h.Seen.Facts.Networks {
			t.result.skip("isolation", h.Name, "it cannot make networks, so its guests had none", "only a QEMU host's system daemon can, with its network and nwfilter drivers")
			return errNotTried
		}
		return s.apart(ctx, seat(i, "1"), seat(i, "2"))
	})
	return nil
}

func (s step) apart(ctx context.Context, one, other reconcile.Target) error {
	// Silence proves nothing unless both have their addresses, and ping works.
	for _, target := range []reconcile.Target{one, other} {
		out, err := s.ask(ctx, target, fmt.Sprintf("for i in $(seq 60); do ping -c1 -W1 %[1]s >/dev/null 2>&1 && ip -4 a | grep -qF ' %[1]s/' && echo up && break; sleep 1; done",
			s.pod(target).Machines[0].Address()))
		if err != nil {
			return err
		}
		if out != "up" {
			return remedied{"the guest got no address, or has no ping", "let DHCP in on the host's bridges vcl*, and check that dnsmasq is installed"}
		}
	}
	theirs, gateway := s.pod(other).Machines[0].Address(), reconcile.Gateway(s.spec.Site.Uplink.Subnet)
	out, err := s.ask(ctx, one, fmt.Sprintf(`p() { ping -c2 -W1 $1 >/dev/null 2>&1 && echo $2; }; p %[1]s seat; p %[2]s host; `+
		`$(command -v sudo) ip route add %[1]s via %[2]s 2>/dev/null; p %[1]s routed`, theirs, gateway))
	if err == nil && out != "" {
		return remedied{"a guest reached another seat or its host", "libvirt's packet filters have no effect: install ebtables and libvirt's nwfilter driver, and restart the daemon"}
	}
	return err
}

// wishes makes one wish for the first seat of each host that has passed so far.
func (t *Trial) wishes(wish reconcile.Wish) (intents []reconcile.Intent) {
	for i, h := range t.Evidence.Hosts {
		if !t.failed[h.Name] {
			intents = append(intents, reconcile.Intent{Wish: wish, Target: seat(i, "1")})
		}
	}
	return intents
}

func (t *Trial) save(ctx context.Context) error {
	t.Progress("saving and resuming")
	saved, err := t.apply(ctx, t.wishes(reconcile.WishSave))
	if err != nil {
		return err
	}
	resumed, err := t.apply(ctx, t.wishes(reconcile.WishStart))
	if err != nil {
		return err
	}
	t.each("save", func(i int, h Host) error {
		if err := saved.want(seat(i, "1"), h.Name, reconcile.StateSaved); err != nil {
			return err
		}
		return resumed.carriedOn(ctx, i, h.Name)
	})
	return nil
}

// cannotSend returns what a host's driver lacks to move the trial's guest while it runs, if anything.
func (t *Trial) cannotSend(records reconcile.Records, from, to Host) inventory.Ability {
	shared := slices.ContainsFunc(records.Hosts, func(h reconcile.HostRecord) bool {
		return h.Name == from.Name && slices.Contains(h.Sharers, to.Name)
	})
	switch can := from.Seen.Facts.Can; {
	case !can(inventory.MigrateLive):
		return inventory.MigrateLive
	case !shared && !can(inventory.MigrateDisks):
		return inventory.MigrateDisks
	case t.Image.Kernel == (lab.Source{}) && !can(inventory.MigrateEmulated):
		return inventory.MigrateEmulated
	}
	return ""
}

// move sends a guest from each host to the next of its kind, so that each sends one and takes one.
func (t *Trial) move(ctx context.Context) error {
	t.Progress("moving between hosts")
	records, err := t.Controller.Store.Records()
	if err != nil {
		return err
	}
	hosts, next := t.Evidence.Hosts, map[int]string{}
	var intents []reconcile.Intent
	for i, from := range hosts {
		others := slices.Concat(hosts[i+1:], hosts[:i])
		at := slices.IndexFunc(others, func(to Host) bool { return peers(from, to) && !t.failed[to.Name] })
		switch {
		case t.failed[from.Name]:
		case at < 0:
			t.result.skip("move", from.Name, "no other host of its kind passed", "name two such hosts")
		case t.cannotSend(records, from, others[at]) != "":
			t.result.skip("move", from.Name, "its driver cannot "+string(t.cannotSend(records, from, others[at])), "try vclab move on a stopped pod")
		default:
			next[i] = others[at].Name
			t.spec.Labs[i].Pin = []string{from.Name, next[i]}
			intents = append(intents, reconcile.Intent{Wish: reconcile.WishMove, Target: seat(i, "1"), Host: next[i]})
		}
	}
	s, err := t.apply(ctx, intents)
	for i, from := range hosts {
		if to, moved := next[i]; moved && err == nil {
			t.note("move", Pair{from.Name, to}.String(), s.carriedOn(ctx, i, to))
		}
	}
	return err
}
