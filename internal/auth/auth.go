// Package auth issues, checks and revokes the portal's credentials. Of a secret, only its hash is kept.
package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"vclab/internal/portal"
	"vclab/internal/reconcile"
	"vclab/internal/store"
)

// Kind says where a secret is taken. None is taken in another's place.
type Kind string

// The kinds.
const (
	Link   Kind = "link"
	Token  Kind = "token"
	Cookie Kind = "cookie"
)

// prefix lets people and secret scanners tell what a stray secret is.
func (k Kind) prefix() string { return "vclab_" + string(k) + "_" }

// CookieLife is how long a browser stays signed in, unless its link ends sooner.
const CookieLife = 12 * time.Hour

// Lag is how long a Keeper may take to learn of a revocation by another process.
const Lag = 250 * time.Millisecond

// ErrInvalid does not tell an unknown secret from one that has expired or been revoked.
var ErrInvalid = errors.New("the credential is unknown, has expired or has been revoked")

// Credential vouches for a person until it expires.
type Credential struct {
	ID     int64
	Kind   Kind
	Person portal.Person
	// For is the seat or the lab that it was issued for, if any. It does not limit what the person may do.
	For             reconcile.Target
	Issued, Expires time.Time
	// Link is the ID of the one that a Cookie was got with.
	Link int64
}

func fromRow(r store.Credential) Credential {
	return Credential{r.ID, Kind(r.Kind), portal.Person{ID: r.Person, Lab: r.OnlyLab, Admin: r.Admin}, r.For, r.Issued, r.Expires, r.Link}
}

func (c Credential) mint(now time.Time) (string, store.Credential) {
	secret := c.Kind.prefix() + rand.Text()
	hash := sha256.Sum256([]byte(secret))
	return secret, store.Credential{
		Hash: hash[:], Kind: string(c.Kind), Person: c.Person.ID, OnlyLab: c.Person.Lab, Admin: c.Person.Admin,
		For: c.For, Link: c.Link, Issued: now, Expires: c.Expires,
	}
}

func (c Credential) event(kind store.Kind, who string, now time.Time) store.Event {
	detail := fmt.Sprintf("%s %d of %s", c.Kind, c.ID, c.Person.ID)
	if c.ID == 0 {
		detail = fmt.Sprintf("a %s for %s until %s", c.Kind, c.Person.ID, c.Expires.UTC().Format(time.RFC3339))
	}
	if c.Person.Admin {
		detail += ", as an admin"
	}
	return store.Event{At: now, Kind: kind, Target: c.For, Who: who, Detail: detail}
}

// Keeper has a site's credentials. Its methods may be called concurrently.
type Keeper struct {
	Store *store.Store
	Now   func() time.Time

	mu sync.Mutex
	// known has the secrets that were found good, and is replaced when revocations changes.
	known       map[[sha256.Size]byte]Credential
	revocations int64
	asked       time.Time
}

// Issue records credentials on somebody's authority, and returns their secrets in order.
func (k *Keeper) Issue(wanted []Credential, by string) ([]string, error) {
	now := k.Now()
	secrets, rows, events := make([]string, len(wanted)), make([]store.Credential, len(wanted)), make([]store.Event, len(wanted))
	for i, c := range wanted {
		secrets[i], rows[i] = c.mint(now)
		events[i] = c.event(store.Issued, by, now)
	}
	return secrets, k.Store.AddCredentials(rows, now, events)
}

// SignIn returns a new cookie's secret. It takes a Link, or only a Person for whom
// a campus sign-on has vouched. How they came is for events.
func (k *Keeper) SignIn(with Credential, how string) (string, error) {
	now := k.Now()
	c := Credential{Kind: Cookie, Person: with.Person, For: with.For, Link: with.ID, Expires: now.Add(CookieLife)}
	if with.ID != 0 && with.Expires.Before(c.Expires) {
		c.Expires = with.Expires
	}
	secret, row := c.mint(now)
	err := k.Store.AddCredentials([]store.Credential{row}, now, []store.Event{{At: now, Kind: store.SignedIn, Target: c.For, Who: c.Person.Signature(), Detail: how}})
	if errors.Is(err, store.ErrRevoked) {
		err = ErrInvalid
	}
	return secret, err
}

// SignOut ends a Cookie, and leaves its link as it is.
func (k *Keeper) SignOut(c Credential) error {
	return k.remove([]int64{c.ID}, []store.Event{{At: k.Now(), Kind: store.SignedOut, Target: c.For, Who: c.Person.Signature()}})
}

// Revoke ends credentials, with the cookies that were got with them.
func (k *Keeper) Revoke(all []Credential, by string) error {
	var ids []int64
	var events []store.Event
	for _, c := range all {
		ids, events = append(ids, c.ID), append(events, c.event(store.Revoked, by, k.Now()))
	}
	return k.remove(ids, events)
}

func (k *Keeper) remove(ids []int64, events []store.Event) error {
	err := k.Store.RemoveCredentials(ids, events)
	k.mu.Lock()
	defer k.mu.Unlock()
	k.known, k.asked = nil, time.Time{}
	return err
}

// List returns the credentials that hold, oldest first.
func (k *Keeper) List() ([]Credential, error) {
	rows, err := k.Store.Credentials(k.Now())
	all := make([]Credential, len(rows))
	for i, r := range rows {
		all[i] = fromRow(r)
	}
	return all, err
}

// Check returns what a secret stands for, or ErrInvalid, or a failure of the state file.
// Secrets that it has met before cost one query in each Lag between them all.
func (k *Keeper) Check(kind Kind, secret string) (Credential, error) {
	if !strings.HasPrefix(secret, kind.prefix()) {
		return Credential{}, ErrInvalid
	}
	now, hash := k.Now(), sha256.Sum256([]byte(secret))
	known, err := k.memory(now)
	if err != nil {
		return Credential{}, err
	}
	k.mu.Lock()
	c, ok := known[hash]
	k.mu.Unlock()
	if !ok {
		row, err := k.Store.Credential(hash[:])
		if err != nil {
			return Credential{}, err
		}
		c = fromRow(row)
	}
	if !now.Before(c.Expires) {
		return Credential{}, ErrInvalid
	}
	if !ok {
		// If it was revoked meanwhile, this map has been dropped or is about to be.
		k.mu.Lock()
		known[hash] = c
		k.mu.Unlock()
	}
	return c, nil
}

// mostKnown bounds the memory that expired cookies take.
const mostKnown = 50_000

// memory returns the known secrets, of which there are none after a revocation.
func (k *Keeper) memory(now time.Time) (map[[sha256.Size]byte]Credential, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if now.Sub(k.asked).Abs() >= Lag {
		n, err := k.Store.Revocations()
		if err != nil {
			return nil, err
		}
		if n != k.revocations || k.known == nil || len(k.known) > mostKnown {
			k.known = map[[sha256.Size]byte]Credential{}
		}
		k.revocations, k.asked = n, now
	}
	return k.known, nil
}
