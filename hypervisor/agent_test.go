package hypervisor_test

import (
	"strconv"
	"testing"
	"time"

	"vclab/hypervisor"
	"vclab/inventory"
)

func TestGuestWithAnAgent(t *testing.T) {
	t.Parallel()
	bed, h := realHost(t)
	stageGuest(t, h, bed.Do("guest", "--agent"))
	m := tiny("agent", uplinkCard(2))
	create(t, h, m)
	awaitReady(t, start(t, h, m, hypervisor.Probe{Agent: true}))
	// virsh fails at once unless the agent is there by now.
	bed.Virsh(1, "domtime", m.Domain)

	t.Run("UseFollowsTheGuestsWork", func(t *testing.T) {
		bed.InGuest(1, m.Domain, "true")
		began := time.Now()
		before, err := h.Use(t.Context(), m.UUID)
		must(t, err)
		// Whether or not the pings are answered, 20 kB leave.
		bed.InGuest(1, m.Domain, "head -c 16000000 /dev/zero | sha256sum; ping -c 20 -i 0.01 -s 1000 -W 1 "+uplink.Gateway.String())
		after, err := h.Use(t.Context(), m.UUID)
		must(t, err)
		if cpu := after.CPU - before.CPU; cpu < 50*time.Millisecond || cpu > 3*time.Since(began) {
			t.Errorf("hashing 16 MB took %s of processor time in %s", cpu, time.Since(began))
		}
		if sent := after.Sent - before.Sent; sent < 20_000 || sent > 40_000 {
			t.Errorf("20 pings of 1000 bytes count as %d bytes sent", sent)
		}
		if after.Memory < 32*inventory.MiB || after.Memory > 2*inventory.GiB {
			t.Errorf("a guest of %s uses %s", m.Memory, after.Memory)
		}
	})

	t.Run("CopyOfADiskInUseHasWhatWasJustWritten", func(t *testing.T) {
		mirrors(t, h, m, func(command string) string { return bed.InGuest(1, m.Domain, command) }, func(command string) string { return inPool(bed, command) })
	})

	t.Run("ClockIsRightAfterAResume", func(t *testing.T) {
		clock := func() time.Time {
			seconds, err := strconv.ParseInt(bed.InGuest(1, m.Domain, "date +%s"), 10, 64)
			must(t, err)
			return time.Unix(seconds, 0)
		}
		bed.InGuest(1, m.Domain, "date -s 2001-02-03")
		if got := clock(); got.Year() != 2001 {
			t.Fatalf("the guest's clock was not put back: %s", got)
		}
		must(t, h.Save(t.Context(), m.UUID))
		_, err := h.Resume(t.Context(), m.UUID)
		must(t, err)
		must(t, h.SetClock(t.Context(), m.UUID, time.Now))
		earliest := time.Now().Add(-5 * time.Second)
		if got := clock(); got.Before(earliest) || got.After(time.Now().Add(time.Second)) {
			t.Errorf("the guest's clock says %s at %s", got, time.Now())
		}
	})

	t.Run("AgentThatHasDiedCostsNoWait", func(t *testing.T) {
		bed.InGuest(1, m.Domain, "kill $(pidof qemu-ga); while pidof qemu-ga; do sleep 0.1; done")
		must(t, h.SetClock(within(t, 5*time.Second), m.UUID, time.Now))
	})
}
