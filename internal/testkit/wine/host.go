package wine

import (
	"cmp"
	"context"
	"os/exec"
	"testing"

	"github.com/awf/awf/internal/testkit/testhost"
)

// HostOptions adjusts [Prefix.Host]. The zero value works.
type HostOptions struct {
	// Banner is the server's version line. The default is that of Win32-OpenSSH.
	Banner string
	// NoSFTP turns the sftp subsystem off.
	NoSFTP bool
}

// Host starts a stand-in for Win32-OpenSSH, whose shell is cmd.exe. The host's Home is
// the profile's path on this machine.
func (w *Prefix) Host(t testing.TB, opts HostOptions) *testhost.Host {
	t.Helper()
	session := w.Build(t, "internal/testkit/wine/testdata/session")
	server := testhost.Options{
		Home:   w.Path(Home),
		Banner: cmp.Or(opts.Banner, "SSH-2.0-OpenSSH_for_Windows_9.5"),
		Command: func(ctx context.Context, line string) *exec.Cmd {
			return w.Command(ctx, session, line)
		},
	}
	if !opts.NoSFTP {
		server.SFTP = drive{w}.serve
	}
	return testhost.InProcess(t, server)
}
