package login

import (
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
		return startProxy(a.host.ProxyCommand, &a.banner)
	}
	network := "tcp"
	switch a.host.AddressFamily {
	case "inet":
		network = "tcp4"
	case "inet6":
		network = "tcp6"
	}
	// Only with a timeout of its own does the dialer move on from a silent address.
	dialer := net.Dialer{Timeout: stepLimit(a.host), Resolver: a.resolver}
	dial := func(ctx context.Context) (net.Conn, error) { return dialer.DialContext(ctx, network, a.host.Addr()) }
	if a.Redial != nil {
		conn, err := firstToGreet(ctx, a.Redial, dial)
		if err != nil {
			return nil, unreachableError(a.host, err)
		}
		return conn, nil
	}

	conn, err := dial(ctx)
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded) {
		// The watchdog has the same limit, and its error names the step and the fix.
		<-ctx.Done()
		return nil, err
	}
	if _, unresolved := errors.AsType[*net.DNSError](err); unresolved && a.Fallback {
		// Go reads the hosts file and asks DNS. The C library may have more sources, such as mDNS.
		return nil, NeedsOpenSSH("a name that is neither in DNS nor in the hosts file")
	}
	if err != nil {
		return nil, unreachableError(a.host, err)
	}
	return conn, nil
}

// proxy is a ProxyCommand as a connection.
type proxy struct {
	net.Conn // a closed pipe, which supplies the address and deadline methods
	program  *program.Program
	stderr   sync.WaitGroup
}

func startProxy(command string, stderr io.Writer) (net.Conn, error) {
	argv, err := proxyArgv(command)
	if err != nil {
		return nil, err
	}
	started, err := program.Start(argv)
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
	return n, p.awaitStderr(err)
}

func (p *proxy) Read(b []byte) (int, error) {
	n, err := p.program.Read(b)
	return n, p.awaitStderr(err)
}

// awaitStderr delays an error that means the program has ended, so that the reason,
// on its stderr, has time to arrive.
func (p *proxy) awaitStderr(err error) error {
	if errors.Is(err, os.ErrClosed) {
		return net.ErrClosed
	}
	if err != nil {
		p.program.ExitsSoon()
	}
	return err
}

// Close hangs up as ssh does: a proxy such as nc does not end at EOF.
func (p *proxy) Close() error {
	p.program.HangUp()
	p.stderr.Wait()
	return nil
}
