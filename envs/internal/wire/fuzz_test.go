package wire

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/awf/awf/envs"
)

func frames(headers ...header) []byte {
	var stream bytes.Buffer
	for _, h := range headers {
		write(&stream, h, []byte("payload"))
	}
	return stream.Bytes()
}

// recital is a peer that says its piece once it may, and ignores all that it is told.
type recital struct {
	io.Reader
	cue chan struct{}
}

func (r recital) Read(p []byte) (int, error) {
	<-r.cue
	return r.Reader.Read(p)
}

func (recital) Write(p []byte) (int, error) { return len(p), nil }
func (recital) Close() error                { return nil }

func FuzzFramesFromAClient(f *testing.F) {
	text, none := must(encoding.Marshal("text")), must(encoding.Marshal(None{}))
	f.Add(frames(header{Kind: kindRequest, Call: 1, Name: echo.Name, Body: text}, header{Kind: kindPing}))
	f.Add(frames(header{Kind: kindRequest, Call: 1, Name: hang.Name, Body: none},
		header{Kind: kindData, Call: 1, Stream: Data}, header{Kind: kindCancel, Call: 1}))
	f.Add(frames(header{Kind: kindRequest, Call: 2, Name: flood.Name, Body: none},
		header{Kind: kindCredit, Call: 2, Number: 9}, header{Kind: kindRefuse, Call: 2, Stream: Data}))
	f.Fuzz(func(t *testing.T, stream []byte) {
		client := recital{bytes.NewReader(stream), make(chan struct{})}
		close(client.cue)
		err := Serve(t.Context(), client, Service{Build: "test", Handlers: testHandlers()})
		if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			wantError(t, err, "malformed frame")
		}
	})
}

func FuzzFramesFromAWorker(f *testing.F) {
	hello := header{Kind: kindHello, Number: Version, Body: must(encoding.Marshal(envs.Info{Env: []string{"A=b"}}))}
	page := header{Kind: kindData, Call: 1, Body: must(encoding.Marshal([]envs.Entry{{Path: "a"}}))}
	f.Add(frames(hello, page, header{Kind: kindEnd, Call: 1},
		header{Kind: kindReply, Call: 1, Body: must(encoding.Marshal(envs.Summary{}))}))
	f.Add(frames(hello,
		header{Kind: kindReply, Call: 1, Failure: &failure{Kind: envs.ErrNotFound, Op: "walk", Hint: "look"}}))
	f.Add(frames(hello, header{Kind: kindReply, Call: 1, Failure: &failure{}}))
	f.Fuzz(func(t *testing.T, stream []byte) {
		rest := bytes.NewReader(stream)
		if _, err := readHello(rest); err != nil {
			return
		}
		worker := recital{rest, make(chan struct{})}
		c := &Client{conn: newConn(worker)}
		c.Run(func(reason error) error { return &envs.Error{Kind: envs.ErrConnectionLost, Err: reason} })
		defer c.Close()
		call := must(Walk.Begin(c, OnPath[envs.WalkOptions]{}))
		close(worker.cue)
		itemsErr := EachItem(t.Context(), call.Stream(Values), func(envs.Entry) error { return nil })
		<-call.Done()
		_, replyErr := Walk.Reply(call)
		for _, err := range []error{itemsErr, replyErr} {
			if _, hasKind := errors.AsType[*envs.Error](err); err != nil && (!hasKind || err.Error() == "") {
				t.Errorf("%#v has no kind or no text", err)
			}
		}
	})
}
