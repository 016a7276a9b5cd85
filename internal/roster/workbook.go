package roster

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"path"

	"github.com/xuri/excelize/v2"
)

const (
	maxParts     = 1_000
	maxElements  = 500_000 // of XML, apart from rows and cells
	maxCellBytes = 64 << 10
	maxDepth     = 100
)

func damagedWorkbook() *Error {
	return refuse(0, "is cut off, damaged or not an .xlsx workbook; export it again, or save it as CSV")
}

func readWorkbook(data []byte, opts Options) (Roster, *Error) {
	if err := checkArchive(data); err != nil {
		return Roster{}, err
	}
	grids, err := readSheets(data)
	if err != nil {
		return Roster{}, err
	}
	r, found, err := firstRoster(grids, opts, true)
	if !found {
		return Roster{}, refuse(0, "no visible sheet has a column of logins, addresses or student numbers; name one with roster_column")
	}
	return r, err
}

func readSheets(data []byte) (grids []grid, refusal *Error) {
	// A panic in excelize over one lab's file must not stop the other labs.
	defer func() {
		if recover() != nil {
			grids, refusal = nil, damagedWorkbook()
		}
	}()
	// With equal limits nothing is unpacked to temporary files.
	book, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{UnzipSizeLimit: maxUnzipped, UnzipXMLSizeLimit: maxUnzipped})
	if err != nil {
		return nil, damagedWorkbook()
	}
	defer book.Close()
	names := book.GetSheetList()
	if len(names) == 0 {
		return nil, damagedWorkbook()
	} else if len(names) > maxSheets {
		return nil, tooMuch(0, maxSheets, "sheets")
	}
	var b budget
	for _, name := range names {
		if visible, _ := book.GetSheetVisible(name); !visible {
			continue
		}
		g, err := readSheet(book, name, &b)
		if err != nil {
			err.Sheet = name
			return nil, err
		}
		grids = append(grids, g)
	}
	return grids, nil
}

// readSheet streams the cells as they are displayed, which keeps leading zeros.
func readSheet(book *excelize.File, name string, b *budget) (grid, *Error) {
	g := grid{sheet: name}
	rows, err := book.Rows(name)
	if err != nil {
		return g, damagedWorkbook()
	}
	for line := 1; rows.Next(); line++ {
		cells, err := rows.Columns()
		if err != nil {
			return g, damagedWorkbook()
		}
		if err := b.add(&g, line, cells); err != nil {
			return g, err
		}
	}
	if rows.Close() != nil {
		return g, damagedWorkbook()
	}
	return g, nil
}

// checkArchive bounds what excelize will build in memory. It also finds broken
// XML, which excelize takes for the end of the sheet.
func checkArchive(data []byte) *Error {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return damagedWorkbook()
	}
	if len(archive.File) > maxParts {
		return tooMuch(0, maxParts, "parts in a workbook")
	}
	// archive/zip fails a part that outgrows its declared size.
	left := uint64(maxUnzipped)
	for _, part := range archive.File {
		if part.UncompressedSize64 > left {
			return tooMuch(0, maxUnzipped>>20, "MiB when unzipped")
		}
		left -= part.UncompressedSize64
	}
	var c census
	for _, part := range archive.File {
		if err := c.take(part); err != nil {
			return err
		}
	}
	return nil
}

// census counts a workbook's XML elements.
type census struct{ cells, others int }

func (c *census) take(part *zip.File) *Error {
	in, err := part.Open()
	if err != nil {
		return damagedWorkbook()
	}
	defer in.Close()
	var depth, rowValues, cellBytes int
	for d := xml.NewDecoder(in); ; {
		token, err := d.Token()
		if err != nil {
			if errors.Is(err, io.EOF) || path.Ext(part.Name) != ".xml" {
				return nil
			}
			return damagedWorkbook()
		}
		switch t := token.(type) {
		case xml.EndElement:
			depth--
		case xml.CharData:
			cellBytes += len(bytes.TrimSpace(t))
		case xml.StartElement:
			depth++
			switch t.Name.Local {
			case "row":
				rowValues = 0
			case "v":
				rowValues++
			case "c":
				c.cells, cellBytes = c.cells+1, 0
			case "si":
				c.others, cellBytes = c.others+1, 0
			case "t", "is", "f": // a cell's own parts
			default:
				c.others++
			}
		}
		switch {
		case depth > maxDepth:
			return damagedWorkbook()
		case rowValues > maxColumns:
			return tooMuch(0, maxColumns, "columns")
		case c.cells > maxCells:
			return tooMuch(0, maxCells, "cells")
		case c.others > maxElements:
			return tooMuch(0, maxElements, "strings and styles")
		case cellBytes > maxCellBytes && path.Dir(part.Name) == "xl":
			// Each cell that refers to a shared string gets a copy of it.
			return tooMuch(0, maxCellBytes>>10, "KiB in a cell")
		}
	}
}
