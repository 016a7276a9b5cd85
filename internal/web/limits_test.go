package web

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"vclab/internal/auth"
	"vclab/internal/portal"
)

func TestOversizedRequestsAreRefused(t *testing.T) {
	t.Parallel()
	s := guardedSite(t, "")
	large := strings.Repeat("x", DefaultLimits().BodyBytes+1)
	for _, rt := range s.Server.routes() {
		if strings.HasPrefix(rt.pattern, "POST") {
			if got := s.exchange(s.stranger(), requestFor(rt.pattern, "a", "s1"), large); got.status != http.StatusRequestEntityTooLarge {
				t.Errorf("%s: %d", rt.pattern, got.status)
			}
		}
	}
	// Of unknown length.
	response, err := s.stranger().Post(s.URL+"/signin", "application/x-www-form-urlencoded", io.MultiReader(strings.NewReader(large)))
	s.must(err)
	if response.Body.Close(); response.StatusCode != http.StatusRequestEntityTooLarge {
		t.Errorf("a chunked body: %s", response.Status)
	}
	line, err := bufio.NewReader(s.rawConn("GET /signin HTTP/1.1\r\nCookie: " + large)).ReadString('\n')
	if !strings.Contains(line, " 431 ") {
		t.Errorf("a large header: %q, %v", line, err)
	}
}

// rawConn connects, and sends the beginning of a conversation.
func (s *testSite) rawConn(sent string) net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
	s.must(err)
	s.t.Cleanup(func() { conn.Close() })
	_, err = io.WriteString(conn, sent)
	s.must(errors.Join(err, conn.SetDeadline(time.Now().Add(10*time.Second))))
	return conn
}

const wholeRequest = "GET /signin HTTP/1.1\r\nHost: localhost\r\n\r\n"

func TestSlowAndIdleClientsAreDropped(t *testing.T) {
	t.Parallel()
	const brief = 200 * time.Millisecond
	s := guardedSite(t, "", func(s *Server) { s.Limits.HeaderTime, s.Limits.ReadTime, s.Limits.IdleTime = brief, brief, brief })
	for _, sent := range []string{
		"", "GET / HTTP/1.1\r\nHost: local", wholeRequest,
		"POST /signin HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/x-www-form-urlencoded\r\nContent-Length: 100\r\n\r\nlink=",
	} {
		if _, err := io.ReadAll(s.rawConn(sent)); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("a client that stopped after %q was kept", sent)
		}
	}
}

func TestWebsocketOutlastsTheTimeoutsButNotTheServer(t *testing.T) {
	t.Parallel()
	const brief = 300 * time.Millisecond
	s := guardedSite(t, "", func(s *Server) { s.Limits.ReadTime, s.Limits.WriteTime, s.Limits.IdleTime = brief, brief, brief })
	conn := s.rawConn("GET /live/ HTTP/1.1\r\nHost: localhost\r\n" + strings.Join(append(upgradeHeaders, asBearer(s.token(seatOwner))), "\r\n") + "\r\n\r\n")
	s.must(conn.SetDeadline(time.Now().Add(3 * brief)))
	if got, err := io.ReadAll(conn); !strings.HasPrefix(string(got), "HTTP/1.1 101") || !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("the websocket ended with %v after %.40q", err, got)
	}
	s.Shutdown()
	s.must(conn.SetDeadline(time.Now().Add(5 * time.Second)))
	if _, err := io.ReadAll(conn); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the websocket outlasted the server")
	}
}

func TestConnectionsBeyondTheLimitWait(t *testing.T) {
	t.Parallel()
	s := guardedSite(t, "", func(s *Server) { s.Limits.Connections = 1 })
	first, second := s.rawConn(""), s.rawConn(wholeRequest)
	s.must(second.SetDeadline(time.Now().Add(200 * time.Millisecond)))
	if _, err := second.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("a connection too many was answered: %v", err)
	}
	s.must(errors.Join(first.Close(), second.SetDeadline(time.Now().Add(10*time.Second))))
	_, err := second.Read(make([]byte, 1))
	s.must(err)
}

func TestOneAddressCannotTakeAllTheConnections(t *testing.T) {
	t.Parallel()
	s := guardedSite(t, "", func(s *Server) { s.Limits.Crowd = 1 })
	first := s.rawConn("")
	if _, err := s.rawConn("").Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("a connection too many: %v", err)
	}
	_, err := io.WriteString(first, wholeRequest)
	s.must(err)
	_, err = first.Read(make([]byte, 1))
	s.must(err)
}

func TestOnePersonsFloodHoldsUpNobodyElse(t *testing.T) {
	t.Parallel()
	few := Allowance{5, time.Hour}
	s := guardedSite(t, "", func(s *Server) { s.Limits.Requests, s.Limits.SignIns, s.Limits.Sockets = few, few, 1 })
	c, link := s.stranger(), s.link(seatOwner)
	for range few.Burst {
		s.postLink(c, link)
		s.expectStatus(http.StatusOK, c, "GET /api/me")
	}
	if got := s.expectStatus(http.StatusTooManyRequests, c, "GET /api/me", asBearer(s.token(seatOwner))); got.header.Get("Retry-After") == "" {
		t.Error("there is no Retry-After")
	}
	if got := s.postLink(c, link); got.status != http.StatusTooManyRequests {
		t.Errorf("a sign-in too many: %d", got.status)
	}
	s.expectStatus(http.StatusOK, s.client(classmate), "GET /api/me")

	address, token := s.socketServer().URL+"/a/s1", asBearer(s.token(ownStaff))
	_, err := s.openSocket(address, token)
	s.must(err)
	if _, err := s.openSocket(address, token); err == nil || !strings.Contains(err.Error(), "429") {
		t.Errorf("a websocket too many: %v", err)
	}
}

func TestLectureHallSignsInWhileOneOfThemGuesses(t *testing.T) {
	t.Parallel()
	s := guardedSite(t, "", func(s *Server) { s.Limits.Failures.Every = time.Hour })
	guesser := s.stranger()
	for i := range DefaultLimits().Failures.Burst + 1 {
		got := s.postLink(guesser, fmt.Sprint("vclab_link_", i))
		if throttled := got.status == http.StatusTooManyRequests; throttled != (i == DefaultLimits().Failures.Burst) {
			t.Fatalf("guess %d: %d", i, got.status)
		}
	}
	hall := make([]auth.Credential, 300)
	for i := range hall {
		hall[i] = auth.Credential{Kind: auth.Link, Person: portal.Person{ID: fmt.Sprint("s", i)}, Expires: time.Now().Add(time.Hour)}
	}
	links, err := s.Server.Keeper.Issue(hall, "test")
	s.must(err)
	for _, link := range links {
		c := s.stranger()
		s.postLink(c, link)
		s.expectStatus(http.StatusOK, c, "GET /api/me")
		c.CloseIdleConnections()
	}
}
