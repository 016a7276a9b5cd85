package e2e

import (
	"crypto/md5"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
)

const (
	mib = 1 << 20
	// The base holds data from baseDataAt to its end. The writer keeps to the 4 MiB after the first.
	baseDataAt, baseSize = 8 * mib, 24 * mib
	thinOverlay          = 6 * mib
)

// useFullBase gives the image tiny a disk with data, which an overlay that is not thin
// would hold too. It returns the checksum of its last MiB.
func (s *site) useFullBase() string {
	s.t.Helper()
	disk := make([]byte, baseSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(disk[baseDataAt:]) // it never fails
	must(s.t, os.WriteFile(filepath.Join(s.dir, "full.raw"), disk, 0o600))
	s.setImage(source("full.raw"))
	return fmt.Sprintf("%x", md5.Sum(disk[baseSize-mib:]))
}

// wantThin requires that a machine's disk is an overlay with no more than its guest wrote.
func (s *site) wantThin(d domain) {
	s.t.Helper()
	var info struct {
		Size int    `json:"actual-size"`
		Base string `json:"backing-filename"`
	}
	must(s.t, json.Unmarshal([]byte(s.onHost(d.Host, "qemu-img info -U --output=json "+d.Disks[0].File)), &info))
	if info.Base == "" || info.Size > thinOverlay {
		s.t.Errorf("the disk of %s takes %d bytes, and its base is %q", d.Target(), info.Size, info.Base)
	}
}

// writer fills 64 blocks with random data, round and round, past the page cache. It checks
// each block before it overwrites it, so a write that is lost at any time shows in /tmp/bad.
// When /tmp/audit appears it checks them all, and removes that file.
const writer = `mkdir /tmp/sums; : >/tmp/bad; : >/tmp/writes
check() {
  [ ! -e /tmp/sums/$1 ] || [ "$(dd if=/dev/vda bs=64k skip=$1 count=1 iflag=direct status=none | md5sum)" = "$(cat /tmp/sums/$1)" ] ||
    echo "block $1 is wrong" >>/tmp/bad
}
n=0
while usleep 50000; do
  block=$((16 + n++ % 64))
  check $block
  dd if=/dev/urandom of=/tmp/block bs=64k count=1 status=none
  md5sum </tmp/block >/tmp/sums/$block
  dd if=/tmp/block of=/dev/vda bs=64k seek=$block oflag=direct status=none
  echo >>/tmp/writes
  if [ -e /tmp/audit ]; then
    for block in $(ls /tmp/sums); do check $block; done
    rm /tmp/audit
  fi
done >/dev/null 2>>/tmp/bad &
`

// audit prints what the writer has found wrong, and if that has died or hangs, what shows why.
const audit = `: >/tmp/audit
if ! timeout 60 sh -c 'while [ -e /tmp/audit ]; do usleep 50000; done'; then
  echo "the writer has stopped; disk requests in flight: $(cat /sys/block/vda/inflight)"
  ps -o pid,stat,args | grep -v '\['; dmesg | tail
fi
cat /tmp/bad`

// grows is a command that waits for three more lines in a file.
func grows(file string) string {
	return fmt.Sprintf(`n=$(wc -l <%s); until [ $(wc -l <%[1]s) -ge $((n + 3)) ]; do usleep 50000; done`, file)
}

// The listener takes a single connection, down which the talker counts.
const (
	listener = `: >/tmp/heard; sleep 86400 | nc -l -p 7000 >/tmp/heard 2>&1 &
until netstat -ltn | grep -q :7000; do usleep 50000; done`
	talker = `(n=0; while usleep 100000; do echo $((++n)); done) | nc 192.168.50.10 7000 >/dev/null 2>&1 &`
)

func TestDrainMovesAClassAtWorkAndRestoreBringsItBack(t *testing.T) {
	t.Parallel()
	const router, client, neighbour, saved, stopped = "net/1/router", "net/1/client", "intro/1/main", "intro/2/main", "intro/3/main"
	s := newSite(t, 2)
	baseSum := s.useFullBase()
	s.setLab("net", "seats = 1", twoMachines)
	s.setLab("intro", "seats = 3")
	s.fillFirstHost()
	boots, addresses := map[string]string{}, map[string]string{}
	for _, target := range []string{router, client, neighbour} {
		d := s.machine(target)
		boots[target], addresses[target] = s.bootID(d), s.uplinkAddress(d)
	}
	s.scribble(s.machine(saved), "essay")
	s.sh(s.machine(saved), "echo unsaved >/tmp/note")
	s.scribble(s.machine(stopped), "draft")
	s.vclab("stop", saved, "--save")
	s.vclab("stop", stopped)
	former, draft := s.machines(), s.machine(stopped)

	wantClassOn := func(i int) {
		s.t.Helper()
		s.wantAllOn(i)
		s.wantMachines(router+" running", client+" running", neighbour+" running", saved+" saved", stopped+" off")
		s.wantNoStrays(former...)
		s.wantSettled()
		for _, d := range s.machines() {
			s.wantThin(d)
			if boot, running := boots[d.Target()]; running {
				equal(s.t, d.Target()+"'s boot id", s.bootID(d), boot)
				equal(s.t, d.Target()+"'s address", s.uplinkAddress(d), addresses[d.Target()])
			}
		}
	}
	wantWorkIntact := func(t *testing.T) {
		for _, target := range []string{router, client} {
			d := s.machine(target)
			equal(t, target+"'s bad blocks", s.sh(d, audit), "")
			equal(t, target+"'s base", s.sh(d, fmt.Sprintf("dd if=/dev/vda bs=1M skip=%d iflag=direct status=none | md5sum | cut -c-32", baseSize/mib-1)), baseSum)
		}
		equal(t, "numbers out of sequence", s.sh(s.machine(router), grows("/tmp/heard")+"; sed '$d' /tmp/heard | awk '$0 != NR'"), "")
	}
	wantNetworks := func(t *testing.T) {
		ours, theirs := s.machine(router), s.machine(neighbour)
		s.sh(ours, reach(internet)+" && "+reach("192.168.50.20"))
		s.sh(theirs, reach(internet))
		pings := func() []string { return []string{s.sh(theirs, countPings), s.onHost(ours.Host, countPings)} }
		before := pings()
		equal(t, "addresses that answered", s.sh(ours, pingAll(addresses[neighbour], "10.77.0.1", "10.77.0.2")), "")
		equal(t, "pings that arrived", pings(), before)
	}

	s.step("DryRunChangesNothing", func(*testing.T) {
		s.changesNothing(func() {
			s.vclab("host", "drain", "h1", "--dry-run").says("4 pods would move", "live", "saved", "cold")
			s.vclab("apply").says("Nothing to do.")
		})
	})

	s.step("HostIsNotSafeWhileSomebodyElsesDomainRuns", func(t *testing.T) {
		s.sh(s.machine(router), listener+"\n"+writer+grows("/tmp/writes"))
		s.sh(s.machine(client), talker+"\n"+writer+grows("/tmp/writes"))
		s.sh(s.machine(router), grows("/tmp/heard"))
		s.define(1, `<domain type='qemu'><name>mail</name><memory unit='MiB'>16</memory><os><type>hvm</type></os></domain>`)
		s.virsh(1, "start", "mail")
		s.start("host", "drain", "h1").exits(3).says("4 pods moved", "mail", "h1 is not safe to reboot")
		equal(t, "QEMUs on h1", s.qemus(1), []string{"mail"})
		s.virsh(1, "destroy mail; undefine mail")
		s.vclab("host", "drain", "h1").says("safe to reboot")
		wantClassOn(2)
	})

	s.step("ChecksumsHoldAndTheConnectionSurvives", wantWorkIntact)
	s.step("UplinksWorkAndSeatsAreKeptApart", wantNetworks)

	s.step("StoppedPodBootsFromItsDisk", func(*testing.T) {
		s.vclab("start", stopped)
		d := s.machine(stopped)
		s.wantNotes(d, "draft", "")
		s.scribble(d, "final")
		s.vclab("stop", stopped)
	})

	s.step("RestoreAfterARebootBringsAllBack", func(t *testing.T) {
		s.do("crash", "1")
		s.do("restart", "1")
		former = append(former, s.machines()...)
		s.vclab("host", "restore", "h1").says("4 pods moved")
		wantClassOn(1)
		wantWorkIntact(t)
		wantNetworks(t)
		// A disk left by the first move is stale, and must not be taken for the new one.
		for _, d := range s.machines() {
			if slices.ContainsFunc(former, func(old domain) bool { return old.Disk() == d.Disk() }) {
				t.Errorf("%s uses %s again", d.Target(), d.Disk())
			}
		}
		equal(t, "the stopped pod's disk", s.diskNote(s.machine(stopped)), "final")
	})

	s.step("SavedPodResumesWithItsMemory", func(*testing.T) {
		s.vclab("start", saved)
		s.wantNotes(s.machine(saved), "essay", "unsaved")
	})

	s.step("DiskLeftByAMoveIsRestoredByItsID", func(t *testing.T) {
		final := s.machine(stopped)
		s.vclab("trash", "restore", s.trashID(draft))
		equal(t, "its disk", s.diskNote(s.machine(stopped)), "draft")
		equal(t, "the disk that it replaced", s.diskNote(final), "final")
		s.trashID(final)
	})

	s.step("PurgeTakesOnlyTheDisksLeftBehind", func(t *testing.T) {
		s.vclab("purge", "--yes").says("keeping " + strconv.Itoa(len(s.trash())) + " disks")
		s.purgeAll()
		s.wantNoStrays()
		equal(t, "the trash", s.trash(), nil)
		equal(t, "the restored disk", s.diskNote(s.machine(stopped)), "draft")
		s.wantNotes(s.machine(saved), "essay", "unsaved")
	})
}
