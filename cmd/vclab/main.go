// Command vclab runs university virtual computing labs on libvirt hosts.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"vclab/internal/bench"
)

// exitCode ends the program once all that there is to say has been said.
type exitCode int

const (
	exitFailed  exitCode = 1
	exitHeld    exitCode = 3
	exitPending exitCode = 4
)

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

func main() {
	bench.TakeOver()
	answerSSH()
	os.Exit(run())
}

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	a := &app{stdout: os.Stdout, stderr: os.Stderr}
	ctx, stopAtHangUp := a.untilHangUp(ctx)
	defer stopAtHangUp()
	err := rootCommand(a).ExecuteContext(ctx)
	var code exitCode
	switch {
	case err == nil:
		return 0
	case errors.As(err, &code):
		return int(code)
	case ctx.Err() != nil:
		fmt.Fprintln(os.Stderr, "vclab: interrupted")
	default:
		printError(os.Stderr, err)
	}
	return int(exitFailed)
}

// untilHangUp returns a context that SIGHUP ends, unless a verb has another use for that signal.
func (a *app) untilHangUp(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	go func() {
		for range hangUps {
			if reload := a.reload.Load(); reload != nil {
				(*reload)()
			} else {
				cancel()
			}
		}
	}()
	return ctx, func() {
		signal.Stop(hangUps)
		close(hangUps)
		cancel()
	}
}

func rootCommand(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "vclab",
		Short: "Run virtual computing labs on libvirt hosts",
		Long: `vclab gives every student in a class their own VMs on your libvirt hosts.
Describe hosts, images and labs in lab.toml, then run vclab apply.

Exit codes: 0 done; 1 failed, or bad input; 3 partly done, or something is held;
4 changes are pending (plan --check).`,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(*cobra.Command, []string) error {
			if a.deadline <= 0 {
				return errors.New("--deadline must be more than 0s")
			}
			return nil
		},
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see %s --help)", err, cmd.CommandPath())
	})
	flags := root.PersistentFlags()
	flags.StringVarP(&a.config, "config", "c", cmp.Or(os.Getenv("VCLAB_CONFIG"), "lab.toml"), "the lab.toml `file`; also set by VCLAB_CONFIG")
	durationFlag(flags, &a.deadline, "deadline", 5*time.Second, "how long a host has to answer")
	flags.BoolVarP(&a.verbose, "verbose", "v", false, "log each event to stderr")

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, c := range commands {
			c.GroupID = title
			root.AddCommand(c)
		}
	}
	cobra.EnableCommandSorting = false
	group("Begin", a.demoCommand(), a.initCommand(), a.doctorCommand(), a.validateCommand(), a.versionCommand())
	group("Converge", a.planCommand(), a.applyCommand(), a.serveCommand(), a.pauseCommand(), a.resumeCommand())
	group("Look", a.inventoryCommand(), a.statusCommand(), a.explainCommand(), a.capacityCommand(), a.queueCommand(), a.eventsCommand(), a.reportCommand())
	group("Act on LAB[/SEAT[/MACHINE]]", a.startCommand(), a.stopCommand(), a.extendCommand(), a.consoleCommand(), a.sshCommand(), a.accessCommand(), a.moveCommand())
	group("Teach", a.resetCommand(), a.snapshotCommand(), a.runCommand(), a.handoutCommand(), a.collectCommand(), a.exportCommand(), a.importCommand())
	group("Hosts and images", a.hostCommand(), a.rebalanceCommand(), a.imageCommand())
	group("Recover", a.trashCommand(), a.purgeCommand(), a.recoverCommand())
	group("Measure", a.packCommand(), a.simulateCommand(), a.benchCommand())
	a.completeNames(root)
	return root
}
