package runhost

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/awf/awf/cmd/awf/internal/connflags"
	"github.com/awf/awf/engine"
	"github.com/awf/awf/internal/disk"
	"github.com/awf/awf/internal/hint"
)

const (
	pointerFormat = 1
	// A run root keeps a pointer as pointerDir/WORKFLOW/ID.pointer. No workflow's name starts with a dot.
	pointerDir    = ".hosts"
	pointerSuffix = ".pointer"
)

// An address says how to reach a host.
type address struct {
	Target     string          `json:"target"`
	Connection connflags.Flags `json:"connection"`
}

// A pointer says which host has the record of a run.
type pointer struct {
	Format int `json:"format"`
	address
	Created time.Time `json:"created"`

	workflow, id string
	// file is where the pointer was read from.
	file string
	// err says why the pointer cannot be followed.
	err error
}

func (p pointer) name() string { return p.workflow + "/" + p.id }

// gone returns the error for a pointer whose host has no such run.
func (p pointer) gone() error {
	return hint.With(fmt.Errorf("the run %s was started on %s, which no longer has its record", p.name(), p.Target),
		"to forget the run, delete %s", p.file)
}

func (a address) key() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q", a.Target, a.Connection.Words())))
}

// marker returns the file whose existence says that the user has started a run at a. An address can
// hold a command, such as that of --via, and a pointer may have come with somebody else's directory.
func (a address) marker() string {
	home, _ := os.UserHomeDir() // The variables may name the state directory without it.
	return filepath.Join(disk.StateDir(home, os.Getenv), "run-hosts", a.key())
}

func (p pointer) save(root string) error {
	p.Format = pointerFormat
	encoded, err := json.Marshal(p)
	if err != nil {
		return err
	}
	dir := filepath.Join(root, pointerDir)
	return errors.Join(
		replaceFile(p.marker(), nil),
		replaceFile(filepath.Join(dir, ".gitignore"), []byte("*\n")),
		replaceFile(filepath.Join(dir, p.workflow, p.id+pointerSuffix), append(encoded, '\n')),
	)
}

// replaceFile writes a private file and its directories, so that no reader sees a part of it.
func replaceFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft := fmt.Sprintf("%s.%d", path, os.Getpid())
	if err := os.WriteFile(draft, content, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

// readPointers returns the pointers under root, oldest first.
func readPointers(root string) []pointer {
	dir := filepath.Join(root, pointerDir)
	files, _ := fs.Glob(os.DirFS(dir), "*/*"+pointerSuffix) // The pattern is well formed.
	var pointers []pointer
	for _, file := range files {
		p := pointer{file: filepath.Join(dir, file)}
		p.workflow, p.id, _ = strings.Cut(strings.TrimSuffix(file, pointerSuffix), "/")
		if err := p.read(); err != nil {
			p.err = hint.With(fmt.Errorf("cannot follow %s: %w", p.file, err),
				"name the run's host with --on, or delete that file")
		}
		pointers = append(pointers, p)
	}
	slices.SortStableFunc(pointers, func(a, b pointer) int { return a.Created.Compare(b.Created) })
	return pointers
}

func (p *pointer) read() error {
	content, err := os.ReadFile(p.file)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(content, p); err != nil {
		return err
	}
	if p.Format != pointerFormat {
		return fmt.Errorf("it has format %d, and this awf reads format %d", p.Format, pointerFormat)
	}
	if _, err := os.Stat(p.marker()); err != nil {
		return errors.New("it was not made by you on this machine")
	}
	return nil
}

// findPointer returns the pointer of the run that name stands for, as in [engine.FindRecord].
// It returns nil if that is a run of this machine, or no run at all.
func findPointer(root, name string) (*pointer, error) {
	pointers := slices.DeleteFunc(readPointers(root), func(p pointer) bool {
		return name != p.id && name != p.name() && name != p.workflow+"/"
	})
	if len(pointers) == 0 {
		return nil, nil
	}
	newest := &pointers[len(pointers)-1]

	var namesakes []string
	for _, p := range pointers {
		namesakes = append(namesakes, p.name())
	}
	wantsNewest := strings.HasSuffix(name, "/")
	records, _ := engine.Records(root) // A root that cannot be read has no pointers either.
	for _, record := range records {
		switch {
		case slices.Contains(namesakes, record.Name()): // The host shares this directory.
		case wantsNewest && record.Workflow == newest.workflow && record.Created.After(newest.Created):
			return nil, nil
		case record.ID == name:
			namesakes = append(namesakes, record.Name())
		}
	}
	if len(namesakes) > 1 && !wantsNewest {
		err := &engine.Refusal{Code: "ambiguous", Reason: "several runs have the id " + name, Choices: namesakes}
		return nil, hint.With(err, "name one, such as %s or %s", namesakes[0], namesakes[1])
	}
	return newest, newest.err
}
