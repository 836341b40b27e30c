package unixsock

import "golang.org/x/sys/unix"

func peerUID(socket int) (uint32, error) {
	peer, err := unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, err
	}
	return peer.Uid, nil
}
