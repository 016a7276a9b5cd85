package control_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"vclab/internal/control"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

// loseHost has h1 die under seats 1 and 3 of 4, and a person confirm it.
func (w *world) loseHost() {
	w.labs(class("a", "1GiB", "4"))
	w.settle()
	w.scribble()
	w.hosts["h1"].SetSilent(true)
	w.held("did not answer")
	w.expect("a", 4, inventory.Running)
	w.wish(reconcile.Intent{Wish: reconcile.WishDead, Host: "h1"})
}

func (w *world) expectLoans() {
	w.Helper()
	for _, m := range w.status() {
		if lent := m.Seat == "1" || m.Seat == "3"; m.Loan != lent || m.Host != "h2" || m.State != reconcile.StateReady {
			w.Fatalf("%+v", m)
		}
	}
}

func (w *world) expectOriginalsBack() {
	w.Helper()
	w.settle()
	for _, seat := range []string{"a/1", "a/3"} {
		if d := w.domain(seat); d.on != "h1" || d.data() != d.UUID || d.Power != inventory.Running {
			w.Fatalf("%s is %s on %s, with %q", seat, d.Power, d.on, d.data())
		}
		if w.expect(seat+".loan", 1, inventory.Saved); w.domain(seat + ".loan").Stamp.Retired.IsZero() {
			w.Fatalf("the loan of %s is not in the trash", seat)
		}
	}
	w.idle()
	w.checkNoStrays()
}

func TestDeadHostsSeatsGetLoansAndBothDisksAreKept(t *testing.T) {
	t.Parallel()
	for moment, crashed := 1, true; crashed; moment += *stride {
		inWorld(t, 2, func(w *world) {
			w.loseHost()
			passwords := w.records().Pods[0].Password
			w.applyCrashing(moment)
			w.settle()
			w.expectLoans()
			if loan := w.records().Pods[0]; !loan.Loan || loan.Password != passwords {
				w.Fatalf("the loan is %+v", loan)
			}
			// Half the time it was only cut off, and its guests are still running.
			if moment%2 == 0 {
				w.hosts["h1"].Crash()
			}
			w.hosts["h1"].SetSilent(false)
			w.held("is back")
			for _, d := range w.hosts["h1"].Domains() {
				if d.Power.Active() {
					w.Fatalf("%s runs beside its loan", d.Name)
				}
			}
			w.expectLoans()
			w.withdraw(reconcile.WishDead)
			_, crashed = w.applyCrashing(moment)
			w.expectOriginalsBack()
		})
	}
}

func TestStatusNamesTheSeatsOnASilentHost(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.labs(class("a", "1GiB", "4"))
		w.settle()
		w.hosts["h1"].SetSilent(true)
		records := w.records()
		w.with(func(c *control.Controller) {
			if _, holds := reconcile.Status(c.Look(w.Context(), records, false)); len(holds) != 1 || holds[0].Detail != "affected: a/1, a/3" {
				w.Fatalf("%+v", holds)
			}
		})
	})
}

func TestRecoverTellsALoanFromItsOriginal(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.loseHost()
		w.settle()
		w.hosts["h1"].Crash()
		w.hosts["h1"].SetSilent(false)
		w.must(os.RemoveAll(w.stateDir()))
		w.mustRecover()
		w.expectOriginalsBack()
	})
}

func TestOnlyAHostDeclaredDeadMayLeaveWithItsPods(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.loseHost()
		w.header = regexp.MustCompile(`\[hosts.h1\][^[]*`).ReplaceAllString(w.header, "")
		w.labs(class("a", "1GiB", "4"))
		if fault := w.apply().Faults.File; fault == nil {
			w.Fatal("it left before its seats had loans")
		}
		w.settle()
		w.expectLoans()
		if r := w.records(); len(r.Pods) != 4 || len(r.Intents) != 0 {
			w.Fatalf("%d pods and the intents %+v are left", len(r.Pods), r.Intents)
		}
	})
}

// switchable gives every host power commands. It takes 20 s to go down, and 4 minutes to come up.
func (w *world) switchable() (commands *[]string) {
	commands = new([]string)
	for _, name := range w.names {
		w.header = strings.Replace(w.header, "[hosts."+name+"]\n", fmt.Sprintf("[hosts.%s]\nsleep = \"off %[1]s\"\nwake = \"on %[1]s\"\n", name), 1)
	}
	w.shell = func(_ context.Context, command string) error {
		w.mu.Lock()
		defer w.mu.Unlock()
		verb, name, _ := strings.Cut(command, " ")
		if *commands = append(*commands, command); verb == "on" {
			time.AfterFunc(4*time.Minute, func() { w.hosts[name].SetSilent(false) })
			return nil
		}
		time.AfterFunc(20*time.Second, func() {
			for _, d := range w.hosts[name].Domains() {
				if d.Power.Active() {
					w.Errorf("%s was powered off under %s", name, d.Name)
				}
			}
			w.hosts[name].SetSilent(true)
		})
		return errors.New("connection closed by remote host")
	}
	return commands
}

func TestHostsSleepBetweenSessionsAndWakeInTime(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		commands := w.switchable()
		w.at(4, "12:00")
		w.labs(class("a", "1GiB", "4") + weekly("a", "Mon-Sun 09:00-11:00"))
		w.unattended = true
		for end := time.Now().Add(48 * time.Hour); time.Now().Before(end); time.Sleep(time.Until(time.Now().Truncate(5 * time.Minute).Add(5 * time.Minute))) {
			if time.Now().UTC().Format("15:04") == "09:00" {
				w.expect("a", 4, inventory.Running)
			}
			w.settle()
			if time.Now().UTC().Format("15:04") == "03:00" {
				if m := w.status()[0]; m.State != reconcile.StateSaved {
					w.Fatalf("on a host that is asleep, a machine is %s", m.State)
				}
			}
		}
		if n := strings.Count(strings.Join(*commands, ","), "off h1"); n != 3 {
			w.Fatalf("h1 went down %d times, not 3: %v", n, *commands)
		}
		if r := w.records(); r.Record("h1").WakeTook.Round(time.Minute) != 4*time.Minute {
			w.Fatalf("waking was measured as %s", r.Record("h1").WakeTook)
		}
	})
}

func TestRequestWakesOnlyItsOwnHost(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		commands := w.switchable()
		w.labs(class("a", "1GiB", "2") + "start = \"on-request\"\n")
		w.settle()
		w.idle()
		*commands = nil
		w.askFor(reconcile.WishStart, "a/2", time.Hour)
		w.settle()
		w.expect("a/2", 1, inventory.Running)
		if all := strings.Join(*commands, ","); strings.Contains(all, "h1") || !strings.Contains(all, "on h2") {
			w.Fatalf("the commands were %s", all)
		}
		time.Sleep(5 * time.Minute)
	})
}

func TestHostStaysUpForWhatIsNotOursOrIsInSomebodysHands(t *testing.T) {
	inWorld(t, 3, func(w *world) {
		commands := w.switchable()
		w.hosts["h1"].AddDomain(inventory.Domain{Name: "mail", UUID: "mail", Power: inventory.Running})
		w.labs(class("a", "1GiB", "3") + "start = \"on-request\"\n")
		w.wish(reconcile.Intent{Wish: reconcile.WishDrain, Host: "h2"})
		w.wish(reconcile.Intent{Wish: reconcile.WishAwake, Host: "h3", Until: time.Now().Add(time.Hour)})
		if w.settle(); len(*commands) > 0 {
			w.Fatalf("it ran %v", *commands)
		}
		time.Sleep(time.Hour)
		if w.settle(); fmt.Sprint(*commands) != "[off h3]" {
			w.Fatalf("it ran %v", *commands)
		}
	})
}

func TestPowerCommandsThatDoNothingAreReported(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.switchable()
		works, broken := w.shell, func(context.Context, string) error { return errors.New("no such program") }
		w.labs(class("a", "1GiB", "1") + "start = \"on-request\"\n")
		w.shell = broken
		w.held("still answers")
		time.Sleep(time.Hour)
		w.shell = works
		w.settle()
		w.shell = broken
		w.askFor(reconcile.WishStart, "a", 5*time.Hour)
		if holds := fmt.Sprint(w.apply().Holds); !strings.Contains(holds, "did not wake") || !strings.Contains(holds, "no such program") {
			w.Fatal(holds)
		}
		if m := w.status()[0]; m.State != reconcile.StateUnknown {
			w.Fatalf("it is %s", m.State)
		}
		w.hosts["h1"].SetSilent(false)
		w.settle()
		w.expect("a", 1, inventory.Running)
	})
}
