package hypervisor_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"vclab/hypervisor"
)

const deadline = 2 * time.Second

func inBackground(call func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- call() }()
	return done
}

func wantWithin(t *testing.T, what string, limit time.Duration, done <-chan error, want error) {
	t.Helper()
	select {
	case err := <-done:
		wantIs(t, what, err, want)
	case <-time.After(limit):
		t.Fatalf("%s did not return within %s", what, limit)
	}
}

func TestSlowCallLivesAsLongAsItsDaemon(t *testing.T) {
	bed, setup := realHost(t)
	stageGuest(t, setup, bed.Guest())
	ctx, m := t.Context(), tiny("slow")
	create(t, setup, m)
	boot := start(t, setup, m, hypervisor.Probe{Console: "never printed"})
	signalQEMU := func(signal string) {
		bed.Do("exec", "1", "sh", "-c", "kill -"+signal+" $(cat /run/libvirt/qemu/slow.pid)")
	}
	h := open(t, bed.URI(1), deadline)
	observing := func() <-chan error {
		return inBackground(func() error { _, err := h.Observe(ctx, hypervisor.Query{}); return err })
	}

	// With its QEMU stopped, saves hang: more of them than run at a time.
	signalQEMU("STOP")
	cancelled, cancel := context.WithCancel(ctx)
	abandoned := inBackground(func() error { return h.Save(cancelled, m.UUID) })
	var saves []<-chan error
	for range 20 {
		saves = append(saves, inBackground(func() error { return h.Save(ctx, m.UUID) }))
	}
	time.Sleep(deadline)
	cancel()
	wantWithin(t, "a cancelled save", time.Second, abandoned, context.Canceled)
	time.Sleep(deadline)
	wantWithin(t, "Observe beside hung saves", time.Second, observing(), nil)
	for _, save := range saves {
		if len(save) > 0 {
			t.Fatalf("a save on a live daemon ended with %v", <-save)
		}
	}

	bed.Do("freeze", "1")
	frozen := time.Now()
	wantWithin(t, "Observe of a frozen daemon", deadline*5/4, observing(), hypervisor.ErrSilent)
	for _, save := range saves {
		wantWithin(t, "a save on a frozen daemon", time.Until(frozen.Add(2*deadline)), save, hypervisor.ErrSilent)
	}
	_, err := h.Observe(within(t, 100*time.Millisecond), hypervisor.Query{})
	wantIs(t, "Observe out of time", err, hypervisor.ErrSilent)
	wantWithin(t, "Close", time.Second, inBackground(func() error { boot.Close(); setup.Close(); return nil }), nil)

	bed.Do("thaw", "1")
	wantWithin(t, "Observe after the thaw", deadline, observing(), nil)
	if _, err := setup.Load(ctx); err == nil || errors.Is(err, hypervisor.ErrSilent) {
		t.Errorf("a closed host gave %v", err)
	}
}
