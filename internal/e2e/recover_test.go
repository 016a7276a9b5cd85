package e2e

import (
	"os"
	"path/filepath"
	"testing"
)

func TestRecoverRebuildsALostStateFolder(t *testing.T) {
	s := newSite(t, 2)
	s.setLab("intro", "seats = 3")
	s.vclab("apply")
	dropped := s.machine("intro/3/main")
	s.scribble(dropped, "homework")
	passwords := s.vclab("access", "intro").Stdout.String()
	s.setLab("intro", "seats = 2")
	s.vclab("apply")

	if err := os.RemoveAll(filepath.Join(s.dir, "vclab-state")); err != nil {
		t.Fatal(err)
	}
	s.changesNothing(func() {
		s.start("apply").exits(3).says("vclab recover")
		s.start("recover").exits(1).says("--yes")
	})
	s.vclab("recover", "--yes").says("3 machines")
	s.vclab("trash", "list").says("intro/3/main")

	s.setLab("intro", "seats = 3")
	s.vclab("apply")
	s.wantMachines("intro/1/main running", "intro/2/main running", "intro/3/main running")
	s.wantNotes(s.machine("intro/3/main"), "homework", "homework")
	s.wantNoStrays()
	if got := s.vclab("access", "intro").Stdout.String(); got != passwords {
		t.Errorf("the seats' details were\n%s\nand are\n%s", passwords, got)
	}
}
