package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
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
	host   *sshconfig.Host
	used   bool // it has had a session
}

func dialNative(ctx context.Context, host *sshconfig.Host, opts Options, fallback bool) (route, error) {
	dialer := login.Dialer{ConfigFile: opts.ConfigFile, Fallback: fallback, Notices: opts.Notices, Log: opts.Log}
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
	return &nativeRoute{client: client, host: host}, nil
}

func (r *nativeRoute) start(ctx context.Context, argv []string) (command, error) {
	return r.open(ctx, "exec", bootstrap.ShellLine(argv))
}

func (r *nativeRoute) subsystem(ctx context.Context, name string) (command, error) {
	return r.open(ctx, "subsystem", name)
}

// ConnectTimeout may lengthen the waits after the login, but to ssh it is no limit on them.
func (r *nativeRoute) patience() time.Duration {
	return max(r.host.ConnectTimeout, watchdog.DefaultLimit)
}

func (r *nativeRoute) unattended() bool { return !r.client.Prompted }

func (r *nativeRoute) close() { r.client.Close() }

// session is a command on an SSH connection. It is a bare channel, since
// ssh.Session would only add pipes.
type session struct {
	channel ssh.Channel
	client  *login.Client
	ended   chan struct{}
	code    int
}

func (r *nativeRoute) open(ctx context.Context, kind, line string) (command, error) {
	client := r.client
	// Neither step below has a time limit of its own.
	defer context.AfterFunc(ctx, func() { _ = client.Close() })()

	channel, requests, err := client.OpenChannel("session", nil)
	// A server that allows one session may count the last a moment longer.
	for pause := 10 * time.Millisecond; err != nil && r.used && pause < time.Second && client.Failure() == nil; pause *= 2 {
		time.Sleep(pause)
		channel, requests, err = client.OpenChannel("session", nil)
	}
	r.used = true
	if refusal, ok := errors.AsType[*ssh.OpenChannelError](err); ok {
		return nil, hint.With(fmt.Errorf("the server refused a session: %s", text.Escape(refusal.Message)),
			"awf needs an account that may run commands; see MaxSessions in the server's configuration")
	} else if err != nil {
		return nil, fmt.Errorf("the connection ended before a session opened: %w", err)
	}
	s := &session{channel: channel, client: client, ended: make(chan struct{}), code: -1}
	go s.serve(requests)

	// Like ssh, these wait for no answer: a server may refuse them.
	if client.ForwardsAgent {
		_, _ = channel.SendRequest("auth-agent-req@openssh.com", false, nil)
	}
	for _, entry := range r.host.Env {
		name, value, _ := strings.Cut(entry, "=")
		_, _ = channel.SendRequest("env", false, ssh.Marshal(struct{ Name, Value string }{name, value}))
	}
	accepted, err := channel.SendRequest(kind, true, ssh.Marshal(struct{ Command string }{line}))
	if err != nil {
		_ = s.Close()
		return nil, fmt.Errorf("the connection ended before a command started: %w", err)
	}
	if !accepted {
		_ = channel.Close()
		<-s.ended
		if kind == "subsystem" {
			return nil, fmt.Errorf("the server has no %s: %w", line, errors.ErrUnsupported)
		}
		return nil, hint.With(errors.New("the server refused to run a command"),
			"awf needs an account that may run commands, not only sftp or forwarding")
	}
	return s, nil
}

// Read tells a failed connection from the command's end; to a channel both are EOF.
func (s *session) Read(p []byte) (int, error) {
	n, err := s.channel.Read(p)
	if failure := s.client.Failure(); err == io.EOF && failure != nil {
		if _, unfinished := s.Wait(); unfinished != nil && failure == io.EOF {
			err = errors.New("the connection was closed")
		} else if unfinished != nil {
			err = failure
		}
	}
	return n, err
}

func (s *session) Write(p []byte) (int, error) { return s.channel.Write(p) }
func (s *session) Stderr() io.Reader           { return s.channel.Stderr() }

func (s *session) CloseWrite() error { return s.channel.CloseWrite() }

func (s *session) serve(requests <-chan *ssh.Request) {
	defer close(s.ended)
	for request := range requests {
		var exit struct{ Code uint32 }
		if request.Type == "exit-status" && ssh.Unmarshal(request.Payload, &exit) == nil {
			s.code = int(exit.Code)
		}
		_ = request.Reply(false, nil) // does nothing unless one is wanted
	}
}

func (s *session) Wait() (int, error) {
	if <-s.ended; s.code < 0 {
		return -1, errors.New("the session ended without an exit code")
	}
	return s.code, nil
}

// Close drops the connection under a command that still runs, because closing
// its channel would wait for the host.
func (s *session) Close() error {
	select {
	case <-s.ended:
	default:
		_ = s.client.Close() // fails only if the connection is gone already
		<-s.ended
	}
	return nil
}
