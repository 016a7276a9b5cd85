package hypervisor

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"syscall"

	"github.com/digitalocean/go-libvirt/socket/dialers"
)

// dial opens a byte stream to the daemon. Closing it never blocks for long, and
// ends any read or write.
func (e endpoint) dial(ctx context.Context) (io.ReadWriteCloser, error) {
	switch e.transport {
	case "ssh":
		return e.dialSSH()
	case "tls":
		return e.dialTLS(ctx)
	case "tcp":
		address := net.JoinHostPort(e.host, cmp.Or(e.port, "16509"))
		c, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return nil, unreachable(address, "libvirtd-tcp.socket", err)
		}
		return c, nil
	default:
		return e.dialUnix(ctx)
	}
}

func (e endpoint) dialUnix(ctx context.Context) (io.ReadWriteCloser, error) {
	start := "start it with `systemctl start libvirtd`, or correct the uri"
	if e.session {
		start = "start one with `libvirtd --daemon`, or correct the uri"
	}
	var problem error
	for _, path := range e.sockets() {
		c, err := new(net.Dialer).DialContext(ctx, "unix", path)
		switch {
		case err == nil:
			return c, nil
		case errors.Is(err, fs.ErrPermission):
			return nil, fmt.Errorf("permission denied on %s: join the libvirt group (`sudo usermod -aG libvirt $USER`) and log in again", path)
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
	}
	return nil, problem
}

// abruptTLS closes without TLS's farewell, which would wait for a frozen peer.
type abruptTLS struct{ *tls.Conn }

func (c abruptTLS) Close() error { return c.NetConn().Close() }

func (e endpoint) dialTLS(ctx context.Context) (io.ReadWriteCloser, error) {
	port := cmp.Or(e.port, "16514")
	options := []dialers.TLSOption{dialers.UseTLSPort(port)}
	if dir := e.options.Get("pkipath"); dir != "" {
		options = append(options, dialers.UsePKIPath(dir))
	}
	if e.flag("no_verify") {
		options = append(options, dialers.WithInsecureNoVerify())
	}
	type result struct {
		conn net.Conn
		err  error
	}
	// The library's dialer takes no context, so a late one cleans up after itself.
	done := make(chan result)
	go func() {
		c, err := dialers.NewTLS(e.host, options...).Dial()
		select {
		case done <- result{c, err}:
		case <-ctx.Done():
			if err == nil {
				_ = c.Close()
			}
		}
	}()
	var r result
	select {
	case r = <-done:
	case <-ctx.Done():
		r.err = ctx.Err()
	}
	if c, ok := r.conn.(*tls.Conn); ok {
		return abruptTLS{c}, nil
	}
	address := net.JoinHostPort(e.host, port)
	if missing, ok := errors.AsType[*fs.PathError](r.err); ok {
		return nil, fmt.Errorf("cannot read %s (%w): install the TLS client files there, or name their folder with ?pkipath=", missing.Path, missing.Err)
	}
	if op, ok := errors.AsType[*net.OpError](r.err); ok && op.Op == "dial" || ctx.Err() != nil {
		return nil, unreachable(address, "libvirtd-tls.socket", r.err)
	}
	return nil, fmt.Errorf("TLS with %s failed (%w): check both certificates and their CA", address, r.err)
}

func unreachable(address, unit string, err error) error {
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return fmt.Errorf("cannot resolve %s: correct the host name in the uri", dns.Name)
	}
	if errors.Is(err, syscall.ECONNREFUSED) {
		return fmt.Errorf("nothing listens on %s: start %s there, or use +ssh", address, unit)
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
