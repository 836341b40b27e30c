// Package wfa is the command with which an agent talks to its workflow.
package wfa

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/awf/awf/internal/unixsock"
	"github.com/awf/awf/internal/wfaproto"
)

const (
	exitRefused    = 1
	exitUsage      = 2
	exitDidNotRun  = 3
	exitMayHaveRun = 4
)

const usage = `usage:
  wfa result CALL_ID [--NAME VALUE]...     give your result: on stdin, or as flags for a flat schema
  wfa waiting CALL_ID --reason TEXT [--timeout 2m]     end your turn, to be resumed later
  wfa tool NAME [--NAME VALUE]...          call a tool, with input as for result
  wfa peers [--json]                       list whom you can write to
  wfa send [--await-reply [--timeout 5m]] PEER [TEXT]   write to one; without TEXT, stdin
  wfa reply PEER [TEXT]                    answer its question
`

// Main runs wfa for the agent whose socket that is, and returns the exit code.
func Main(socket string, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	if len(args) == 1 && strings.TrimLeft(args[0], "-") == "help" {
		fmt.Fprint(stdout, usage)
		return 0
	}
	request, err := parse(args, stdin)
	if err != nil {
		fmt.Fprintf(stderr, "wfa: %v\n%s", err, usage)
		return exitUsage
	}
	notDone, unknown := exitRefused, exitRefused
	if request.Command == wfaproto.Tool {
		notDone, unknown = exitDidNotRun, exitMayHaveRun
	}

	response, sent, err := exchange(socket, request)
	if response.Notice != "" {
		notices := stdout
		if response.Refusal != nil || request.AsJSON {
			notices = stderr
		}
		fmt.Fprintln(notices, response.Notice)
	}
	switch {
	case err != nil && sent:
		fmt.Fprintf(stderr, "wfa: the workflow did not answer (%v), so this may or may not have been done.\n", err)
		return unknown
	case err != nil:
		fmt.Fprintf(stderr, "wfa: cannot reach the workflow (%v). "+
			"Nothing was done. If it has ended, end your turn.\n", err)
		return notDone
	case response.Refusal == nil:
		if response.Text != "" {
			fmt.Fprintln(stdout, strings.TrimSuffix(response.Text, "\n"))
		}
		return 0
	}
	fmt.Fprintf(stderr, "%s: %s\n%s\n", response.Code, strings.TrimSuffix(response.Error, "\n"), response.Next)
	if response.Code == wfaproto.ToolFailed {
		return exitRefused
	}
	return notDone
}

func fits(request wfaproto.Request) bool {
	line, _ := unixsock.Encode(request) // Its one raw field has been validated.
	return len(line) <= wfaproto.MaxRequest
}

// exchange sends request to the engine. Sent reports whether it may have arrived.
func exchange(socket string, request wfaproto.Request) (response wfaproto.Response, sent bool, err error) {
	if !fits(request) && json.Valid([]byte(request.Text)) {
		// JSON is shorter as it stands than quoted in a string.
		request.JSON = json.RawMessage(request.Text)
		request.Text = ""
	}
	if !fits(request) {
		return wfaproto.TooLarge().Response(), false, nil
	}

	ctx := context.Background()
	conn, err := unixsock.Dial(ctx, socket)
	if err != nil {
		return response, false, err
	}
	defer conn.Close()
	sent, err = conn.Call(ctx, request, &response)
	if errors.Is(err, io.EOF) {
		err = errors.New("it hung up")
	}
	return response, sent, err
}
