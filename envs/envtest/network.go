package envtest

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/awf/awf/envs"
)

var networkCases = slices.Concat(socketCases, fetchCases)

var socketCases = []testCase{
	connectionsCarryBytesAndHalfClose,
	addressesAreTheMachines,
	socketPathsAreTheMachines,
	contextCoversOnlyTheOpening,
	dataWrittenBeforeCloseArrives,
	closedConnectionBreaksItsPeer,
	deadlinesExpireAndMove,
	unreadConnectionStallsOnlyItself,
	connectionsOutliveTheirListener,
	callsThatRaceCloseSayClosed,
	closedListenerHasFreedItsPort,
	unixSocketIsPrivateAndRemoved,
	unixSocketSparesOtherFiles,
	socketErrorsHaveKinds,
	closingAScopeClosesItsSockets,
	closingTheEnvironmentClosesItsSockets,
}

const anyPort = "127.0.0.1:0"

const noUnixSockets = "awf has no Unix sockets on Windows"

// ownAddress returns an address for a case that is not about one network: a Unix socket, whose
// file shows whether it is open, or else a TCP port.
func (f *fixture) ownAddress() (network, address string) {
	if f.onWindows() {
		return "tcp", anyPort
	}
	return "unix", "socket"
}

func (f *fixture) listen(env envs.Network, network, address string) net.Listener {
	f.Helper()
	listener, err := env.Listen(f.ctx, network, address)
	f.ok(err)
	return listener
}

// connect dials listener through env, and returns both ends.
func (f *fixture) connect(env envs.Network, listener net.Listener) (dialled, accepted envs.Conn) {
	f.Helper()
	dialled, err := env.Dial(f.ctx, listener.Addr().Network(), listener.Addr().String())
	f.ok(err)
	conn, err := listener.Accept()
	f.ok(err)
	limit, _ := f.ctx.Deadline()
	f.ok(errors.Join(dialled.SetDeadline(limit), conn.SetDeadline(limit)))
	return dialled, conn.(envs.Conn)
}

func (f *fixture) pair() (dialled, accepted envs.Conn) {
	f.Helper()
	return f.connect(f.env, f.listen(f.env, "tcp", anyPort))
}

// passes checks that a line gets from one end to the other.
func (f *fixture) passes(from, to net.Conn) {
	f.Helper()
	f.ok(errOf(io.WriteString(from, "ping\n")))
	equal(f, f.line(to), "ping")
}

// meanwhile runs do beside the test, and returns a function that waits for it.
func meanwhile(do func() error) (wait func() error) {
	result := make(chan error, 1)
	go func() { result <- do() }()
	return sync.OnceValue(func() error { return <-result })
}

func connectionsCarryBytesAndHalfClose(f *fixture) {
	content := noise(5 << 20)
	addresses := map[string]string{"tcp": anyPort, "tcp4": anyPort, "unix": "socket"}
	if f.onWindows() {
		delete(addresses, "unix")
	}
	for network, address := range addresses {
		client, server := f.connect(f.env, f.listen(f.env, network, address))
		for _, way := range [][2]envs.Conn{{client, server}, {server, client}} {
			sent := meanwhile(func() error {
				return errors.Join(errOf(io.WriteString(way[0], content)),
					way[0].CloseWrite())
			})
			equal(f, f.readAll(way[1]), content)
			f.ok(sent())
			f.fails(errOf(io.WriteString(way[0], "late")), envs.ErrUnknown)
		}
	}
}

func addressesAreTheMachines(f *fixture) {
	listener := f.listen(f.env, "tcp", anyPort)
	client, server := f.connect(f.env, listener)
	equal(f, listener.Addr().(*net.TCPAddr).Port != 0, true)
	equal(f, client.RemoteAddr().String(), listener.Addr().String())
	equal(f, server.RemoteAddr().String(), client.LocalAddr().String())
}

func socketPathsAreTheMachines(f *fixture) {
	f.skipOnWindows(noUnixSockets)
	equal(f, f.listen(f.env, "unix", "socket").Addr().(*net.UnixAddr).Name, f.dir+"/socket")
	f.ok(errOf(f.env.Scope("/").Scope(f.dir).Dial(f.ctx, "unix", "socket")))
}

func contextCoversOnlyTheOpening(f *fixture) {
	ctx, cancel := context.WithCancel(f.ctx)
	defer cancel()
	network, address := f.ownAddress()
	listener, err := f.env.Listen(ctx, network, address)
	f.ok(err)
	client, err := f.env.Dial(ctx, network, listener.Addr().String())
	f.ok(err)
	cancel()
	f.fails(errOf(f.env.Dial(ctx, network, listener.Addr().String())), envs.ErrAborted, context.Canceled)
	f.fails(errOf(f.env.Listen(ctx, "unix", "never")), envs.ErrAborted, context.Canceled)
	equal(f, f.exists("never"), false)
	server, err := listener.Accept()
	f.ok(err)
	f.passes(client, server)
}

func dataWrittenBeforeCloseArrives(f *fixture) {
	content, scope := noise(6<<20), f.env.Scope("")
	client, server := f.connect(scope, f.listen(f.env, "tcp", anyPort))
	sent := meanwhile(func() error {
		return errors.Join(errOf(io.WriteString(client, content)), client.Close(), scope.Close())
	})
	equal(f, f.readAll(server), content)
	f.ok(sent())
}

func closedConnectionBreaksItsPeer(f *fixture) {
	client, server := f.pair()
	read := meanwhile(func() error { return errOf(io.ReadAll(client)) })
	f.ok(client.Close())
	f.ok(client.Close())
	f.fails(read(), envs.ErrAborted, net.ErrClosed)
	f.fails(errOf(io.WriteString(client, "late")), envs.ErrAborted, net.ErrClosed)
	equal(f, f.readAll(server), "")
	f.fails(errOf(io.Copy(server, endless)), envs.ErrUnknown)
}

var endless = readerFunc(func(p []byte) (int, error) { return len(p), nil })

func deadlinesExpireAndMove(f *fixture) {
	client, server := f.pair()
	read := meanwhile(func() error { return errOf(io.ReadAll(client)) })
	f.ok(client.SetReadDeadline(time.Now().Add(10 * time.Millisecond)))
	f.fails(read(), envs.ErrTimeout, os.ErrDeadlineExceeded)
	f.ok(client.SetWriteDeadline(time.Unix(1, 0)))
	f.fails(errOf(io.WriteString(client, "never")), envs.ErrTimeout, os.ErrDeadlineExceeded)
	f.ok(client.SetDeadline(time.Time{}))
	f.passes(client, server)
	f.passes(server, client)
}

func unreadConnectionStallsOnlyItself(f *fixture) {
	const size = 96 << 20 // more than the kernel and the links between hold
	stalled, _ := f.pair()
	chunk := make([]byte, 1<<20)
	for written := 0; ; written += len(chunk) {
		equal(f, written < size, true)
		f.ok(stalled.SetWriteDeadline(time.Now().Add(300 * time.Millisecond)))
		if _, err := stalled.Write(chunk); err != nil {
			f.fails(err, envs.ErrTimeout)
			break
		}
	}
	f.passes(f.pair())
}

func connectionsOutliveTheirListener(f *fixture) {
	listener := f.listen(f.env, "tcp", anyPort)
	client, server := f.connect(f.env, listener)
	accepted := meanwhile(func() error { return errOf(listener.Accept()) })
	f.passes(client, server)
	f.ok(listener.Close())
	f.ok(listener.Close())
	f.fails(accepted(), envs.ErrAborted, net.ErrClosed)
	f.fails(errOf(listener.Accept()), envs.ErrAborted, net.ErrClosed)
	f.passes(server, client)
}

func callsThatRaceCloseSayClosed(f *fixture) {
	for range 50 {
		listener := f.listen(f.env, "tcp", anyPort)
		client, _ := f.connect(f.env, listener)
		accepted := meanwhile(func() error { return errOf(listener.Accept()) })
		read := meanwhile(func() error { return errOf(client.Read(make([]byte, 1))) })
		f.ok(client.Close())
		f.ok(listener.Close())
		f.fails(read(), envs.ErrAborted, net.ErrClosed)
		f.fails(accepted(), envs.ErrAborted, net.ErrClosed)
	}
}

func closedListenerHasFreedItsPort(f *fixture) {
	listener := f.listen(f.env, "tcp", anyPort)
	address := listener.Addr().String()
	f.fails(errOf(f.env.Listen(f.ctx, "tcp", address)), envs.ErrExists)
	// A connection keeps the kernel from handing the port to anyone else.
	f.connect(f.env, listener)
	for range 5 {
		f.ok(listener.Close())
		listener = f.listen(f.env, "tcp", address)
	}
}

func unixSocketIsPrivateAndRemoved(f *fixture) {
	f.skipOnWindows(noUnixSockets)
	listener := f.listen(f.env, "unix", "socket")
	equal(f, f.stat("socket").Kind(), envs.KindSocket)
	equal(f, f.perm("socket"), fs.FileMode(0o600))
	f.ok(listener.Close())
	equal(f, f.exists("socket"), false)
}

func unixSocketSparesOtherFiles(f *fixture) {
	f.skipOnWindows(noUnixSockets)
	f.write("file", "mine")
	f.fails(errOf(f.env.Listen(f.ctx, "unix", "file")), envs.ErrExists)
	listener := f.listen(f.env, "unix", "socket")
	f.ok(f.env.Rename(f.ctx, "file", "socket"))
	f.ok(listener.Close())
	equal(f, f.read("socket"), "mine")
}

func socketErrorsHaveKinds(f *fixture) {
	for _, c := range []struct {
		network, address string
		kind             envs.ErrorKind
	}{
		{"udp", anyPort, envs.ErrInvalid},
		{"tcp", "", envs.ErrInvalid},
		{"tcp", "127.0.0.1", envs.ErrInvalid},
		{"tcp", "127.0.0.1:65536", envs.ErrInvalid},
		{"tcp6", anyPort, envs.ErrInvalid},
		{"tcp", "no..such:80", envs.ErrNotFound}, // which no resolver is asked about
		{"unix", "", envs.ErrInvalid},
		{"unix", "nul\x00", envs.ErrInvalid},
		{"unix", strings.Repeat("long", 30), envs.ErrInvalid},
		{"unix", "absent/socket", envs.ErrNotFound},
	} {
		if c.network == "unix" && f.onWindows() {
			continue
		}
		f.fails(errOf(f.env.Dial(f.ctx, c.network, c.address)), c.kind)
		f.fails(errOf(f.env.Listen(f.ctx, c.network, c.address)), c.kind)
	}
	_, err := f.env.Dial(f.ctx, "tcp", f.refusingAddress())
	f.fails(err, envs.ErrUnknown)
	f.contains(err.Error(), "refused")
}

// refusingAddress returns a port on which nothing listens, or is about to.
func (f *fixture) refusingAddress() string {
	client, _ := f.pair()
	return client.LocalAddr().String()
}

func closingAScopeClosesItsSockets(f *fixture) {
	scope := f.env.Scope("")
	f.closingEndsSockets(scope, scope)
}

func closingTheEnvironmentClosesItsSockets(f *fixture) {
	other := f.open(f.T)
	defer other.Close()
	f.closingEndsSockets(other.Scope(f.dir), other)
}

// closingEndsSockets makes sockets through scope, and checks that closing whole ends them.
func (f *fixture) closingEndsSockets(scope, whole envs.ExecutionEnv) {
	survivor := f.listen(f.env, "tcp", anyPort)
	doomed, peer := f.connect(scope, survivor)
	network, address := f.ownAddress()
	listener := f.listen(scope, network, address)
	f.ok(whole.Close())
	equal(f, f.exists("socket"), false)
	f.fails(errOf(listener.Accept()), envs.ErrAborted)
	f.fails(errOf(io.ReadAll(doomed)), envs.ErrAborted)
	f.fails(errOf(io.WriteString(doomed, "late")), envs.ErrAborted)
	f.fails(errOf(scope.Dial(f.ctx, "tcp", survivor.Addr().String())), envs.ErrAborted)
	_, err := io.ReadAll(peer)
	f.fails(err, envs.ErrUnknown)
	if !f.onWindows() { // Windows has other words for it.
		f.contains(err.Error(), "reset")
	}
	f.passes(f.connect(f.env, survivor))
}
