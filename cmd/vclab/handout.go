package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"vclab/internal/guest"
)

// copyTimeout is the default for moving one machine's files.
const copyTimeout = 10 * time.Minute

func (a *app) handoutCommand() *cobra.Command {
	var o tourOptions
	var overwrite bool
	cmd := &cobra.Command{
		Use:   "handout LAB[/SEAT[/MACHINE]] FILE-OR-FOLDER... PATH",
		Short: "Copy files into a folder of every machine",
		Long: `Copy files and folders into the folder PATH of each machine, through its guest agent, for the
seat's user. A PATH that is not absolute starts at that user's home. A file that a student
has made or changed is kept, and named. Machines that are not running are woken and put back.`,
		Example: "  vclab handout intro week3 .\n  vclab handout net101 fixed/Makefile week3 --overwrite",
		Args:    arguments(3, -1),
		RunE:    func(cmd *cobra.Command, args []string) error { return a.handout(cmd, args, o, overwrite) },
	}
	o.flags(cmd, copyTimeout)
	cmd.Flags().BoolVar(&overwrite, "overwrite", false, "replace files that students have made or changed")
	return a.changes(cmd)
}

type handedJSON struct {
	callJSON
	*guest.Receipt
}

func (a *app) handout(cmd *cobra.Command, args []string, o tourOptions, overwrite bool) error {
	sources, path := args[1:len(args)-1], args[len(args)-1]
	if path == "" {
		return errors.New("PATH is empty; for the home folder, give a dot")
	}
	parcel, err := guest.Pack(sources...)
	if err != nil {
		return err
	}
	defer parcel.Close()
	detail := fmt.Sprintf("%s to %s", commandText(sources), path)
	if overwrite {
		detail += ", overwriting"
	}
	calls, err := goRound(a, cmd, args[:1], o, errand[guest.Receipt]{
		kind: "handout", detail: detail,
		work: func(ctx context.Context, h held, g guest.Guest) (guest.Receipt, error) {
			ctx, cancel := context.WithTimeout(ctx, o.timeout)
			defer cancel()
			return g.Put(ctx, parcel, guest.Place{Path: path, User: h.pod.User}, overwrite)
		},
	})
	if err != nil {
		return err
	}
	return printTour(a, calls, judgeReceipt, func(c call[guest.Receipt]) handedJSON {
		if !c.reached() {
			return handedJSON{callJSON: c.json()}
		}
		return handedJSON{c.json(), &c.result}
	})
}

func judgeReceipt(r guest.Receipt) finding {
	f := finding{OK: len(r.Kept)+len(r.Blocked) == 0, Outcome: count(len(r.Written), "file") + " written"}
	if len(r.Same) > 0 {
		f.Outcome += fmt.Sprintf(", %d there already", len(r.Same))
	}
	if !f.OK {
		f.Outcome += fmt.Sprintf(", %d not written", len(r.Kept)+len(r.Blocked))
	}
	var why strings.Builder
	for _, name := range r.Kept {
		fmt.Fprintf(&why, "%s: the student's differs; --overwrite replaces it\n", name)
	}
	for _, name := range r.Blocked {
		fmt.Fprintf(&why, "%s: a link, or something else of that name, is in the way\n", name)
	}
	f.Complaints = why.String()
	return f
}
