package image

import (
	"bytes"
	_ "embed" // the script
	"errors"
	"io"
	"os"
)

// Generalise is a script for sh that rids a Linux guest of its seat's credentials and its own identity.
//
//go:embed generalise.sh
var Generalise string

// Contains is whether a text is anywhere in the file's bytes.
func (f File) Contains(text string) (bool, error) {
	file, err := os.Open(f.Path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	const stride = 1 << 20
	window := make([]byte, stride+len(text))
	for at := int64(0); ; at += stride {
		n, err := file.ReadAt(window, at)
		switch {
		case bytes.Contains(window[:n], []byte(text)):
			return true, nil
		case errors.Is(err, io.EOF):
			return false, nil
		case err != nil:
			return false, err
		}
	}
}
