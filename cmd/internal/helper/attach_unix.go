//go:build unix

package helper

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/awf/awf/internal/resume"
	"github.com/awf/awf/internal/unixsock"
)

// A request on a worker's socket is one message, which starts with one of these bytes.
// They must not change, because a run ends the workers that an earlier release left.
const (
	// attachRequest is followed by the agent's socket, and comes with stdin and stdout.
	attachRequest  = 'a'
	goodbyeRequest = 'b'
)

var errNoWorker = errors.New("no worker is there")

// attach passes standard input and output to a worker. It stays until the worker lets
// go of them, because sshd closes them when its command exits.
func attach(args []string) error {
	request := append([]byte{attachRequest}, os.Getenv(agentVariable)...)
	err := requestOfWorker(args[0], request, unix.UnixRights(unix.Stdin, unix.Stdout))
	if !errors.Is(err, errNoWorker) {
		return err
	}
	host, _ := os.Hostname() // The worker ignored the same failure.
	return resume.SayGone(os.Stdout, host)
}

// sayGoodbye ends a worker, and waits until it has stopped its commands.
func sayGoodbye(args []string) error {
	err := requestOfWorker(args[0], []byte{goodbyeRequest}, nil)
	if errors.Is(err, errNoWorker) {
		return nil
	}
	return err
}

// requestOfWorker sends a request to the socket at path, and waits for the worker to hang up.
func requestOfWorker(path string, request, rights []byte) error {
	conn, err := dialWorker(path)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := unixsock.CheckPeer(conn); err != nil {
		return fmt.Errorf("%w: %v", errNoWorker, err)
	}
	if _, _, err := conn.WriteMsgUnix(request, rights, nil); err != nil {
		return err
	}
	_, _ = io.Copy(io.Discard, conn) // A reset is a hang-up too.
	return nil
}

// dialWorker connects to a worker. If its socket has just been removed, it gives the
// worker time to make a new one.
func dialWorker(path string) (*net.UnixConn, error) {
	deadline := time.Now().Add(3 * repairEvery)
	for {
		conn, err := unixsock.Dial(context.Background(), path)
		switch {
		case err == nil:
			return conn.Conn.(*net.UnixConn), nil
		case errors.Is(err, os.ErrNotExist) && workerMayLive(filepath.Dir(path)) && time.Now().Before(deadline):
			time.Sleep(repairEvery / 10)
		case errors.Is(err, os.ErrNotExist), errors.Is(err, os.ErrPermission), errors.Is(err, syscall.ECONNREFUSED):
			return nil, errNoWorker
		default:
			return nil, err
		}
	}
}

// answer serves one request. Its context ends once the worker has stopped its commands.
func (s *linkSocket) answer(ctx context.Context, conn *net.UnixConn, stream *resume.Server) {
	if unixsock.CheckPeer(conn) != nil {
		return
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	request, fds := readRequest(conn)
	defer func() {
		for _, fd := range fds {
			_ = unix.Close(fd)
		}
	}()

	switch {
	case len(request) == 1 && request[0] == goodbyeRequest:
		stream.Dismiss()
		<-ctx.Done()
	case len(request) > 0 && request[0] == attachRequest && len(fds) == 2:
		link, err := openStdio(fds[0], fds[1])
		if err == nil {
			stream.Add(link, func() { s.setAgent(string(request[1:])) })
		}
	}
}

// readRequest returns a request and the descriptors that came with it, or nothing.
func readRequest(conn *net.UnixConn) (request []byte, fds []int) {
	request = make([]byte, 4<<10)
	control := make([]byte, unix.CmsgSpace(2*4))
	n, controlSize, _, _, err := conn.ReadMsgUnix(request, control)
	if err != nil {
		return nil, nil
	}
	if messages, _ := unix.ParseSocketControlMessage(control[:controlSize]); len(messages) == 1 {
		fds, _ = unix.ParseUnixRights(&messages[0])
	}
	return request[:n], fds
}
