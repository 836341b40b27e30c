package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/transport/internal/bootstrap"
	"github.com/awf/awf/transport/internal/login"
	"github.com/awf/awf/transport/internal/sshconfig"
)

// dialNative starts the worker over x/crypto/ssh, in one login and one session.
func dialNative(ctx context.Context, target Target, workers Workers, opts Options) (*bootstrap.Conn, error) {
	flags := sshconfig.Flags{
		ConfigFile: opts.ConfigFile,
		Identities: opts.Identities,
		Port:       cmp.Or(target.Port, opts.Port),
		Jump:       opts.Jump,
		Options:    opts.SSHOptions,
	}
	host, err := sshconfig.Resolve(ctx, target.User, target.Host, flags)
	if err != nil {
		return nil, err
	}
	dialer := &login.Dialer{Flags: flags, Log: opts.Log}
	client, err := dialer.Dial(ctx, host)
	if err != nil {
		return nil, err
	}
	launch := func(ctx context.Context, argv []string) (bootstrap.Process, error) {
		return startSession(ctx, client, bootstrap.ShellLine(argv))
	}
	conn, err := bootstrap.Start(ctx, launch, workers, bootstrap.Options{
		Dir:     opts.RemoteDir,
		Timeout: host.ConnectTimeout,
		Log:     opts.Log,
	})
	if err != nil {
		_ = client.Close()
		return nil, err
	}
	return conn, nil
}

// session is the one command of an SSH connection. It is a bare channel, since
// ssh.Session would only add pipes.
type session struct {
	channel  ssh.Channel
	client   *login.Client
	requests sync.WaitGroup
}

func startSession(ctx context.Context, client *login.Client, line string) (bootstrap.Process, error) {
	// Neither step below has a time limit of its own.
	defer context.AfterFunc(ctx, func() { _ = client.Close() })()

	channel, requests, err := client.OpenChannel("session", nil)
	if refusal, ok := errors.AsType[*ssh.OpenChannelError](err); ok {
		return nil, hint.With(fmt.Errorf("the server refused a session: %s", text.Escape(refusal.Message)),
			"awf needs an account that may run commands; see MaxSessions in the server's configuration")
	} else if err != nil {
		return nil, fmt.Errorf("the connection ended before a session opened: %w", err)
	}
	s := &session{channel: channel, client: client}
	s.requests.Go(func() { ssh.DiscardRequests(requests) })

	accepted, err := channel.SendRequest("exec", true, ssh.Marshal(struct{ Command string }{line}))
	if err != nil {
		_ = s.Close()
		return nil, fmt.Errorf("the connection ended before a command started: %w", err)
	}
	if !accepted {
		_ = s.Close()
		return nil, hint.With(errors.New("the server refused to run a command"),
			"awf needs an account that may run commands, not only sftp or forwarding")
	}
	return s, nil
}

func (s *session) Read(p []byte) (int, error)  { return s.channel.Read(p) }
func (s *session) Write(p []byte) (int, error) { return s.channel.Write(p) }
func (s *session) Stderr() io.Reader           { return s.channel.Stderr() }

// Close drops the connection, because closing the channel would wait for the host.
func (s *session) Close() error {
	_ = s.client.Close() // fails only if the connection is gone already
	s.requests.Wait()
	return nil
}
