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

// split parts arguments into flags and the rest. A flag that is one of switches, or
// has no value after it, is "true".
func split(args []string, switches ...string) (w words) {
	for i := 0; i < len(args); i++ {
		name, isFlag := strings.CutPrefix(args[i], "--")
		if !isFlag {
			w.plain = append(w.plain, args[i])
			continue
		} else if name == "" {
			w.plain = append(w.plain, args[i+1:]...)
			break
		}
		name, value, joined := strings.Cut(name, "=")
		if !joined && !slices.Contains(switches, name) && i+1 < len(args) && !strings.HasPrefix(args[i+1], "--") {
			i++
			value = args[i]
		} else if !joined {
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
	} else if len(w.plain) == 2 && w.plain[1] != "-" {
		return w.plain[1], nil
	}
	content, err := io.ReadAll(io.LimitReader(stdin, 4*wfaproto.MaxRequest))
	return string(content), err
}

func parse(args []string, stdin io.Reader) (r wfaproto.Request, err error) {
	if len(args) == 0 {
		return r, errors.New("the command is missing")
	}
	r.Version, r.Command = wfaproto.Version, args[0]
	w := split(args[1:], map[string][]string{wfaproto.Send: {"await-reply"}}[r.Command]...)
	subject := &r.CallID
	switch r.Command {
	case wfaproto.Peers:
		r.AsJSON = w.take("json") == "true"
		return r, w.done(0)
	case wfaproto.Tool, wfaproto.Send, wfaproto.Reply:
		subject = &r.Name
	case wfaproto.Result, wfaproto.Waiting:
	default:
		return r, fmt.Errorf("unknown command %q", r.Command)
	}
	if len(w.plain) == 0 {
		return r, fmt.Errorf("%s lacks its first argument", r.Command)
	}
	*subject = w.plain[0]
	switch {
	case r.Command == wfaproto.Waiting:
		if r.Reason, r.Timeout = w.take("reason"), w.take("timeout"); r.Reason == "" {
			return r, errors.New("--reason is missing")
		}
		err = w.done(1)
	case r.Command == wfaproto.Send || r.Command == wfaproto.Reply:
		if r.Command == wfaproto.Send {
			r.Await, r.Timeout = w.take("await-reply") == "true", w.take("timeout")
		}
		if r.Timeout != "" && !r.Await {
			return r, errors.New("--timeout goes with --await-reply")
		}
		r.Text, err = w.text(stdin)
	case w.flags != nil:
		r.Fields, w.flags = w.flags, nil
		err = w.done(1)
	default:
		r.Text, err = w.text(stdin)
	}
	return r, err
}
