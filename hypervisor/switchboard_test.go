package hypervisor_test

import (
	"bufio"
	"bytes"
	"image/png"
	"io"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"vclab/hypervisor"
	"vclab/internal/testbed"
)

func TestOnlookersNeitherDeafenABootNorPileUpOnAFrozenGuest(t *testing.T) {
	t.Parallel()
	bed, ctx, m := testbed.Up(t, 1), t.Context(), tiny("g")
	var board hypervisor.Switchboard
	config := hypervisor.Config{Name: "h1", URI: bed.URI(1), Pool: "default", Accel: "tcg", Site: site, Deadline: 30 * time.Second}
	reconciler, portal := board.New(config), board.New(config)
	defer reconciler.Close()
	defer portal.Close()
	defer time.AfterFunc(2*time.Minute, portal.Close).Stop()
	m.Screen = true
	stageGuest(t, reconciler, bed.Guest())
	create(t, reconciler, m)

	boot := start(t, reconciler, m, readyText)
	_, err := open(t, bed.URI(1), config.Deadline).Serial(ctx, m.UUID, boot.Run(), true)
	wantIs(t, "joining a boot from off the switchboard", err, hypervisor.ErrConsoleBusy)
	_, err = portal.Serial(ctx, m.UUID, boot.Run()+1, false)
	wantError(t, "opening another run's console", err, "started again")
	serial, err := portal.Serial(ctx, m.UUID, boot.Run(), true)
	must(t, err)
	awaitReady(t, boot)
	_, err = io.WriteString(serial, "echo $((6*7))@\n")
	must(t, err)
	for said, lines := "", bufio.NewReader(serial); !strings.Contains(said, "READY") || !strings.Contains(said, "42@"); {
		more, err := lines.ReadString('@')
		must(t, err)
		said += more
	}
	must(t, serial.Close())

	// The other way round, as when a stuck machine is looked at again.
	serial, err = portal.Serial(ctx, m.UUID, boot.Run(), false)
	must(t, err)
	defer serial.Close()
	again, err := reconciler.Watch(ctx, m.UUID, readyText)
	must(t, err)
	awaitReady(t, again)

	picture, err := portal.Screenshot(ctx, m.UUID)
	must(t, err)
	if size, err := png.DecodeConfig(bytes.NewReader(picture)); err != nil || size.Width != 360 {
		t.Errorf("the screenshot is %d wide, %v", size.Width, err)
	}
	bed.Do("exec", "1", "sh", "-c", "kill -STOP $(cat /run/libvirt/qemu/g.pid)")
	defer bed.Do("exec", "1", "sh", "-c", "kill -CONT $(cat /run/libvirt/qemu/g.pid)")
	_, err = portal.Screenshot(within(t, time.Second), m.UUID)
	wantError(t, "a frozen guest's screenshot", err, "deadline")
	_, err = portal.Screenshot(ctx, m.UUID)
	wantError(t, "its next screenshot", err, "busy")
}

func TestHostsOfOneSwitchboardStayUnderMaxStartupsTogether(t *testing.T) {
	t.Parallel()
	socket := filepath.Join(t.TempDir(), "s")
	daemon, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	must(t, err)
	defer daemon.Close()
	var board hypervisor.Switchboard
	var callers sync.WaitGroup
	defer callers.Wait()
	for range 2 {
		h := board.New(hypervisor.Config{URI: "qemu:///system?socket=" + socket, Deadline: time.Minute})
		defer h.Close()
		for range 6 {
			callers.Go(func() { _, _ = h.Load(t.Context()) })
		}
	}
	for range 6 {
		login, err := daemon.Accept()
		must(t, err)
		defer login.Close()
	}
	must(t, daemon.SetDeadline(time.Now().Add(200*time.Millisecond)))
	if _, err := daemon.Accept(); err == nil {
		t.Error("a seventh login began while six were under way")
	}
}
