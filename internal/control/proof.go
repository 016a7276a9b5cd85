package control

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"vclab/hypervisor"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

var errMirror = errors.New("look like one store, but are not")

// proof has other hosts read a file that one has only just made, which pools that are merely kept in step would not show.
func proof(ctx context.Context, from *station, volume string, others ...*station) (verdicts []error, err error) {
	text := []byte(rand.Text())
	if err := from.PutSeed(ctx, volume, text); err != nil {
		return nil, err
	}
	for _, to := range others {
		seen, err := to.Seed(ctx, volume, inventory.Bytes(len(text)))
		if errors.Is(err, hypervisor.ErrNoVolume) || err == nil && !bytes.Equal(seen, text) {
			err = fmt.Errorf("the pools of %s and %s %w", from.name, to.name, errMirror)
		}
		verdicts = append(verdicts, err)
	}
	return verdicts, from.DeleteVolume(ctx, volume)
}

// proveShared makes sure of the store just before a move relies on it.
func (j *job) proveShared(ctx context.Context, from, to *station, p *reconcile.Pod) error {
	verdicts, err := proof(ctx, from, reconcile.HostMarker(j.site, from.name)+".proof."+p.ID, to)
	if err = cmp.Or(errors.Join(verdicts...), err); errors.Is(err, errMirror) {
		err = fmt.Errorf("%w: delete %s from each", err, reconcile.HostMarker(j.site, "*"))
	}
	return err
}

// prove sorts a chore's hosts into its record. One that cannot answer is a sharer only if it was before.
func (r *run) prove(ctx context.Context, c *reconcile.Chore) error {
	var others []*station
	for _, name := range c.Prove {
		others = append(others, r.stations[name])
	}
	h := &c.Host
	verdicts, err := proof(ctx, r.stations[h.Name], reconcile.HostMarker(r.site, h.Name)+".proof", others...)
	for i, verdict := range verdicts {
		name := c.Prove[i]
		shares := verdict == nil || !errors.Is(verdict, errMirror) && slices.Contains(h.Sharers, name)
		is := func(s string) bool { return s == name }
		h.Sharers, h.Mirrors = slices.DeleteFunc(slices.Clone(h.Sharers), is), slices.DeleteFunc(slices.Clone(h.Mirrors), is)
		if shares {
			h.Sharers = append(h.Sharers, name)
		} else {
			h.Mirrors = append(h.Mirrors, name)
		}
	}
	h.Proven = r.Now()
	return err
}
