package remote_test

import (
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/testenv"
)

// oneTurn is a link on which the client may not speak again once it has heard
// anything. A call that needs a second round trip therefore fails.
type oneTurn struct {
	net.Conn
	mu           sync.Mutex
	spoke, heard bool
}

func (c *oneTurn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.heard = c.spoke
	return n, err
}

func (c *oneTurn) Write(p []byte) (int, error) {
	c.mu.Lock()
	c.spoke = true
	late := c.heard
	c.mu.Unlock()
	if late {
		return 0, io.ErrNoProgress
	}
	return c.Conn.Write(p)
}

func TestSmallCallsTakeOneRoundTrip(t *testing.T) {
	far := testenv.Local(t)
	must(t, envs.WriteFile(t.Context(), far, "file", make([]byte, 60_000)))
	connect := func() envs.ExecutionEnv { return testenv.Connect(t, &oneTurn{Conn: testenv.Serve(t, far)}) }

	env := connect()
	_, err := env.Stat(t.Context(), "file", envs.StatOptions{})
	must(t, err)
	if _, err := env.Stat(t.Context(), "file", envs.StatOptions{}); err == nil {
		t.Fatal("the link allowed a second round trip")
	}
	_, err = envs.ReadFile(t.Context(), connect(), "file")
	must(t, err)
	must(t, envs.WriteFile(t.Context(), connect(), "new/file", make([]byte, 60_000)))
	result, err := connect().Exec(t.Context(), envs.Command{Argv: []string{"sort"}},
		envs.ExecOptions{Stdin: strings.NewReader("b\na\n")})
	if string(result.Stdout) != "a\nb\n" || err != nil {
		t.Errorf("got %q, %v", result.Stdout, err)
	}
}
