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
		return hint.With(errors.New("the harness command has no program to run"), `pass command=["PROGRAM", "ARG"]`)
	case c.Model != "":
		return hint.With(errors.New("model= does not apply to the harness command"), "name the model in command=")
	case c.Access == read || c.Access == edit:
		return hint.With(fmt.Errorf("the harness command cannot enforce access %q", c.Access),
			"leave access= out: the program can do all that its user can")
	}
	return nil
}

func beginCommand(c Config, _, _ string) ([]string, dialect) {
	return slices.Concat(c.Command, c.Args), &command{}
}

// command takes the end of stdout for the agent's last words.
type command struct{ tail []byte }

func (d *command) feed(stdout []byte) {
	d.tail = append(d.tail, text.Tail(stdout, 2*maxText, 0)...)
	d.tail = append(d.tail[:0], text.Tail(d.tail, maxText, 0)...)
}

func (d *command) finish() account { return account{text: string(d.tail), ended: true} }
