package testhost

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/awf/awf/internal/text"
)

// Dropbear starts the system's Dropbear for each connection. It reads keys only
// from the account's home, so it gets a passwd file that no other process sees.
// Under -short it skips the test.
func Dropbear(t testing.TB) *Host {
	t.Helper()
	SkipIfShort(t, "it starts Dropbear")
	dropbear, convert, unshare := Need(t, "dropbear"), Need(t, "dropbearconvert"), Need(t, "unshare")
	if os.Getuid() != 0 {
		t.Skip("only root can give Dropbear a home of its own")
	}
	h := newHost(t, Options{})
	hostKey, passwd := filepath.Join(h.dir, "dropbear_key"), filepath.Join(h.dir, "passwd")
	check(t, exec.Command(convert, "openssh", "dropbear", h.hostKeyFile, hostKey).Run())
	writeLines(t, passwd, fmt.Sprintf("%s:x:0:0::%s:/bin/sh", h.User, h.Home))
	check(t, os.Mkdir(filepath.Join(h.Home, ".ssh"), 0o700))
	check(t, os.Link(h.AuthorizedKeys, filepath.Join(h.Home, ".ssh", "authorized_keys")))

	script := text.Quote("mount", "--bind", passwd, "/etc/passwd") +
		" && exec " + text.Quote(dropbear, "-i", "-s", "-r", hostKey)

	var connections atomic.Int64
	h.logins = func() int { return int(connections.Load()) }
	listener := listen(t)
	acceptUntilCleanup(t, listener, func(_ context.Context, conn net.Conn) {
		connections.Add(1)
		socket, err := conn.(*net.TCPConn).File()
		if err != nil {
			t.Error(err)
			return
		}
		defer socket.Close()

		cmd := exec.Command(unshare, "-m", "sh", "-c", script)
		cmd.Stdin, cmd.Stdout = socket, socket
		_ = cmd.Run() // the client sees any failure
	})
	h.publish(t, listener.Addr().String())
	return h
}
