package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/awf/awf/internal/disk"
	"github.com/awf/awf/internal/hint"
)

// checkName refuses a name that could not be the name of a file, or a word in a command.
func checkName(what, name string) error {
	forbidden := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-@+", r)
	}
	if name == "" || len(name) > 100 || name[0] == '.' || name[0] == '-' || strings.ContainsFunc(name, forbidden) {
		return hint.With(fmt.Errorf("%q cannot be %s", name, what),
			"use up to 100 letters, digits and . _ - @ +, and start with neither . nor -")
	}
	return nil
}

// findOrCreateRecord returns the record of the run that opts asks to continue or to start.
func findOrCreateRecord(opts Options) (*Record, error) {
	if opts.Continue || opts.FromStage != "" {
		return findContinued(opts)
	}
	return createRecord(opts)
}

// findContinued returns the run to continue. It refuses options that would change what the
// saved stages were computed from.
func findContinued(opts Options) (*Record, error) {
	r, err := FindRecord(opts.Root, opts.Name+"/"+opts.ID)
	if err != nil {
		return nil, err
	}
	changed := len(opts.Args) > 0 && !slices.Equal(opts.Args, r.Args) ||
		opts.Target != "" && opts.Target != r.Target ||
		opts.Dir != "" && opts.Dir != r.Dir
	if changed {
		err := fmt.Errorf("run %s has the target %s, the directory %q and the arguments %q, and keeps them",
			r.Name(), r.Target, r.Dir, r.Args)
		return nil, hint.With(err, "leave them out, or start a new run")
	}
	return r, nil
}

func createRecord(opts Options) (*Record, error) {
	r := &Record{
		Format:   recordFormat,
		Workflow: opts.Name,
		ID:       cmp.Or(opts.ID, time.Now().Format("20060102-150405-")+strings.ToLower(rand.Text()[:4])),
		Created:  time.Now().UTC(),
		Args:     append([]string{}, opts.Args...),
		Target:   cmp.Or(opts.Target, localTarget),
		Dir:      opts.Dir,
		Settings: opts.Settings,
	}
	if err := checkName("a run's id", r.ID); err != nil {
		return nil, err
	}
	if err := checkName("a workflow's name", r.Workflow); err != nil {
		return nil, err
	}
	if !utf8.ValidString(strings.Join(r.Args, " ") + r.Dir) {
		return nil, errors.New("a run's arguments and directory must be UTF-8, to be kept in its record")
	}

	// The random part keeps runs of one name in different checkouts from sharing their tasks.
	r.Owner = "run:" + r.Name() + ":" + strings.ToLower(rand.Text()[:6])
	r.Path = filepath.Join(opts.Root, r.Workflow, r.ID)
	if err := os.MkdirAll(r.Path, 0o700); err != nil {
		return nil, err
	}
	if err := r.writeHeader(); err != nil {
		return nil, err
	}
	return r, nil
}

// writeHeader writes run.json, unless there is one. A run exists once that file does, so
// it appears whole, and only after every other step has succeeded.
func (r *Record) writeHeader() error {
	header, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	draft, err := os.CreateTemp(r.Path, ".new-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	if _, err := draft.Write(append(header, '\n')); err != nil {
		return err
	}
	if err := draft.Sync(); err != nil {
		return err
	}
	if err := draft.Close(); err != nil {
		return err
	}

	lock, err := r.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	path := filepath.Join(r.Path, headerFile)
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return hint.With(fmt.Errorf("run %s exists already", r.Name()),
			"add --continue to go on with it, or choose another --id")
	}
	// The .gitignore is in the run's own directory, so that it hides nothing else that the
	// user keeps under the root.
	if err := os.WriteFile(filepath.Join(r.Path, ".gitignore"), []byte("*\n"), 0o600); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	disk.SyncDir(filepath.Dir(r.Path))
	return nil
}

// lock takes the lock that an attempt holds on its run. Closing the file releases it.
func (r *Record) lock() (*os.File, error) {
	lock, err := disk.OpenLockFile(filepath.Join(r.Path, lockFile))
	if err != nil {
		return nil, err
	}
	// Somebody who only asks whether the run is live holds the lock for an instant.
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	locked, err := disk.LockContext(ctx, lock)
	if err != nil {
		lock.Close()
		return nil, hint.With(err, "runs need a file system with locks: choose another with --run-root")
	}
	if locked {
		return lock, nil
	}
	lock.Close()
	return nil, hint.With(fmt.Errorf("run %s is in progress", r.Name()), "follow it with: awf logs -f %s", r.Name())
}
