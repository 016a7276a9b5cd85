package hypervisor_test

import (
	"io"
	"strings"
	"testing"
	"time"

	"vclab/hypervisor"
)

func TestOldLeaseIsNoAnswerAndConsoleCanBeTaken(t *testing.T) {
	t.Parallel()
	bed, h := realHost(t)
	stageGuest(t, h, bed.Guest())
	ctx, m := t.Context(), tiny("g", uplinkCard(2))
	create(t, h, m)
	awaitReady(t, start(t, h, m, hypervisor.Probe{Lease: true}))
	must(t, h.PowerOff(ctx, m.UUID))
	if leases := bed.Virsh(1, "net-dhcp-leases", uplink.Name); !strings.Contains(leases, "10.200.0.2/16") {
		t.Fatalf("the first boot left the leases %q", leases)
	}

	boot := start(t, h, m, hypervisor.Probe{Lease: true})
	if stage := wantNotReady(t, boot.Wait(within(t, 500*time.Millisecond)), false); !strings.Contains(stage, "took no address") {
		t.Errorf("the guest %s", stage)
	}
	_, err := h.Console(ctx, m.UUID, false)
	wantIs(t, "a console that is being watched", err, hypervisor.ErrConsoleBusy)
	first, err := h.Console(ctx, m.UUID, true)
	must(t, err)
	defer first.Close()
	awaitReady(t, boot)

	second, err := h.Console(ctx, m.UUID, true)
	must(t, err)
	_, err = io.ReadAll(first)
	wantIs(t, "reading a console that was taken", err, hypervisor.ErrConsoleBusy)
	must(t, second.Close())

	console, err := h.Console(ctx, m.UUID, false)
	must(t, err)
	defer console.Close()
	defer time.AfterFunc(time.Minute, h.Close).Stop()
	_, err = io.WriteString(console, "\necho $((6*7))x; poweroff -f\n")
	must(t, err)
	if said, err := io.ReadAll(console); err != nil || !strings.Contains(string(said), "42x") {
		t.Errorf("until the guest stopped, it said %q, %v", said, err)
	}
}
