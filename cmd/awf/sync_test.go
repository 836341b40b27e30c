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
