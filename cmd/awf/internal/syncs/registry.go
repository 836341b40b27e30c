// Package syncs lets commands find the watching syncs of this user, and flush or stop them.
//
// Each sync keeps a record in the state directory, locked for as long as it lives, and
// answers on a socket beside it. Whoever finds a record unlocked removes both.
package syncs

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/awf/awf/internal/disk"
	"github.com/awf/awf/internal/lazy"
	"github.com/awf/awf/internal/posix"
)

// recordFormat is the version of a record's file. Later formats must keep the meaning of
// these fields, because a sync outlives an upgrade.
const recordFormat = 1

var idPattern = lazy.Regexp(`^s_[0-9a-f]{8}$`)

// Sync is the record of a watching sync. It does not change while the sync runs.
type Sync struct {
	Format int    `json:"format"`
	ID     string `json:"id"`

	Source      Side `json:"source"`
	Destination Side `json:"destination"`
	TwoWay      bool `json:"two_way"`
	DryRun      bool `json:"dry_run"`
	// Pair is equal for syncs between the same two places, and Options for those that copy alike.
	Pair    string `json:"pair"`
	Options string `json:"options"`

	Since time.Time `json:"since"`
	// Task is the id of the local task that runs a detached sync.
	Task string `json:"task,omitempty"`
	// PID means something only within PIDSpace, since containers may share a home.
	PID      int    `json:"pid"`
	PIDSpace string `json:"pid_space,omitempty"`

	dir string
}

func (s Sync) record() string { return filepath.Join(s.dir, s.ID+".json") }
func (s Sync) socket() string { return filepath.Join(s.dir, s.ID+".sock") }

// String names the sync in a message.
func (s Sync) String() string {
	return fmt.Sprintf("sync %s (%s to %s)", s.ID, s.Source.Name, s.Destination.Name)
}

// alive reports whether the sync's process still runs. In doubt it says so.
func (s Sync) alive() bool {
	locked, _ := disk.Locked(s.record())
	return locked
}

// remove deletes the sync's files. The record goes last, so that a failure leaves it for another try.
func (s Sync) remove() {
	_ = os.Remove(s.socket())
	_ = os.Remove(s.record())
}

// removeIfDead removes the files of a sync that was killed. It leaves them while another
// process has the directory's lock, since a record that is being made is not yet locked.
func (s Sync) removeIfDead() {
	lock, err := openLock(s.dir)
	if err != nil {
		return
	}
	defer lock.Close()

	locked, _ := disk.TryLock(lock)
	if locked && !s.alive() {
		s.remove()
	}
}

// openLock opens the file whose lock guards the making and sweeping of records in dir.
func openLock(dir string) (*os.File, error) { return disk.OpenLockFile(filepath.Join(dir, "lock")) }

func directory() (string, error) {
	err := posix.Need("reaching a watching sync", "follow the sync in its own window, and end it there with Ctrl-C")
	if err != nil {
		return "", err
	}
	return disk.ProcessDir("syncs")
}

// pidSpace names this process's PID namespace, on a system that has them.
func pidSpace() string {
	name, _ := os.Readlink("/proc/self/ns/pid")
	return name
}

// Running returns this user's watching syncs on this machine, oldest first. If there are
// none, it reads one directory and does nothing else.
func Running() ([]Sync, error) {
	dir, err := directory()
	if err != nil {
		return nil, err
	}
	return runningIn(dir)
}

func runningIn(dir string) ([]Sync, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}

	var running []Sync
	for _, entry := range entries {
		id, isRecord := strings.CutSuffix(entry.Name(), ".json")
		if !isRecord {
			continue
		}
		s := Sync{ID: id, dir: dir}
		if !s.alive() {
			s.removeIfDead()
			continue
		}
		// A record that cannot be read is just being written or removed.
		encoded, err := os.ReadFile(s.record())
		if err == nil && json.Unmarshal(encoded, &s) == nil {
			running = append(running, s)
		}
	}
	slices.SortFunc(running, func(a, b Sync) int { return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.ID, b.ID)) })
	return running, err
}
