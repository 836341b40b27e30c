// Package runsock is the socket through which other processes answer for a live
// run's participants: one line of JSON each way.
package runsock

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/awf/awf/engine"
	"github.com/awf/awf/internal/disk"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/internal/unixsock"
)

const (
	version     = 1
	maxRequest  = 256 << 10
	dirVariable = "AWF_COORDINATOR_DIR"
)

// A Request asks a run to do Op: "reply" to a question, "send" a message, or "nudge",
// which makes it look for emitted events at once.
type Request struct {
	Version int    `json:"v"`
	Op      string `json:"op"`
	engine.Message
}

// A Response is a run's answer to a [Request]. It is also what --json prints.
type Response struct {
	Version int      `json:"v"`
	Code    string   `json:"code"`
	ID      string   `json:"id,omitempty"`
	Error   string   `json:"error,omitempty"`
	Choices []string `json:"choices,omitempty"`
}

// Delivered is the code of a request that succeeded.
const Delivered = "delivered"

// Respond returns the response for an outcome.
func Respond(id string, err error) Response {
	if refusal, ok := errors.AsType[*engine.Refusal](err); ok {
		return Response{Version: version, Code: refusal.Code, Error: err.Error(), Choices: refusal.Choices}
	}
	if err != nil {
		return Response{Version: version, Code: "internal-error", Error: err.Error()}
	}
	return Response{Version: version, Code: Delivered, ID: id}
}

// socketPath names the socket after the run's real path, so that any way to the run
// leads to it.
func socketPath(record *engine.Record) (string, error) {
	dir := os.Getenv(dirVariable)
	if dir != "" && !filepath.IsAbs(dir) {
		return "", fmt.Errorf("%s must be an absolute path, not %q", dirVariable, dir)
	}
	if dir == "" {
		home, _ := os.UserHomeDir() // StateDir may not need a home.
		dir = filepath.Join(disk.StateDir(home, os.Getenv), "coordinators")
	}
	return filepath.Join(dir, fmt.Sprintf("%.12x", sha256.Sum256([]byte(realPath(record.Path))))), nil
}

// realPath resolves the links in as much of a path as exists.
func realPath(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil && filepath.IsAbs(real) {
		return real
	}
	if !filepath.IsAbs(path) {
		cwd, _ := os.Getwd() // Without one, no relative path names a run.
		return realPath(realPath(filepath.Join("/", cwd)) + "/" + path)
	}
	return filepath.Join(realPath(filepath.Dir(filepath.Clean(path))), filepath.Base(path))
}

// Holder serves the socket. If it cannot, it says so on notices and the run goes on.
// Agents work in workDirs, so a socket that is moved must lie outside them.
func Holder(notices io.Writer, workDirs ...string) engine.Holder {
	return func(port *engine.Port) (func(engine.Event), func()) {
		release, err := listen(port, workDirs)
		if err != nil {
			fmt.Fprintf(notices, "awf: awf reply and awf send cannot reach this run: %s\n", text.Escape(err.Error()))
		}
		return nil, release
	}
}

func listen(port *engine.Port, workDirs []string) (release func(), err error) {
	path, err := socketPath(port.Record())
	if err != nil {
		return nil, err
	}
	for _, dir := range workDirs {
		if os.Getenv(dirVariable) != "" && within(filepath.Dir(path), dir) {
			return nil, fmt.Errorf("%s must be outside %s, where agents work", dirVariable, realPath(dir))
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
	respond := func(_ context.Context, line []byte, err error) Response {
		return Respond(answer(port, line, err))
	}
	server := unixsock.Serve(new(unixsock.ConnLimit), listener, maxRequest, respond)
	return func() {
		server.Close()
		os.Remove(path)
	}, nil
}

// answer carries out the request in line, unless reading that line failed with err.
func answer(port *engine.Port, line []byte, err error) (id string, _ error) {
	var r Request
	if err == nil {
		err = json.Unmarshal(line, &r)
	}
	switch {
	case errors.Is(err, unixsock.ErrTooLarge):
		// Only the text of a message can make a request this long.
		return "", &engine.Refusal{Code: "too-large", Reason: "a message is at most 16 KiB"}
	case err != nil:
	case r.Version == version && r.Op == "reply":
		return port.Reply(r.Message, "command")
	case r.Version == version && r.Op == "send":
		return port.Send(r.Message)
	case r.Version == version && r.Op == "nudge":
		port.Nudge()
		return "", nil
	default:
		err = fmt.Errorf("the run knows no %q in version %d", r.Op, r.Version)
	}
	return "", &engine.Refusal{Code: "invalid-request", Reason: err.Error()}
}

// within reports whether path is dir or lies beneath it, once links are resolved.
func within(path, dir string) bool {
	inner, err := filepath.Rel(realPath(dir), realPath(path))
	return err == nil && filepath.IsLocal(inner)
}
