//go:build unix

package farewell

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestGuardTriesAgainOnlyForWantOfALink(t *testing.T) {
	if testing.Short() {
		t.Skip("the guard pauses between its tries")
	}
	// The command fails the first time, and adds an x to the file each time.
	const failOnce = `printf x >>"$1"; [ "$(cat "$1")" = xx ] || { echo "$2" >&2; exit 255; }`
	triesAgain := map[string]bool{
		"ssh: connect to host web1 port 22: Permission denied":                   true,
		"ssh: connect to host web1 port 22: Invalid argument":                    true,
		"ssh: connect to host web1 port 22: Can't assign requested address":      true,
		"banner exchange: Connection to 192.0.2.1 port 22: invalid format":       true,
		"me@web1: Permission denied (publickey).":                                false,
		"Host key verification failed.\nConnection closed by UNKNOWN port 65535": false,
		"sudo: a password is required":                                           false,
	}

	dir := t.TempDir()
	guards := map[string]*Guard{}
	for said := range triesAgain {
		guard, err := Start([]string{"sh", "-c", failOnce, "sh", filepath.Join(dir, said), said}, time.Minute)
		if err != nil {
			t.Fatal(err)
		}
		guard.pipe.Close()
		guards[said] = guard
	}
	for said, guard := range guards {
		_ = guard.cmd.Wait() // The file has the outcome.
		tries, err := os.ReadFile(filepath.Join(dir, said))
		if err != nil || (len(tries) == 2) != triesAgain[said] {
			t.Errorf("after %q there were %d tries (%v)", said, len(tries), err)
		}
	}
}
