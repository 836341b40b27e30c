package harness

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/awf/awf/engine/internal/secrets"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
)

func checkCommand(c Config) error {
	switch {
	case len(c.Command) == 0 || c.Command[0] == "":
		return hint.With(errors.New("the harness command has no program to run"),
			`pass command=["PROGRAM", "ARG"]`)
	case c.Model != "":
		return hint.With(errors.New("model= does not apply to the harness command"),
			"name the model in command=")
	case c.Effort != "":
		return hint.With(errors.New("effort= does not apply to the harness command"),
			"name the effort in command=")
	case c.Access == accessRead || c.Access == accessEdit:
		return hint.With(fmt.Errorf("the harness command cannot enforce access %q", c.Access),
			"leave access= out: the program can do all that its user can")
	}
	return nil
}

func beginCommand(c Config, _, _ string, t *transcript) ([]string, parser) {
	p := &command{transcript: t}
	p.stdout = secrets.LineWriter{Secrets: t.secrets, OnLines: p.handleLines}
	return slices.Concat(c.Command, c.Args), p
}

// command parses the output of any other program. It takes each line of stdout as words of the
// agent, and the end of stdout as its last message.
type command struct {
	stdout     secrets.LineWriter
	transcript *transcript
	tail       []byte
}

func (p *command) feed(stdout []byte) { _, _ = p.stdout.Write(stdout) } // It never fails.

func (p *command) handleLines(lines string) {
	p.tail = text.Tail(append(p.tail, lines...), maxText, 0)
	for line := range strings.Lines(lines) {
		p.transcript.say(line)
	}
}

func (p *command) finish() parsedTurn {
	p.stdout.Flush()
	return parsedTurn{text: string(p.tail), ended: true}
}
