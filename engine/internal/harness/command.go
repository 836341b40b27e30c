package harness

import (
	"errors"
	"fmt"
	"slices"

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
	case c.Access == accessRead || c.Access == accessEdit:
		return hint.With(fmt.Errorf("the harness command cannot enforce access %q", c.Access),
			"leave access= out: the program can do all that its user can")
	}
	return nil
}

func beginCommand(c Config, _, _ string) ([]string, parser) {
	return slices.Concat(c.Command, c.Args), &command{}
}

// command parses the output of any other program. It takes the end of stdout as the agent's last message.
type command struct{ tail []byte }

func (p *command) feed(stdout []byte) {
	p.tail = append(p.tail, text.Tail(stdout, 2*maxText, 0)...)
	p.tail = append(p.tail[:0], text.Tail(p.tail, maxText, 0)...)
}

func (p *command) finish() parsedTurn { return parsedTurn{text: string(p.tail), ended: true} }
