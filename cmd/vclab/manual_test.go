package main

import (
	"bytes"
	"cmp"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"text/template"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// The manual's generators are tests, so that they are no part of the program.
var (
	update  = flag.Bool("update", false, "write docs/cli.md")
	manDir  = flag.String("man", "", "keep the man pages in this `folder`")
	manDate = flag.String("man-date", "2027-01-01", "the man pages' `date`")
)

// verbs returns every verb, each followed by those under it.
func verbs() []*cobra.Command { return under(rootCommand(&app{})) }

func under(parent *cobra.Command) (all []*cobra.Command) {
	for _, verb := range parent.Commands() {
		all = append(append(all, verb), under(verb)...)
	}
	return all
}

func pageName(verb *cobra.Command) string { return strings.ReplaceAll(verb.CommandPath(), " ", "-") }

var (
	roffMarks = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "\n\n", "\n.PP\n", "\n.", "\n\\&.", "\n ", "\n.br\n")
	softBreak = regexp.MustCompile(`(\S)\n(\S)`)
)

func render[T reference | manPage](t *testing.T, name string, data T) []byte {
	t.Helper()
	parsed, err := template.New(name).Funcs(template.FuncMap{
		"page": pageName, "upper": strings.ToUpper,
		"roff":    func(text string) string { return roffMarks.Replace(strings.TrimSpace(text)) },
		"lines":   func(text string) []string { return strings.Split(text, "\n") },
		"oneLine": func(text string) string { return softBreak.ReplaceAllString(text, "$1 $2") },
	}).ParseFiles(filepath.Join("testdata", name))
	must(t, err)
	var out bytes.Buffer
	must(t, parsed.Execute(&out, data))
	return append(bytes.TrimSpace(out.Bytes()), '\n')
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type reference struct {
	Root  *cobra.Command
	Verbs []*cobra.Command
}

func TestReferenceIsWhatTheProgramSays(t *testing.T) {
	t.Setenv("VCLAB_CONFIG", "")
	t.Setenv("LIBVIRT_DEFAULT_URI", "")
	const path = "../../docs/cli.md"
	root := rootCommand(&app{})
	want := render(t, "cli.md.tmpl", reference{root, under(root)})
	if *update {
		must(t, os.WriteFile(path, want, 0o644))
	}
	if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
		t.Errorf("docs/cli.md is out of date (%v); run: go test ./cmd/vclab -run Reference -update", err)
	}
}

type manPage struct {
	*cobra.Command
	Date string
}

type option struct{ Spelling, Usage string }

// Options are as --help gives them, the verb's own first.
func (p manPage) Options() (all []option) {
	for _, flags := range []*pflag.FlagSet{p.LocalFlags(), p.InheritedFlags()} {
		for line := range strings.Lines(flags.FlagUsages()) {
			spelling, usage, _ := strings.Cut(strings.TrimSpace(line), "  ")
			all = append(all, option{spelling, usage})
		}
	}
	return all
}

func TestEveryVerbHasAManPageWithItsFlags(t *testing.T) {
	t.Setenv("VCLAB_CONFIG", "")
	t.Setenv("LIBVIRT_DEFAULT_URI", "")
	dir, root := cmp.Or(*manDir, t.TempDir()), rootCommand(&app{})
	root.InitDefaultCompletionCmd()
	for _, verb := range slices.Concat([]*cobra.Command{root}, under(root)) {
		page := render(t, "man.tmpl", manPage{verb, *manDate})
		verb.Flags().VisitAll(func(f *pflag.Flag) {
			if !f.Hidden && !regexp.MustCompile(`(?m)^\.B .*`+regexp.QuoteMeta(roffMarks.Replace("--"+f.Name))+`\b`).Match(page) {
				t.Errorf("the page of %s lacks --%s", verb.CommandPath(), f.Name)
			}
		})
		must(t, os.WriteFile(filepath.Join(dir, pageName(verb)+".1"), page, 0o644))
	}
}
