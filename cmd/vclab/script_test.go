package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"vclab": main})
}

// The scripts need no host: each URI in them names a socket that does not exist.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			return os.WriteFile(filepath.Join(env.WorkDir, "disk.raw"), make([]byte, 1<<20), 0o600)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "json": sameJSON, "expand": expand},
	})
}

// exits CODE PROGRAM ARGUMENT... is exec with an exact exit code.
func exits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: exits CODE PROGRAM ARGUMENT...")
	}
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// json PATH VALUE compares a part of the JSON on stdout, such as labs.intro.seats, with its compact form.
func sameJSON(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 2 {
		ts.Fatalf("usage: json PATH VALUE")
	}
	part := json.RawMessage(ts.ReadFile("stdout"))
	for key := range strings.SplitSeq(args[0], ".") {
		var fields map[string]json.RawMessage
		var items []json.RawMessage
		if i, err := strconv.Atoi(key); err == nil && json.Unmarshal(part, &items) == nil && i < len(items) {
			part = items[i]
		} else if json.Unmarshal(part, &fields) == nil && fields[key] != nil {
			part = fields[key]
		} else {
			ts.Fatalf("there is no %s in %s", key, part)
		}
	}
	got, err := json.Marshal(part)
	ts.Check(err)
	if string(got) != args[1] {
		ts.Fatalf("%s is %s, want %s", args[0], got, args[1])
	}
}

// expand FILE... puts the script's folder in place of $WORK.
func expand(ts *testscript.TestScript, negated bool, files []string) {
	if negated || len(files) == 0 {
		ts.Fatalf("usage: expand FILE...")
	}
	for _, file := range files {
		ts.Check(os.WriteFile(ts.MkAbs(file), []byte(strings.ReplaceAll(ts.ReadFile(file), "$WORK", ts.Getenv("WORK"))), 0o600))
	}
}

func TestEveryVerbHasExamplesThatParse(t *testing.T) {
	var check func(*cobra.Command)
	check = func(parent *cobra.Command) {
		for _, verb := range parent.Commands() {
			if verb.Example == "" {
				t.Errorf("%s has no example", verb.CommandPath())
			}
			for example := range strings.Lines(verb.Example) {
				words := strings.Fields(example[:strings.IndexAny(example+"#", "#>")])
				cmd, rest, err := rootCommand(&app{}).Find(words[1:])
				if err == nil {
					err = errors.Join(cmd.ParseFlags(rest), cmd.ValidateArgs(cmd.Flags().Args()))
				}
				if err != nil {
					t.Errorf("%s: %v", strings.TrimSpace(example), err)
				}
			}
			check(verb)
		}
	}
	check(rootCommand(&app{}))
}
