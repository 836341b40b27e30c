package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/transport/internal/bootstrap"
	"github.com/awf/awf/transport/internal/login"
	"github.com/awf/awf/transport/internal/sshconfig"
	"github.com/awf/awf/transport/internal/watchdog"
)

// nativeRoute is one login over x/crypto/ssh.
type nativeRoute struct {
	client *login.Client
	target Target
	flags  sshconfig.Flags
	host   *sshconfig.Host
	used   bool // an SSH session has been opened on it before
}

func dialNative(ctx context.Context, target Target, host *sshconfig.Host, opts Options, fallback bool) (route, error) {
	dialer := login.Dialer{
		ConfigFile: opts.ConfigFile,
		Fallback:   fallback,
		Keychain:   runtime.GOOS == "darwin" && opts.Prompt == nil,
		Notices:    opts.Notices,
		Log:        opts.Log,
		Redial:     opts.redial,
	}
	if opts.Pool != nil {
		dialer.Pool = &opts.Pool.shared
	}
	if opts.Prompt != nil {
		dialer.Ask = func(ctx context.Context, host, question string, echo bool) (string, error) {
			return opts.Prompt(ctx, Prompt{Host: host, Text: question, Echo: echo})
		}
	}
	if opts.ConfirmHostKey != nil {
		dialer.Confirm = func(ctx context.Context, host, keyType, fingerprint string) (bool, error) {
			return opts.ConfirmHostKey(ctx, HostKey{Host: host, Type: keyType, Fingerprint: fingerprint})
		}
	}

	client, err := dialer.Dial(ctx, host)
	if err != nil {
		return nil, err
	}
	return &nativeRoute{client: client, target: target, flags: opts.sshFlags(target), host: host}, nil
}

func (r *nativeRoute) start(ctx context.Context, cmd bootstrap.Command) (command, error) {
	return r.open(ctx, "exec", cmd.Line())
}

func (r *nativeRoute) subsystem(ctx context.Context, name string) (command, error) {
	return r.open(ctx, "subsystem", name)
}

// waitLimit lets ConnectTimeout lengthen the waits after the login but not shorten
// them, because ssh does not apply it to them.
func (r *nativeRoute) waitLimit() time.Duration {
	return max(r.host.ConnectTimeout, watchdog.DefaultLimit)
}

func (r *nativeRoute) unattended() bool { return !r.client.Prompted }

// detachedArgv borrows the system's ssh, since another process cannot share this login.
func (r *nativeRoute) detachedArgv(argv []string) []string {
	system, err := newOpenSSHRoute(r.target, r.host, r.flags, false)
	if err != nil {
		return nil
	}
	return system.detachedArgv(argv)
}

func (r *nativeRoute) close() { r.client.Close() }

// open opens an SSH session and starts a command in it. The kind is "exec" or
// "subsystem", and line is the shell line or the subsystem's name.
func (r *nativeRoute) open(ctx context.Context, kind, line string) (command, error) {
	// x/crypto takes no context, so only closing the connection interrupts it.
	stop := context.AfterFunc(ctx, func() { _ = r.client.Close() })
	defer stop()

	channel, requests, err := r.openSSHSession()
	if err != nil {
		return nil, err
	}
	c := &nativeCommand{channel: channel, client: r.client, ended: make(chan struct{}), code: -1}
	go c.serve(requests)
	r.sendEnvironment(channel)

	accepted, err := channel.SendRequest(kind, true, ssh.Marshal(struct{ Command string }{Command: line}))
	if err != nil {
		_ = c.Close()
		return nil, fmt.Errorf("the connection ended before a command started: %w", err)
	}
	if accepted {
		return c, nil
	}

	_ = channel.Close()
	<-c.ended
	if kind == "subsystem" {
		return nil, fmt.Errorf("the server has no %s: %w", line, errors.ErrUnsupported)
	}
	return nil, hint.With(errors.New("the server refused to run a command"),
		"awf needs an account that may run commands, not only sftp or forwarding")
}

// openSSHSession opens a channel for one command. A server that allows only one
// SSH session may go on counting the previous one for a moment, so a refusal is
// retried if there was a previous one.
func (r *nativeRoute) openSSHSession() (ssh.Channel, <-chan *ssh.Request, error) {
	channel, requests, err := r.client.OpenChannel("session", nil)
	for pause := 10 * time.Millisecond; pause < time.Second; pause *= 2 {
		if err == nil || !r.used || r.client.Failure() != nil {
			break
		}
		time.Sleep(pause)
		channel, requests, err = r.client.OpenChannel("session", nil)
	}
	r.used = true

	if refusal, ok := errors.AsType[*ssh.OpenChannelError](err); ok {
		return nil, nil, hint.With(fmt.Errorf("the server refused a session: %s", text.Escape(refusal.Message)),
			"awf needs an account that may run commands; see MaxSessions in the server's configuration")
	}
	if err != nil {
		return nil, nil, fmt.Errorf("the connection ended before a session opened: %w", err)
	}
	return channel, requests, nil
}

// sendEnvironment asks for agent forwarding and sends the configured variables.
// Like ssh, it waits for no answer, because a server is free to refuse them.
func (r *nativeRoute) sendEnvironment(channel ssh.Channel) {
	if r.client.ForwardsAgent {
		_, _ = channel.SendRequest("auth-agent-req@openssh.com", false, nil)
	}
	for _, entry := range r.host.Env {
		var variable struct{ Name, Value string }
		variable.Name, variable.Value, _ = strings.Cut(entry, "=")
		_, _ = channel.SendRequest("env", false, ssh.Marshal(variable))
	}
}

// nativeCommand is a command on a native SSH connection. It uses a bare channel,
// since ssh.Session would only add pipes.
type nativeCommand struct {
	channel ssh.Channel
	client  *login.Client
	ended   chan struct{} // closed when the channel is, after code is set
	code    int           // -1 unless the server has sent an exit code
}

// Read returns io.EOF only if the command has ended. The channel also reports EOF
// when the connection fails, and Read returns that failure instead.
func (c *nativeCommand) Read(p []byte) (int, error) {
	n, err := c.channel.Read(p)
	failure := c.client.Failure()
	if err != io.EOF || failure == nil {
		return n, err
	}

	if _, err := c.Wait(); err == nil {
		return n, io.EOF // the command ended before the connection did
	}
	if failure == io.EOF {
		return n, errors.New("the connection was closed")
	}
	return n, failure
}

func (c *nativeCommand) Write(p []byte) (int, error) { return c.channel.Write(p) }
func (c *nativeCommand) Stderr() io.Reader           { return c.channel.Stderr() }

func (c *nativeCommand) CloseWrite() error { return c.channel.CloseWrite() }

// serve records the command's exit code, and refuses the server's other requests.
func (c *nativeCommand) serve(requests <-chan *ssh.Request) {
	defer close(c.ended)
	for request := range requests {
		var exit struct{ Code uint32 }
		if request.Type == "exit-status" && ssh.Unmarshal(request.Payload, &exit) == nil {
			c.code = int(exit.Code)
		}
		_ = request.Reply(false, nil) // does nothing unless one is wanted
	}
}

func (c *nativeCommand) Wait() (int, error) {
	<-c.ended
	if c.code < 0 {
		return -1, errors.New("the session ended without an exit code")
	}
	return c.code, nil
}

func (c *nativeCommand) Abandon() { c.Close() }

// Close drops the connection under a command that still runs, because closing
// its channel would wait for the host.
func (c *nativeCommand) Close() error {
	select {
	case <-c.ended:
	default:
		_ = c.client.Close() // fails only if the connection is gone already
		<-c.ended
	}
	return nil
}
