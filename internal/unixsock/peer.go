//go:build unix

package unixsock

import (
	"errors"
	"net"
	"os"
)

// CheckPeer makes sure that the other end is this user's, whatever the files' modes.
func CheckPeer(conn net.Conn) error {
	raw, err := conn.(*net.UnixConn).SyscallConn()
	if err != nil {
		return err
	}
	var uid uint32
	if failure := raw.Control(func(fd uintptr) { uid, err = peerUID(int(fd)) }); failure != nil {
		return failure
	}
	if err == nil && int(uid) != os.Geteuid() {
		err = errors.New("the socket's other end is another user's")
	}
	return err
}
