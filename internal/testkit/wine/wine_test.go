//go:build unix

package wine

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/awf/awf/internal/testkit/testhost"
)

func TestPrefix(t *testing.T) {
	Run(t, func(t *testing.T, w *Prefix) {
		t.Run("is isolated", func(t *testing.T) {
			interfaces, err := net.Interfaces()
			check(t, err)
			for _, each := range interfaces {
				if each.Flags&net.FlagUp != 0 && each.Flags&net.FlagLoopback == 0 {
					t.Errorf("%s is up", each.Name)
				}
			}
			drives, err := filepath.Glob(w.dir + "/dosdevices/?:")
			if err != nil || len(drives) != 1 {
				t.Errorf("the drives are %q: %v", drives, err)
			}
		})
		t.Run("runs Go tests", func(t *testing.T) {
			if printed := w.Test(t, "internal/testkit/wine"); !strings.Contains(printed, "PASS: TestRemovingATree") {
				t.Errorf("the tests printed %s", printed)
			}
		})
		t.Run("is a host", func(t *testing.T) { checkHost(t, w.Host(t, HostOptions{})) })
	})
}

func checkHost(t *testing.T, h *testhost.Host) {
	const line = `echo "a b"&echo c>made`
	ssh := exec.CommandContext(t.Context(), testhost.Need(t, "ssh"), "-F", h.ConfigFile, h.Alias, line)
	if printed := output(t, ssh); printed != "\"a b\"\r\n" {
		t.Errorf("cmd printed %q", printed)
	}

	sftp := exec.CommandContext(t.Context(), testhost.Need(t, "sftp"), "-F", h.ConfigFile, "-b", "-", h.Alias)
	sftp.Stdin = strings.NewReader("pwd\nrename made moved\n")
	if printed := output(t, sftp); !strings.Contains(printed, "/C:/users/Jo Do") {
		t.Errorf("sftp printed %q", printed)
	}
	content, err := os.ReadFile(filepath.Join(h.Home, "moved"))
	if string(content) != "c\r\n" {
		t.Errorf("the file holds %q: %v", content, err)
	}
	if h.Sessions() != 2 {
		t.Errorf("the host counted %d sessions", h.Sessions())
	}
}
