package hypervisor_test

import "testing"

func (s subject) share(t *testing.T) {
	ctx, m := t.Context(), tiny("weighed")
	want := func(when string, parts int) {
		t.Helper()
		if s.parts != nil && s.parts(m.Domain) != parts {
			t.Errorf("%s it has one of %d parts, want of %d", when, s.parts(m.Domain), parts)
		}
	}
	create(t, s, m)
	must(t, s.Share(ctx, m.UUID, 7))
	start(t, s, m, readyText).Close()
	want("once weighed while off", 1)
	must(t, s.Share(ctx, m.UUID, 4))
	must(t, s.Share(ctx, m.UUID, 4))
	want("once weighed twice", 4)

	must(t, s.Save(ctx, m.UUID))
	_, err := s.Resume(ctx, m.UUID)
	must(t, err)
	must(t, s.Share(ctx, m.UUID, 4))
	want("after a save", 4)

	must(t, s.PowerOff(ctx, m.UUID))
	start(t, s, m, readyText).Close()
	want("after a cold boot", 1)
	must(t, s.Share(ctx, m.UUID, 5))
	want("once weighed anew", 5)
	must(t, s.PowerOff(ctx, m.UUID))
	must(t, s.Undefine(ctx, m.UUID))
}
