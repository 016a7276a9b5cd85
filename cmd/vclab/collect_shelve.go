package main

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// The manifest lies beside the folder, where no name of a guest's can reach it.
const manifestEnding = ".manifest.json"

// shelve has fetch fill a new folder, which only then takes the name. What had
// the name before goes to .earlier, so a failure or a repeat destroys nothing.
func shelve(dir *os.Root, name string, fetch func(*os.Root) (collected, error)) error {
	if _, err := dir.Lstat(name); err == nil {
		if _, err := dir.Lstat(name + manifestEnding); err != nil {
			return fmt.Errorf("%s is in the way, and no collect made it", filepath.Join(dir.Name(), name))
		}
	}
	partial := ".partial-" + rand.Text()
	if err := dir.Mkdir(partial, 0o700); err != nil {
		return err
	}
	// Whatever is left of these is hidden, and no loss.
	defer func() { _, _ = dir.RemoveAll(partial), dir.Remove(partial+manifestEnding) }()
	into, err := dir.OpenRoot(partial)
	if err != nil {
		return err
	}
	defer into.Close()
	c, err := fetch(into)
	if err != nil {
		return err
	}
	manifest, err := json.MarshalIndent(c, "", "  ")
	if err != nil {
		return err
	}
	if err := dir.WriteFile(partial+manifestEnding, append(manifest, '\n'), 0o600); err != nil {
		return err
	}
	earlier := filepath.Join(".earlier", name, clock().UTC().Format("until-20060102T150405.000000Z"))
	// In this order a folder never lacks its manifest, whenever vclab is killed.
	for _, move := range [][2]string{
		{name, earlier}, {name + manifestEnding, earlier + manifestEnding},
		{partial + manifestEnding, name + manifestEnding}, {partial, name},
	} {
		if _, err := dir.Lstat(move[0]); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := dir.MkdirAll(filepath.Dir(move[1]), 0o700); err != nil {
			return err
		}
		if err := dir.Rename(move[0], move[1]); err != nil {
			return err
		}
	}
	return nil
}
