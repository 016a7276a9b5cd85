package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestDeadHostsSeatGetsALoanAndBothDisksAreKept(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.setLab("intro", "seats = 1")
	s.fillFirstHost()
	original := s.machine("intro/1/main")
	s.scribble(original, "essay")
	s.start("host", "dead", "h1", "--yes").exits(1).says("it is not dead")
	s.do("crash", "1")
	var loan domain
	wantStatus := func(p *process, host string, lent bool) {
		s.t.Helper()
		var got []string
		for _, m := range decode[status](p).Machines {
			got = append(got, fmt.Sprint(m.Seat, m.Host, m.State, m.Loan))
		}
		equal(s.t, "status", got, []string{fmt.Sprint("1", host, "ready", lent)})
	}

	s.step("StatusNamesTheSeatAndNothingFailsOver", func(t *testing.T) {
		s.start("status").exits(3).says("host h1", "affected: intro/1")
		s.start("apply").exits(3)
		s.start("host", "dead", "h1").exits(1).says("intro/1", "--yes")
		equal(t, "domains on h2", s.domainNames(2), []string{})
	})

	s.step("HostWithPodsCannotLeaveLabToml", func(t *testing.T) {
		s.unset("hosts.h1")
		s.start("apply").exits(1).says("hosts.h1", "holds the disks of intro/1")
		equal(t, "domains on h2", s.domainNames(2), []string{})
		s.setRoutedHost(1)
	})

	s.step("OnceConfirmedTheSeatGetsAMarkedLoan", func(*testing.T) {
		s.vclab("host", "dead", "h1", "--yes")
		loan = s.machines(2)[0]
		s.wantNotes(loan, "", "")
		s.scribble(loan, "notes")
		wantStatus(s.vclab("status", "--json"), "h2", true)
		s.vclab("status").says("a loan; its own pod is on h1")
	})

	s.step("NothingStartsWhenTheHostReturns", func(t *testing.T) {
		s.do("restart", "1")
		s.start("apply").exits(3).says("vclab host restore h1")
		equal(t, "QEMUs on h1", s.qemus(1), nil)
		equal(t, "QEMUs on h2", s.qemus(2), []string{loan.Name})
		equal(t, "the original disk", s.diskNote(original), "essay")
	})

	s.step("RestoreGivesTheOriginalBackAndKeepsTheLoan", func(t *testing.T) {
		s.vclab("host", "restore", "h1")
		s.wantMachines("intro/1/main running", "intro/1.loan/main saved retired")
		equal(t, "the seat's domain", s.machine("intro/1/main").UUID, original.UUID)
		s.wantNotes(original, "essay", "")
		equal(t, "the loan's disk", s.diskNote(loan), "notes")
		wantStatus(s.vclab("status", "--json"), "h1", false)
		s.wantNoStrays()
	})

	s.step("LoanRunsBesideItOnRequest", func(t *testing.T) {
		s.vclab("trash", "restore", "intro/1.loan")
		equal(t, "QEMUs", [][]string{s.qemus(1), s.qemus(2)}, [][]string{{original.Name}, {loan.Name}})
		s.wantNotes(loan, "notes", "notes")
	})
}

func TestIdleHostSleepsAndIsWokenWhenNeeded(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.useBootSector()
	s.setLab("intro", "seats = 1", `start = "on-request"`)
	script, err := filepath.Abs("../../scripts/testbed")
	must(t, err)
	command := func(verb string) string { return fmt.Sprintf("TESTBED_DIR=%s '%s' %s 1", s.bed.Dir, script, verb) }
	s.setHost(1, fmt.Sprintf("sleep = %q", command("crash")), fmt.Sprintf("wake = %q", command("restart")))
	wantHost := func(state string) {
		s.t.Helper()
		equal(s.t, "the host", strings.Fields(s.do("status"))[1], state)
	}

	s.step("WithNothingDueItIsPoweredDown", func(*testing.T) {
		s.vclab("apply")
		wantHost("crashed")
	})

	s.step("AsleepIsNotUnknown", func(t *testing.T) {
		s.vclab("status").says("asleep")
		equal(t, "states", s.states(), map[string]string{"intro/1/main": "saved"})
		s.vclab("apply").says("Nothing to do.")
		wantHost("crashed")
	})

	s.step("StartWakesIt", func(*testing.T) {
		s.vclab("start", "intro/1")
		wantHost("up")
		s.wantMachines("intro/1/main running")
	})

	s.step("ReportShowsTheHoursSaved", func(t *testing.T) {
		p := s.vclab("report", "--json")
		if saved := decode[struct {
			Saved struct {
				Hours float64 `json:"host_hours"`
			}
		}](p).Saved; saved.Hours <= 0 {
			t.Errorf("no hours were saved: %s", p)
		}
		s.vclab("report").says("host-hours")
	})
}
