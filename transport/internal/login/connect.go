package login

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"sync"

	"github.com/awf/awf/transport/internal/program"
)

// connect opens the connection that SSH will run on.
func (a *attempt) connect(ctx context.Context) (net.Conn, error) {
	switch {
	case a.via != nil:
		return a.via.tunnel(ctx, a.host)
	case a.host.ProxyCommand != "":
		return startProxy(a.host.ProxyCommand, &a.aside)
	}
	network := "tcp"
	switch a.host.AddressFamily {
	case "inet":
		network = "tcp4"
	case "inet6":
		network = "tcp6"
	}
	// Only with a timeout of its own does the dialer move on from a silent address.
	dialer := net.Dialer{Timeout: stageLimit(a.host)}
	conn, err := dialer.DialContext(ctx, network, a.host.Addr())
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded) {
		<-ctx.Done() // the watchdog has the same limit, and better words
	} else if err != nil {
		err = unreachableError(a.host, err)
	}
	return conn, err
}

// proxy is a ProxyCommand as a connection.
type proxy struct {
	net.Conn // a closed pipe, which lends its addresses
	program  *program.Program
	stderr   sync.WaitGroup
}

func startProxy(command string, stderr io.Writer) (net.Conn, error) {
	started, err := program.Start([]string{cmp.Or(os.Getenv("SHELL"), "/bin/sh"), "-c", "exec " + command})
	if err != nil {
		return nil, err
	}
	p := &proxy{program: started}
	p.Conn, _ = net.Pipe()
	p.Conn.Close()
	p.stderr.Go(func() { _, _ = io.Copy(stderr, started.Stderr()) })
	return p, nil
}

func (p *proxy) Write(b []byte) (int, error) {
	n, err := p.program.Write(b)
	return n, p.afterLastWords(err)
}

func (p *proxy) Read(b []byte) (int, error) {
	n, err := p.program.Read(b)
	return n, p.afterLastWords(err)
}

// afterLastWords holds back the news of the program's end until its reason, on
// stderr, has had time to arrive.
func (p *proxy) afterLastWords(err error) error {
	if errors.Is(err, os.ErrClosed) {
		return net.ErrClosed
	} else if err != nil {
		p.program.Exited()
	}
	return err
}

// Close hangs up as ssh does: a proxy such as nc does not end at EOF.
func (p *proxy) Close() error {
	p.program.HangUp()
	p.stderr.Wait()
	return nil
}
