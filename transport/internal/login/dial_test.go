package login

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/crypto/ssh"

	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/testkit/testhost"
	"github.com/awf/awf/transport/internal/sshconfig"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func configure(t *testing.T, h *testhost.Host, options ...string) *sshconfig.Host {
	t.Helper()
	return must(sshconfig.Resolve(t.Context(), h.User, "127.0.0.1", sshconfig.Flags{
		ConfigFile: h.ConfigFile,
		Identities: []string{h.IdentityFile},
		Port:       h.Port,
		Options:    append(options, h.SSHOptions()...),
	}))
}

// connect logs in and proves it by running a command.
func connect(t *testing.T, host *sshconfig.Host) *Client {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	client, err := new(Dialer).Dial(ctx, host)
	cancel()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := client.Close(); err != nil {
			t.Errorf("Close: %v", err)
		}
	})
	if out, err := must(client.NewSession()).Output("echo hello"); string(out) != "hello\n" || err != nil {
		t.Fatalf("echo printed %q, %v", out, err)
	}
	return client
}

// refuse requires a one-line error and a hint that between them hold each of want.
func refuse(t *testing.T, host *sshconfig.Host, want ...string) {
	t.Helper()
	client, err := new(Dialer).Dial(t.Context(), host)
	if err == nil {
		client.Close()
		t.Fatal("logged in")
	}
	message := err.Error() + " | " + hint.Of(err)
	t.Log(message)
	if hint.Of(err) == "" || strings.ContainsAny(message, "\r\n\x1b") {
		t.Error("want one clean line and a hint")
	}
	for _, part := range want {
		if !strings.Contains(message, part) {
			t.Errorf("want it to say %q", part)
		}
	}
}

// serve hands each connection to handle, and returns the port to reach it on.
func serve(t *testing.T, handle func(net.Conn)) int {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	var running sync.WaitGroup
	running.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			running.Go(func() {
				defer conn.Close()
				handle(conn)
			})
		}
	})
	t.Cleanup(func() {
		listener.Close()
		running.Wait()
	})
	return listener.Addr().(*net.TCPAddr).Port
}

func TestLoginUsesFastAlgorithms(t *testing.T) {
	testhost.Each(t, testhost.Options{}, func(t *testing.T, h *testhost.Host) {
		got := connect(t, configure(t, h)).Conn.(ssh.AlgorithmsConnMetadata).Algorithms()
		if got.Write.Cipher != ssh.CipherAES128GCM || h.Logins() != 1 {
			t.Errorf("negotiated %+v in %d logins", got, h.Logins())
		}
		got = connect(t, configure(t, h, "Ciphers=aes256-ctr")).Conn.(ssh.AlgorithmsConnMetadata).Algorithms()
		if got.Write.Cipher != ssh.CipherAES256CTR {
			t.Errorf("negotiated %+v despite Ciphers", got)
		}
	})
}

func TestLoginWithoutSSH(t *testing.T) {
	h := testhost.InProcess(t, testhost.Options{})
	t.Setenv("PATH", "")
	connect(t, configure(t, h))
	refuse(t, configure(t, h, "User=other"), "permission denied", h.ConfigFile+" was not read")
}

func TestSHA1OnlyOnRequest(t *testing.T) {
	h := testhost.OpenSSH(t, testhost.Options{Config: []string{"Ciphers aes128-ctr", "MACs hmac-sha1"}})
	refuse(t, configure(t, h), "hmac-sha1", "-o MACs=")
	connect(t, configure(t, h, "MACs=hmac-sha1"))
}

func TestHostKeys(t *testing.T) {
	testhost.Each(t, testhost.Options{}, func(t *testing.T, h *testhost.Host) {
		write(t, h.KnownHosts, "")
		refuse(t, configure(t, h), "unknown host key", ssh.FingerprintSHA256(h.HostKey), "accept-new")
		connect(t, configure(t, h, "StrictHostKeyChecking=accept-new", "HashKnownHosts=yes"))
		connect(t, configure(t, h))
		write(t, h.KnownHosts, "\n* "+testhost.KeyLine(testhost.WriteKey(t, t.TempDir()+"/key").PublicKey()))
		refuse(t, configure(t, h, "StrictHostKeyChecking=accept-new"), "has changed", h.KnownHosts+":2", "ssh-keygen")
	})
}

func TestRekeying(t *testing.T) {
	h := testhost.OpenSSH(t, testhost.Options{Config: []string{"RekeyLimit 16K"}})
	out, err := must(connect(t, configure(t, h)).NewSession()).Output("head -c 500000 /dev/zero")
	if len(out) != 500000 || err != nil {
		t.Errorf("read %d bytes, %v", len(out), err)
	}
}

func TestUnreachable(t *testing.T) {
	host := configure(t, testhost.InProcess(t, testhost.Options{}))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	listener.Close()
	host.Port = listener.Addr().(*net.TCPAddr).Port
	refuse(t, host, "cannot connect to "+host.Addr()+": connection refused")
}

func TestSilenceNamesTheStep(t *testing.T) {
	h := testhost.InProcess(t, testhost.Options{})
	for want, handle := range map[step]func(net.Conn){
		greeting: func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) },
		exchanging: func(conn net.Conn) {
			fmt.Fprint(conn, "welcome\r\nSSH-2.0-quiet\r\n")
			_, _ = io.Copy(io.Discard, conn)
		},
		authenticating: func(conn net.Conn) {
			config := &ssh.ServerConfig{NoClientAuth: true}
			config.NoClientAuthCallback = func(ssh.ConnMetadata) (*ssh.Permissions, error) {
				_, _ = io.Copy(io.Discard, conn)
				return nil, io.EOF
			}
			config.AddHostKey(must(ssh.ParsePrivateKey(must(os.ReadFile(h.IdentityFile)))))
			_, _, _, _ = ssh.NewServerConn(conn, config)
		},
	} {
		t.Run(string(want), func(t *testing.T) {
			t.Parallel()
			host := configure(t, h, "ConnectTimeout=1", "NoHostAuthenticationForLocalhost=yes")
			host.Port = serve(t, handle)
			_, err := Dialer{minAuthLimit: time.Second}.Dial(t.Context(), host)
			wantText := "timed out after 1s waiting for " + string(want)
			if !errors.Is(err, context.DeadlineExceeded) || err.Error() != wantText {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestCancel(t *testing.T) {
	host := configure(t, testhost.InProcess(t, testhost.Options{}))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	host.Port = serve(t, func(conn net.Conn) {
		cancel()
		_, _ = io.Copy(io.Discard, conn)
	})
	if _, err := new(Dialer).Dial(ctx, host); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestDropsAreRetried(t *testing.T) {
	h := testhost.InProcess(t, testhost.Options{})
	host := configure(t, h, "NoHostAuthenticationForLocalhost=yes")
	var connections atomic.Int64
	host.Port = serve(t, func(conn net.Conn) {
		if connections.Add(1) <= 2 {
			fmt.Fprint(conn, "Exceeded MaxStartups\r\n")
			return
		}
		server := must(net.Dial("tcp", h.Addr))
		var back sync.WaitGroup
		back.Go(func() {
			_, _ = io.Copy(conn, server)
			conn.Close()
		})
		_, _ = io.Copy(server, conn)
		server.Close()
		back.Wait()
	})
	connect(t, host)
	host.User = "other"
	refuse(t, host, "permission denied")
	if n := connections.Load(); n != 4 {
		t.Errorf("made %d connections, want 3 to log in and 1 to be refused", n)
	}
}

func TestAnotherProtocol(t *testing.T) {
	if testing.Short() {
		t.Skip("skipped by -short: it waits out every retry")
	}
	t.Parallel()
	host := configure(t, testhost.InProcess(t, testhost.Options{}))
	host.Port = serve(t, func(conn net.Conn) {
		_, _ = conn.Read(make([]byte, 100))
		fmt.Fprint(conn, "HTTP/1.1 400 \x1b[1mBad\r\n\r\n")
	})
	refuse(t, host, "closed the connection", "HTTP/1.1 400")
}

func TestKeepalive(t *testing.T) {
	testhost.Each(t, testhost.Options{}, func(t *testing.T, h *testhost.Host) {
		host := configure(t, h)
		host.ServerAliveInterval, host.ServerAliveCountMax = 20*time.Millisecond, 40
		client := connect(t, host)
		if err := must(client.NewSession()).Run("sleep 1"); err != nil {
			t.Errorf("an idle connection failed: %v", err)
		}
		h.Stall()
		if err := client.Wait(); err == nil || !strings.Contains(err.Error(), "has not answered") {
			t.Errorf("Wait = %v", err)
		}
	})
}
