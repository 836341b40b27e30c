package wire

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/buffer"
)

var (
	echo  = Method[string, string]{Name: "echo"}
	hang  = Method[None, None]{Name: "hang"}
	flood = Method[None, None]{Name: "flood"}
)

func testHandlers() Handlers {
	h := Handlers{}
	echo.Handle(h, func(_ context.Context, _ *Call, s string) (string, error) { return s, nil })
	hang.Handle(h, func(ctx context.Context, _ *Call, _ None) (None, error) {
		<-ctx.Done()
		return None{}, ctx.Err()
	})
	flood.Handle(h, func(ctx context.Context, call *Call, _ None) (_ None, err error) {
		for chunk := make([]byte, maxPayload); err == nil; {
			_, err = call.Stream(Data).Pipe(ctx).Write(chunk)
		}
		return None{}, err
	})
	return h
}

// serve returns the client's end of a link, and a function that waits for the server.
func serve(t testing.TB) (net.Conn, func() error) {
	near, far := net.Pipe()
	result := make(chan error, 1)
	go func() { result <- Serve(context.Background(), far, Service{Build: "test", Handlers: testHandlers()}) }()
	wait := sync.OnceValue(func() error { return <-result })
	t.Cleanup(func() { near.Close(); _ = wait() })
	return near, wait
}

func connect(t testing.TB, link net.Conn) *Client {
	c, _, err := NewClient(t.Context(), link)
	if err != nil {
		t.Fatal(err)
	}
	c.Run(func(reason error) error { return reason })
	t.Cleanup(c.Close)
	return c
}

func connected(t testing.TB) *Client {
	link, _ := serve(t)
	return connect(t, link)
}

// fakeWorker says hello, and returns its end of the link for the test to abuse.
func fakeWorker(t *testing.T) (*Client, net.Conn) {
	near, far := net.Pipe()
	go write(far, header{Kind: kindHello, Number: Version, Body: must(encoding.Marshal(envs.Info{}))}, nil)
	return connect(t, near), far
}

func write(w io.Writer, h header, payload []byte) {
	_, _ = w.Write(must(encodeFrame(h, payload)).Bytes)
}

func roundTrip[Request, Reply any](c *Client, m Method[Request, Reply], request Request) (reply Reply, err error) {
	call, err := m.Begin(c, request)
	if err != nil {
		return reply, err
	}
	<-call.Done()
	return m.Reply(call)
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want an error with %q", err, part)
	}
}

func TestValuesSurviveEncoding(t *testing.T) {
	want := envs.FileInfo{Name: "\xff", ModTime: time.Unix(1, 123456789).UTC()}
	if got, err := decode[envs.FileInfo](must(encoding.Marshal(want))); got != want || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, err := decode[[]string](must(encoding.Marshal(make([]string, 200_000)))); len(got) != 200_000 {
		t.Errorf("got %d elements, %v", len(got), err)
	}
}

func TestUnknownMethodsAndOptionsFailAlone(t *testing.T) {
	c := connected(t)
	if _, err := roundTrip(c, Method[None, None]{Name: "teleport"}, None{}); !errors.Is(err, envs.ErrUnsupported) {
		t.Errorf("unknown method: %v", err)
	}
	_, err := roundTrip(c, Method[envs.StatOptions, None]{Name: hang.Name}, envs.StatOptions{})
	if !errors.Is(err, envs.ErrInvalid) {
		t.Errorf("unknown option: %v", err)
	}
	if got, err := roundTrip(c, echo, "still here"); got != "still here" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestHello(t *testing.T) {
	for want, speak := range map[string]func(net.Conn){
		"protocol version 99, and this program version 2": func(far net.Conn) {
			write(far, header{Kind: kindHello, Number: 99}, nil)
		},
		`"Welcome "`:            func(far net.Conn) { _, _ = io.WriteString(far, "Welcome to the machine") },
		"not a hello":           func(far net.Conn) { write(far, header{Kind: kindPing}, nil) },
		"say hello within 1m0s": func(net.Conn) {},
	} {
		synctest.Test(t, func(t *testing.T) {
			near, far := net.Pipe()
			go speak(far)
			_, _, err := NewClient(t.Context(), near)
			wantError(t, err, want)
		})
	}
}

func TestMalformedFramesEndTheConnection(t *testing.T) {
	raw := func(s string) func(net.Conn) { return func(far net.Conn) { _, _ = io.WriteString(far, s) } }
	one := func(h header) func(net.Conn) { return func(far net.Conn) { write(far, h, nil) } }
	for name, abuse := range map[string]func(net.Conn){
		"huge header":   raw("\x00\x40\x00\x01\x00\x00\x00\x00"),
		"huge payload":  raw("\x00\x00\x00\x01\x00\x04\x00\x01"),
		"not CBOR":      raw("\x00\x00\x00\x01\x00\x00\x00\x00\xff"),
		"unknown kind":  one(header{Kind: 200}),
		"a request":     one(header{Kind: kindRequest}),
		"stray reply":   one(header{Kind: kindReply, Call: 7}),
		"no stream":     one(header{Kind: kindEnd, Call: 1, Stream: 9}),
		"unowed credit": one(header{Kind: kindCredit, Call: 1, Number: 1}),
		"no credit": func(far net.Conn) {
			for range window/maxPayload + 1 {
				write(far, header{Kind: kindData, Call: 1}, make([]byte, maxPayload))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, far := fakeWorker(t)
			call := must(hang.Begin(c, None{}))
			abuse(far)
			<-call.Done()
			wantError(t, call.Err(), "malformed frame")
		})
	}
}

func TestCallLimit(t *testing.T) {
	c := connected(t)
	// All but one of the open calls exist only at this end, which is quicker.
	c.mu.Lock()
	for id := range uint64(maxCalls - 1) {
		c.calls[1<<32+id] = newCall(c.conn, 1<<32+id)
	}
	c.mu.Unlock()
	last := must(hang.Begin(c, None{}))
	if _, err := roundTrip(c, echo, ""); !errors.Is(err, envs.ErrTooLarge) {
		t.Fatalf("past the limit: %v", err)
	}
	last.Cancel()
	<-last.Done()
	if _, err := roundTrip(c, echo, ""); err != nil {
		t.Fatalf("within it again: %v", err)
	}
}

func TestUnreadStreamIsBoundedAndBlocksNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := connected(t)
		call := must(flood.Begin(c, None{}))
		synctest.Wait()
		call.mu.Lock()
		queued := len(call.Stream(Data).queue)
		call.mu.Unlock()
		if queued != window/maxPayload {
			t.Errorf("%d frames are queued", queued)
		}
		if _, err := roundTrip(c, echo, ""); err != nil {
			t.Error(err)
		}
	})
}

func TestControlOvertakesData(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := outbox{wake: make(chan struct{}, 1)}
		for range 3 {
			go func() { _ = o.sendData(t.Context(), nil, buffer.Get(batchSize)) }()
		}
		synctest.Wait()
		urgent := buffer.Get(1)
		o.sendControl(urgent)
		if taken := o.take(nil); len(taken) != 2 || taken[0] != urgent {
			t.Errorf("took %d frames, the control frame not first", len(taken))
		}
	})
}

func TestIdleConnectionStaysUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := connected(t)
		time.Sleep(time.Hour)
		if _, err := roundTrip(c, echo, ""); err != nil {
			t.Error(err)
		}
	})
}

func TestSilenceIsALoss(t *testing.T) {
	within := func(t *testing.T, start time.Time, limit time.Duration) {
		if took := time.Since(start); took < limit || took > limit+2*tick {
			t.Errorf("gave up after %v, want %v", took, limit)
		}
	}
	synctest.Test(t, func(t *testing.T) {
		c, _ := fakeWorker(t)
		start := time.Now()
		_, err := roundTrip(c, echo, "")
		wantError(t, err, "nothing was heard")
		within(t, start, 45*time.Second)
	})
	synctest.Test(t, func(t *testing.T) {
		_, wait := serve(t)
		start := time.Now()
		wantError(t, wait(), "nothing was heard")
		within(t, start, 10*time.Minute)
	})
}
