package remote_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/net/nettest"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/testenv"
	"github.com/awf/awf/envs/local"
)

// connect dials listener through env, and returns both ends.
func connect(t testing.TB, env envs.Network, listener net.Listener) (dialled, accepted net.Conn, err error) {
	if dialled, err = env.Dial(t.Context(), listener.Addr().Network(), listener.Addr().String()); err == nil {
		accepted, err = listener.Accept()
	}
	return dialled, accepted, err
}

func TestConn(t *testing.T) {
	for name, env := range map[string]envs.ExecutionEnv{
		"remote":           testenv.Remote(t),
		"remote of remote": testenv.Connect(t, testenv.Serve(t, testenv.Remote(t))),
	} {
		t.Run(name, func(t *testing.T) {
			listener, err := env.Listen(t.Context(), "tcp", "127.0.0.1:0")
			must(t, err)
			nettest.TestConn(t, func() (a, b net.Conn, stop func(), err error) {
				a, b, err = connect(t, env, listener)
				return a, b, func() { a.Close(); b.Close() }, err
			})
		})
	}
}

func TestLostConnectionEndsSocketsAndFetches(t *testing.T) {
	far := testenv.Local(t)
	link := testenv.Serve(t, far)
	env := testenv.Connect(t, link)
	dir, err := os.MkdirTemp("/tmp", "awf") //nolint:usetesting // t.TempDir can be too long for a socket.
	must(t, err)
	defer os.RemoveAll(dir)
	socket, err := env.Listen(t.Context(), "unix", dir+"/s")
	must(t, err)
	port, err := env.Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	peer, conn, err := connect(t, far, port)
	must(t, err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}))
	defer server.Close() // which waits until the worker has hung up
	response, err := (&http.Client{Transport: env}).Get(server.URL)
	must(t, err)
	defer response.Body.Close()

	link.Close()
	_, readErr := io.ReadAll(conn)
	_, writeErr := io.WriteString(conn, "late")
	_, acceptErr := port.Accept()
	_, bodyErr := io.ReadAll(response.Body)
	for _, err := range []error{readErr, writeErr, acceptErr, bodyErr} {
		if envs.KindOf(err) != envs.ErrConnectionLost || errors.Is(err, io.EOF) {
			t.Errorf("got %v, want only a lost connection", err)
		}
	}
	if _, err := io.ReadAll(peer); !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("the peer got %v, want a reset", err)
	}
	for _, gone := range []net.Listener{socket, port} {
		eventually(t, "the address is free", func() bool {
			_, err := far.Listen(t.Context(), gone.Addr().Network(), gone.Addr().String())
			return err == nil
		})
	}
}

func get(env envs.Network, url string) (string, error) {
	response, err := (&http.Client{Transport: env}).Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func TestFetchUsesTheMachinesProxy(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.RequestURI)
	}))
	defer proxy.Close()
	// This is no valid name, so only a proxy can serve it and no resolver is asked.
	const url = "http://no..such/page"
	for _, variable := range []string{"http_proxy", "HTTP_PROXY", "ALL_PROXY"} {
		env := testenv.Connect(t, testenv.Serve(t, testenv.Local(t, variable+"="+proxy.URL)))
		if got, err := get(env, url); got != url {
			t.Errorf("with %s: got %q, %v", variable, got, err)
		}
	}
	env := testenv.Connect(t, testenv.Serve(t, testenv.Local(t, "http_proxy="+proxy.URL, "no_proxy=.such")))
	if _, err := get(env, url); envs.KindOf(err) != envs.ErrNotFound {
		t.Errorf("with no_proxy: got %v", err)
	}
}

func TestFetchChecksCertificates(t *testing.T) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	if _, err := get(testenv.Remote(t), server.URL); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("got %v", err)
	}
}

func TestIdleConnectionsAreReusedAndCloseWithTheEnvironment(t *testing.T) {
	closed := make(chan struct{}, 2)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.RemoteAddr)
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateClosed {
			closed <- struct{}{}
		}
	}
	server.Start()
	defer server.Close()
	far, err := local.New(local.Options{})
	must(t, err)
	defer far.Close()
	env := testenv.Connect(t, testenv.Serve(t, far))
	first, err := get(env, server.URL)
	must(t, err)
	if second, err := get(env.Scope(""), server.URL); second != first {
		t.Errorf("came from %s, then from %s, %v", first, second, err)
	}
	must(t, far.Close())
	eventually(t, "the connection was closed", func() bool { return len(closed) > 0 })
}

func BenchmarkConn(b *testing.B) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	defer listener.Close()
	near, far, err := connect(b, testenv.Remote(b), listener)
	if err != nil {
		b.Fatal(err)
	}
	defer far.Close()
	sent, received := make([]byte, 1<<20), make([]byte, 1<<20)
	b.SetBytes(int64(len(sent)))
	for b.Loop() {
		if _, err := near.Write(sent); err != nil {
			b.Fatal(err)
		}
		if _, err := io.ReadFull(far, received); err != nil {
			b.Fatal(err)
		}
	}
}
