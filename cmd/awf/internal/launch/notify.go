package launch

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/awf/awf"
	"github.com/awf/awf/cmd/awf/internal/runview"
	"github.com/awf/awf/engine"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
)

const (
	// notifyLimit is how long the command of --notify may take.
	notifyLimit = 30 * time.Second
	// maxNotifyOutput is how much of that command's output is kept, and maxComplaint how much a warning shows.
	maxNotifyOutput = 1 << 20
	maxComplaint    = 200
)

// notification is what the command of --notify reads. Its text must come from an event or a
// result, since the engine has masked the secrets in those.
type notification struct {
	Run   string        `json:"run"`
	Type  string        `json:"type"`
	Text  string        `json:"text"`
	Reply string        `json:"reply,omitempty"`
	State engine.Ending `json:"state,omitempty"`
}

// A notifier runs the command of --notify for one attempt. With no command it does nothing.
type notifier struct {
	command string
	root    string
	port    *engine.Port // nil until the attempt has begun
}

// questions returns the holder that tells of each question to a participant.
func (n *notifier) questions(ctx context.Context) engine.Holder {
	return func(port *engine.Port) (func(engine.Event), func()) {
		n.port = port
		return func(e engine.Event) {
			if e.Type != engine.EventMessage || !e.Message.Question || !e.Message.Outside {
				return
			}
			reply := runview.ReplyCommand(port, n.root, *e.Message)
			err := n.send(ctx, notification{Type: "question", Text: e.Message.Text, Reply: reply})
			if err != nil && ctx.Err() == nil {
				port.Log("warning: --notify failed: " + err.Error())
			}
		}, nil
	}
}

// ended tells how the attempt ended, even if that was by a signal.
func (n *notifier) ended(ctx context.Context, result engine.Result, warnings io.Writer) {
	if result.Ending == engine.Refused {
		return
	}
	detail := string(result.Value)
	if result.Err != nil {
		detail = strings.TrimPrefix(result.Err.Error(), string(result.Ending)+": ")
	}
	summary := string(result.Ending)
	if detail != "" && detail != "null" {
		summary += ": " + detail
	}

	err := n.send(context.WithoutCancel(ctx), notification{Type: "ended", Text: summary, State: result.Ending})
	if err != nil {
		fmt.Fprintln(warnings, "warning: --notify failed:", text.Escape(err.Error()))
	}
}

// send runs the command to its end. An error holds the last line that it printed.
func (n *notifier) send(ctx context.Context, message notification) error {
	if n.command == "" {
		return nil
	}
	message.Run = n.port.Record().Name()
	var input bytes.Buffer
	encoder := json.NewEncoder(&input)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(message); err != nil {
		return err
	}

	here, err := awf.Open(ctx, "local", awf.Options{})
	if err != nil {
		return err
	}
	defer here.Close()
	result, err := here.Exec(ctx, envs.Command{Script: n.command, Timeout: notifyLimit},
		envs.ExecOptions{Stdin: &input, MergeStderr: true, Tail: envs.Tail{Bytes: maxNotifyOutput}})
	if envs.KindOf(err) == envs.ErrTimeout {
		return fmt.Errorf("it was stopped after %v", notifyLimit)
	}
	if err != nil || result.OK() {
		return err
	}

	output := strings.TrimSpace(n.port.Mask(string(result.Stdout)))
	lastLine := output[strings.LastIndexByte(output, '\n')+1:]
	complaint := string(text.Head([]byte(lastLine), maxComplaint, 0))
	return fmt.Errorf("exit code %d: %s", result.Code, cmp.Or(complaint, "it printed nothing"))
}
