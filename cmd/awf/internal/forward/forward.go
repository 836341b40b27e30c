// Package forward carries connections between this machine and a target. A connection
// that resumes hides a lost link from it. If one is lost for good, it goes on with the next.
package forward

import (
	"context"
	"fmt"
	"io"
	"net"
	"sync"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/local"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/redial"
	"github.com/awf/awf/internal/resume"
)

// Link leads to a machine.
type Link = redial.Link[envs.ExecutionEnv]

// Only returns a link that has env and never another connection. The caller closes env.
func Only(env envs.ExecutionEnv) *Link {
	open := func(context.Context) (envs.ExecutionEnv, error) { return env, env.Err() }
	return redial.New(open, redial.Options{Lost: envs.ErrConnectionLost})
}

// Binding is a spec whose socket is open, as JSON shows it.
type Binding struct {
	Direction Direction `json:"direction"`
	Listen    string    `json:"listen"`
	// Port is the one in Listen, which has none if it is a Unix socket.
	Port int `json:"port,omitempty"`
	// To is empty for a proxy.
	To string `json:"to"`
}

// forwarder forwards connections between this machine and one target.
type forwarder struct {
	bindings []Binding

	here    envs.ExecutionEnv
	there   *Link
	cancel  context.CancelFunc
	tunnels sync.WaitGroup
}

// start opens the sockets of all specs, or of none, and forwards until ctx is done or stop
// is called. Notices gets a line for each failure that does not end the forwarding.
func start(ctx context.Context, there side, specs []Spec, notices io.Writer) (*forwarder, error) {
	env, err := local.New(local.Options{})
	if err != nil {
		return nil, err
	}
	here := side{name: "local", link: Only(env)}
	ctx, cancel := context.WithCancel(ctx)
	f := &forwarder{here: env, there: there.link, cancel: cancel}

	for _, spec := range specs {
		t := &tunnel{Spec: spec, notices: notices, near: here, far: there}
		if spec.Direction == Remote {
			t.near, t.far = there, here
		}
		if err := t.listen(ctx); err != nil {
			f.stop()
			return nil, fmt.Errorf("%s: %w", t.near.name, advise(err, spec.Listen))
		}
		f.bindings = append(f.bindings, t.binding())
		f.tunnels.Go(func() { t.run(ctx) })
	}
	return f, nil
}

// stop closes every socket. The target cannot confirm that during an outage, so then stop
// closes the connection to it instead of waiting.
func (f *forwarder) stop() {
	defer f.here.Close()
	f.cancel()
	if env, live := f.there.Current(); live {
		up, release := resume.MonitorOf(env).WhileUp(context.Background())
		defer release()
		keepOpen := context.AfterFunc(up, func() { env.Close() })
		defer keepOpen()
	}
	f.tunnels.Wait()
}

// advise adds a hint to the error for an address that is in use.
func advise(err error, on Endpoint) error {
	switch {
	case envs.KindOf(err) != envs.ErrExists:
		return err
	case on.Network == "unix":
		return hint.With(err, "remove the file if nothing listens on it, or use another path")
	}
	return hint.With(err, "use another port, or 0 for any free one")
}

func (t *tunnel) binding() Binding {
	b := Binding{Direction: t.Direction, Listen: t.Listen.Address, To: t.To.Address}
	if tcp, ok := t.listener.Addr().(*net.TCPAddr); ok {
		b.Port = tcp.Port
	}
	return b
}
