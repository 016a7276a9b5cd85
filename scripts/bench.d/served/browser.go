package served

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"slices"
	"strings"
	"time"

	"github.com/coder/websocket"

	"vclab/internal/auth"
	"vclab/internal/portal"
	"vclab/internal/reconcile"
	"vclab/internal/store"
)

// Browser is one person's, with connections of its own.
type Browser struct {
	site   *Site
	client *http.Client
	// Path is the API's to their seat.
	Path string
	lab  string
}

// SignIn returns a browser for the student of each seat, and one for an admin.
func (s *Site) SignIn(seats []reconcile.Target) ([]*Browser, *Browser, error) {
	st, err := store.Open(s.State())
	if err != nil {
		return nil, nil, err
	}
	defer st.Close()
	students := len(seats)
	seats = append(slices.Clip(seats), reconcile.Target{Lab: seats[0].Lab, Seat: "admin"})
	wanted, now := make([]auth.Credential, len(seats)), time.Now()
	for i := range wanted {
		wanted[i] = auth.Credential{Kind: auth.Link, Person: portal.Person{ID: seats[i].Seat, Admin: i == students}, Issued: now, Expires: now.Add(time.Hour)}
	}
	secrets, err := (&auth.Keeper{Store: st, Now: time.Now}).Issue(wanted, "bench")
	if err != nil {
		return nil, nil, err
	}
	var all []*Browser
	for i, secret := range secrets {
		jar, _ := cookiejar.New(nil)
		b := &Browser{s, &http.Client{Jar: jar, Transport: &http.Transport{}}, "/api/labs/" + seats[i].Lab + "/seats/" + seats[i].Seat, seats[i].Lab}
		if err := b.open(secret); err != nil {
			return nil, nil, err
		}
		b.client.CloseIdleConnections()
		all = append(all, b)
	}
	return all[:students], all[students], nil
}

func (b *Browser) open(secret string) error {
	_, err := b.Do("POST", "/signin", "link="+secret)
	return err
}

// Do returns the body of an answer that is no error.
func (b *Browser) Do(method, path, body string) ([]byte, error) {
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

// Watch keeps the student's page open until ctx ends. Like a browser, it loads it again every so often, with a new websocket.
func (b *Browser) Watch(ctx context.Context, first, every time.Duration, loads *Samples) error {
	defer b.client.CloseIdleConnections()
	// The first load is not timed.
	for stay, timed := first, new(Samples); ctx.Err() == nil; stay, timed = every, loads {
		next := time.Now().Add(stay)
		if err := timed.Time(func() error { _, err := b.Do("GET", "/", ""); return err }); err != nil {
			return err
		}
		if err := b.listen(ctx, next); err != nil {
			return err
		}
	}
	return nil
}

func (b *Browser) listen(ctx context.Context, until time.Time) error {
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

// Book takes a quarter of an hour of the coming days. Each slot is another, so that all of them fit.
func (b *Browser) Book(slot int) (id int64, err error) {
	from := time.Now().Truncate(time.Hour).Add(24*time.Hour + time.Duration(slot)*30*time.Minute)
	text, err := b.Do("POST", b.Path+"/bookings", fmt.Sprintf(`{"from": %q, "minutes": 15}`, from.Format(time.RFC3339)))
	if err != nil {
		return 0, err
	}
	var pod portal.Pod
	if err := json.Unmarshal(text, &pod); err != nil || len(pod.Bookings) == 0 {
		return 0, fmt.Errorf("the booking is not in %s", text)
	}
	return pod.Bookings[len(pod.Bookings)-1].ID, nil
}

func (b *Browser) cancel(id int64) error {
	_, err := b.Do("DELETE", fmt.Sprint(b.Path, "/bookings/", id), "")
	return err
}
