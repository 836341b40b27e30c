package mcpserver

import (
	"context"
	"io"
	"math"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/remote"
	"github.com/awf/awf/envs/worker"
)

// linkedClient is a client of a server that reaches its worker over a link that counts crossings.
type linkedClient struct {
	session *mcp.ClientSession
	dir     string
	// crossings is the longest chain of messages, each sent after the arrival of the
	// one before it, that has reached the server. Two crossings make a round trip.
	crossings *atomic.Int64
}

// carryLate copies between two ends of a link with a delay. Each piece that arrives
// sets the receiver's count to one more than the sender's was when it left.
func carryLate(from, to net.Conn, sender, receiver *atomic.Int64, delay time.Duration) {
	type piece struct {
		data      []byte
		crossings int64
		due       time.Time
	}
	pieces := make(chan piece, 1024)
	go func() {
		defer close(pieces)
		buffer := make([]byte, 64<<10)
		for {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			pieces <- piece{append([]byte(nil), buffer[:n]...), sender.Load() + 1, time.Now().Add(delay)}
		}
	}()
	defer to.Close()
	for p := range pieces {
		time.Sleep(time.Until(p.due))
		receiver.Store(p.crossings)
		_, _ = to.Write(p.data) // After a hang-up, what is left goes nowhere.
	}
}

func connectOverLongLink(t *testing.T, delay time.Duration) *linkedClient {
	machine := openLocal(t)
	c := &linkedClient{dir: t.TempDir(), crossings: new(atomic.Int64)}
	var running sync.WaitGroup
	open := func(ctx context.Context, _ string) (envs.ExecutionEnv, error) {
		near, nearLink := net.Pipe()
		far, farLink := net.Pipe()
		atWorker := new(atomic.Int64)
		running.Go(func() { carryLate(nearLink, farLink, c.crossings, atWorker, delay) })
		running.Go(func() { carryLate(farLink, nearLink, atWorker, c.crossings, delay) })
		running.Go(func() { _ = worker.Serve(context.Background(), machine, far, worker.Options{}) })
		return remote.New(ctx, near, remote.Options{})
	}

	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	running.Go(func() {
		defer serverOut.Close()
		_ = Serve(t.Context(), serverIn, serverOut, Options{Targets: []string{"far"}, Open: open, Dir: c.dir})
	})
	transport := &mcp.IOTransport{Reader: clientIn, Writer: clientOut}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		session.Close()
		running.Wait()
	})
	c.session = session
	return c
}

// call returns the text of a tool's result, or the type of its image.
func (c *linkedClient) call(t *testing.T, tool string, in map[string]any) (said string, failed bool) {
	t.Helper()
	result, err := c.session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: in})
	if err != nil {
		t.Fatal(err)
	}
	if image, ok := result.Content[0].(*mcp.ImageContent); ok {
		return image.MIMEType, result.IsError
	}
	return result.Content[0].(*mcp.TextContent).Text, result.IsError
}

func TestRoundTripsOfEachTool(t *testing.T) {
	// The delay keeps an answer from overtaking a request that was made together with its own.
	client := connectOverLongLink(t, 10*time.Millisecond)
	const png = "\x89PNG\r\n\x1a\n\x00"
	for name, content := range map[string]string{
		"a.txt":    "one\ntwo\ntwo two\n",
		"b.txt":    "two\n",
		"long":     strings.Repeat("a line\n", 50_000) + "the end\n",
		"shot.PNG": png,
		"shot":     png,
		"text.png": "words",
		"binary":   "\x00\x01",
	} {
		if err := os.WriteFile(filepath.Join(client.dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	client.call(t, "ls", nil) // This connects.

	type in = map[string]any
	same := in{"old": "one", "new": "one"}
	for _, c := range []struct {
		tool  string
		in    in
		trips int64
		want  string
	}{
		{"bash", in{"command": "echo hi; exit 3"}, 1, "hi\n[exit code 3"},
		{"read", in{"path": "a.txt"}, 1, "3\ttwo two\n"},
		{"read", in{"path": "long"}, 1, "Lines 1-1900 of 50001"},
		{"read", in{"path": "long", "offset": 50_001, "column": 5}, 1, "50001\tend\n"},
		{"read", in{"path": "shot.PNG"}, 1, "image/png"},
		{"read", in{"path": "shot"}, 2, "image/png"},
		{"read", in{"path": "text.png"}, 2, "1\twords"},
		{"read", in{"path": "binary"}, 1, "is binary"},
		{"read", in{"path": "absent"}, 1, "no such file"},
		{"edit", in{"path": "a.txt", "old": "one", "new": "one"}, 2, "replaced: 1"},
		{"edit", in{"path": "a.txt", "edits": []in{same, same, same}}, 2, "replaced: 3"},
		{"write", in{"path": "new/file", "content": "text"}, 1, "Wrote 4 bytes"},
		{"ls", in{}, 1, "a.txt"},
		{"glob", in{"pattern": "**/*.txt"}, 1, "a.txt\nb.txt\n"},
		{"grep", in{"pattern": "one", "output": "lines"}, 1, "a.txt:1:one\n"},
		{"grep", in{"pattern": "two", "output": "files", "context": 1}, 1, "a.txt\nb.txt\n"},
		{"grep", in{"pattern": "two", "output": "files", "limit": 1}, 1, "a.txt\n[There are more."},
		{"grep", in{"pattern": "two|line", "output": "count"}, 1, "a.txt:2\nb.txt:1\nlong:50000\n"},
		{"grep", in{"pattern": "two", "output": "count", "path": "a.txt"}, 1, "a.txt:2\n"},
		{"read", in{"path": 7}, 0, "path"},
		{"read", in{"path": "a.txt", "offset": -1}, 0, "cannot be negative"},
		{"edit", in{"path": "a.txt", "old": "", "new": "x"}, 0, "old is empty"},
		{"grep", in{"pattern": "("}, 0, "missing closing )"},
		{"grep", in{"pattern": "a", "output": "json"}, 0, "lines, files or count"},
	} {
		// A stalled goroutine, or traffic that belongs to no call, can only add to the count.
		fewest := int64(math.MaxInt64)
		for try := 0; try < 8 && fewest > c.trips; try++ {
			before := client.crossings.Load()
			if said, _ := client.call(t, c.tool, c.in); !strings.Contains(said, c.want) {
				t.Fatalf("%s %v said %.300q, want %q", c.tool, c.in, said, c.want)
			}
			fewest = min(fewest, (client.crossings.Load()-before)/2)
		}
		if fewest > c.trips {
			t.Errorf("%s %v took %d round trips, want %d", c.tool, c.in, fewest, c.trips)
		}
	}
}
