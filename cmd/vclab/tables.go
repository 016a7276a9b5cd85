package main

import (
	"encoding/csv"
	"fmt"
	"io"
	"strings"
)

// headed is a table that a page shows too, with its header in capitals.
func headed(rows [][]string) table {
	for i, heading := range rows[0] {
		rows[0][i] = strings.ToUpper(heading)
	}
	return rows
}

// printTables leaves out those with no rows, and puts an empty line after each of the others.
func printTables(w io.Writer, tables ...table) {
	for _, t := range tables {
		if len(t) > 1 {
			t.print(w)
			fmt.Fprintln(w)
		}
	}
}

// printCSV keeps a spreadsheet from running any cell as a formula.
func (t table) printCSV(w io.Writer) error {
	for i, row := range t {
		for j, cell := range row {
			switch {
			case i == 0:
				row[j] = strings.ToLower(cell)
			case strings.IndexAny(cell, "=+-@\t\r") == 0:
				row[j] = "'" + cell
			}
		}
	}
	return csv.NewWriter(w).WriteAll(t)
}
