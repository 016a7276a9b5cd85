package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"strings"

	"vclab/hypervisor"
)

// ssh calls vclab back for two things: the connection, and the password.

// passwordVariable carries the seat's password. Other users can read a process's arguments, but not its environment.
const passwordVariable = "VCLAB_SSH_PASSWORD"

// answerSSH ends the program if it was run as SSH_ASKPASS, whose one argument is a prompt.
func answerSSH() {
	if password, asked := os.LookupEnv(passwordVariable); asked && len(os.Args) == 2 {
		fmt.Println(password)
		os.Exit(0)
	}
}

// proxy joins two streams to the guest's sshd.
func (g sshGuest) proxy(ctx context.Context, in io.Reader, out io.Writer) error {
	host := hypervisor.New(g.host)
	defer host.Close()
	var heard int64
	conn, err := host.Reach(ctx, netip.AddrPortFrom(g.machine.Address(), hypervisor.GuestSSHPort).String())
	if err == nil {
		defer conn.Close()
		ctx, hangUp := context.WithCancel(ctx)
		defer hangUp()
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		// A read of standard input cannot be called off; this goroutine ends with the process.
		go func() {
			if _, err := io.Copy(io.Discard, io.TeeReader(in, conn)); err == nil {
				hangUp()
			}
		}()
		if heard, err = io.Copy(out, conn); ctx.Err() != nil {
			return nil
		}
	}
	if err == nil || heard > 0 {
		return nil // ssh knows better than we do whether the session was over
	}
	if strings.Contains(strings.ToLower(err.Error()), "connection refused") {
		err = errors.New("nothing listens on its port 22")
	}
	return fmt.Errorf("reach sshd on %s from %s: %w\nif the guest is still starting, try again; otherwise look with vclab console %[1]s",
		g.target(), g.pod.Host, err)
}
