package jobs_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"vclab/internal/jobs"
	"vclab/internal/tabular"
)

const clean = "name,command,input,fetch,estimate\nZoë,\"echo \"\"a\"\"\",in/1,mark.txt,90\n007,make,,,\n"

func saved() map[string]string {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	return map[string]string{
		"clean":      clean,
		"windows":    "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"utf-16":     wide,
		"semicolons": "sep=;\nName;COMMAND;Hand in;Fetch;Estimate (min)\nZoë;echo \"a\";in/1;mark.txt;1,5\n007;make\n",
		"title":      "Job,week 3\n\n,estimate,job,cmd,folder,fetch,note\n,1m30s,Zoë,echo \"a\",in/1,mark.txt,late\n,,,\n,,007,make\n",
		"typed":      "name | command | input | fetch | length\n# first, the late ones\nZoë | echo \"a\" | in/1 | mark.txt | 1.5 min\n007 | make",
		"joined":     strings.Replace(clean, "007", "name,command,input,fetch,estimate\n007", 1),
	}
}

func TestFilesAsPeopleSaveThemReadAlike(t *testing.T) {
	want := []jobs.Job{{Name: "Zoë", Command: `echo "a"`, Input: "in/1", Fetch: "mark.txt", Estimate: 90 * time.Second}, {Name: "007", Command: "make"}}
	for name, text := range saved() {
		f, err := jobs.Read(strings.NewReader(text), false)
		for i := range f.Jobs {
			f.Jobs[i].Line = 0
		}
		if err != nil || !slices.Equal(f.Jobs, want) {
			t.Errorf("%s: got %v, %v", name, f.Jobs, err)
		}
	}
}

func TestNamesAloneWillDoWithACommandForAll(t *testing.T) {
	f, err := jobs.Read(strings.NewReader("Week 3\nname,fecth\na\nb\n"), true)
	if err != nil || len(f.Jobs) != 2 || !slices.Equal(f.Ignored, []string{"fecth"}) {
		t.Errorf("got %v, %v", f, err)
	}
}

var faults = map[string]string{
	"":                                "table: is empty",
	"PK\x03\x04\x00":                  "table: is not text",
	"a,make\n":                        "table:1: there is no header",
	"\ncommand\nmake\n":               "table:2: there is no column named name",
	"name\na\n":                       "table:1: there is no column named command",
	"name,job,command\n":              "table:1: two columns are named name",
	"name,command\n":                  "table:1: there are no jobs",
	clean + "a\n":                     "table:4: a has no command",
	clean + ",make\n":                 "table:4: the name is missing",
	clean + "ZOË,make\n":              "table:4: ZOË is also the name of the job on line 2",
	clean + "../a,make\n":             `table:4: the name "../a" cannot`,
	clean + "#N/A,make\n":             `table:4: the name "#N/A" cannot`,
	clean + "Zo\xeb,make\n":           "table:4: the row is not in UTF-8",
	clean + "a,make,,/\n":             "table:4: fetch is the whole disk",
	clean + "a,make,,,soon\n":         `table:4: the estimate "soon" is not a length`,
	clean + "a,make,,,-1\n":           `table:4: the estimate "-1" is not between`,
	clean + "a,make,,,\"1,500\"\n":    `table:4: "1,500" could be`,
	clean + "a,\"make\nb,make\n":      "table:4: a quotation mark",
	"name;command\na;cd x; make\n":    "table:2: there are 3 values under 2 headings",
	"name,command\na,echo \"x,y\" \n": "table:2: there are 3 values under 2 headings",
}

func TestAFaultNamesItsLineAndCause(t *testing.T) {
	for text, want := range faults {
		if _, err := jobs.Read(strings.NewReader(text), false); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestFilesOverTheLimitsAreRefused(t *testing.T) {
	var many strings.Builder
	for i := range 10_001 {
		fmt.Fprintln(&many, i)
	}
	for rows, want := range map[string]string{
		many.String():                "at most 10000 jobs",
		strings.Repeat("a", 65<<10):  "longer than 64 KiB",
		strings.Repeat("\n", 16<<20): "larger than 16 MiB",
	} {
		if _, err := jobs.Read(strings.NewReader("name\n"+rows), true); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, text := range saved() {
		f.Add(text)
	}
	for text := range faults {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := jobs.Read(strings.NewReader(text), false)
		if _, named := errors.AsType[*tabular.Error](err); named {
			return
		}
		if err != nil || len(file.Jobs) == 0 {
			t.Fatalf("got %v, %v", file, err)
		}
		for _, j := range file.Jobs {
			if filepath.Dir(filepath.Join("out", j.Name)) != "out" || j.Command == "" || j.Estimate < 0 {
				t.Fatalf("it accepted %+v", j)
			}
		}
	})
}
