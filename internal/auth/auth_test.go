package auth_test

import (
	"errors"
	"testing"
	"time"

	"vclab/internal/auth"
	"vclab/internal/portal"
	"vclab/internal/store"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// withLink returns a Keeper on a clock that the test moves, and a link that lasts so long.
func withLink(t testing.TB, life time.Duration) (*auth.Keeper, *time.Time, auth.Credential) {
	st, now := must(store.Create(t.TempDir())), time.Date(2027, 1, 11, 9, 0, 0, 0, time.UTC)
	t.Cleanup(func() { st.Close() })
	k := &auth.Keeper{Store: st, Now: func() time.Time { return now }}
	secrets := must(k.Issue([]auth.Credential{{Kind: auth.Link, Person: portal.Person{ID: "1", Lab: "intro"}, Expires: now.Add(life)}}, "test"))
	return k, &now, must(k.Check(auth.Link, secrets[0]))
}

func holds(k *auth.Keeper, cookie string) bool {
	_, err := k.Check(auth.Cookie, cookie)
	return err == nil
}

func TestCookieEndsWithItsLifeOrItsLink(t *testing.T) {
	for _, life := range []time.Duration{time.Hour, 10 * auth.CookieLife} {
		k, now, link := withLink(t, life)
		cookie := must(k.SignIn(link, ""))
		*now = now.Add(min(life, auth.CookieLife) - time.Second)
		before := holds(k, cookie)
		if *now = now.Add(time.Second); !before || holds(k, cookie) {
			t.Errorf("with a link of %s, the cookie does not end on time", life)
		}
	}
}

func TestRevocationByAnotherProcessIsSeenWithinLag(t *testing.T) {
	k, now, link := withLink(t, time.Hour)
	cookie := must(k.SignIn(link, ""))
	before := holds(k, cookie)
	if err := (&auth.Keeper{Store: k.Store, Now: k.Now}).Revoke([]auth.Credential{link}, "test"); err != nil {
		t.Fatal(err)
	}
	if _, err := k.SignIn(link, ""); !errors.Is(err, auth.ErrInvalid) {
		t.Errorf("signing in with a link that was checked just before it was revoked: %v", err)
	}
	if *now = now.Add(auth.Lag); !before || holds(k, cookie) {
		t.Error("the cookie does not end with its link")
	}
}

func TestLinkKeepsItsLatestTwentyCookies(t *testing.T) {
	k, _, link := withLink(t, time.Hour)
	var cookies []string
	for range 21 {
		cookies = append(cookies, must(k.SignIn(link, "")))
	}
	if holds(k, cookies[0]) || !holds(k, cookies[1]) || len(must(k.List())) != 21 {
		t.Errorf("there are %v", must(k.List()))
	}
}

func BenchmarkCheck(b *testing.B) {
	k, now, _ := withLink(b, time.Hour)
	wanted := make([]auth.Credential, 1000)
	for i := range wanted {
		wanted[i] = auth.Credential{Kind: auth.Token, Expires: now.Add(time.Hour)}
	}
	tokens, began := must(k.Issue(wanted, "test")), time.Now()
	k.Now = func() time.Time { return now.Add(time.Since(began)) }
	for i := 0; b.Loop(); i++ {
		must(k.Check(auth.Token, tokens[i%len(tokens)]))
	}
}
