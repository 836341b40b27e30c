package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/awf/awf/engine"
	"github.com/awf/awf/internal/posix"
	"github.com/awf/awf/internal/runproto"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/internal/unixsock"
)

const maxRequest = 256 << 10

var errStopped = errors.New("stopped by awf stop")

// Holder serves the socket through which awf reply, awf send and awf stop reach the run. If it
// cannot, it says so on notices, which may be nil, and the run goes on. WorkDirs are directories of
// this machine in which agents work: a socket that AWF_COORDINATOR_DIR moves must lie outside them.
// On Windows it does nothing.
func Holder(notices io.Writer, workDirs ...string) engine.Holder {
	return func(port *engine.Port) (func(engine.Event), func()) {
		if !posix.Available {
			return nil, nil
		}
		release, err := listen(port, workDirs)
		if err != nil && notices != nil {
			fmt.Fprintf(notices, "awf: awf reply and awf send cannot reach this run: %s\n", text.Escape(err.Error()))
		}
		return nil, release
	}
}

// respond returns the response for an outcome.
func respond(id string, err error) runproto.Response {
	if err == nil {
		return runproto.Response{Version: runproto.Version, Code: runproto.Delivered, ID: id}
	}
	response := runproto.Response{Version: runproto.Version, Code: "internal-error", Error: err.Error()}
	if refusal, ok := errors.AsType[*engine.Refusal](err); ok {
		response.Code = refusal.Code
		response.Choices = refusal.Choices
	}
	return response
}

func listen(port *engine.Port, workDirs []string) (release func(), err error) {
	path, err := runproto.SocketPath(port.Record().Path)
	if err != nil {
		return nil, err
	}
	for _, dir := range workDirs {
		if os.Getenv(runproto.DirVariable) != "" && within(filepath.Dir(path), dir) {
			return nil, fmt.Errorf("%s must be outside %s, where agents work",
				runproto.DirVariable, runproto.RealPath(dir))
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	if stat, err := os.Stat(filepath.Dir(path)); err == nil && stat.Mode()&0o077 != 0 {
		return nil, fmt.Errorf("others may enter %s: make its mode 0700", filepath.Dir(path))
	}
	os.Remove(path) // This attempt holds the run's lock, so any socket here is stale.
	listener, err := unixsock.Listen(path)
	if err != nil {
		return nil, err
	}
	handle := func(_ context.Context, line []byte, err error) runproto.Response {
		return respond(answer(port, line, err))
	}
	server := unixsock.Serve(new(unixsock.ConnLimit), listener, maxRequest, handle)
	return func() {
		server.Close()
		os.Remove(path)
	}, nil
}

// answer carries out the request in line, unless reading that line failed with err.
func answer(port *engine.Port, line []byte, err error) (id string, _ error) {
	var r runproto.Request
	if err == nil {
		err = json.Unmarshal(line, &r)
	}
	message := engine.Message{From: r.From, To: r.To, Text: r.Text, ReplyTo: r.ReplyTo}
	switch {
	case errors.Is(err, unixsock.ErrTooLarge):
		// Only the text of a message can make a request this long.
		return "", &engine.Refusal{Code: "too-large", Reason: "a message is at most 16 KiB"}
	case err != nil:
	case r.Version == runproto.Version && r.Op == "reply":
		return port.Reply(message, "command")
	case r.Version == runproto.Version && r.Op == "send":
		return port.Send(message)
	case r.Version == runproto.Version && r.Op == "nudge":
		port.Nudge()
		return "", nil
	case r.Version == runproto.Version && r.Op == "stop":
		port.Cancel(errStopped)
		return "", nil
	default:
		err = fmt.Errorf("the run knows no %q in version %d", r.Op, r.Version)
	}
	return "", &engine.Refusal{Code: "invalid-request", Reason: err.Error()}
}

// within reports whether path is dir or lies beneath it, once links are resolved.
func within(path, dir string) bool {
	inner, err := filepath.Rel(runproto.RealPath(dir), runproto.RealPath(path))
	return err == nil && filepath.IsLocal(inner)
}
