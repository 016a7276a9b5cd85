package chart

import (
	_ "embed" // the frame and the style sheets
	"html/template"
)

var (
	//go:embed frame.html
	frame string
	//go:embed page.css
	pageStyle string
	//go:embed chart.css
	style string
)

// PageStyle is the look that all of vclab's pages and their charts share. They are light or dark as the reader prefers.
func PageStyle() template.CSS { return template.CSS(pageStyle + style) }

// Page returns the template of a page that needs nothing else. Its source defines "title", "body" and
// the style sheet's "rules", and may call "table" with rows of text, of which the first is the header.
func Page(source string, funcs template.FuncMap) (*template.Template, error) {
	t, err := template.New("page").Funcs(template.FuncMap{"style": PageStyle}).Funcs(funcs).Parse(frame)
	if err != nil {
		return nil, err
	}
	return t.Parse(source)
}

// Style is the look of the charts alone, for a page that has its own.
func Style() template.CSS { return template.CSS(style) }
