package guest

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	_ "embed" // the scripts
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"vclab/inventory"
)

var (
	//go:embed stage.sh
	stageScript string
	//go:embed unpack.sh
	unpackScript string
)

// Parcel is local files, packed once for any number of guests.
type Parcel struct {
	// Files are their names in the guest's folder.
	Files   []string
	Size    inventory.Bytes
	archive *os.File
	length  int64
	sum     string
}

// Pack packs files and folders, each under its own last name; of "FOLDER/." only the contents. It
// follows a link only if it is named: one inside a folder could give away any file of this machine's.
func Pack(paths ...string) (*Parcel, error) {
	archive, err := os.CreateTemp("", "vclab-parcel")
	if err != nil {
		return nil, err
	}
	p, hash := &Parcel{archive: archive}, sha256.New()
	w, seen := tar.NewWriter(io.MultiWriter(archive, hash)), map[string]bool{}
	err = os.Remove(archive.Name())
	for i := 0; err == nil && i < len(paths); i++ {
		err = p.add(w, paths[i], seen)
	}
	if err == nil {
		err = w.Close()
	}
	if err == nil {
		p.length, err = archive.Seek(0, io.SeekCurrent)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	p.sum = hex.EncodeToString(hash.Sum(nil))
	return p, nil
}

// Close frees the parcel's space.
func (p *Parcel) Close() { p.archive.Close() }

func (p *Parcel) add(w *tar.Writer, source string, seen map[string]bool) error {
	top, err := filepath.EvalSymlinks(source)
	if err != nil {
		return err
	}
	return filepath.Walk(top, func(local string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		inside, err := filepath.Rel(top, local)
		name := path.Join(filepath.Base(source), inside)
		switch {
		case err != nil || name == ".":
			return err
		case !fs.ValidPath(name) || !utf8.ValidString(name) || strings.ContainsFunc(name, steers):
			return fmt.Errorf("%q cannot be a name in a guest", name)
		case seen[name]:
			return fmt.Errorf("two files would both be called %s", name)
		case !info.IsDir() && !info.Mode().IsRegular():
			return fmt.Errorf("%s is neither a plain file nor a folder", local)
		}
		seen[name] = true
		header := &tar.Header{Name: name, Mode: 0o644 | int64(info.Mode()&0o100>>6)*0o111, ModTime: info.ModTime().Truncate(time.Second), Format: tar.FormatGNU}
		if info.IsDir() {
			header.Typeflag, header.Mode = tar.TypeDir, 0o755
			return w.WriteHeader(header)
		}
		f, err := os.Open(local)
		if err != nil {
			return err
		}
		defer f.Close()
		header.Size = info.Size()
		p.Files, p.Size = append(p.Files, name), p.Size+inventory.Bytes(info.Size())
		if err = w.WriteHeader(header); err == nil {
			_, err = io.Copy(w, f)
		}
		return err
	})
}

// Receipt says what became of each of a Parcel's Files.
type Receipt struct {
	Written []string `json:"written"`
	// Same were there already.
	Same []string `json:"same"`
	// Kept were there with other contents, which no Put had given them.
	Kept []string `json:"kept"`
	// Blocked have a link in their way, or a folder for a file, or a file for a folder.
	Blocked []string `json:"blocked"`
}

// Put copies a parcel into a folder, which it makes if need be, for the Place's User. Nothing
// is touched until all has arrived, and each file then appears whole. One that somebody
// in the guest has made or changed is replaced only with overwrite.
func (g Guest) Put(ctx context.Context, p *Parcel, to Place, overwrite bool) (Receipt, error) {
	staged, err := g.script(ctx, homeScript+stageScript, to.Path, to.User)
	if err != nil {
		return Receipt{}, err
	}
	owner, stage, _ := strings.Cut(strings.TrimSuffix(string(staged.Stdout), "\n"), "\n")
	if !strings.HasPrefix(path.Base(stage), ".vclab-") {
		return Receipt{}, ErrGarbled
	}
	var unpacked Result
	f, err := g.open(ctx, stage+"/archive", "w")
	if err == nil {
		err = f.close(ctx, f.copyFrom(ctx, io.NewSectionReader(p.archive, 0, p.length)))
	}
	if err == nil {
		unpacked, err = g.script(ctx, unpackScript, stage, p.sum, owner, strconv.FormatBool(overwrite))
	}
	if err == nil {
		return p.receipt(string(unpacked.Stdout))
	}
	if !errors.Is(err, ErrHung) {
		// The first error is the one to report.
		_, _ = g.run(context.WithoutCancel(ctx), launch{Path: "rm", Args: []string{"-rf", stage}}, killFor)
	}
	return Receipt{}, err
}

// receipt reads what unpack.sh prints. Its names are the parcel's own, never the guest's.
func (p *Parcel) receipt(text string) (Receipt, error) {
	r := Receipt{[]string{}, []string{}, []string{}, []string{}}
	lists := map[string]*[]string{"written": &r.Written, "same": &r.Same, "kept": &r.Kept, "blocked": &r.Blocked}
	fates := map[string]*[]string{}
	for line := range strings.SplitSeq(text, "\n") {
		fate, name, _ := strings.Cut(line, " ")
		fates[name] = lists[fate]
	}
	for _, name := range p.Files {
		list := fates[name]
		if list == nil {
			return Receipt{}, ErrGarbled
		}
		*list = append(*list, name)
	}
	return r, nil
}
