package control_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"vclab/hypervisor"
	"vclab/internal/control"
	"vclab/internal/image"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

// publish overwrites the source of the image tiny, and returns the name that its volume has.
func (w *world) publish(text string) string {
	content := strings.Repeat(text, 1024)
	w.write("disk.raw", content)
	return fmt.Sprintf("vclab.default.image.%x", sha256.Sum256([]byte(content)))
}

func (w *world) expectBase(target, volume string) {
	w.Helper()
	if got := w.domain(target).Machine.Disk.Base; got != volume {
		w.Fatalf("%s is on %s, not %s", target, got, volume)
	}
}

func (w *world) rollback(number int) (err error) {
	w.with(func(c *control.Controller) { _, _, err = c.Rollback(w.Context(), "tiny", number) })
	return err
}

func (w *world) reset(target string) {
	w.Helper()
	w.swap(reconcile.WishReset, target, "")
	w.settle()
}

func (w *world) pull(hosts ...string) (out control.Pulling) {
	w.with(func(c *control.Controller) {
		var err error
		out, err = c.Pull(w.Context(), nil, hosts)
		w.must(err)
	})
	return out
}

// collect purges images, and does meanwhile between the listing and the deed.
func (w *world) collect(o control.Collection, meanwhile ...func()) (kept string) {
	w.with(func(c *control.Controller) {
		heap, err := c.FindLitter(w.Context(), o)
		w.must(err)
		for _, do := range meanwhile {
			do()
		}
		lock, err := control.Acquire(w.Context(), w.stateDir(), "purge", nil)
		w.must(err)
		_, _, err = c.Collect(w.Context(), lock, o, heap.Litter)
		w.must(errors.Join(err, lock.Release()))
		kept = strings.Join(heap.Kept, "\n")
	})
	return kept
}

func (w *world) expectCopies(volume string, hosts ...string) {
	w.Helper()
	got := slices.DeleteFunc(slices.Clone(w.names), func(name string) bool { _, has := w.hosts[name].Volume(volume); return !has })
	if !slices.Equal(got, hosts) {
		w.Fatalf("%s is on %v, not %v", volume, got, hosts)
	}
}

func (w *world) expectText(got, want string) {
	w.Helper()
	if !strings.Contains(got, want) {
		w.Fatalf("%q does not mention %q", got, want)
	}
}

// superseded leaves a version that nothing is on in every pool.
func (w *world) superseded() (old, current string) {
	old = w.publish("autumn")
	w.labs(class("a", "1GiB", "1"))
	w.pull()
	current = w.publish("spring")
	w.settle()
	return old, current
}

func TestRollbackStandsUntilTheSourceChangesAndNeedsNoLocalFile(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		autumn, a, b := w.publish("autumn"), class("a", "1GiB", "1")+"pin = [\"h1\"]\n", class("b", "1GiB", "1")+"pin = [\"h2\"]\n"
		w.labs(a)
		w.settle()
		spring := w.publish("spring")
		w.labs(a + b)
		w.settle()
		w.expectBase("a", autumn)
		w.expectBase("b", spring)

		w.must(w.rollback(0))
		w.idle()
		w.reset("b")
		w.expectBase("b", autumn)
		w.expectText(fmt.Sprint(w.rollback(0)), "no version before 1")

		summer := w.publish("summer")
		w.reset("a")
		w.expectBase("a", summer)

		w.hosts["h1"].RemoveVolume(autumn)
		w.swap(reconcile.WishUndo, "a", "")
		w.settle()
		w.expectBase("a", autumn)
		w.expectCopies(autumn, "h1", "h2")
	})
}

func TestRollbackSaysWhenNoCopyIsLeft(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		old, current := w.superseded()
		w.hosts["h1"].RemoveVolume(old)
		w.expectText(fmt.Sprint(w.rollback(1)), "no copy is left")
		w.reset("a")
		w.expectBase("a", current)
	})
}

func TestPullGoesWhereLabsMayRunAndThereIsRoom(t *testing.T) {
	inWorld(t, 3, func(w *world) {
		volume := w.publish("autumn")
		w.labs(class("a", "1GiB", "1") + "pin = [\"h1\", \"h2\"]\n")
		w.hosts["h2"].AddVolume(inventory.Volume{Name: "theirs", Capacity: inventory.TiB})
		w.expectText(fmt.Sprint(w.pull().Holds), "not yet promised")
		w.expectCopies(volume+".verified", "h1")
		w.pull("h3")
		w.expectCopies(volume+".verified", "h1", "h3")
	})
}

func TestPurgeKeepsEveryImageThatAnythingRestsOn(t *testing.T) {
	inWorld(t, 3, func(w *world) {
		old, current := w.superseded()
		w.expectText(w.collect(control.Collection{OlderThan: time.Hour}), "too recently")
		w.expectCopies(old, "h1", "h2", "h3")

		w.must(w.hosts["h1"].CreateDisk(w.Context(), hypervisor.Overlay{Volume: "theirs", Size: inventory.GiB, Base: old, BaseFormat: "raw"}))
		w.hosts["h2"].SetSilent(true)
		w.expectText(w.collect(control.Collection{}), "theirs rests on it")
		w.expectCopies(old, "h1", "h2")
		w.hosts["h2"].SetSilent(false)
		w.hosts["h1"].RemoveVolume("theirs")

		w.collect(control.Collection{}, func() { w.must(w.rollback(1)) })
		w.expectCopies(old, "h1", "h2")
		w.must(w.rollback(2))
		w.collect(control.Collection{})
		w.expectCopies(old)
		w.expectText(fmt.Sprint(w.rollback(1)), "has no version 1")

		home := w.domain("a").on
		w.publish("summer")
		w.reset("a")
		w.collect(control.Collection{})
		w.expectCopies(current, home)
	})
}

func TestPurgeKeepsAnImageWhileAHostOfItsStoreIsSilent(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.share()
		old, _ := w.superseded()
		w.hosts["h2"].SetSilent(true)
		w.expectText(w.collect(control.Collection{}), "h2 has the same store")
		w.expectCopies(old, "h1", "h2")
	})
}

func TestPurgeCutShortLeavesNoMarkWithoutItsFile(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		old, _ := w.superseded()
		unknown, cut := "vclab.default.image."+strings.Repeat("a", 64), "vclab.default.image."+strings.Repeat("f", 64)
		deletions := 0
		w.fail = func(_, call string) error {
			if call == "DeleteVolume" {
				if deletions++; deletions == 2 {
					return hypervisor.ErrSilent
				}
			}
			return nil
		}
		w.collect(control.Collection{})
		w.expectCopies(old, "h1")
		w.expectCopies(old + ".verified")

		for _, name := range []string{unknown, unknown + ".verified", cut} {
			w.hosts["h1"].AddVolume(inventory.Volume{Name: name})
		}
		w.expectText(w.collect(control.Collection{}), "does not know")
		w.expectCopies(old)
		w.expectCopies(cut)
		w.expectCopies(unknown, "h1")
	})
}

func (w *world) capture(generalised bool) (v image.Version, err error) {
	w.with(func(c *control.Controller) {
		v, err = c.Capture(w.Context(), control.Capture{Machine: w.target("a/1/main"), Generalised: generalised, Dir: w.stateDir(), Progress: func(string) {}})
	})
	return v, err
}

func TestCapturedVersionIsPurgedOnlyWhenAskedFor(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		work := strings.Repeat("work", 1024)
		w.hosts["h1"].Write(w.domain("a").Machine.Disk.Volume, []byte(work))
		v, err := w.capture(true)
		w.must(err)
		w.checkNoStrays()
		w.expectData("a", func(placed) string { return work })
		w.must(w.rollback(0))
		w.settle()
		w.expectText(w.collect(control.Collection{}), "--captured")
		_, err = os.Stat(v.Image.Disk.Path)
		w.must(err)
		w.collect(control.Collection{Captured: true})
		if _, err := os.Stat(v.Image.Disk.Path); !errors.Is(err, os.ErrNotExist) {
			w.Fatalf("its file is still there: %v", err)
		}
	})
}

func TestCaptureThatCannotCleanMakesNoVersion(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		_, err := w.capture(false)
		w.expectText(fmt.Sprint(err), "could not be cleaned")
		w.expectText(fmt.Sprint(w.rollback(2)), "has no version 2")
		w.checkNoStrays()
	})
}

func TestApplyClearsWhatAKilledCaptureLeft(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		w.with(func(c *control.Controller) {
			desk := c.OpenDesk(w.Context(), w.stateDir(), "test", "ada (image capture)")
			defer desk.Close()
			_, err := desk.Still(w.Context(), w.target("a/1/main"))
			w.must(err)
		})
		w.hosts["h1"].AddVolume(inventory.Volume{Name: "vclab.default.capture.work.disk"})
		w.settle()
		w.checkNoStrays()
		w.idle()
	})
}

func TestPullAndApplyNeverSendOneFileAtOnce(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "1"))
		w.records()
		var ends []time.Time
		w.delay = map[string]time.Duration{"Stage": time.Minute}
		w.fail = func(_, call string) error {
			if call == "Stage" {
				ends = append(ends, time.Now())
			}
			return nil
		}
		pulled := make(chan control.Pulling)
		go func() { pulled <- w.pull() }()
		time.Sleep(5 * time.Second)
		w.settle()
		if out := <-pulled; len(out.Pulled) != 1 || len(ends) != 2 || ends[1].Sub(ends[0]) < time.Minute {
			w.Fatalf("pull did %+v, and the copies ended at %v", out, ends)
		}
	})
}

// shelved leaves a captured version that is not current, and that no host has.
func (w *world) shelved() image.Version {
	w.labs(class("a", "1GiB", "1"))
	w.settle()
	w.hosts["h1"].Write(w.domain("a").Machine.Disk.Volume, []byte(strings.Repeat("work", 1024)))
	v, err := w.capture(true)
	w.must(err)
	w.must(w.rollback(0))
	w.settle()
	return v
}

func TestPurgeKeepsACaptureThatLabTomlMayName(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.must(os.Symlink(w.shelved().Image.Disk.Path, filepath.Join(w.dir, "prepared")))
		next := class("a", "1GiB", "1") + "[images.prepared]\nsource = \"prepared\"\n[labs.b]\nimage = \"prepared\"\nseats = 1\n"
		w.labs(next + "memory = \"1GiB\"\n")
		w.expectText(w.collect(control.Collection{Captured: true}), "names again")
		w.labs(next + "memory = \"plenty\"\n")
		w.expectText(w.collect(control.Collection{Captured: true}), "invalid lab b")
		_, err := os.Stat(filepath.Join(w.dir, "prepared"))
		w.must(err)
	})
}

func TestCaptureMovesWithTheStateFolder(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		v, moved := w.shelved(), filepath.Join(w.TempDir(), "site")
		w.must(os.Rename(w.dir, moved))
		w.dir = moved
		w.must(w.rollback(v.Number))
		w.reset("a")
		w.expectBase("a", "vclab.default.image."+v.Image.Disk.SHA256)
	})
}
