package auth_test

import (
	"errors"
	"testing"
	"time"

	"vclab/internal/auth"
)

func FuzzOnlyTheWholeSecretHolds(f *testing.F) {
	k, _, link := withLink(f, time.Hour)
	cookie := must(k.SignIn(link, ""))
	f.Add(uint8(255), "")
	f.Add(uint8(13), "' OR 1=1")
	f.Fuzz(func(t *testing.T, keep uint8, more string) {
		secret := cookie[:min(int(keep), len(cookie))] + more
		for _, kind := range []auth.Kind{auth.Cookie, auth.Link, auth.Token} {
			if _, err := k.Check(kind, secret); errors.Is(err, auth.ErrInvalid) == (secret == cookie && kind == auth.Cookie) {
				t.Errorf("as a %s, %q gave %v", kind, secret, err)
			}
		}
	})
}
