package report

// New is the report of a whole history.
func New(h History, s Scope) Report {
	d, labs := NewDraft(h, s), map[string][]Boot{}
	for _, b := range h.Boots {
		labs[b.Lab] = append(labs[b.Lab], b)
	}
	for name, boots := range labs {
		d.Add(name, boots)
	}
	return d.Report()
}
