package main

import (
	"fmt"
	"slices"

	"vclab/internal/control"
	"vclab/internal/lab"
	"vclab/internal/reconcile"
)

// targets reads arguments that must each name something in lab.toml or in the ledger.
func targets(ledger control.Ledger, args []string) ([]reconcile.Target, error) {
	if len(args) == 0 {
		return nil, nil
	}
	known := knownMachines(ledger)
	var all []reconcile.Target
	for _, arg := range args {
		t, err := reconcile.ParseTarget(arg)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(known, t.Covers) {
			return nil, unknownTarget(ledger, known, t)
		}
		all = append(all, t)
	}
	return all, nil
}

// wholeLabs is targets, for a verb that takes no part of a lab.
func wholeLabs(ledger control.Ledger, args []string) ([]reconcile.Target, error) {
	scope, err := targets(ledger, args)
	for _, t := range scope {
		if t.Seat != "" {
			return nil, fmt.Errorf("%s is part of a lab; name a whole one, such as %s", t, t.Lab)
		}
	}
	return scope, err
}

func knownMachines(ledger control.Ledger) []reconcile.Target {
	var known []reconcile.Target
	for i := range ledger.Pods {
		p := &ledger.Pods[i]
		for j := range p.Machines {
			known = append(known, p.TargetOf(&p.Machines[j]))
		}
	}
	for _, l := range ledger.Spec.Labs {
		for _, seat := range l.Seats {
			for _, m := range l.Machines {
				known = append(known, reconcile.Target{Lab: l.Name, Seat: seat, Machine: m.Name})
			}
		}
	}
	return known
}

// unknownTarget names the first part of t that does not exist, and what does.
func unknownTarget(ledger control.Ledger, known []reconcile.Target, t reconcile.Target) error {
	if i := slices.IndexFunc(ledger.Faults.Labs, func(l lab.Invalid) bool { return l.Lab == t.Lab }); i >= 0 {
		return ledger.Faults.Labs[i].Err
	}
	var labs, seats, machines []string
	for _, k := range known {
		labs = append(labs, k.Lab)
		if k.Lab == t.Lab {
			seats = append(seats, k.Seat)
			if k.Seat == t.Seat {
				machines = append(machines, k.Machine)
			}
		}
	}
	switch {
	case len(labs) == 0:
		return fmt.Errorf("there is no lab %q, nor any other", t.Lab)
	case len(seats) == 0:
		return fmt.Errorf("there is no lab %q; there is %s", t.Lab, some(distinct(labs)))
	case len(machines) == 0:
		return fmt.Errorf("lab %s has no seat %q; it has %s", t.Lab, t.Seat, some(distinct(seats)))
	default:
		return fmt.Errorf("%s/%s has no machine %q; it has %s", t.Lab, t.Seat, t.Machine, some(distinct(machines)))
	}
}

// held is a machine in the ledger, with its pod.
type held struct {
	pod     *reconcile.Pod
	machine *reconcile.Machine
	// disk is set if it stands for one of the machine's earlier disks, and not for the machine.
	disk *reconcile.Remnant
}

// remnants returns the earlier disks and the snapshots of the machines that the targets cover.
func remnants(ledger control.Ledger, scope []reconcile.Target) []held {
	var found []held
	for _, h := range slices.Concat(selection(ledger, scope, false), selection(ledger, scope, true)) {
		// The loan of a pod that is set aside has those that can be reached.
		for i := 0; !h.pod.Lent && i < len(h.machine.Left); i++ {
			found = append(found, held{h.pod, h.machine, &h.machine.Left[i]})
		}
	}
	return found
}

// intent makes a wish about the machine, or the one about its earlier disk.
func (h held) intent(ofMachine, ofDisk reconcile.Wish) reconcile.Intent {
	if h.disk != nil {
		return reconcile.Intent{Wish: ofDisk, Target: h.target(), Name: h.disk.ID}
	}
	return reconcile.Intent{Wish: ofMachine, Target: h.target(), Name: h.machine.ID}
}

func (h held) target() reconcile.Target { return h.pod.TargetOf(h.machine) }

// selection returns the ledger's machines that the targets cover, or with none all,
// and that are in the trash or are not.
func selection(ledger control.Ledger, scope []reconcile.Target, trash bool) []held {
	var found []held
	for i := range ledger.Pods {
		p := &ledger.Pods[i]
		for j := range p.Machines {
			h := held{pod: p, machine: &p.Machines[j]}
			if h.machine.Live() != trash && h.target().In(scope) {
				found = append(found, h)
			}
		}
	}
	return found
}

func oneMachine(ledger control.Ledger, args []string) (held, error) {
	scope, err := targets(ledger, args)
	if err != nil {
		return held{}, err
	}
	switch found := selection(ledger, scope, false); len(found) {
	case 1:
		return found[0], nil
	case 0:
		return held{}, fmt.Errorf("%s has no machine at present; see vclab status", scope[0])
	default:
		var names []string
		for _, h := range found {
			names = append(names, h.target().String())
		}
		return held{}, fmt.Errorf("%s is %d machines; name one of %s", scope[0], len(found), some(names))
	}
}

// machines returns those that arguments name and that are not in the trash. Each argument must have some.
func machines(ledger control.Ledger, args []string) ([]held, error) {
	scope, err := targets(ledger, args)
	if err != nil {
		return nil, err
	}
	found := slices.DeleteFunc(selection(ledger, scope, false), func(h held) bool { return h.pod.Lent })
	for _, t := range scope {
		switch {
		case slices.ContainsFunc(found, func(h held) bool { return t.Covers(h.target()) }):
		case len(selection(ledger, []reconcile.Target{t}, true)) > 0:
			return nil, fmt.Errorf("%s is in the trash; bring it back with vclab trash restore %[1]s", t)
		default:
			return nil, fmt.Errorf("%s has no machine yet; run vclab apply", t)
		}
	}
	return found, nil
}

func checkHost(ledger control.Ledger, name string) error {
	var names []string
	for _, h := range ledger.Site.Hosts {
		names = append(names, h.Name)
	}
	if !slices.Contains(names, name) {
		return fmt.Errorf("there is no host %q; there is %s", name, some(names))
	}
	return nil
}
