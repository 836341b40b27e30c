//go:build unix

package main

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestSyncWatchFollowsChanges(t *testing.T) {
	t.Parallel()
	eachMachine(t, func(t *testing.T, m *machine) {
		src := t.TempDir()
		must(t, os.WriteFile(src+"/first", []byte("1\n"), 0o600))
		p := m.awf(t, "sync", src, m.target+":dst", "--watch", "--delete").start()
		m.number(t, "dst/first")
		must(t, os.Mkdir(src+"/new", 0o700))
		must(t, os.Rename(src+"/first", src+"/new/moved"))
		m.number(t, "dst/new/moved")
		eventually(t, "the old name is gone", func() bool {
			_, err := os.Stat(filepath.Join(m.dir, "dst/first"))
			return err != nil
		})
		p.signal(syscall.SIGINT)
		p.exits(130)
	})
}

func TestSyncWatchStopsWhenTheSourceChangesDevice(t *testing.T) {
	t.Parallel()
	elsewhere, err := os.MkdirTemp("/dev/shm", "awf")
	if err != nil {
		t.Skip("there is no second file system to use")
	}
	t.Cleanup(func() { os.RemoveAll(elsewhere) })
	eachMachine(t, func(t *testing.T, m *machine) {
		dir := t.TempDir()
		var here, there syscall.Stat_t
		must(t, syscall.Stat(dir, &here))
		must(t, syscall.Stat(elsewhere, &there))
		if here.Dev == there.Dev {
			t.Skip("there is no second file system to use")
		}
		must(t, os.Mkdir(dir+"/disk", 0o700))
		must(t, os.WriteFile(dir+"/disk/file", []byte("1\n"), 0o600))
		must(t, os.Symlink("disk", dir+"/src"))
		p := m.awf(t, "sync", dir+"/src", m.target+":dst", "--watch", "--delete").start()
		m.number(t, "dst/file")
		must(t, os.Symlink(elsewhere, dir+"/next"))
		must(t, os.Rename(dir+"/next", dir+"/src"))
		p.exits(1)
		m.number(t, "dst/file")
	})
}
