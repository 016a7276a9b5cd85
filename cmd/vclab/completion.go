package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"vclab/internal/lab"
)

// completeNames has a verb, and those under it, complete the names in lab.toml. Its usage line says which go where.
func (a *app) completeNames(cmd *cobra.Command) {
	for _, verb := range cmd.Commands() {
		a.completeNames(verb)
	}
	if cmd.Flags().Lookup("host") != nil {
		_ = cmd.RegisterFlagCompletionFunc("host", func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			return a.complete("HOST", typed)
		}) // it fails only for a flag that is not there
	}
	if cmd.HasSubCommands() {
		return
	}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		names, how := a.complete(placeholder(cmd.Use, len(args)), typed)
		if len(names) == 0 && strings.HasSuffix(cmd.Use, " DIR") {
			how = cobra.ShellCompDirectiveDefault // it may follow a list of targets
		}
		return names, how
	}
}

// placeholder returns the word of a usage line that stands for an argument, counted from 0.
func placeholder(use string, n int) string {
	words := strings.Fields(use)[1:]
	for i, word := range words {
		if i == n || strings.Contains(word, "...") {
			return strings.TrimLeft(word, "[{")
		}
	}
	return ""
}

func (a *app) complete(word, typed string) ([]string, cobra.ShellCompDirective) {
	is := func(kind string) bool { return strings.HasPrefix(word, kind) }
	if is("FILE") || is("PATH") || is("DIR") {
		return nil, cobra.ShellCompDirectiveDefault
	}
	spec, _ := a.load() // a broken file offers nothing
	var names []string
	switch {
	case is("LAB"):
		names = targetNames(spec, min(strings.Count(typed, "/"), strings.Count(word, "/")))
	case is("HOST"):
		for _, h := range spec.Site.Hosts {
			names = append(names, h.Name)
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) })
	if slices.Sort(names); is("LAB") && strings.Count(typed, "/") < strings.Count(word, "/") {
		return names, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace // a slash may follow
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// targetNames lists the labs, the seats or the machines: those that have that many slashes.
func targetNames(spec lab.Spec, slashes int) (names []string) {
	for _, l := range spec.Labs {
		if slashes == 0 {
			names = append(names, l.Name)
			continue
		}
		for _, seat := range l.Seats {
			if slashes == 1 {
				names = append(names, l.Name+"/"+seat)
				continue
			}
			for _, m := range l.Machines {
				names = append(names, l.Name+"/"+seat+"/"+m.Name)
			}
		}
	}
	return names
}
