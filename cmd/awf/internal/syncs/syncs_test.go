package syncs

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/disk"
	"github.com/awf/awf/internal/testkit/expect"
)

// stored returns a directory with a record of format 1, and the file that keeps it alive.
func stored(t *testing.T) (dir string, lock *os.File) {
	dir = t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/format1")))
	lock, err := disk.OpenLockFile(filepath.Join(dir, "s_0123abcd.json"))
	must(t, err)
	t.Cleanup(func() { lock.Close() })
	must(t, disk.Lock(lock))
	return dir, lock
}

func TestARecordLastsAsLongAsItsLock(t *testing.T) {
	dir, lock := stored(t)
	running, err := runningIn(dir)
	must(t, err)
	if len(running) != 1 || running[0].Task != "b_89abcdef" || running[0].PID != 4242 ||
		running[0].String() != "sync s_0123abcd (local:/home/me/app to me@dev:2222:/srv/me/app)" {
		t.Fatalf("found %#v", running)
	}

	lock.Close()
	running, err = runningIn(dir)
	must(t, err)
	left, err := filepath.Glob(dir + "/s_*")
	must(t, err)
	if len(running) > 0 || len(left) > 0 {
		t.Errorf("a dead sync is still there: %v, %v", running, left)
	}
}

func TestOnlySyncsThatLeadToTheMachineAreFlushed(t *testing.T) {
	laptop := envs.Info{Hostname: "laptop", Home: "/home/me"}
	for _, c := range []struct {
		target         string
		port           int
		machine        envs.Info
		twoWay, dryRun bool
		flushed        bool
	}{
		{target: "dev", flushed: true},
		{target: "root@DEV", flushed: true},
		{target: "ssh://dev:2222/srv", flushed: true},
		{target: "dev", port: 2222, flushed: true},
		{target: "dev", port: 2223},
		{target: "dev", dryRun: true},
		{target: "web1", machine: envs.Info{Hostname: "web1", Home: "/srv/me"}},
		{target: "10.0.0.7", machine: envs.Info{Hostname: "dev-7", Home: "/srv/me"}, flushed: true},
		{target: "local", machine: laptop},
		{target: "local", machine: laptop, twoWay: true, flushed: true},
	} {
		dir, _ := stored(t)
		running, err := runningIn(dir)
		must(t, err)
		running[0].TwoWay = c.twoWay
		running[0].DryRun = c.dryRun

		// Nothing listens, so each flush ends in a warning.
		warnings := BeginFlush(t.Context(), running, AddressOf(c.target, c.port)).Wait(t.Context(), c.machine)
		if flushed := len(warnings) == 1; flushed != c.flushed {
			t.Errorf("%+v: warnings %v", c, warnings)
		}
	}
}

func TestAStuckSyncIsGivenUpOn(t *testing.T) {
	t.Setenv("AWF_STATE_DIR", t.TempDir())
	entry, err := register(Sync{})
	must(t, err)
	end := sync.OnceFunc(entry.close)
	defer end()

	ctx, cancel := context.WithCancel(t.Context())
	flush := BeginFlush(ctx, []Sync{entry.Sync}, Address{})
	cancel()
	if warnings := flush.Wait(ctx, envs.Info{}); len(warnings) > 0 {
		t.Errorf("an interrupted command is warned: %v", warnings)
	}

	if testing.Short() {
		return
	}
	loggingIn := BeginFlush(t.Context(), []Sync{entry.Sync}, Address{})
	warnings := BeginFlush(t.Context(), []Sync{entry.Sync}, Address{}).Wait(t.Context(), envs.Info{})
	if len(warnings) != 1 || !strings.Contains(warnings[0].Error(), "has not caught up within 10 seconds") {
		t.Errorf("the warnings are %v", warnings)
	}

	end()
	warnings = loggingIn.Wait(t.Context(), envs.Info{})
	if len(warnings) != 1 || !strings.Contains(warnings[0].Error(), "ended before it could be flushed") {
		t.Errorf("a command that took long to log in did not wait for the sync: %v", warnings)
	}
}

var must = expect.NoError
