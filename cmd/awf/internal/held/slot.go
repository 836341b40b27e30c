package held

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/awf/awf/cmd/awf/internal/connflags"
	"github.com/awf/awf/internal/disk"
	"github.com/awf/awf/internal/posix"
	"github.com/awf/awf/internal/unixsock"
)

// A slot is the path, less a suffix, of the files of one target with one set of flags.
type slot string

func (s slot) socket() string { return string(s) + ".sock" }

// record holds a Status, and was last touched when the connection was last in use.
// It outlasts a holder or a link that dies, to say that another is wanted.
func (s slot) record() string { return string(s) + ".json" }

// directory returns where the slots are.
func directory() (string, error) {
	if err := checkSupported(); err != nil {
		return "", err
	}
	return disk.ProcessDir("connections")
}

func checkSupported() error {
	return posix.Need("holding a connection",
		"leave out awf connect and AWF_PERSIST, and give your key to ssh-agent so that a login needs no typing")
}

func slotOf(target string, flags connflags.Flags) (slot, error) {
	dir, err := directory()
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", target, flags.Destination().Words()))
	return slot(filepath.Join(dir, hex.EncodeToString(sum[:8]))), err
}

func allSlots() (slots []slot, err error) {
	dir, err := directory()
	if err != nil {
		return nil, err
	}
	if _, renamed := disk.MachineName(runtime.GOOS, ""); !renamed {
		return slotsIn(dir)
	}
	// Holders of earlier releases must still be listed and stopped.
	dirs, err := os.ReadDir(filepath.Dir(dir))
	for _, entry := range dirs {
		if strings.HasSuffix(entry.Name(), fmt.Sprint("-", os.Geteuid())) {
			more, _ := slotsIn(filepath.Join(filepath.Dir(dir), entry.Name())) // One bad directory hides no other.
			slots = append(slots, more...)
		}
	}
	return slots, unlessMissing(err)
}

func slotsIn(dir string) (slots []slot, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".json"); ok {
			slots = append(slots, slot(filepath.Join(dir, name)))
		}
	}
	return slots, unlessMissing(err)
}

func (s slot) saveStatus(status Status) error {
	encoded, err := json.Marshal(status)
	if err != nil {
		return err
	}
	return os.WriteFile(s.record(), encoded, 0o600)
}

// touch records that the connection is in use. If it fails, at worst a dead holder is
// not replaced.
func (s slot) touch() { _ = os.Chtimes(s.record(), time.Time{}, time.Now()) }

// loadStatus returns the record, and whether the connection would still be held.
func (s slot) loadStatus() (status Status, wanted bool) {
	info, err := os.Stat(s.record())
	if err != nil {
		return status, false
	}
	encoded, err := os.ReadFile(s.record())
	if err != nil || json.Unmarshal(encoded, &status) != nil {
		return status, false
	}
	return status, time.Since(info.ModTime()) < status.Idle
}

// retire makes room for a new holder. One that still listens is moved to a slot that no
// command uses, where it can be listed and stopped until its last client has left.
func (s slot) retire(ctx context.Context) error {
	conn, err := unixsock.Dial(ctx, s.socket())
	if err != nil {
		return unlessMissing(os.Remove(s.socket()))
	}
	conn.Close()

	status, _ := s.loadStatus()
	status.Idle = 0 // Without an idle time, no command replaces the retired holder.
	retired := slot(fmt.Sprint(s, "-", status.PID))
	if err := os.Rename(s.socket(), retired.socket()); err != nil {
		return unlessMissing(err)
	}
	return retired.saveStatus(status)
}

func (s slot) remove() error {
	return errors.Join(unlessMissing(os.Remove(s.record())), unlessMissing(os.Remove(s.socket())))
}

// removeIfExpired removes the files of a connection that has died and expired, unless it is being replaced.
func (s slot) removeIfExpired() {
	atOnce, cancel := context.WithCancel(context.Background())
	cancel()
	if lock, err := s.lock(atOnce); err == nil {
		defer lock.Close()
		if _, wanted := s.loadStatus(); !wanted {
			_ = s.remove() // the next List tries again
		}
	}
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// lock makes commands that start together share one login. Close the file to unlock.
func (s slot) lock(ctx context.Context) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(string(s)), 0o700); err != nil {
		return nil, err
	}
	file, err := disk.OpenLockFile(string(s) + ".lock")
	if err != nil {
		return nil, err
	}
	// If the file system cannot lock, each command logs in, and the last holder to start is used.
	if locked, err := disk.LockContext(ctx, file); !locked && err == nil {
		file.Close()
		return nil, context.Cause(ctx)
	}
	return file, nil
}
