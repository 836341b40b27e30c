// Package harness adapts the command-line programs of coding agents, called harnesses, to the engine.
//
// A turn is one run of such a program without a terminal. This package builds the turn's command
// line and parses its output, but does no I/O: the caller runs the program, with the prompt on stdin.
// A session is always a harness session here: the history that a program keeps between turns.
package harness

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/awf/awf/engine/internal/secrets"
	"github.com/awf/awf/internal/hint"
)

// The levels of access.
const (
	accessRead = "read"
	accessEdit = "edit"
	accessFull = "full"
)

// Config says which program to run, and what it may do.
type Config struct {
	Name    string   // claude, codex, pi or command
	Model   string   // "" leaves the choice to the program
	Effort  string   // how hard the model reasons; "" leaves the choice to the program
	Access  string   // read, edit or full; "" is edit
	Args    []string // more flags for the program
	Command []string // the argv of the harness "command"
}

// A program holds what differs between harnesses.
type program struct {
	// check, unless it is nil, refuses a configuration that the program cannot follow.
	check func(Config) error
	// begin returns the command line of a turn, and a parser for its output.
	begin func(c Config, session, launcher string, t *transcript) ([]string, parser)
	// efforts are the levels of reasoning that the program knows.
	efforts []string
	// nestingVars are the variables that the program sets for the commands that it runs.
	nestingVars []string
}

var programs = map[string]program{
	"claude":  {begin: beginClaude, efforts: claudeEfforts, nestingVars: claudeNestingVars},
	"codex":   {begin: beginCodex, efforts: codexEfforts, nestingVars: codexNestingVars},
	"pi":      {check: checkPi, begin: beginPi, efforts: piEfforts, nestingVars: piNestingVars},
	"command": {check: checkCommand, begin: beginCommand},
}

// A Harness starts turns. It is immutable, and so safe for concurrent use.
type Harness struct {
	config  Config
	program program
}

// New returns the harness that c describes. It refuses a level of access that the program
// cannot enforce.
func New(c Config) (*Harness, error) {
	p, ok := programs[c.Name]
	if !ok {
		return nil, hint.With(fmt.Errorf("unknown harness %q", c.Name), "use claude, codex, pi or command")
	}
	if !slices.Contains([]string{"", accessRead, accessEdit, accessFull}, c.Access) {
		return nil, hint.With(fmt.Errorf("unknown access %q", c.Access), "use read, edit or full")
	}
	if c.Name != "command" && len(c.Command) > 0 {
		return nil, hint.With(errors.New("command= does not apply to the harness "+c.Name),
			`add flags with args=, or use harness="command"`)
	}
	if strings.HasPrefix(c.Model, "-") {
		return nil, hint.With(fmt.Errorf("the model %q would be taken for a flag", c.Model),
			"add flags with args=")
	}
	if p.check != nil {
		if err := p.check(c); err != nil {
			return nil, err
		}
	}
	// The programs would pass over a mistyped level, or fail only once the turn is under way.
	if c.Effort != "" && !slices.Contains(p.efforts, c.Effort) {
		return nil, hint.With(fmt.Errorf("%s has no effort %q", c.Name, c.Effort),
			"use one of %s; give a newer level with args=", strings.Join(p.efforts, ", "))
	}

	c.Args = slices.Clone(c.Args)
	c.Command = slices.Clone(c.Command)
	return &Harness{config: c, program: p}, nil
}

// Unset names the variables that tell the program that it runs inside a session of
// its own kind. A turn must not inherit them.
func (h *Harness) Unset() []string { return slices.Clone(h.program.nestingVars) }

// Begin prepares a turn that resumes session, or starts one if that is "". The agent
// is allowed to run launcher, an absolute path, whatever its access. The turn passes its
// transcript to onEntry as it comes, and masks hidden in that and in its report.
func (h *Harness) Begin(session, launcher string, hidden *secrets.Set, onEntry func(Entry)) *Turn {
	t := &transcript{secrets: hidden, onEntry: onEntry, running: map[string]string{}}
	argv, output := h.program.begin(h.config, session, launcher, t)
	return &Turn{Argv: argv, name: h.config.Name, resumed: session, parser: output, secrets: hidden}
}

// modelFlag returns the flag that selects a model, which all the programs spell alike.
func modelFlag(c Config) []string {
	if c.Model == "" {
		return nil
	}
	return []string{"--model", c.Model}
}
