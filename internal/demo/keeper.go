package demo

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// keeperName is the name under which a binary that imports this package acts as a keeper.
const keeperName = "vclab-demo-keeper"

func init() {
	if len(os.Args) != 2 || os.Args[0] != keeperName {
		return
	}
	hosts, err := strconv.Atoi(os.Args[1])
	if err == nil {
		err = keep(hosts)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// keeper is a second copy of this program that owns a site's folder and processes. It clears
// them away when its input closes, which the kernel sees to even after a kill -9 of the first.
type keeper struct {
	stop func() error
}

// startKeeper returns once the daemons listen, with the folder that holds them.
func startKeeper(ctx context.Context, hosts int) (*keeper, string, error) {
	var stderr strings.Builder
	cmd := &exec.Cmd{
		Path:        "/proc/self/exe",
		Args:        []string{keeperName, strconv.Itoa(hosts)},
		Stderr:      &stderr,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true}, // a Ctrl-C is for the caller to handle
	}
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return nil, "", err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, "", err
	}
	if err := cmd.Start(); err != nil {
		return nil, "", fmt.Errorf("start the demo's keeper: %w", err)
	}
	k := &keeper{stop: sync.OnceValue(func() error {
		_ = lifeline.Close()
		err := cmd.Wait()
		if err != nil && stderr.Len() > 0 {
			return errors.New(strings.TrimSpace(stderr.String()))
		}
		return err
	})}

	detach := context.AfterFunc(ctx, func() { _ = lifeline.Close() })
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if !detach() {
		return nil, "", errors.Join(ctx.Err(), k.stop())
	}
	if err != nil {
		if cause := k.stop(); cause != nil {
			err = cause
		}
		return nil, "", fmt.Errorf("start the demo's hosts: %w", err)
	}
	return k, strings.TrimSpace(line), nil
}

// keep is the keeper's whole life. It prints the site's folder once the daemons listen.
func keep(hosts int) (err error) {
	ctx, release := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer release()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		cancel()
	}()

	if err := adoptOrphans(); err != nil {
		return err
	}
	// TMPDIR may be too long for socket addresses, or closed to nobody.
	dir := "/tmp/vclab-" + strings.ToLower(rand.Text()[:6])
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, killDescendants(), os.RemoveAll(dir)) }()

	if err := startHosts(ctx, dir, hosts); err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	fmt.Println(dir)
	reapUntil(ctx)
	return nil
}

func startHosts(ctx context.Context, dir string, hosts int) error {
	if os.Geteuid() == 0 {
		// Let nobody pass through to its hosts' folders.
		if err := os.Chmod(dir, 0o711); err != nil {
			return err
		}
	}
	for i := 1; i <= hosts; i++ {
		h := hostIn(dir, i)
		if err := h.create(i); err != nil {
			return fmt.Errorf("create %s: %w", h.name(), err)
		}
		if err := h.start(ctx); err != nil {
			return fmt.Errorf("start %s: %w", h.name(), err)
		}
	}
	return nil
}
