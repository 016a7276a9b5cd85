// Package seed makes the small disc from which cloud-init sets up a machine.
package seed

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"unicode"
	"unicode/utf8"

	"vclab/inventory"
)

// MaxSize is the most that a seed takes.
const MaxSize inventory.Bytes = 512 * inventory.KiB

// Config is what one machine is told about itself.
type Config struct {
	// InstanceID must change only when first-boot set-up is to run again.
	InstanceID string
	Hostname   string
	// User and Password are the seat's account.
	User, Password string
	// UserData is the lab's own, in any form that cloud-init takes as text.
	UserData string
	NICs     []NIC
}

// NIC is one network card. With neither DHCP nor an Address it is left alone.
type NIC struct {
	MAC     string
	DHCP    bool
	Address netip.Prefix
}

// ISO returns a NoCloud seed: an ISO 9660 image labelled cidata. It is safe for
// concurrent use.
func ISO(c Config) ([]byte, error) {
	iso, err := c.build()
	if err != nil {
		return nil, fmt.Errorf("make the seed of %q: %w", c.Hostname, err)
	}
	return iso, nil
}

func (c Config) build() ([]byte, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	meta, metaErr := metaData(c)
	network, networkErr := networkConfig(c.NICs)
	user, userErr := userData(c)
	if err := errors.Join(metaErr, networkErr, userErr); err != nil {
		return nil, err
	}
	iso, err := master([]file{{"meta-data", meta}, {"network-config", network}, {"user-data", user}})
	if len(iso) > int(MaxSize) {
		return nil, fmt.Errorf("larger than the limit of %s", MaxSize)
	}
	return iso, err
}

// check refuses what quoting cannot make safe: the guest feeds the account to
// chpasswd, as a "user:password" line.
func (c Config) check() error {
	for _, field := range []struct{ name, text string }{
		{"instance id", c.InstanceID}, {"host name", c.Hostname}, {"user", c.User}, {"password", c.Password},
	} {
		unprintable := strings.ContainsFunc(field.text, func(r rune) bool { return !unicode.IsPrint(r) })
		if field.text == "" || unprintable || !utf8.ValidString(field.text) {
			return fmt.Errorf("the %s is empty or cannot be printed", field.name)
		}
	}
	if strings.ContainsAny(c.User, ": ") {
		return fmt.Errorf("%q is not a name for a user", c.User)
	}
	return nil
}
