package roster

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const hash = "ffeeddccbbaa99887766554433221100ffeeddcc"

// summary is "column: ids", with each student's teams in brackets.
func summary(r Roster) string {
	s := r.Column + ":"
	for _, p := range r.People {
		s += " " + p.ID
		if len(p.Teams) > 0 {
			s += fmt.Sprintf("%q", p.Teams)
		}
	}
	return s
}

var readable = []struct{ name, text, want string }{
	{"gradebook", "Student,ID,SIS Login ID,Login lab (7)\n,,,Manual Posting\n  Points Possible,,,5\n\"A, B\",11,s1001,4\n\"Student, Test\",19," + hash + ",\n", "SIS Login ID: s1001"},
	{"translated gradebook", "Alumno;ID;ID de inicio de sesión de SIS\nPuntos posibles;;\nA, B;11;s1001\nprueba, Estudiante de;19;" + hash + "\n", "ID de inicio de sesión de SIS: s1001"},
	{"login before address", "Email,OrgDefinedId,Username\na.b@example.edu,#01,#S1001\n", "Username: s1001"},
	{"address before number", "ID,Advisor Email,Campus E-mail\n01,t2001@example.edu,s1001@example.edu\n", "Campus E-mail: s1001"},
	{"not another site's login", "github_username,identifier\nx,s1001\n,s1002\n", "identifier: s1001 s1002"},
	{"unknown language", "Sukunimi,Etunimi,Osoite,T1\nPäivä,,,1.1.\nA,B,s1001@example.edu,3\n", "Osoite: s1001"},
	{"a remark moves no column", "ID,Misc\n01,\n02,x@example.edu\n03,late\n04,late\n", "ID: 01 02 03 04"},
	{"titles and footers", "Class list\nInstructor Email,t2001@example.edu\n\nName,ID\nA,0001\nName,ID\nB,0002\n,\nTotal,2\nPage 1 of 1\n", "ID: 0001 0002"},
	{"footer under the ids", "Login,Mark\ns1001,4\nAverage,4\nTotal: 1\n", "Login: s1001"},
	{"sep line and CR", "sep=|\rNAME|USER NAME\rA, B|s1001\r", "USER NAME: s1001"},
	{"wrapped zeros", "ID,Name\n=\"007\",A\n'008,B \"C\" D\n", "ID: 007 008"},
	{"bad bytes in a name", "Login;Name\ns1001;\xd6\n", "Login: s1001"},
	{"statuses", "ID,Reg Status\n01,**Web Registered**\n02,Drop/Delete\n03,Not Enrolled\n04,\"Registered, drop pending\"\n05,Dropped\n05,Enrolled\n", "ID: 01 04 05"},
	{"availability and previews", "Username\tAvailability\ns1001\tYes\ns1002\tNo\nt2001_previewuser\tYes\n", "Username: s1001"},
	{"status by content", "ID,Stand,Misc\n01,Aktiv,dropped\n02,Abgemeldet,\n", "ID: 01"},
	{"marks first", "T1,Email,Last name\n10,,Points\n7,s1001@example.edu,A\n", "Email: s1001"},
	{"roles", "Login,Role\ns1001,Student\nt2001,Teacher\ns1002,\"Student, TA\"\n", "Login: s1001 s1002"},
	{"words in names and comments", "Last name,First name,Login,Comment\nStudent,Test,s1001,\nTotal,A,s1002,Withdrawn\nDropped,Preview,s1003,inactive\n", "Login: s1001 s1002 s1003"},
	{"plain list", "# week 1\ns1001\n\nS1002@example.edu\ns1001", ": s1001 s1002"},
	{"plain words", "aa\nmean\nb", ": aa mean b"},
	{"addresses without a header", "A,s1001@example.edu\nB,s1002@example.edu\n", ": s1001 s1002"},
	{"page", "<table><tr><td colspan=2>List<tr><th>Name<th>ID<tr><td rowspan=2>A<td>&nbsp;01<tr><td><b>0</b>2</table>", "ID: 01 02"},
}

func TestExportsGiveTheirIDs(t *testing.T) {
	for _, c := range readable {
		forms := []string{c.text, "\ufeff" + strings.ReplaceAll(c.text, "\n", "\r\n")}
		if wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(c.text); err == nil {
			forms = append(forms, wide)
		}
		for i, text := range forms {
			if r, err := Read([]byte(text), Options{}); err != nil || summary(r) != c.want {
				t.Errorf("%s, form %d: got %q, %v; want %q", c.name, i, summary(r), err, c.want)
			}
		}
	}
}

var refused = []struct {
	text  string
	line  int
	cause string
}{
	{" \n", 0, "is empty"},
	{"Name,Login\n", 0, "no students"},
	{"Login,Status\ns1001,Withdrawn\n", 0, "no students but"},
	{"Name,Login,Section\nA,s1001,X\nB,s10", 3, "cut off"},
	{"Name,Login\nA,s1001\nB,s10", 3, "cut off"},
	{"s1001@example.edu\ns1002@example.ed", 2, "cut off"},
	{"Login,Name\ns1001,\"A\ns1002,B\n", 2, "not closed"},
	{"Name,Email\nA,s1001@example.edu\nB,\n", 3, "nothing in column"},
	{"Last name,First name,Email\nA,B,s1001@example.edu\nTotal,C,\n", 3, "nothing in column"},
	{"Name,Email\nA,s1001@example.edu\nB C;7;s1002@example.edu\n", 3, "nothing in column"},
	{"Email\ns1001@example.edu\ns1001@example.org\n", 3, "line 2 would both"},
	{"Login,ID\ns1001,01\ns1001,02\n", 3, "line 2 would both"},
	{"ID\n9.00E+05\n", 2, "spreadsheet"},
	{"Name,ID\nA,900001\nYhteensä,1\n", 3, "like a count"},
	{"Osoite,Sukunimi,Etunimi\ns1001@example.edu,A,B\n,C,D\n", 3, "nothing in column"},
	{"ID\n900001.0\n", 2, "spreadsheet"},
	{"Login\ns\xe91\n", 2, "UTF-8"},
	{"Name,Login,Mark\nA,s1001,\nB,C,s1002,\n", 3, "4 cells"},
	{"Email,Campus Email\na@example.org,s1001@example.edu\n", 1, "could each"},
	{"A,s1001\nName,Login\nB,s1002\n", 1, "above the header"},
	{"Name,Login\nA,s1001\nID,Name\n02,B\n", 3, "second table"},
	{"Name,Mark\nA,3\n", 1, "roster_column"},
	{"Kennung\ns1001\n", 1, "could be an id"},
	{"Forbidden", 1, "could be an id"},
	{"s1001\n#s1002\n", 2, "only some"},
	{"s1001\ns1002 (late)\n", 2, "not a login"},
	{`{"error": 401}`, 0, "JSON"},
	{"<html><table><tr><td>Username<td><input type=password></table>", 0, "is a sign-in page"},
	{"<!doctype html><p>Redirecting", 0, "web page"},
	{"<table><tr><th>ID\n<tr><td>01", 2, "cut off"},
	{"\xd0\xcf\x11\xe0", 0, "save it as CSV"},
	{"PK\x03\x04", 0, "damaged"},
}

func wantRefusal(t *testing.T, data []byte, line int, cause string) {
	t.Helper()
	r, err := Read(data, Options{})
	if e, ok := errors.AsType[*Error](err); !ok || e.Line != line || !strings.Contains(e.Cause, cause) {
		t.Errorf("%.70q: got %.70q, %v; want line %d, %q", data, summary(r), err, line, cause)
	}
}

func TestDoubtfulFilesAreRefused(t *testing.T) {
	for _, c := range refused {
		wantRefusal(t, []byte(c.text), c.line, c.cause)
	}
}

func TestTextOverALimitIsRefused(t *testing.T) {
	wantRefusal(t, make([]byte, MaxFileSize+1), 0, "16 MiB")
	wantRefusal(t, []byte(strings.Repeat("1\n", maxRows+1)), maxRows+1, "100000 rows")
	wantRefusal(t, []byte("ID,Name\n1"+strings.Repeat(",", maxColumns)), 2, "2000 columns")
	wantRefusal(t, []byte("<table><tr>"+strings.Repeat("<td colspan=999>", 9)), 1, "2000 columns")
}

func TestOptions(t *testing.T) {
	const text = "ID,Email,Groups,Team\n01,s1001@example.edu,\"A, B\",\"A, B\"\n02,s1002@example.edu,,\n03,,,\n"
	for want, opts := range map[string]Options{
		"ID: 01 02 03":                {Column: "id"},
		"ID: 02 03":                   {Column: "id", Exclude: []string{"S1001@example.edu", "gone"}},
		"Email: s1002":                {Exclude: []string{"s1001", "03", "s1002@example.org"}},
		`Email: s1001["A" "B"] s1002`: {TeamColumn: "GROUPS", Exclude: []string{"03"}},
		`Email: s1001["A, B"] s1002`:  {TeamColumn: "team", Exclude: []string{"03"}},
	} {
		if r, err := Read([]byte(text), opts); err != nil || summary(r) != want {
			t.Errorf("%+v: got %q, %v; want %q", opts, summary(r), err, want)
		}
	}
	if _, err := Read([]byte(text), Options{Column: "login"}); err == nil || !strings.Contains(err.Error(), `the header has "ID", "Email"`) {
		t.Errorf("a missing column gave %v", err)
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range readable {
		f.Add([]byte(c.text), "")
	}
	for _, c := range refused {
		f.Add([]byte(c.text), "id")
	}
	f.Fuzz(func(t *testing.T, data []byte, column string) {
		r, err := Read(data, Options{Column: column})
		if (err == nil) != (len(r.People) > 0) {
			t.Fatalf("got %d students and %v", len(r.People), err)
		}
		seen := map[string]bool{"": true}
		for _, p := range r.People {
			if seen[p.ID] || strings.Contains(p.ID, "@") {
				t.Fatalf("id %q is empty, repeated or an address", p.ID)
			}
			seen[p.ID] = true
		}
	})
}

func BenchmarkRead(b *testing.B) {
	for _, n := range []int{1_000, 10_000} {
		rows := [][]any{{"Name", "ID", "Email", "Status", "Mark"}}
		text := []byte("Name,ID,Email,Status,Mark\n")
		for i := range n {
			rows = append(rows, []any{"A B", i, fmt.Sprintf("s%d@example.edu", i), "Enrolled", 7})
			text = fmt.Appendf(text, "%s,%d,%s,%s,%d\n", rows[i+1]...)
		}
		for i, data := range [][]byte{text, save(b, workbook(b, rows))} {
			b.Run(fmt.Sprint([]string{"csv/", "xlsx/"}[i], n), func(b *testing.B) {
				for b.Loop() {
					if r, err := Read(data, Options{}); len(r.People) != n {
						b.Fatal(len(r.People), err)
					}
				}
			})
		}
	}
}
