package runhost

import (
	"bytes"
	"context"
	"errors"
	"io"
	"regexp"

	"github.com/awf/awf"
	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/runview"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/internal/workerbin"
	"github.com/awf/awf/transport"
)

// A host is a connection to a machine that keeps runs, and the awf there.
type host struct {
	address
	env      envs.ExecutionEnv
	supplier *workerbin.Supplier
	// worker and awf are programs on the host. Dir is where awf is installed.
	worker, awf, dir string
}

// connect reaches a host, and installs awf there if need be. The caller closes its env.
func connect(ctx context.Context, call *cli.Call, dialer *connection.Dialer, to address, anyBuild bool) (*host, error) {
	workers, err := awf.Workers(awf.Options{Transport: transport.Options{Notices: call.Stderr}})
	if err != nil {
		return nil, err
	}
	env, err := dialer.Open(ctx, call, to.Target)
	if err != nil {
		return nil, err
	}
	h := &host{address: to, env: env, supplier: workers.(*workerbin.Supplier)}
	err = h.findDir(ctx)
	if err == nil {
		err = h.useAwf(ctx, anyBuild)
	}
	if err != nil {
		env.Close()
		return nil, err
	}
	return h, nil
}

// command returns a command of the host's awf about the host's own runs, which are under the home directory.
func (h *host) command(name string, words ...string) envs.Command {
	command := envs.Command{
		Argv: append([]string{h.awf, name, "--on=" + here}, words...),
		Dir:  h.env.Info().Home,
		Env:  map[string]string{},
	}
	if h.supplier.Overridden() {
		command.Env["AWF_WORKER"] = h.worker
	}
	if name != "run" { // The workflow's commands would inherit it.
		command.Env[runview.HostVariable] = h.Target
	}
	return command
}

// relay runs command with its output on streams, and returns its exit code. IsData says that
// its stdout is for programs, and so is not to be reworded.
func (h *host) relay(ctx context.Context, command envs.Command, streams cli.Streams, isData bool) (int, error) {
	// Messages name the user's own files, not the copies on the host.
	copies := regexp.MustCompile("(" + regexp.QuoteMeta(h.env.Info().Home) + "/)?" +
		regexp.QuoteMeta(workflowDir) + "/[0-9a-f]{16}")
	stdout := &lineWriter{to: streams.Stdout}
	if !isData {
		stdout.omit = copies
	}
	stderr := &lineWriter{to: streams.Stderr, omit: copies}
	result, err := h.env.Exec(ctx, command, envs.ExecOptions{Stdin: streams.Stdin, Stdout: stdout, Stderr: stderr})
	return result.Code, errors.Join(err, stdout.flush(), stderr.flush())
}

// maxPending is the most bytes of an unfinished line that a lineWriter holds back.
const maxPending = 1 << 20

// A lineWriter passes on a host's output by whole lines, which on a terminal hold no control characters.
type lineWriter struct {
	to io.Writer
	// omit, unless nil, matches what is left out.
	omit    *regexp.Regexp
	pending []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	end := bytes.LastIndexByte(p, '\n') + 1
	w.pending = append(w.pending, p[:end]...)
	var err error
	if end > 0 || len(w.pending) > maxPending {
		err = w.flush()
	}
	w.pending = append(w.pending, p[end:]...)
	return len(p), err
}

func (w *lineWriter) flush() error {
	if len(w.pending) == 0 {
		return nil
	}
	lines := string(w.pending)
	w.pending = w.pending[:0]
	if w.omit != nil {
		lines = w.omit.ReplaceAllString(lines, "")
	}
	if cli.IsTerminal(w.to) {
		lines = text.EscapeLines(lines)
	}
	_, err := io.WriteString(w.to, lines)
	return err
}
