package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
)

// writePage touches the file only once the whole page has been rendered.
func (a *app) writePage(render func(io.Writer) error, path string) error {
	var page bytes.Buffer
	if err := render(&page); err != nil {
		return err
	}
	if err := os.WriteFile(path, page.Bytes(), 0o666); err != nil {
		return fmt.Errorf("write the page: %w", err)
	}
	fmt.Fprintf(a.stderr, "Wrote %s.\n", plain(path))
	return nil
}
