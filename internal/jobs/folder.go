package jobs

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

const (
	resultFile = "result.json"
	// fetchedFolder keeps what a guest named apart from what vclab writes.
	fetchedFolder = "files"
)

// Folder holds results, each in a folder with its job's name. One appears whole, or not at all.
type Folder struct {
	dir  string
	lock *flock.Flock
}

// entry is a result file. Fingerprint is of the job as it was run.
type entry struct {
	Result
	Fingerprint string `json:"fingerprint"`
}

// OpenFolder makes dir if need be, and keeps other runs out of it until Close.
func OpenFolder(dir string) (*Folder, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	f := &Folder{dir, flock.New(filepath.Join(dir, ".lock"))}
	if got, err := f.lock.TryLock(); err != nil {
		return nil, err
	} else if !got {
		return nil, fmt.Errorf("another vclab is writing results to %s", dir)
	}
	return f, os.RemoveAll(f.drafts())
}

// Close drops what unfinished jobs have fetched.
func (f *Folder) Close() error { return errors.Join(os.RemoveAll(f.drafts()), f.lock.Close()) }

func (f *Folder) drafts() string { return filepath.Join(f.dir, ".unfinished") }

// Earlier returns the final result that a run left for this very job, if one did.
// It is an error if something else is where the job's result would go.
func (f *Folder) Earlier(j Job) (Result, bool, error) {
	dir := filepath.Join(f.dir, j.Name)
	if _, err := os.Lstat(dir); errors.Is(err, fs.ErrNotExist) {
		return Result{}, false, nil
	}
	e, err := f.read(j.Name)
	if err != nil || e.Fingerprint == "" {
		return Result{}, false, fmt.Errorf("%s is not a job's result, and is in the way of one; move it, or give another --out", dir)
	}
	e.Earlier = true
	neverRan := e.Status == Failed && e.ExitCode == nil
	return e.Result, e.Status.Final() && !neverRan && e.Fingerprint == j.Fingerprint, nil
}

func (f *Folder) read(name string) (e entry, err error) {
	data, err := os.ReadFile(filepath.Join(f.dir, name, resultFile))
	if err != nil {
		return e, err
	}
	err = json.Unmarshal(data, &e)
	return e, err
}

// Whole gives a Brief result the output that it was Put with.
func (f *Folder) Whole(r Result) (Result, error) {
	if !r.brief {
		return r, nil
	}
	e, err := f.read(r.Name)
	if err != nil {
		return r, fmt.Errorf("read the result of %s: %w", r.Name, err)
	}
	r.Stdout, r.Stderr = e.Stdout, e.Stderr
	return r, nil
}

// fetchTo returns where to put what a job fetches, rid of all that an earlier try left.
func (f *Folder) fetchTo(j Job) (string, error) {
	dir := filepath.Join(f.drafts(), j.Name, fetchedFolder)
	return dir, errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o700))
}

// Put writes a result in place of any earlier one, unless only that says how the same job ends.
func (f *Folder) Put(j Job, r Result) error {
	if _, stands, _ := f.Earlier(j); stands && !r.Status.Final() {
		return nil
	}
	draft, dir := filepath.Join(f.drafts(), j.Name), filepath.Join(f.dir, j.Name)
	data, err := json.MarshalIndent(entry{r, j.Fingerprint}, "", "  ")
	if err != nil {
		return err
	}
	if !r.Status.Final() {
		err = os.RemoveAll(draft)
	}
	err = errors.Join(err, os.MkdirAll(draft, 0o700),
		writeFile(filepath.Join(draft, "stdout"), r.Stdout), writeFile(filepath.Join(draft, "stderr"), r.Stderr),
		writeFile(filepath.Join(draft, resultFile), string(data)+"\n"))
	if err == nil {
		// Set aside in one step, since half of an old result would be taken for somebody's own folder.
		old := filepath.Join(f.drafts(), "."+j.Name)
		if err = os.Rename(dir, old); err == nil || errors.Is(err, fs.ErrNotExist) {
			err = errors.Join(os.Rename(draft, dir), os.RemoveAll(old))
		}
	}
	if err != nil {
		return fmt.Errorf("write the result of %s: %w", j.Name, err)
	}
	return nil
}

func writeFile(path, text string) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	return errors.Join(err, f.Sync(), f.Close())
}

// Prepare finds a job's input, relative to dir, and takes its fingerprint.
func (j *Job) Prepare(dir string) error {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q %q\n", j.Command, j.Fetch)
	if j.Input != "" {
		if !filepath.IsAbs(j.Input) {
			j.Input = filepath.Join(dir, j.Input)
		}
		if err := hashTree(sum, j.Input); errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("the input %s does not exist", j.Input)
		} else if err != nil {
			return fmt.Errorf("read the input: %w", err)
		}
	}
	j.Fingerprint = fmt.Sprintf("%x", sum.Sum(nil))
	return nil
}

// hashTree follows no link but root itself: one in a submission may point anywhere.
func hashTree(sum io.Writer, root string) error {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return err
	}
	return filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		fmt.Fprintf(sum, "%q\n", path[len(root):])
		if d.IsDir() {
			return nil
		} else if !d.Type().IsRegular() {
			return fmt.Errorf("%s is neither a plain file nor a folder", path)
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		n, err := io.Copy(sum, file)
		fmt.Fprintln(sum, n)
		return err
	})
}
