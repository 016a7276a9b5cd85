package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"vclab/hypervisor"
	"vclab/internal/control"
	"vclab/inventory"
)

func (a *app) sshCommand() *cobra.Command {
	var stdio bool
	cmd := &cobra.Command{
		Use:   "ssh LAB/SEAT[/MACHINE] [-- COMMAND...]",
		Short: "Log in to a machine as its seat, through its host",
		Long: `Log in to a machine with the seat's account, through its host, or run a command there.
The guest needs sshd and a card on the uplink. The host must be this machine, or have an ssh login.
The exit code is the command's, 255 if ssh fails, or 1 if vclab does not get as far as ssh.`,
		Example: "  vclab ssh intro/3\n  vclab ssh net101/s1001/router -- ip -br addr",
		Args:    arguments(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 1 && cmd.ArgsLenAtDash() != 1 {
				return fmt.Errorf("usage: %s", cmd.UseLine())
			}
			if stdio {
				// A jump host that asks for a password must not be given the seat's.
				for _, name := range []string{passwordVariable, "SSH_ASKPASS", "SSH_ASKPASS_REQUIRE"} {
					_ = os.Unsetenv(name)
				}
			}
			g, err := a.findGuest(args[0])
			if err != nil {
				return err
			}
			if stdio {
				return g.proxy(cmd.Context(), os.Stdin, a.stdout)
			}
			if err := g.open(cmd.Context()); err != nil {
				return err
			}
			return a.becomeSSH(g, args[1:])
		},
	}
	cmd.Flags().BoolVar(&stdio, "stdio", false, "be ssh's ProxyCommand")
	cmd.Flags().Lookup("stdio").Hidden = true
	return cmd
}

// sshGuest is a machine, and the way to its host.
type sshGuest struct {
	held
	host     hypervisor.Config
	stateDir string
}

func (a *app) findGuest(target string) (g sshGuest, err error) {
	err = a.withLedger(func(s *site, ledger control.Ledger) error {
		if g.held, err = oneMachine(ledger, []string{target}); err != nil {
			return err
		}
		if g.host, err = s.homeOf(ledger, g.held); err != nil {
			return err
		}
		if g.stateDir = s.dir; !g.machine.Address().IsValid() {
			return fmt.Errorf("%s has no card on the uplink, so its host cannot reach it; use vclab console %[1]s", g.target())
		}

		return nil
	})
	return g, err
}

// open lets the guest answer its host, or says why a connection cannot work, which ssh would only say by timing out.
func (g sshGuest) open(ctx context.Context) error {
	host := hypervisor.New(g.host)
	defer host.Close()
	local, err := host.Login()
	if err != nil {
		return fmt.Errorf("reach %s: %w; or use vclab console %[1]s", g.target(), err)
	}
	seen, err := host.Observe(ctx, hypervisor.Query{Known: func(uuid string) bool { return uuid != g.machine.UUID }})
	if err != nil {
		return fmt.Errorf("reach %s on %s: %w", g.target(), g.pod.Host, err)
	}
	for _, d := range seen.Domains {
		if d.Stamp != nil && d.Stamp.Check() != nil {
			return fmt.Errorf("reach %s: %w", g.target(), d.Stamp.Check())
		}
	}
	if !slices.ContainsFunc(seen.Domains, func(d inventory.Domain) bool { return d.UUID == g.machine.UUID && d.Power == inventory.Running }) {
		return fmt.Errorf("%s is not running; start it with vclab start %[1]s", g.target())
	}
	card := control.UplinkCard(g.host.Site, g.pod, g.machine)
	if local {
		// A socket can lead to another machine. From here, the guest's address would then be a stranger's.
		own, err := host.Addresses(ctx)
		if err != nil {
			return err
		}
		if !slices.Contains(own, card.Network.Gateway) {
			return fmt.Errorf("reach %s: %s is not this machine, and there is no login on it: set its ssh to USER@HOST; or use vclab console %[1]s",
				g.target(), g.pod.Host)
		}
	}
	if err := host.AdmitSSH(ctx, card); err != nil {
		return fmt.Errorf("reach %s on %s: %w; or use vclab console %[1]s", g.target(), g.pod.Host, err)
	}
	return nil
}

// becomeSSH replaces this process, so that the terminal, the signals and the exit code are ssh's.
func (a *app) becomeSSH(g sshGuest, command []string) error {
	ssh, err := exec.LookPath("ssh")
	if err != nil {
		return errors.New("there is no ssh program: install OpenSSH's client")
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// A fresh disk makes new keys, and is a new instance.
	keys := filepath.Join(g.stateDir, "known_hosts", g.machine.Instance)
	if err := os.MkdirAll(filepath.Dir(keys), 0o700); err != nil {
		return err
	}
	proxy := []string{self, "ssh", "--stdio", "--config=" + a.config, "--deadline=" + a.deadline.String(), "--", g.target().String()}
	for name, value := range map[string]string{passwordVariable: g.pod.Password, "SSH_ASKPASS": self, "SSH_ASKPASS_REQUIRE": "force"} {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	return syscall.Exec(ssh, append(sshArguments(g.pod.User, g.machine.Hostname, g.machine.Instance, keys, proxy), command...), os.Environ())
}

// sshArguments reads none of the user's configuration: the guest is a student's, and
// must be offered no agent, key, display or port of the admin's.
func sshArguments(user, hostname, instance, keys string, proxy []string) []string {
	argv := []string{"ssh", "-F", os.DevNull, "-a", "-x", "-l", user}
	for _, option := range []string{
		"ProxyCommand=" + shellWords(proxy),
		`UserKnownHostsFile="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(keys) + `"`,
		"GlobalKnownHostsFile=" + os.DevNull, "HostKeyAlias=" + instance, "StrictHostKeyChecking=accept-new", "CheckHostIP=no",
		"PreferredAuthentications=password,keyboard-interactive", "NumberOfPasswordPrompts=1", "IdentityFile=none", "IdentityAgent=none",
		"ConnectTimeout=60", "ServerAliveInterval=15", "LogLevel=ERROR",
	} {
		argv = append(argv, "-o", strings.ReplaceAll(option, "%", "%%"))
	}
	return append(argv, "--", hostname)
}
