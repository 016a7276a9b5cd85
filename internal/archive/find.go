package archive

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// stampLayout names an archive's folder. It sorts by time, and suits any file system.
const stampLayout = "2006-01-02T150405Z"

// history returns the folders of a seat's archives, oldest first.
func history(seatDir string) (dirs []string, err error) {
	entries, err := os.ReadDir(seatDir)
	for _, e := range entries {
		if _, err := time.Parse(stampLayout, e.Name()); err == nil && e.IsDir() {
			dirs = append(dirs, filepath.Join(seatDir, e.Name()))
		}
	}
	return dirs, err
}

// lastOwn returns the latest of a seat's archives that is not of a loan, if there is one.
func lastOwn(dirs []string) string {
	for _, dir := range slices.Backward(dirs) {
		if a, err := open(dir); err == nil && !a.Loan {
			return dir
		}
	}
	return ""
}

// Find returns the archive at a path, or the latest of each seat under it: an export's folder, a lab's or a seat's.
func Find(path string) ([]*Archive, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.IsDir() {
		// One of an archive's files stands for the archive.
		path = filepath.Dir(path)
	}
	const labAndSeat = 2
	found, err := find(path, labAndSeat)
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("%s holds no archive; name a folder that vclab export wrote, or a lab's or a seat's in it", path)
	}
	return found, err
}

func find(dir string, depth int) (found []*Archive, err error) {
	if a, err := open(dir); !errors.Is(err, fs.ErrNotExist) {
		return []*Archive{a}, err
	}
	dirs, err := history(dir)
	if len(dirs) > 0 {
		// If the latest is damaged, an earlier one is for a person to choose.
		a, err := open(dirs[len(dirs)-1])
		if own := lastOwn(dirs); err == nil && a.Loan && own != "" {
			err = fmt.Errorf("%s is of a loan, and %s is the last of the seat's own pod; name the one to import, or move the other away", a.Dir, own)
		}
		return []*Archive{a}, err
	}
	if err != nil || depth == 0 {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	for _, e := range slices.DeleteFunc(entries, func(e fs.DirEntry) bool {
		return !e.IsDir() || e.Name() == "lost+found" || strings.HasPrefix(e.Name(), partialName)
	}) {
		more, err := find(filepath.Join(dir, e.Name()), depth-1)
		if err != nil {
			return nil, err
		}
		found = append(found, more...)
	}
	return found, err
}
