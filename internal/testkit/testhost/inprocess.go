package testhost

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
)

// grace is how long commands get to notice that their connection has gone.
const grace = 5 * time.Second

// InProcess starts a server that needs nothing but Go and a shell. It takes
// public keys, exec requests and [Options.SFTP], and refuses everything else.
func InProcess(t testing.TB, opts Options) *Host {
	t.Helper()
	h := newHost(t, opts)
	pem, err := os.ReadFile(h.hostKeyFile)
	check(t, err)
	hostKey, err := ssh.ParsePrivateKey(pem)
	check(t, err)

	s := &server{host: h, opts: opts}
	s.config = ssh.ServerConfig{PublicKeyCallback: s.authorize, ServerVersion: opts.Banner}
	s.config.AddHostKey(hostKey)
	h.logins = func() int { return int(s.logins.Load()) }
	listener := listen(t)
	acceptUntilCleanup(t, listener, s.serve)
	h.publish(t, listener.Addr().String())
	return h
}

type server struct {
	host   *Host
	opts   Options
	config ssh.ServerConfig
	logins atomic.Int64
}

func (s *server) authorize(conn ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
	keys, err := os.ReadFile(s.host.AuthorizedKeys)
	if err != nil {
		return nil, err
	}
	if conn.User() != s.host.User || !strings.Contains(string(keys), KeyLine(key)) {
		return nil, errors.New("not authorized")
	}
	return &ssh.Permissions{}, nil
}

func (s *server) serve(ctx context.Context, conn net.Conn) {
	_, channels, requests, err := ssh.NewServerConn(conn, &s.config)
	if err != nil {
		return
	}
	s.logins.Add(1)
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { ssh.DiscardRequests(requests) })
	for offer := range channels {
		if offer.ChannelType() != "session" {
			_ = offer.Reject(ssh.UnknownChannelType, "sessions only")
			continue
		}
		if channel, requests, err := offer.Accept(); err == nil {
			running.Go(func() { s.session(ctx, channel, requests) })
		}
	}
}

// session serves one SSH session, which runs at most one command.
func (s *server) session(ctx context.Context, channel ssh.Channel, requests <-chan *ssh.Request) {
	var running sync.WaitGroup
	defer running.Wait()
	open, hangUp := context.WithCancel(ctx)
	defer hangUp()
	started := false
	for request := range requests {
		var payload struct{ Text string }
		valid := !started && ssh.Unmarshal(request.Payload, &payload) == nil
		isCommand := valid && request.Type == "exec"
		isSFTP := valid && request.Type == "subsystem" && payload.Text == "sftp" && s.opts.SFTP != nil
		if !isCommand && !isSFTP {
			_ = request.Reply(false, nil)
			continue
		}

		started = true
		s.host.sessions.Add(1)
		_ = request.Reply(true, nil)
		if isSFTP {
			running.Go(func() { s.serveSFTP(channel) })
		} else {
			running.Go(func() { run(open, s.command(ctx, payload.Text), channel) })
		}
	}
}

// unclosed is a channel that stays open for the exit status.
type unclosed struct{ ssh.Channel }

func (c unclosed) Close() error { return c.CloseWrite() }

func (s *server) serveSFTP(channel ssh.Channel) {
	defer channel.Close()
	s.opts.SFTP(unclosed{channel})
	sendExitStatus(channel, 0)
}

// command returns line as a process that is killed if it outlives ctx by grace.
func (s *server) command(ctx context.Context, line string) *exec.Cmd {
	newCommand := s.opts.Command
	if newCommand == nil {
		newCommand = s.shellCommand
	}
	cmd := newCommand(ctx, line)
	cmd.Cancel = func() error { return nil }
	cmd.WaitDelay = grace
	cmd.SysProcAttr = newSession()
	return cmd
}

func (s *server) shellCommand(ctx context.Context, line string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.opts.shell(), "-c", line)
	cmd.Dir = "/"
	if info, err := os.Stat(s.host.Home); err == nil && info.IsDir() {
		cmd.Dir = s.host.Home
	}
	cmd.Env = slices.Concat(
		[]string{"PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin", "USER=" + s.host.User, "LOGNAME=" + s.host.User},
		s.host.environment(s.opts))
	return cmd
}

// run connects cmd to channel. Like sshd, it sends no signal when the channel
// stops being open: the command only finds its pipes closed.
func run(open context.Context, cmd *exec.Cmd, channel ssh.Channel) {
	var input, output sync.WaitGroup
	defer input.Wait()
	defer channel.Close()

	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	stderr, errErr := cmd.StderrPipe()
	if errors.Join(inErr, outErr, errErr) != nil || cmd.Start() != nil {
		return
	}
	defer context.AfterFunc(open, func() { _ = errors.Join(stdin.Close(), stdout.Close(), stderr.Close()) })()
	input.Go(func() {
		_, _ = io.Copy(stdin, channel)
		_ = stdin.Close()
	})
	output.Go(func() { _, _ = io.Copy(channel, stdout) })
	output.Go(func() { _, _ = io.Copy(channel.Stderr(), stderr) })
	output.Wait()
	_ = channel.CloseWrite()
	_ = cmd.Wait()
	sendExitStatus(channel, uint8(cmd.ProcessState.ExitCode()))
}

func sendExitStatus(channel ssh.Channel, code uint8) {
	status := struct{ Code uint32 }{uint32(code)}
	_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(status))
}
