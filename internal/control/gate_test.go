package control

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestGateAdmitsInTurnAndForgetsThoseWhoGiveUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := &gate{slots: 1}
		if err := g.enter(t.Context(), 0, 1); err != nil {
			t.Fatal(err)
		}
		impatient, giveUp := context.WithCancel(t.Context())
		var order []int
		for _, turn := range []int{3, 1, 4, 2} {
			go func() {
				ctx := t.Context()
				if turn == 2 {
					ctx = impatient
				}
				if g.enter(ctx, turn, 2) == nil {
					order = append(order, turn)
					g.leave(2)
				}
			}()
		}
		synctest.Wait()
		giveUp()
		synctest.Wait()
		g.leave(1)
		synctest.Wait()
		if !slices.Equal(order, []int{1, 3, 4}) || g.inside != 0 {
			t.Errorf("the order was %v, and %d are inside", order, g.inside)
		}
	})
}

func TestLockNamesItsHolderAndShowsAStall(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		lock, err := Acquire(t.Context(), dir, "vclab apply", nil)
		if err != nil {
			t.Fatal(err)
		}
		var holder Holder
		try := func() error {
			_, err := Acquire(t.Context(), dir, "second", func(h Holder) bool { holder = h; return false })
			return err
		}
		lock.Beat()
		if err := try(); !errors.Is(err, ErrLocked) || !strings.HasPrefix(holder.Who, "vclab apply (pid") || holder.Stalled() {
			t.Errorf("got %v, with %+v", err, holder)
		}
		time.Sleep(stallAfter + time.Second)
		if err := try(); err == nil || !holder.Stalled() {
			t.Errorf("got %v, with %+v", err, holder)
		}
		if err := errors.Join(lock.Release(), try()); err != nil {
			t.Errorf("after the release, got %v", err)
		}
	})
}
