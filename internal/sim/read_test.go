package sim_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"vclab/internal/sim"
	"vclab/sched"
)

const clean = "arrival,burst\n0,1.5\n2.25,3\n"

func saved() map[string]string {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	return map[string]string{
		"clean":          clean,
		"windows":        "\ufeffArrival,BURST\r\n0,1.5\r\n2.25,3",
		"utf-16":         wide,
		"decimal commas": "sep=;\narrival;burst\n0;1,500\n2,25;3\n",
		"quoted":         "\"arrival\",\"burst\"\n\"0\",\"1,5\"\n\"2,25\",\"3\"\n",
		"title":          "Arrival and burst times,,\n\n,burst time,arrival time,note\n,1.5,0,x\n,,,\n,3,2.25\n",
		"units":          "arrival_s, Burst (ms)\n0, 1500\n# late\n2.25, 3e3\n",
		"spaces":         "arrival  burst\n0        1.5\n2.25     3\n",
		"joined":         "arrival,burst\n0,1.5\narrival,burst\n2.25,3\n",
	}
}

func TestFilesAsPeopleSaveThemReadAlike(t *testing.T) {
	want := []sim.Job{{Burst: 1500 * ms}, {Arrival: 2250 * ms, Burst: 3 * sec}}
	for name, text := range saved() {
		jobs, err := sim.Read(strings.NewReader(text))
		for i := range jobs {
			jobs[i].Line = 0
		}
		if err != nil || !slices.Equal(jobs, want) {
			t.Errorf("%s: got %v, %v", name, jobs, err)
		}
	}
}

var faults = map[string]string{
	"":                              "table: is empty",
	"PK\x03\x04\x00":                "table: is not text",
	"0,1\n":                         "table:1: there is no header",
	"\narrival,length\n0,1\n":       "table:2: there is no column named burst",
	"arrival,burst,Burst\n":         "table:1: two columns are named burst",
	"arrival,burst\n":               "table:1: there are no jobs",
	clean + "\n4\n":                 "table:5: burst is missing",
	clean + "4,NaN\n":               `table:4: burst is "NaN", which is not a plain number`,
	clean + "-4,1\n":                `table:4: arrival is "-4", which is negative`,
	clean + "#N/A,1\n":              `table:4: arrival is "#N/A"`,
	clean + "4,0\n":                 `table:4: burst is "0"`,
	clean + "4,1e999\n":             "table:4: burst is \"1e999\", which is more than 365 days",
	clean + "4,1,5\n":               "table:4: there are 3 values under 2 headings",
	clean + "4,\"1\n5,1\n":          "table:4: a quotation mark",
	"arrival;burst\n0;1,500\n":      `table:2: "1,500" could be 1500 or 1.500`,
	"arrival;burst\n0,5;1.500\n":    `table:2: "1.500" has a point`,
	"arrival,burst,slots\n0,1,.5\n": `table:2: slots is ".5"`,
	"arrival,burst,lab\n0,1,\xe9\n": "table:2: the lab's name is not in UTF-8",
}

func TestAFaultNamesItsLineAndCause(t *testing.T) {
	for text, want := range faults {
		if _, err := sim.Read(strings.NewReader(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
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
		jobs, err := sim.Read(strings.NewReader(text))
		if _, named := errors.AsType[*sim.LineError](err); named {
			return
		}
		if err == nil {
			err = sim.Config{Policy: sched.FCFS, Slots: sim.MaxSlots}.Check(jobs)
		}
		if err != nil {
			t.Fatal(err)
		}
	})
}
