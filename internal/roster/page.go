package roster

import (
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// readPage reads the HTML tables that some registries name .xls. It uses the
// tokeniser, because the parser would silently close a table that was cut off.
func readPage(text string, opts Options) (Roster, *Error) {
	p := page{line: 1}
	for z := html.NewTokenizer(strings.NewReader(text)); z.Next() != html.ErrorToken; {
		breaks := strings.Count(string(z.Raw()), "\n")
		if err := p.take(z.Token()); err != nil {
			return Roster{}, err
		}
		p.line += breaks
	}
	if len(p.open) > 0 {
		return Roster{}, refuse(p.line, "ends inside a table, so it is cut off; export it again, or save it as CSV")
	}
	r, found, err := firstRoster(p.done, opts, false)
	if !found {
		return Roster{}, refuse(0, "is a web page with no class list, probably a sign-in or error page; sign in and export the list again as CSV")
	}
	return r, err
}

type page struct {
	budget
	line   int
	script bool         // the next text is not shown
	open   []*pageTable // innermost last
	done   []grid
}

type pageTable struct {
	grid
	row    row
	text   strings.Builder
	inCell bool
	width  int         // of the open cell
	height int         // likewise
	taken  map[int]int // for a column, how many more rows a cell above covers
}

func (p *page) take(token html.Token) *Error {
	opens := token.Type == html.StartTagToken || token.Type == html.SelfClosingTagToken
	hidden := p.script
	p.script = opens && (token.DataAtom == atom.Script || token.DataAtom == atom.Style)
	switch {
	case token.DataAtom == atom.Input && strings.EqualFold(attribute(token, "type"), "password"):
		return refuse(0, "is a sign-in page, not a class list; sign in and export the list again")
	case token.DataAtom == atom.Table && opens:
		if len(p.open)+len(p.done) == maxSheets {
			return tooMuch(p.line, maxSheets, "tables")
		}
		p.open = append(p.open, &pageTable{taken: map[int]int{}})
		return nil
	case len(p.open) == 0:
		return nil
	}
	t := p.open[len(p.open)-1]
	switch token.DataAtom {
	case atom.Table:
		err := p.endRow(t)
		p.open, p.done = p.open[:len(p.open)-1], append(p.done, t.grid)
		return err
	case atom.Tr:
		return p.endRow(t)
	case atom.Td, atom.Th:
		t.endCell()
		if len(t.row.cells) > maxColumns {
			return tooMuch(p.line, maxColumns, "columns")
		}
		if len(t.row.cells) == 0 {
			t.row.line = p.line
		}
		t.inCell, t.width, t.height = opens, span(token, "colspan"), span(token, "rowspan")
	case atom.Br, atom.P, atom.Div:
		t.text.WriteByte(' ')
	}
	if token.Type == html.TextToken && t.inCell && !hidden {
		t.text.WriteString(token.Data)
	}
	return nil
}

func (t *pageTable) endCell() {
	if !t.inCell {
		return
	}
	for t.taken[len(t.row.cells)] > 0 {
		t.taken[len(t.row.cells)]--
		t.row.cells = append(t.row.cells, "")
	}
	text := strings.Join(strings.Fields(t.text.String()), " ")
	for range t.width {
		t.taken[len(t.row.cells)] = t.height - 1
		t.row.cells = append(t.row.cells, text)
		text = ""
	}
	t.text.Reset()
	t.inCell = false
}

func (p *page) endRow(t *pageTable) *Error {
	t.endCell()
	r := t.row
	t.row = row{}
	if len(r.cells) == 0 {
		return nil
	}
	for i := len(r.cells); ; i++ {
		left, known := t.taken[i]
		if !known {
			break
		}
		t.taken[i] = max(left-1, 0)
		p.cells++
	}
	return p.add(&t.grid, r.line, r.cells)
}

func attribute(token html.Token, name string) string {
	for _, a := range token.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

func span(token html.Token, name string) int {
	n, _ := strconv.Atoi(attribute(token, name))
	return min(max(n, 1), maxColumns)
}
