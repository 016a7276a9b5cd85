package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// overwrite puts text at the end of a file on a host.
func (s *site) overwrite(i int, name, text string) {
	s.t.Helper()
	data, err := os.ReadFile(s.path(i, name))
	must(s.t, err)
	copy(data[len(data)-len(text):], text)
	must(s.t, os.WriteFile(s.path(i, name), data, 0o600))
}

// elsewhere runs vclab with the site's lab.toml in another folder, as a colleague would.
func (s *site) elsewhere(dir string, args ...string) *process {
	s.t.Helper()
	cmd := s.command(args...)
	cmd.Dir = dir
	return launch(s.t, cmd)
}

func (s *site) copyFolder() string {
	s.t.Helper()
	dir := filepath.Join(s.bed.Dir, "copy-"+filepath.Base(s.t.Name()))
	must(s.t, os.CopyFS(dir, os.DirFS(s.dir)))
	return dir
}

func TestUnfitMoveIsRefusedBeforeAnythingChanges(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.tap()
	s.useBootSector()
	s.setLab("intro", "seats = 1")
	s.fillFirstHost()
	refused := func(phrases ...string) {
		s.t.Helper()
		s.changesNothing(func() { s.start("move", "intro/1", "h2").exits(1).says(phrases...) })
	}

	s.step("NoRoom", func(*testing.T) {
		s.setRoutedHost(2, `capacity = { memory = "100MiB" }`)
		refused("cannot move to h2", "memory", "128 MiB")
		s.setRoutedHost(2, `reserve = { disk = "1000TiB" }`)
		refused("cannot move to h2", "disk")
		s.setRoutedHost(2)
	})

	// All the testbed's hosts have one processor and one QEMU, so it is h2's answer that is altered.
	s.step("UnfitCPU", func(*testing.T) {
		model := s.machine("intro/1/main").Model
		usable := regexp.MustCompile(`<model usable='yes'[^>]*>` + regexp.QuoteMeta(model) + `<`)
		s.taps.watch(func(i int, p packet) {
			if at := usable.FindIndex(p); i == 2 && p.answers(procDomainCapabilities) && at != nil {
				copy(p[at[0]:], `<model usable='no' `)
			}
		})
		refused("cannot run the CPU model "+model, "move it cold")
		s.taps.watch(nil)
	})

	s.step("NoPrivateRoute", func(*testing.T) {
		s.setHost(2)
		refused("no private way from h1 to h2", "ssh", "migration_tls", "migration_address")
		s.setRoutedHost(2)
	})

	s.step("AnotherStateFolder", func(t *testing.T) {
		dir := s.copyFolder()
		must(t, os.RemoveAll(filepath.Join(dir, "vclab-state")))
		s.changesNothing(func() {
			s.elsewhere(dir, "apply").exits(3).says("vclab recover")
			s.elsewhere(dir, "move", "intro/1", "h2").exits(1)
			s.elsewhere(dir, "host", "drain", "h1").exits(3).says("not safe to reboot")
		})
	})

	stale := s.copyFolder()
	s.step("WithAllPutRightItMoves", func(*testing.T) {
		s.vclab("move", "intro/1", "h2")
		s.wantAllOn(2)
		s.wantMachines("intro/1/main running")
	})

	s.step("StateFolderFromBeforeTheMove", func(*testing.T) {
		s.changesNothing(func() {
			s.elsewhere(stale, "apply").exits(3).says("vclab recover")
			s.elsewhere(stale, "move", "intro/1", "h2").exits(1)
			s.elsewhere(stale, "host", "drain", "h2").exits(3)
		})
	})

	s.step("DifferentBase", func(*testing.T) {
		s.overwrite(1, poolDir+strings.TrimSuffix(s.files(1, poolDir+"*.verified")[0], ".verified"), "other bytes")
		s.changesNothing(func() { s.start("move", "intro/1", "h1").exits(1).says("image tiny is not the same on h1") })
	})
}

func TestRebalanceEvensOutTheHostsOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.useBootSector()
	s.setLab("intro", "seats = 4")
	s.fillFirstHost(`capacity = { memory = "1GiB" }`, "max_moves = 1")
	wantEven := func() {
		s.t.Helper()
		s.wantMachines("intro/1/main running", "intro/2/main running", "intro/3/main running", "intro/4/main running")
		equal(s.t, "guests on each host", []int{len(s.qemus(1)), len(s.qemus(2))}, []int{2, 2})
		s.wantSettled()
	}

	s.step("NothingMovesUnconfirmed", func(*testing.T) {
		s.changesNothing(func() {
			s.vclab("rebalance", "--dry-run")
			s.start("rebalance").exits(1).says("--yes")
		})
	})

	s.step("HalfOfThePodsMove", func(*testing.T) {
		s.vclab("rebalance", "--yes").says("2 pods moved")
		wantEven()
	})

	s.step("AgainItMovesNothing", func(*testing.T) {
		s.changesNothing(func() { s.vclab("rebalance", "--yes", "--cooldown", "0") })
	})

	s.step("OppositeMovesBothArrive", func(t *testing.T) {
		pair := []domain{s.machines(1)[0], s.machines(2)[0]}
		var moves []*process
		for _, d := range pair {
			moves = append(moves, s.start("move", "intro/"+d.Stamp.Seat, hostName(other(d.Host))))
		}
		for _, move := range moves {
			move.exits(0)
		}
		for _, d := range pair {
			equal(t, d.Target()+"'s host", s.machine(d.Target()).Host, other(d.Host))
		}
		wantEven()
	})
}
