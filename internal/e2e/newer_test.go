package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"vclab/inventory"
)

// stamp returns a domain's metadata, as libvirt stores it.
func (s *site) stamp(d domain) string {
	s.t.Helper()
	return s.virsh(d.Host, "metadata", d.Name, "urn:vclab:stamp", "--config")
}

// stampAsNewer gives a domain the next version of the metadata, with the further edits, as pairs of old and new.
func (s *site) stampAsNewer(d domain, edits ...string) {
	s.t.Helper()
	edits = append(edits, fmt.Sprintf(` version="%d"`, inventory.StampVersion), fmt.Sprintf(` version="%d"`, inventory.StampVersion+1))
	s.virsh(d.Host, "metadata", d.Name, "urn:vclab:stamp", "--config", "--key", "vclab", "--set", strings.NewReplacer(edits...).Replace(s.stamp(d)))
}

func TestNewerMetadataIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.useBootSector()
	s.setLab("intro", "seats = 2")
	s.vclab("apply")
	s.vclab("snapshot", "create", "intro/1", "week1")
	s.vclab("snapshot", "delete", "intro/1", "week1")
	s.vclab("stop", "intro", "--force")
	s.setLab("intro", "seats = 1")
	s.vclab("apply")
	live, retired := s.machine("intro/1/main"), s.machine("intro/2/main")
	s.stampAsNewer(live)
	s.stampAsNewer(retired, ` revision="`, ` revision="not a number `)

	refused := func(args ...string) {
		s.t.Helper()
		p := s.start(args...)
		if p.wait() == 0 {
			s.t.Errorf("it succeeded: %s", p)
		}
		p.says("upgrade vclab")
	}
	s.set("labs.intro", `image = "tiny"`, `memory = "160MiB"`, `seats = ["1", "3"]`)
	s.changesNothing(func() {
		for _, use := range []string{
			"plan", "apply", "doctor", "start intro/1", "reset intro/1 --force", "snapshot create intro/1 week2", "export intro backup",
			"image capture intro/1 --generalised", "purge --older-than 0 --yes", "trash restore intro/2", "recover --yes", "ssh intro/1", "console intro/1",
		} {
			refused(strings.Fields(use)...)
		}
		equal(t, "states", s.states(), map[string]string{"intro/1/main": "stopped"})
		server := s.serve()
		server.awaitSaying("upgrade vclab")
		must(t, server.Cmd.Process.Signal(syscall.SIGTERM))
		server.exits(0)

		must(t, os.RemoveAll(filepath.Join(s.dir, "vclab-state")))
		refused("recover", "--yes")
	})
}
