//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/awf/awf/cmd/awf/internal/forward"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/testkit/testhost"
	"github.com/awf/awf/internal/testkit/workerstest"
	"github.com/awf/awf/internal/text"
)

// shoutServer greets each client and, after its EOF, sends all back in capitals.
func shoutServer(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serving.Go(func() {
				defer conn.Close()
				_, _ = io.WriteString(conn, ">")
				if heard, err := io.ReadAll(conn); err == nil {
					_, _ = io.WriteString(conn, strings.ToUpper(string(heard)))
				}
			})
		}
	})
	t.Cleanup(func() {
		listener.Close()
		serving.Wait()
	})
	return listener.Addr().String()
}

// greeted returns a connection that has reached a shoutServer.
func greeted(b forward.Binding) (envs.Conn, error) {
	network := "tcp"
	if b.Port == 0 {
		network = "unix"
	}
	conn, err := net.Dial(network, b.Listen)
	if err != nil {
		return nil, err
	}
	_ = conn.SetDeadline(time.Now().Add(patience))
	if _, err := conn.Read(make([]byte, 1)); err != nil {
		conn.Close()
		return nil, err
	}
	return conn.(envs.Conn), nil
}

func shouts(b forward.Binding) error {
	conn, err := greeted(b)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = io.WriteString(conn, strings.Repeat("hello", 100_000))
	conn.CloseWrite()
	if answer, _ := io.ReadAll(conn); err == nil && string(answer) != strings.Repeat("HELLO", 100_000) {
		err = errors.New("the answer is wrong")
	}
	return err
}

// bindings starts awf forward --json, and returns the first n sockets that it announces.
func (p *process) bindings(n int) []forward.Binding {
	announced := json.NewDecoder(p.startPiped())
	bindings := make([]forward.Binding, n)
	for i := range bindings {
		must(p.t, announced.Decode(&bindings[i]))
	}
	return bindings
}

func TestForward(t *testing.T) {
	t.Parallel()
	eachMachine(t, func(t *testing.T, m *machine) {
		server := shoutServer(t)
		sockets := testhost.ShortDir(t)
		p := m.awf(t, "forward", m.target, "--resume=0", "--json", "-L", "0:"+server, "-R", "0:"+server,
			"-R", sockets+"/r:"+server, "-L", sockets+"/l:"+sockets+"/r", "-L", "0:"+sockets+"/absent")
		bindings := p.bindings(5)
		if b := bindings[1]; b.Direction != "remote" || !strings.HasPrefix(b.Listen, "127.0.0.1:") || b.Port == 0 ||
			b.To != server {
			t.Errorf("announced %+v", b)
		}
		if _, err := greeted(bindings[4]); !errors.Is(err, syscall.ECONNRESET) {
			t.Errorf("a forward to nowhere gave %v", err)
		}
		for _, b := range bindings[:4] {
			must(t, shouts(b))
		}
		for _, flag := range []string{"-L", "-R"} {
			_, stderr := m.awf(t, "forward", m.target, flag, bindings[0].Listen+":"+server).exits(1)
			if !strings.Contains(stderr, "already in use") {
				t.Errorf("%s on a busy port said %q", flag, stderr)
			}
		}

		if m.host != nil {
			open, err := greeted(bindings[0])
			must(t, err)
			defer open.Close()
			m.host.Cut()
			if _, err := io.ReadAll(open); !errors.Is(err, syscall.ECONNRESET) {
				t.Errorf("a cut connection ended with %v", err)
			}
			must(t, shouts(bindings[0]))
			for _, b := range bindings[1:4] {
				eventually(t, b.Listen+" works again", func() bool { return shouts(b) == nil })
			}
		}

		p.signal(syscall.SIGINT)
		_, stderr := p.exits(130)
		if !strings.Contains(stderr, "absent: no such file") || m.host != nil &&
			strings.Count(stderr, "reconnected") != 1 {
			t.Errorf("said %q", stderr)
		}
		if left, _ := os.ReadDir(sockets); len(left) > 0 {
			t.Errorf("left %v", left)
		}
	})
}

// loggingTo sends the process's stderr to a file, and returns a function that reads that.
func (p *process) loggingTo(path string) (read func() string) {
	file, err := os.Create(path)
	must(p.t, err)
	p.t.Cleanup(func() { file.Close() })
	p.Stderr = file
	return func() string {
		content, err := os.ReadFile(path)
		must(p.t, err)
		return string(content)
	}
}

func TestForwardedSocketsSurviveTheLink(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{})
	server, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer server.Close()
	spec := "0:" + server.Addr().String()
	p := m.awf(t, "forward", m.target, "--json", "-L", spec, "-R", spec)
	said := p.loggingTo(filepath.Join(t.TempDir(), "stderr"))

	// Each pair is a writer and its reader. There is one for each way through each forward.
	var pairs [][2]net.Conn
	for _, b := range p.bindings(2) {
		client, err := net.Dial("tcp", b.Listen)
		must(t, err)
		defer client.Close()
		accepted, err := server.Accept()
		must(t, err)
		defer accepted.Close()
		pairs = append(pairs, [2]net.Conn{client, accepted}, [2]net.Conn{accepted, client})
	}

	random := rand.NewChaCha8([32]byte{})
	// exchange brings about a fault while every stream is under way.
	exchange := func(fault func()) {
		var begun, done sync.WaitGroup
		faulted := make(chan struct{})
		for i, pair := range pairs {
			sent, received := make([]byte, 4<<20), make([]byte, 4<<20)
			_, _ = random.Read(sent)
			must(t, pair[0].SetDeadline(time.Now().Add(patience)))
			begun.Add(1)
			done.Go(func() {
				_, _ = pair[0].Write(sent[:3<<20]) // The reader sees any failure.
				<-faulted
				_, _ = pair[0].Write(sent[3<<20:])
			})
			done.Go(func() {
				_, _ = io.ReadFull(pair[1], received[:1])
				begun.Done()
				if _, err := io.ReadFull(pair[1], received[1:]); err != nil || !bytes.Equal(sent, received) {
					t.Errorf("stream %d differs, with the error %v", i, err)
				}
			})
		}
		begun.Wait()
		fault()
		close(faulted)
		done.Wait()
	}
	exchange(m.host.Cut)
	exchange(func() {
		before := strings.Count(said(), "connection lost")
		m.host.Stall()
		eventually(t, "awf reports the outage", func() bool {
			return strings.Count(said(), "connection lost") > before
		})
		m.host.Cut()
	})

	for i, pair := range pairs {
		must(t, pair[0].(envs.Conn).CloseWrite())
		if extra, err := io.ReadAll(pair[1]); len(extra) > 0 || err != nil {
			t.Errorf("stream %d ended with %d more bytes and %v", i, len(extra), err)
		}
	}
	p.signal(syscall.SIGINT)
	p.exits(130)
}

func TestForwardDialsAfreshWhenTheWorkerIsGone(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{})
	server := shoutServer(t)
	// The wrapper tells the test which process the worker is.
	worker := workerstest.Path()
	wrapper := filepath.Join(m.dir, "worker")
	script := fmt.Sprintf("#!/bin/sh\n[ \"$1\" = serve-resumable ] && echo $$ >pid\nexec %s \"$@\"\n",
		text.Quote(worker))
	must(t, os.WriteFile(wrapper, []byte(script), 0o700))
	p := m.awf(t, "forward", m.target, "--worker-path", wrapper, "--json",
		"-L", "0:"+server, "-R", testhost.ShortDir(t)+"/r:"+server)
	bindings := p.bindings(2)

	pid := m.number(t, "pid")
	must(t, syscall.Kill(pid, syscall.SIGKILL))
	awaitGone(t, pid)
	for _, b := range bindings {
		eventually(t, b.Listen+" works again", func() bool { return shouts(b) == nil })
	}
	p.signal(syscall.SIGINT)
	p.exits(130)
}

func TestSOCKSProxy(t *testing.T) {
	t.Parallel()
	testhost.Need(t, "curl")
	eachMachine(t, func(t *testing.T, m *machine) {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, r.Host)
		}))
		defer server.Close()
		address := server.Listener.Addr().String()
		p := m.awf(t, "forward", m.target, "--json", "-D", "0")
		b := p.bindings(1)[0]
		if b.Direction != "dynamic" || !strings.HasPrefix(b.Listen, "127.0.0.1:") {
			t.Errorf("announced %+v", b)
		}
		silent, err := net.Dial("tcp", b.Listen) // It must delay neither others nor the exit.
		must(t, err)
		defer silent.Close()

		curl := func(scheme, host string) *process {
			return m.command(t, "curl", "-qsS", "--proxy", scheme+"://"+b.Listen, "http://"+host)
		}
		for _, host := range []string{address, strings.Replace(address, "127.0.0.1", "localhost", 1)} {
			if got, _ := curl("socks5h", host).exits(0); got != host {
				t.Errorf("asked for %s, and reached %q", host, got)
			}
		}
		const proxyFailure = 97
		curl("socks4", address).exits(proxyFailure)
		// No resolver is asked about a name that is not valid.
		_, unknown := curl("socks5h", strings.Repeat("x", 64)).exits(proxyFailure)
		wantAll(t, unknown, "(4)")
		server.Close()
		_, refused := curl("socks5h", address).exits(proxyFailure)
		wantAll(t, refused, "(5)")

		p.signal(syscall.SIGINT)
		_, stderr := p.exits(130)
		wantAll(t, stderr, "does not speak SOCKS5", "connection refused")
	})
}

func TestForwardUsesTheConfiguration(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{})
	_, stderr := m.awf(t, "forward", m.target).exits(2)
	wantAll(t, stderr, "nothing to forward")

	server := shoutServer(t)
	sockets := testhost.ShortDir(t)
	p := m.awf(t, "forward", m.target, "--json",
		"-o", "LocalForward "+sockets+"/l "+sockets+"/r", "-o", "RemoteForward "+sockets+"/r "+server)
	for _, b := range p.bindings(2) {
		must(t, shouts(b))
	}
	p.signal(syscall.SIGINT)
	p.exits(130)
}

func TestShellForwards(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"plain": nil, "kept": {"--keep", "work"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := openSSHMachine(t, testhost.Options{})
			sockets := testhost.ShortDir(t)
			argv := append([]string{"sh", "-c", `"$@"; echo "left $?"; cat`, "sh", "awf", "shell", m.target,
				"-R", sockets + "/r:" + shoutServer(t), "-L", sockets + "/l:" + sockets + "/r"}, flags...)
			screen := testhost.StartTmux(t, m.dir, m.env, argv...)
			screen.Enter("echo rea''dy")
			screen.Await("ready")
			b := forward.Binding{Listen: sockets + "/l"}
			eventually(t, "the forwards work", func() bool { return shouts(b) == nil })
			if logins := m.host.Logins(); logins != 1 {
				t.Errorf("logged in %d times", logins)
			}
			screen.Enter("exit 3")
			screen.Await("left 3")
			if left, _ := os.ReadDir(sockets); len(left) > 0 {
				t.Errorf("left %v", left)
			}
		})
	}
}
