package wfa

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/awf/awf/internal/wfaproto"
)

// words are a command's arguments.
type words struct {
	plain []string
	flags map[string][]string
}

// split separates arguments into flags and the rest. A flag that is one of switches, or
// has no value after it, is "true".
func split(args []string, switches ...string) (w words) {
	for i := 0; i < len(args); i++ {
		name, isFlag := strings.CutPrefix(args[i], "--")
		if !isFlag {
			w.plain = append(w.plain, args[i])
			continue
		}
		if name == "" {
			w.plain = append(w.plain, args[i+1:]...)
			break
		}
		name, value, joined := strings.Cut(name, "=")
		valueFollows := i+1 < len(args) && !strings.HasPrefix(args[i+1], "--")
		switch {
		case joined:
		case valueFollows && !slices.Contains(switches, name):
			i++
			value = args[i]
		default:
			value = "true"
		}
		if w.flags == nil {
			w.flags = map[string][]string{}
		}
		w.flags[name] = append(w.flags[name], value)
	}
	return w
}

// take removes a flag and returns its last value.
func (w words) take(name string) string {
	values := append([]string{""}, w.flags[name]...)
	delete(w.flags, name)
	return values[len(values)-1]
}

// done refuses the flags that were not taken, and more than most plain words.
func (w words) done(most int) error {
	for name := range w.flags {
		return fmt.Errorf("unknown flag --%s", name)
	}
	if len(w.plain) > most {
		return fmt.Errorf("unexpected %q: quote a text of several words", w.plain[most])
	}
	return nil
}

// text returns the second plain word, or else stdin.
func (w words) text(stdin io.Reader) (string, error) {
	if err := w.done(2); err != nil {
		return "", err
	}
	if len(w.plain) == 2 && w.plain[1] != "-" {
		return w.plain[1], nil
	}
	content, err := io.ReadAll(io.LimitReader(stdin, 4*wfaproto.MaxRequest))
	return string(content), err
}

// parse turns wfa's arguments, and stdin if they call for it, into a request.
func parse(args []string, stdin io.Reader) (wfaproto.Request, error) {
	r := wfaproto.Request{Version: wfaproto.Version}
	if len(args) == 0 {
		return r, errors.New("the command is missing")
	}
	r.Command = args[0]
	var switches []string
	if r.Command == wfaproto.Send {
		switches = []string{"await-reply"}
	}
	w := split(args[1:], switches...)

	var subject *string // the field that takes the first argument
	switch r.Command {
	case wfaproto.Peers:
		r.AsJSON = w.take("json") == "true"
		return r, w.done(0)
	case wfaproto.Tool, wfaproto.Send, wfaproto.Reply:
		subject = &r.Name
	case wfaproto.Result, wfaproto.Waiting:
		subject = &r.CallID
	default:
		return r, fmt.Errorf("unknown command %q", r.Command)
	}
	if len(w.plain) == 0 {
		return r, fmt.Errorf("%s lacks its first argument", r.Command)
	}
	*subject = w.plain[0]

	switch r.Command {
	case wfaproto.Waiting:
		r.Reason = w.take("reason")
		r.Timeout = w.take("timeout")
		if r.Reason == "" {
			return r, errors.New("--reason is missing")
		}
		return r, w.done(1)
	case wfaproto.Send:
		r.Await = w.take("await-reply") == "true"
		r.Timeout = w.take("timeout")
		if r.Timeout != "" && !r.Await {
			return r, errors.New("--timeout goes with --await-reply")
		}
	case wfaproto.Result, wfaproto.Tool:
		if w.flags != nil {
			r.Fields = w.flags
			w.flags = nil
			return r, w.done(1)
		}
	}
	var err error
	r.Text, err = w.text(stdin)
	return r, err
}
