package doctor

import (
	"bufio"
	"fmt"
	"net"
	"os/exec"
	"strings"
	"testing"
)

// scriptedGuest waits for each turn's line and prints its reply. Then it runs one
// line in a shell, and prints the result after late. It returns its console, and that result.
func scriptedGuest(late string, turns ...[2]string) (net.Conn, <-chan string) {
	ours, guest := net.Pipe()
	printed := make(chan string, 1)
	go func() {
		defer guest.Close()
		keys := bufio.NewReader(guest)
		for _, turn := range turns {
			if line, _ := keys.ReadString('\r'); !strings.HasPrefix(line, turn[0]) {
				return
			}
			fmt.Fprint(guest, turn[1])
		}
		line, _ := keys.ReadString('\r')
		out, _ := exec.Command("sh", "-c", strings.TrimSpace(line)).Output()
		printed <- string(out)
		fmt.Fprint(guest, line, "\n", late, string(out))
	}()
	return ours, printed
}

func TestARefusedLoginIsTriedAgain(t *testing.T) {
	console, _ := scriptedGuest("", [][2]string{
		{"", "pc login: "}, {"me", "Password: "}, {"secret", "Login incorrect\r\npc login: "}, {"me", "Password: "},
		{"secret", "me@pc:~$ \x1b[6n"},
	}...)
	if got, err := converse(t.Context(), console, "me", "secret", "echo 42"); got != "42" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestALateAnswerIsNotTakenForTheNext(t *testing.T) {
	var late string
	for _, want := range []string{"first", "second"} {
		console, printed := scriptedGuest(late, [2]string{"", "# "})
		if got, err := converse(t.Context(), console, "", "", "echo "+want); got != want || err != nil {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
		late = <-printed
	}
}
