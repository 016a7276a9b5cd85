package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"path/filepath"
	"strings"
	"time"

	"github.com/coder/websocket"

	"vclab/internal/auth"
	"vclab/internal/portal"
	"vclab/internal/store"
)

// browser is one person's, with connections of its own.
type browser struct {
	site   *site
	client *http.Client
	// seat is the API's path to theirs.
	seat string
}

// signIn returns a browser for each of so many students, and one for an admin.
func (s *site) signIn(students int) ([]*browser, *browser, error) {
	st, err := store.Open(filepath.Join(s.dir, "vclab-state"))
	if err != nil {
		return nil, nil, err
	}
	defer st.Close()
	wanted, now := make([]auth.Credential, students+1), time.Now()
	for i := range wanted {
		_, seat := seatOf(i)
		wanted[i] = auth.Credential{Kind: auth.Link, Person: portal.Person{ID: seat, Admin: i == students}, Issued: now, Expires: now.Add(time.Hour)}
	}
	secrets, err := (&auth.Keeper{Store: st, Now: time.Now}).Issue(wanted, "bench")
	if err != nil {
		return nil, nil, err
	}
	var all []*browser
	for i, secret := range secrets {
		jar, _ := cookiejar.New(nil)
		lab, seat := seatOf(i)
		b := &browser{s, &http.Client{Jar: jar, Transport: &http.Transport{}}, "/api/labs/" + lab + "/seats/" + seat}
		if err := b.open(secret); err != nil {
			return nil, nil, err
		}
		b.client.CloseIdleConnections()
		all = append(all, b)
	}
	return all[:students], all[students], nil
}

func (b *browser) open(secret string) error {
	_, err := b.do("POST", "/signin", "link="+secret)
	return err
}

func (b *browser) do(method, path, body string) ([]byte, error) {
	r, err := http.NewRequest(method, b.site.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	r.Header.Set("Origin", b.site.url)
	if strings.HasPrefix(path, "/api/") {
		r.Header.Set("Content-Type", "application/json")
	} else if body != "" {
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	response, err := b.client.Do(r)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %.300s", method, path, response.Status, text)
	}
	return text, err
}

// watch keeps the student's page open until ctx ends. Like a browser, it loads it again every so often, with a new websocket.
func (b *browser) watch(ctx context.Context, first, every time.Duration, loads *samples) error {
	defer b.client.CloseIdleConnections()
	// The first load is not timed.
	for stay, timed := first, new(samples); ctx.Err() == nil; stay, timed = every, loads {
		next := time.Now().Add(stay)
		if err := timed.time(func() error { _, err := b.do("GET", "/", ""); return err }); err != nil {
			return err
		}
		if err := b.listen(ctx, next); err != nil {
			return err
		}
	}
	return nil
}

func (b *browser) listen(ctx context.Context, until time.Time) error {
	socket, _, err := websocket.Dial(context.WithoutCancel(ctx), b.site.url+"/live/", &websocket.DialOptions{ //nolint:bodyclose // Dial sees to it
		HTTPClient: b.client, HTTPHeader: http.Header{"Origin": {b.site.url}},
	})
	if err != nil {
		return err
	}
	defer func() { _ = socket.CloseNow() }()
	socket.SetReadLimit(-1)
	ctx, cancel := context.WithDeadline(ctx, until)
	defer cancel()
	for err == nil {
		_, _, err = socket.Read(ctx)
	}
	if ctx.Err() != nil {
		return nil
	}
	return fmt.Errorf("a page's websocket ended: %w", err)
}

// book takes a quarter of an hour of the coming days. Each slot is another, so that all of them fit.
func (b *browser) book(slot int) (id int64, err error) {
	from := time.Now().Truncate(time.Hour).Add(24*time.Hour + time.Duration(slot)*30*time.Minute)
	text, err := b.do("POST", b.seat+"/bookings", fmt.Sprintf(`{"from": %q, "minutes": 15}`, from.Format(time.RFC3339)))
	if err != nil {
		return 0, err
	}
	var pod portal.Pod
	if err := json.Unmarshal(text, &pod); err != nil || len(pod.Bookings) == 0 {
		return 0, fmt.Errorf("the booking is not in %s", text)
	}
	return pod.Bookings[len(pod.Bookings)-1].ID, nil
}

func (b *browser) cancel(id int64) error {
	_, err := b.do("DELETE", fmt.Sprint(b.seat, "/bookings/", id), "")
	return err
}
