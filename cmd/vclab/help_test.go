package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestEveryVerbHasAnExampleAndTheFlagsOfItsKind(t *testing.T) {
	looks := strings.Split("validate,plan,inventory,status,explain,capacity,queue,events,report,snapshot list,image list,trash list,pack,simulate,bench switch,version", ",")
	// These hold a terminal, or run until they are stopped.
	sessions := []string{"demo", "serve", "console", "ssh"}
	var check func(*cobra.Command)
	check = func(parent *cobra.Command) {
		for _, c := range parent.Commands() {
			verb := strings.TrimPrefix(c.CommandPath(), "vclab ")
			if check(c); c.Hidden {
				continue
			}
			if !strings.Contains(c.Example, c.CommandPath()) {
				t.Errorf("%s has no example", verb)
			}
			if c.HasSubCommands() || slices.Contains(sessions, verb) {
				continue
			}
			if c.Flag("json") == nil && verb != "init" {
				t.Errorf("%s has no --json", verb)
			}
			if changes := !slices.Contains(looks, verb) && verb != "apply"; changes != (c.Flag("yes") != nil) {
				t.Errorf("%s changes something: %t, but has --yes: %t", verb, changes, !changes)
			}
		}
	}
	check(rootCommand(&app{}))
}
