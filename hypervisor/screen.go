package hypervisor

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"
)

// NoScreen says why a machine's screen cannot be had for as long as it runs where it does.
type NoScreen string

func (n NoScreen) Error() string { return string(n) }

// addScreen gives a definition a VNC server that no network can reach. libvirt
// names the socket, in a folder of the domain's own on whichever host it runs.
func addScreen(list *libvirtxml.DomainDeviceList, m Machine) {
	list.Graphics = screenGraphics()
	if len(list.Videos) == 0 {
		list.Videos = []libvirtxml.DomainVideo{{Model: libvirtxml.DomainVideoModel{Type: "vga"}}}
		if !m.Modern() {
			// In its usual slot it would move the cards along, and so rename them in a guest that has booted without it.
			list.Videos[0].Address = &libvirtxml.DomainAddress{PCI: &libvirtxml.DomainAddressPCI{Slot: new(uint(0x1f))}}
		}
	}
	// A browser can only say where the pointer is, which takes a tablet. Firmware does not probe a virtio one.
	tablet := libvirtxml.DomainInput{Type: "tablet", Bus: "virtio"}
	if m.DiskBus != "" && m.DiskBus != "virtio" { // the guest has no virtio drivers
		tablet.Bus, list.Controllers[0].Model = "usb", "qemu-xhci"
	}
	list.Inputs = []libvirtxml.DomainInput{tablet}
}

func screenGraphics() []libvirtxml.DomainGraphic {
	return []libvirtxml.DomainGraphic{{VNC: &libvirtxml.DomainGraphicVNC{
		// No viewer may ask for the others to be thrown out.
		SharePolicy: "ignore",
		Listeners:   []libvirtxml.DomainGraphicListener{{Socket: &libvirtxml.DomainGraphicListenerSocket{}}},
	}}}
}

// Screen connects to a running domain's VNC server, which has yet to be read from. ctx bounds only the opening.
func (h *Host) Screen(ctx context.Context, uuid string) (io.ReadWriteCloser, error) {
	if h.endpoint.driver == "xen" {
		return nil, NoScreen("Xen offers a screen only on a network port, which vclab never opens")
	}
	login, err := h.login()
	if err != nil {
		return nil, NoScreen("a screen travels only by SSH or a local socket, and " + err.Error())
	}
	var socket string
	if err := h.read(ctx, func(c *conn) (err error) { socket, err = h.screenSocket(c, uuid); return err }); err != nil {
		return nil, err
	}
	v := &viewer{}
	err = h.openTunnel(ctx, func(ctx context.Context, login endpoint) error { return v.open(ctx, login, socket) })
	if err == nil {
		// A hung guest never greets, and must not keep a place among the logins meanwhile.
		err = h.withinDeadline(ctx, func(ctx context.Context) error { return v.awaitGreeting(ctx, login, socket) })
	}
	if err != nil {
		_ = v.Close()
		return nil, err
	}
	return v, nil
}

func (h *Host) screenSocket(c *conn, uuid string) (string, error) {
	d, err := h.running(c, uuid)
	if err != nil {
		return "", err
	}
	def, err := c.definition(d, 0)
	if err != nil {
		return "", err
	}
	for _, g := range def.Devices.Graphics {
		if g.VNC != nil && path.IsAbs(g.VNC.Socket) {
			return g.VNC.Socket, nil
		}
	}
	return "", NoScreen("it was started without one, and gains one when it is next shut down and started")
}

func (h *Host) running(c *conn, uuid string) (libvirt.Domain, error) {
	d, err := h.ours(c, uuid)
	if err == nil && d.ID < 0 {
		err = fmt.Errorf("domain %s is not running", d.Name)
	}
	return d, err
}

// viewer is a connection to a VNC socket.
type viewer struct {
	net.Conn
	replies *bufio.Reader
	login   *tunnel // nil if the host is this machine
}

func (v *viewer) Read(p []byte) (int, error) { return v.replies.Read(p) }

func (v *viewer) Close() error {
	if v.Conn != nil {
		_ = v.Conn.Close()
	}
	if v.login != nil {
		return v.login.Close()
	}
	return nil
}

const screenGroup = "add that user to the group that QEMU runs as (libvirt-qemu on Debian, kvm on Ubuntu, qemu on Fedora)"

func (v *viewer) open(ctx context.Context, login endpoint, socket string) error {
	if login.transport == "ssh" {
		return v.forward(ctx, login, socket)
	}
	return v.dial(ctx, socket)
}

// awaitGreeting is the proof of a connection, since ssh accepts one before it knows that it can forward it.
func (v *viewer) awaitGreeting(ctx context.Context, login endpoint, socket string) (err error) {
	v.replies = bufio.NewReader(v.Conn)
	defer context.AfterFunc(ctx, func() { _ = v.Conn.Close() })()
	if _, err = v.replies.Peek(1); err != nil && v.login != nil && ctx.Err() == nil {
		return login.whyNoForward(ctx, socket)
	}
	return err
}

func (v *viewer) dial(ctx context.Context, socket string) (err error) {
	v.Conn, err = new(net.Dialer).DialContext(ctx, "unix", socket)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("the user that runs vclab may not open %s: %s", socket, screenGroup)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s is not on this machine: if the host is another, set its ssh to USER@HOST", socket)
	}
	return err
}

// forward goes through a socket in a private folder, because ssh -W takes a path only from OpenSSH 9.4.
// The login is its own, so that pictures never queue ahead of calls.
func (v *viewer) forward(ctx context.Context, login endpoint, socket string) error {
	dir, err := socketFolder()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	near := filepath.Join(dir, "vnc")
	v.login, err = login.forwardSSH("-L", "["+near+"]:["+socket+"]")
	if err != nil {
		return err
	}
	for sleep(ctx, 5*time.Millisecond) {
		if v.Conn, err = net.Dial("unix", near); err == nil {
			return nil
		}
		if isClosed(v.login.exited) {
			return v.login.failure()
		}
	}
	return ctx.Err()
}

// whyNoForward asks a shell, because sshd gives one answer for every failure to reach a socket.
func (e endpoint) whyNoForward(ctx context.Context, socket string) error {
	quoted := shellQuote(socket)
	out, err := e.run(ctx, "if [ -w "+quoted+" ]; then echo writable; else LC_ALL=C ls "+quoted+" 2>&1; fi; :")
	switch said := string(out); {
	case err != nil:
		return err
	case strings.HasSuffix(said, "writable\n"):
		return errors.New("sshd would not forward the screen's socket: set AllowStreamLocalForwarding and AllowTcpForwarding to yes in the host's sshd_config")
	case strings.Contains(said, "No such file"):
		return fmt.Errorf("the login finds no %s: check that it leads to this host", socket)
	}
	return fmt.Errorf("the login %s may not open %s: %s", e.sshTarget(), socket, screenGroup)
}
