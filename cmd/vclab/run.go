package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"vclab/internal/guest"
	"vclab/inventory"
)

type runOptions struct {
	tourOptions
	output memorySize
	stdin  string
}

func (a *app) runCommand() *cobra.Command {
	o := runOptions{output: memorySize(guest.DefaultOutput)}
	cmd := &cobra.Command{
		Use:   "run LAB[/SEAT[/MACHINE]]... -- COMMAND...",
		Short: "Run a command in every machine, and group the results",
		Long: `Run a command as root in each machine, through its guest agent, and group equal results.
One word is a line for the guest's shell; several are a program and its arguments.
Machines that are not running are woken as room allows, and put back afterwards.
The exit code is 0 if it succeeded everywhere, 1 if it ran nowhere, and otherwise 3.`,
		Example: "  vclab run intro -- uname -r\n  vclab run net101 --running -- 'ip route | grep default'\n  vclab run intro --stdin check.sh --json -- sh",
		RunE:    func(cmd *cobra.Command, args []string) error { return a.runEverywhere(cmd, args, o) },
	}
	o.flags(cmd, guest.DefaultTimeout)
	cmd.Flags().Var(&o.output, "max-output", "how much to keep of each machine's stdout, and of its stderr")
	cmd.Flags().StringVar(&o.stdin, "stdin", "", "give each command this `file` as input; - is vclab's own")
	return a.changes(a.withJobs(cmd, &o))
}

type ranJSON struct {
	callJSON
	// Exit is null unless the command ran to its end.
	Exit      *int    `json:"exit_code"`
	Stdout    string  `json:"stdout"`
	Stderr    string  `json:"stderr"`
	Seconds   float64 `json:"duration_s"`
	TimedOut  bool    `json:"timed_out"`
	Truncated bool    `json:"truncated"`
}

func (a *app) runEverywhere(cmd *cobra.Command, args []string, o runOptions) error {
	dash := cmd.ArgsLenAtDash()
	if dash < 1 || dash == len(args) {
		return fmt.Errorf("usage: %s", cmd.UseLine())
	}
	c, err := o.command(args[dash:])
	if err != nil {
		return err
	}
	calls, err := goRound(a, cmd, args[:dash], o.tourOptions, errand[guest.Result]{
		kind: "run", detail: commandText(args[dash:]),
		work: func(ctx context.Context, h held, g guest.Guest) (guest.Result, error) {
			own := c
			own.Env = []string{"VCLAB_LAB=" + h.pod.Lab, "VCLAB_SEAT=" + h.pod.Seat, "VCLAB_MACHINE=" + h.machine.Name, "VCLAB_USER=" + h.pod.User}
			return g.Exec(ctx, own)
		},
	})
	if err != nil {
		return err
	}
	return printTour(a, calls, o.judge, func(c call[guest.Result]) ranJSON {
		r := c.result
		out := ranJSON{c.json(), nil, string(r.Stdout), string(r.Stderr), roundSeconds(r.Took), r.TimedOut && c.reached(), r.Truncated}
		if c.reached() && !r.TimedOut {
			out.Exit = &r.Exit
		}
		return out
	})
}

func (o runOptions) command(words []string) (guest.Command, error) {
	c := guest.Command{Argv: words, Timeout: o.timeout, Output: inventory.Bytes(o.output)}
	if len(words) == 1 {
		c.Argv, c.Line = nil, words[0]
	}
	if c.Output <= 0 || c.Output > guest.MaxOutput {
		return c, fmt.Errorf("--max-output must be from 1 B to %s; for more, write a file and use vclab collect", guest.MaxOutput)
	}
	if o.stdin == "" {
		return c, nil
	}
	input, err := os.Stdin, error(nil)
	if o.stdin != "-" {
		if input, err = os.Open(o.stdin); err != nil {
			return c, err
		}
		defer input.Close()
	}
	if c.Stdin, err = io.ReadAll(io.LimitReader(input, int64(guest.MaxStdin)+1)); inventory.Bytes(len(c.Stdin)) > guest.MaxStdin {
		err = fmt.Errorf("--stdin takes at most %s; for more, use vclab handout", guest.MaxStdin)
	}
	return c, err
}

func (o runOptions) judge(r guest.Result) finding {
	f := finding{r.OK(), fmt.Sprintf("exit code %d", r.Exit), string(r.Stdout), string(r.Stderr)}
	if r.TimedOut {
		f.Outcome = fmt.Sprintf("killed after %s", o.timeout)
	}
	if r.Truncated {
		f.Outcome += fmt.Sprintf(", with its output cut at %s", inventory.Bytes(o.output))
	}
	return f
}

// commandText keeps the words apart, for the events.
func commandText(words []string) string {
	var shown []string
	for _, word := range words {
		if len(words) > 1 && (word == "" || strings.ContainsAny(word, " \t\n\"")) {
			word = strconv.Quote(word)
		}
		shown = append(shown, word)
	}
	return strings.Join(shown, " ")
}
