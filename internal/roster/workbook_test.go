package roster

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func workbook(t testing.TB, sheets ...[][]any) *excelize.File {
	t.Helper()
	book := excelize.NewFile()
	for i, rows := range sheets {
		name := fmt.Sprint("Sheet", i+1)
		_, err := book.NewSheet(name)
		must(t, err)
		for j, r := range rows {
			must(t, book.SetSheetRow(name, fmt.Sprint("A", j+1), &r))
		}
	}
	return book
}

func save(t testing.TB, book *excelize.File) []byte {
	t.Helper()
	out, err := book.WriteToBuffer()
	must(t, err)
	return out.Bytes()
}

// withSheet returns a workbook whose one sheet is the given XML.
func withSheet(t *testing.T, xml string) []byte {
	t.Helper()
	data := save(t, workbook(t))
	in, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	must(t, err)
	var buf bytes.Buffer
	out := zip.NewWriter(&buf)
	for _, part := range in.File {
		if part.Name != "xl/worksheets/sheet1.xml" {
			must(t, out.Copy(part))
			continue
		}
		w, err := out.Create(part.Name)
		must(t, err)
		_, err = io.WriteString(w, xml)
		must(t, err)
	}
	must(t, out.Close())
	return buf.Bytes()
}

func TestWorkbookGivesItsFirstRosterAsDisplayed(t *testing.T) {
	book := workbook(t, [][]any{{"Read me"}}, [][]any{{"Name", "ID"}, {"A", 1001}, {}, {"B", "001002"}, {"C", 123456789012}}, [][]any{{"ID"}, {9}})
	format := "000000"
	style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &format})
	must(t, err)
	must(t, book.SetCellStyle("Sheet2", "B2", "B2", style))
	if r, err := Read(save(t, book), Options{}); err != nil || summary(r) != "ID: 001001 001002 123456789012" {
		t.Errorf("got %q, %v", summary(r), err)
	}
}

func TestDamagedSheetIsNotPassedOver(t *testing.T) {
	book := workbook(t, [][]any{{"Name", "ID"}, {"A", 1}, {}, {"B"}}, [][]any{{"ID"}, {9}})
	wantRefusal(t, save(t, book), 4, "nothing in column")
}

func TestAbsurdWorkbooksAreRefusedInLittleMemory(t *testing.T) {
	const start, end = "<worksheet><sheetData>", "</sheetData></worksheet>"
	for _, c := range []struct {
		xml   string
		line  int
		cause string
	}{
		{strings.Repeat(" ", maxUnzipped+1), 0, "when unzipped"},
		{start + `<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>` + end, 1048576, "columns"},
		{start + `<row r="2000000000"><c><v>1</v></c></row>` + end, 0, "damaged"},
		{start + "<row>" + strings.Repeat("<c><v>1</v></c>", 50_000) + "</row>" + end, 0, "columns"},
		{start + "<row><c><v>1</v></c></row><row><c><v>2</v></c></row><row>", 0, "damaged"},
	} {
		data := withSheet(t, c.xml)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		wantRefusal(t, data, c.line, c.cause)
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; used > 16<<20 {
			t.Errorf("%s: allocated %d bytes", c.cause, used)
		}
	}
}
