// Package forward carries connections between this machine and a target, and
// goes on doing so when the target is lost and comes back.
package forward

import (
	"context"
	"fmt"
	"io"
	"net"
	"sync"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/redial"
)

// Forwarder forwards connections between this machine and one target.
type Forwarder struct {
	// Here is this machine.
	Here envs.ExecutionEnv
	// There leads to the target, whose name is Target.
	There  *redial.Link[envs.ExecutionEnv]
	Target string
	// Notices gets a line for each failure that does not end the forwarding.
	Notices io.Writer
}

// Binding is a spec whose socket is open, as JSON shows it.
type Binding struct {
	Direction Direction `json:"direction"`
	Listen    string    `json:"listen"`
	// Port is the one in Listen, which has none if it is a Unix socket.
	Port int    `json:"port,omitempty"`
	To   string `json:"to"`
}

// Run opens the sockets of all specs, or of none, and passes each to announce.
// Then it forwards until ctx is done, and returns the cause of that.
func (f Forwarder) Run(ctx context.Context, specs []Spec, announce func(Binding) error) error {
	// Closing this link closes only its own scope of f.Here.
	openHere := func(context.Context) (envs.ExecutionEnv, error) { return f.Here.Scope(""), nil }
	here := redial.New(openHere, redial.Options{Lost: envs.ErrConnectionLost})
	defer here.Close()

	var tunnels []*tunnel
	for _, spec := range specs {
		t := f.tunnel(spec, here)
		if err := t.listen(ctx); err != nil {
			return fmt.Errorf("%s: %w", t.near.name, advise(err, spec.Listen))
		}
		defer func() { t.listener.Close() }() // a lost connection replaces t.listener
		tunnels = append(tunnels, t)
	}

	for _, t := range tunnels {
		if err := announce(t.binding()); err != nil {
			return err
		}
	}

	var running sync.WaitGroup
	for _, t := range tunnels {
		running.Go(func() { t.run(ctx) })
	}
	running.Go(func() { f.keepConnected(ctx) })
	running.Wait()
	return context.Cause(ctx)
}

func (f Forwarder) tunnel(spec Spec, here *redial.Link[envs.ExecutionEnv]) *tunnel {
	t := &tunnel{
		Spec:    spec,
		notices: f.Notices,
		near:    side{name: "local", link: here},
		far:     side{name: f.Target, link: f.There},
	}
	if spec.Direction == Remote {
		t.near, t.far = t.far, t.near
	}
	return t
}

// keepConnected redials after a loss without waiting for a client to need it.
func (f Forwarder) keepConnected(ctx context.Context) {
	for ctx.Err() == nil {
		env, err := f.There.Conn(ctx)
		if err != nil {
			return
		}
		select {
		case <-env.Done():
		case <-ctx.Done():
		}
	}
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
