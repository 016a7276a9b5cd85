package roster

import (
	"fmt"
	"slices"
	"strings"
)

// layout is what each column of a table is for.
type layout struct {
	header  row
	columns []column // those with a use, from the left
	id      column
	team    int  // -1 for none
	named   bool // the admin chose id
	plain   bool // there is a single column and no header
}

type column struct {
	index   int
	meaning meaning
	rank    int
	// byContent is set if the header is missing or not in a known language.
	byContent bool
}

func newLayout(header row, body []row, opts Options) (layout, *Error) {
	l := layout{header: header, team: -1, named: opts.Column != ""}
	width := len(header.cells)
	if width == 0 {
		for _, r := range body {
			width = max(width, len(r.cells))
		}
	}
	for i := range width {
		c := column{index: i}
		c.meaning, c.rank = meaningOf(header.cell(i))
		if c.meaning == unknown && holdsAddresses(body, i) {
			c.meaning, c.rank, c.byContent = address, 1, true
		}
		if c.meaning == unknown && len(header.cells) > 0 && holdsStatuses(body, i) {
			c.meaning, c.byContent = status, true
		}
		if c.meaning != unknown && c.meaning != aside {
			l.columns = append(l.columns, c)
		}
	}
	var err *Error
	if opts.TeamColumn != "" {
		if l.team, err = l.find(opts.TeamColumn, "team_column"); err != nil {
			return l, err
		}
	}
	if index, ok := soleColumn(body); ok && len(header.cells) == 0 {
		l.plain, l.id = true, column{index: index, meaning: login}
		l.columns = []column{l.id}
		return l, nil
	}
	if l.named {
		return l, l.name(opts.Column)
	}
	return l, l.choose(body)
}

// holdsAddresses is whether most of a column is addresses. One in a column of
// remarks must not change which column gives the ids.
func holdsAddresses(body []row, i int) bool {
	addresses, rows := 0, 0
	for _, r := range body[:min(len(body), headerDepth)] {
		if isAddress(r.cell(i)) {
			addresses++
			rows++
		} else if n, _ := r.filled(); r.cell(i) != "" || addresses > 0 && n > 1 {
			rows++
		}
	}
	return addresses > 0 && 2*addresses >= rows
}

// holdsStatuses is whether a column has nothing but words for enrolment, some of
// them for staying. A column of remarks that only says "dropped" is not one.
func holdsStatuses(body []row, i int) bool {
	staying := false
	for _, r := range body[:min(len(body), headerDepth)] {
		switch p := phraseOf(r.cell(i)); {
		case p.is("|enrolled|registered|active|activo|matriculado|inscrito|actif|inscrit|aktiv|angemeldet|"):
			staying = true
		case p != "" && !p.is(goneWords):
			return false
		}
	}
	return staying
}

// soleColumn finds the one column of a plain list, which may have a title and a total.
func soleColumn(body []row) (int, bool) {
	index := -1
	for _, r := range body {
		n, first := r.filled()
		c := r.cell(first)
		if isLabel(c) || strings.HasPrefix(c, "# ") || index < 0 && n == 1 && strings.Contains(c, " ") && !isAddress(c) {
			continue
		}
		if n > 1 || index >= 0 && first != index {
			return 0, false
		}
		index = first
	}
	return max(index, 0), true
}

func (l *layout) find(header, key string) (int, *Error) {
	var exact, alike []int
	for i, c := range l.header.cells {
		if fold(c) == fold(header) {
			exact = append(exact, i)
		} else if sameHeader(c, header) {
			alike = append(alike, i)
		}
	}
	if len(exact) == 0 {
		exact = alike
	}
	switch len(exact) {
	case 0:
		return 0, refuse(l.header.line, "has no column %q; correct %s%s", header, key, l.offer())
	case 1:
		return exact[0], nil
	}
	return 0, refuse(l.header.line, "has more than one column %q; rename or remove one", header)
}

func (l *layout) offer() string {
	var names []string
	for _, c := range l.header.cells {
		if c != "" && len(names) < 12 {
			names = append(names, fmt.Sprintf("%q", clip(c)))
		}
	}
	if len(names) == 0 {
		return " (the file has no header)"
	}
	return " (the header has " + strings.Join(names, ", ") + ")"
}

func (l *layout) name(header string) *Error {
	index, err := l.find(header, "roster_column")
	l.id = column{index: index, meaning: login}
	if at := slices.IndexFunc(l.columns, func(c column) bool { return c.index == index }); at < 0 {
		l.columns = append(l.columns, l.id)
	} else if l.columns[at].meaning.identifies() {
		l.id = l.columns[at]
	}
	return err
}

// choose goes by meaning, never by which column is complete today: that would
// rename every seat on the day a student without a login enrols.
func (l *layout) choose(body []row) *Error {
	candidates := slices.DeleteFunc(slices.Clone(l.columns), func(c column) bool { return !c.meaning.identifies() })
	if len(candidates) == 0 {
		return refuse(max(l.header.line, body[0].line),
			"no column of logins, addresses or student numbers was recognised; name its header with roster_column, adding one if there is none")
	}
	order := func(a, b column) int {
		return slices.Compare([]int{int(a.meaning), a.rank}, []int{int(b.meaning), b.rank})
	}
	l.id = slices.MinFunc(candidates, order)
	for _, rival := range candidates {
		differs := func(r row) bool {
			a, b := r.cell(l.id.index), r.cell(rival.index)
			return ID(a) != ID(b) && a != l.title(l.id)
		}
		if rival != l.id && order(rival, l.id) == 0 && slices.ContainsFunc(body, differs) {
			return refuse(l.header.line, "columns %q and %q could each give the ids; name one with roster_column", l.describe(l.id), l.describe(rival))
		}
	}
	return nil
}

func (l *layout) title(c column) string { return l.header.cell(c.index) }

func (l *layout) describe(c column) string {
	if title := l.title(c); title != "" {
		return clip(title)
	}
	return fmt.Sprint(c.index + 1)
}

// value returns the first thing that a row has under a meaning.
func (l *layout) value(r row, m meaning) string {
	for _, c := range l.columns {
		if c.meaning == m && r.cell(c.index) != "" {
			return r.cell(c.index)
		}
	}
	return ""
}
