package login

import (
	"net"
	"syscall"
)

// quickAck acknowledges what has arrived at once. Until a session starts, sshd
// leaves Nagle's algorithm on, and would wait 40 ms for a delayed
// acknowledgement. The kernel forgets the option, so it is set after each read.
func quickAck(conn net.Conn) {
	tcp, ok := conn.(syscall.Conn)
	if !ok {
		return
	}
	if raw, err := tcp.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_ = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_QUICKACK, 1)
		})
	}
}
