package hypervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"syscall"
)

// dial opens a byte stream to the daemon. Closing it never blocks for long, and
// ends any read or write.
func (e endpoint) dial(ctx context.Context) (io.ReadWriteCloser, error) {
	switch e.transport {
	case "ssh":
		return e.dialSSH(ctx)
	case "tls":
		return e.dialTLS(ctx)
	case "tcp":
		address := net.JoinHostPort(e.host, cmp.Or(e.port, "16509"))
		c, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return nil, unreachable(address, "tcp", err)
		}
		return c, nil
	default:
		return e.dialUnix(ctx)
	}
}

func (e endpoint) dialUnix(ctx context.Context) (io.ReadWriteCloser, error) {
	c, err := e.dialSockets(ctx)
	if err != nil && e.spawns() {
		return e.spawnSession(ctx)
	}
	return c, err
}

func (e endpoint) dialSockets(ctx context.Context) (io.ReadWriteCloser, error) {
	start := "start it with `systemctl start libvirtd` (virt" + e.driver + "d.socket with modular daemons), or correct the uri"
	if e.session {
		start = "start one with `libvirtd --daemon`, or correct the uri"
	}
	var (
		problem error
		found   bool
	)
	for _, path := range e.sockets() {
		c, err := new(net.Dialer).DialContext(ctx, "unix", path)
		switch {
		case err == nil:
			return c, nil
		case errors.Is(err, fs.ErrPermission):
			return nil, fmt.Errorf("permission denied on %s: join the libvirt group (`sudo usermod -aG libvirt $USER`) and log in again", path)
		case errors.Is(err, fs.ErrNotExist) && found: // what ails the other one says more
		case errors.Is(err, fs.ErrNotExist):
			problem = fmt.Errorf("no libvirt daemon has a socket at %s: %s", path, start)
		case errors.Is(err, syscall.ECONNREFUSED):
			problem = fmt.Errorf("no libvirt daemon listens on %s: %s", path, start)
		case errors.Is(err, syscall.EAGAIN):
			problem = fmt.Errorf("the libvirt daemon at %s accepts no connections: restart it", path)
		case errors.Is(err, syscall.EINVAL):
			problem = fmt.Errorf("the path %s is too long for a socket: use a shorter one", path)
		default:
			problem = fmt.Errorf("cannot open %s: %w", path, rootCause(err))
		}
		found = found || !errors.Is(err, fs.ErrNotExist)
	}
	return nil, problem
}

func unreachable(address, transport string, err error) error {
	if dns, ok := errors.AsType[*net.DNSError](err); ok && dns.IsNotFound {
		return fmt.Errorf("cannot resolve %s: correct the host name in the uri", dns.Name)
	} else if ok {
		return fmt.Errorf("cannot resolve %s (%s): check this machine's DNS servers", dns.Name, dns.Err)
	}
	if errors.Is(err, syscall.ECONNREFUSED) {
		return fmt.Errorf("nothing listens on %s: start libvirtd-%s.socket there (virtproxyd-%[2]s.socket with modular daemons), or use +ssh", address, transport)
	}
	reason := rootCause(err).Error()
	if errors.Is(err, context.DeadlineExceeded) {
		reason = "timed out"
	}
	return fmt.Errorf("cannot reach %s (%s): check that the host is up and that its firewall lets you in", address, reason)
}

func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
