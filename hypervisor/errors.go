package hypervisor

import (
	"errors"
	"fmt"
	"strings"

	"github.com/digitalocean/go-libvirt"
)

// refusal is a transport's own account of why it ended, fit to show.
type refusal struct{ reason string }

func (r *refusal) Error() string { return r.reason }

// silent does not wrap why: a timeout inside it is not the caller's own.
func silent(why error) error { return fmt.Errorf("%w: %s", ErrSilent, why.Error()) }

// is reports whether err is libvirt's, with one of the codes.
func is(err error, codes ...libvirt.ErrorNumber) bool {
	e, ok := errors.AsType[libvirt.Error](err)
	for _, code := range codes {
		if ok && int64(e.Code) == int64(code) {
			return true
		}
	}
	return false
}

// ignore drops the errors that mean there was nothing to do.
func ignore(err error, codes ...libvirt.ErrorNumber) error {
	if is(err, codes...) {
		return nil
	}
	return err
}

func unsupported(err error) bool {
	return errors.Is(err, libvirt.ErrUnsupported) || is(err, libvirt.ErrNoSupport)
}

// export keeps libvirt's error type, and QEMU's line breaks, inside this package.
func export(err error) error {
	switch _, theirs := errors.AsType[libvirt.Error](err); {
	case unsupported(err):
		return fmt.Errorf("%w: %s", ErrUnsupported, printable(err.Error()))
	case is(err, libvirt.ErrNoDomain):
		return fmt.Errorf("%w: %s", ErrNoDomain, printable(strings.TrimPrefix(err.Error(), "Domain not found: ")))
	case theirs:
		return errors.New(printable(err.Error()))
	default:
		return err
	}
}

// unlessForeign serves removals: if the name is somebody else's, ours is not there.
func unlessForeign(err error) error {
	if errors.Is(err, ErrNotOurs) {
		return nil
	}
	return err
}
