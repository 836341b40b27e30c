package main

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/awf/awf/cmd/awf/internal/forward"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/testkit/testhost"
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

func TestForward(t *testing.T) {
	t.Parallel()
	eachMachine(t, func(t *testing.T, m *machine) {
		server := shoutServer(t)
		sockets := testhost.ShortDir(t)
		p := m.awf(t, "forward", m.target, "--json", "-L", "0:"+server, "-R", "0:"+server,
			"-R", sockets+"/r:"+server, "-L", sockets+"/l:"+sockets+"/r", "-L", "0:"+sockets+"/absent")
		announced := json.NewDecoder(p.startPiped())
		bindings := make([]forward.Binding, 5)
		for i := range bindings {
			must(t, announced.Decode(&bindings[i]))
		}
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
