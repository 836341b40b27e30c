package wire

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

var errJammed = errors.New("jammed")

// jammable is a link whose writes can be made to fail while its reads go on.
type jammable struct {
	net.Conn
	jammed atomic.Bool
}

func (j *jammable) Write(p []byte) (int, error) {
	if j.jammed.Load() {
		return 0, errJammed
	}
	return j.Conn.Write(p)
}

func TestAReplyThatCannotBeWrittenEndsTheConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		link := &jammable{Conn: far}
		result := make(chan error, 1)
		go func() { result <- Serve(context.Background(), link, Service{Handlers: testHandlers()}) }()
		c := connect(t, near)
		synctest.Wait()

		link.jammed.Store(true)
		must(echo.Begin(c, ""))
		synctest.Wait()
		if len(result) == 0 {
			t.Fatal("the connection goes on")
		}
		wantError(t, <-result, errJammed.Error())
	})
}

func TestAnUnreadReplyHoldsUpNeitherCallsNorTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		defer near.Close()
		var answered atomic.Int32
		handlers := Handlers{}
		echo.Handle(handlers, func(context.Context, *Call, string) (string, error) {
			answered.Add(1)
			return "", nil
		})
		ctx, cancel := context.WithCancel(t.Context())
		result := make(chan error, 1)
		go func() { result <- Serve(ctx, far, Service{Handlers: handlers}) }()
		must(readHello(near))

		for id := range uint64(3) {
			synctest.Wait()
			write(near, header{Kind: kindRequest, Call: id + 1, Name: echo.Name, Body: must(encoding.Marshal(""))}, nil)
		}
		synctest.Wait()
		if got := answered.Load(); got != 3 {
			t.Errorf("%d calls were answered, want 3", got)
		}
		cancel()
		wantError(t, <-result, context.Canceled.Error())
	})
}
