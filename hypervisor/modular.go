package hypervisor

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/digitalocean/go-libvirt"
)

// With modular daemons, the one that we reach passes calls for storage, networks and
// filters on to others. It connects to each once for every client, and never again.

var (
	absentSocket = regexp.MustCompile(`/(virt[a-z]+d)-sock'`)
	lostSocket   = regexp.MustCompile(`^(internal error: client socket is closed|Cannot (write|recv) data|End of file while reading data)`)
)

// absentDaemon names the daemon that a call could not be passed on to, if that is why it failed.
func absentDaemon(err error) string {
	if is(err, libvirt.ErrSystemError) {
		if m := absentSocket.FindStringSubmatch(err.Error()); m != nil {
			return m[1]
		}
	}
	return ""
}

// lostDaemon is whether the daemon that a call was passed on to has gone since we
// connected. The call's outcome is then unknown, and the connection of no more use.
func lostDaemon(err error) bool {
	e, theirs := errors.AsType[libvirt.Error](err)
	return theirs && lostSocket.MatchString(e.Message)
}

// mayHaveLostDaemon allows for a host whose messages are not in English.
func mayHaveLostDaemon(err error) bool {
	return is(err, libvirt.ErrInternalError, libvirt.ErrSystemError)
}

// explainModular returns any other error as it is.
func (c *conn) explainModular(err error) error {
	if name := absentDaemon(err); name != "" {
		return fmt.Errorf("libvirt's %s is not running: start it on the host with `systemctl enable --now %[1]s.socket`", name)
	}
	if lostDaemon(err) {
		c.discard()
		return silent(errors.New("one of libvirt's daemons stopped or was restarted: try again"))
	}
	return err
}

// probeNetworks says why the daemon cannot make networks with packet filters.
func (c *conn) probeNetworks() error {
	if _, err := c.ConnectNumOfNetworks(); err != nil {
		return err
	}
	_, err := c.ConnectNumOfNwfilters()
	return err
}

// CheckNetworks says what keeps a host from making networks, if it is of a kind that should.
func (h *Host) CheckNetworks(ctx context.Context) error {
	if h.endpoint.session || h.endpoint.driver != "qemu" {
		return nil
	}
	return h.read(ctx, (*conn).probeNetworks)
}
