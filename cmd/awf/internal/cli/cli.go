// Package cli runs a table of commands: it finds the one that was asked for,
// parses its flags, turns signals into cancellation and reports its error.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/internal/tty"
)

// App is a program and its commands.
type App struct {
	Name, Summary string
	Commands      []*Command
}

// Command is one row of the table. All that help says of it is here.
type Command struct {
	// Name is one word, or two for a member of a group: "task start".
	Name    string
	Summary string
	// Usage holds the forms of what follows the name.
	Usage    []string
	Details  string
	Examples []Example
	// TakesRest gives the words after "--" a meaning of their own.
	TakesRest bool
	// Eager lets the action begin while signals still kill the program. It must call
	// [AwaitSignals] before it does anything that needs cleaning up.
	Eager bool
	// Setup declares the flags and returns the action that reads them. It does
	// nothing else, since help calls it too.
	Setup func(*pflag.FlagSet) Action
}

// Example is a command line and what it is for.
type Example struct{ Purpose, Line string }

// Action does a command's work. A signal cancels ctx, with a cause that [Signalled] recognises.
// An error exits with 1 unless it comes from [Exit] or [Usage].
type Action func(ctx context.Context, call *Call) error

// Streams are a program's standard streams.
type Streams struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Call is one use of a command.
type Call struct {
	Streams
	App *App
	// Args holds the positional words. If the command TakesRest, those after "--" are in Rest.
	Args, Rest []string
	// Flags holds the flags that were given, in order.
	Flags []Flag
	// Epilogue, unless empty, is the last line on stderr, after any error.
	Epilogue string

	signals    *signals
	cleanups   []func()
	toTerminal bool // whether a branch's stdout ends up on a terminal
}

// Flag is one use of a flag, under its long name.
type Flag struct{ Name, Value string }

// Cleanup has fn called when the action has returned, the latest first.
func (c *Call) Cleanup(fn func()) { c.cleanups = append(c.cleanups, fn) }

func (c *Call) cleanUp() {
	for _, fn := range slices.Backward(c.cleanups) {
		fn()
	}
}

// Branch runs one of several parallel parts of an action, with streams and clean-ups
// of its own. It cannot divert Ctrl-C, which stops them all.
func (c *Call) Branch(streams Streams, part func(*Call) error) error {
	branch := &Call{Streams: streams, App: c.App, signals: new(signals), toTerminal: IsTerminal(c.Stdout)}
	defer branch.cleanUp()
	return part(branch)
}

// Exit runs the command that args name, and ends the program with its exit code.
func (a *App) Exit(args []string, streams Streams) {
	ctx, signals := watchSignals()
	restoreTerminal := tty.EnableSequences()
	code := a.run(ctx, signals, args, streams)
	restoreTerminal()
	os.Exit(code)
}

func (a *App) run(ctx context.Context, signals *signals, args []string, streams Streams) int {
	call := &Call{Streams: streams, App: a, signals: signals}
	err := a.dispatch(ctx, args, call)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	a.Report(streams.Stderr, err)
	if call.Epilogue != "" {
		fmt.Fprintln(streams.Stderr, text.Escape(call.Epilogue))
	}
	return ExitCode(err)
}

func (a *App) dispatch(ctx context.Context, args []string, call *Call) error {
	if len(args) == 0 {
		_ = a.Help(call.Stderr) // The exit code is all that could report a failure.
		return Exit(ExitUsage, nil)
	}
	if args[0] == "--version" {
		args = slices.Concat([]string{"version"}, args[1:])
	}
	if last := len(args) - 1; args[last] == "-h" || args[last] == "--help" {
		if command, _ := a.find(args); command == nil {
			return a.Help(call.Stdout, args[:last]...)
		}
	}
	command, args := a.find(args)
	if command == nil {
		return a.unknown(args)
	}
	err := command.run(ctx, args, call)
	if _, usage := errors.AsType[usageError](err); usage && hint.Of(err) == "" {
		return hint.With(err, "see '%s help %s'", a.Name, command.Name)
	}
	return err
}

// find returns the command with the longest name that starts args, if any, and the words left.
func (a *App) find(args []string) (found *Command, rest []string) {
	longest := 0
	for _, command := range a.Commands {
		name := strings.Fields(command.Name)
		if len(name) > longest && len(args) >= len(name) && slices.Equal(name, args[:len(name)]) {
			found = command
			longest = len(name)
		}
	}
	return found, args[longest:]
}

// group returns the commands whose names have this first word and a second.
func (a *App) group(word string) []*Command {
	return slices.DeleteFunc(slices.Clone(a.Commands), func(c *Command) bool {
		return !strings.HasPrefix(c.Name, word+" ")
	})
}

// Flags returns a fresh set of the command's flags and the action that reads them.
func (c *Command) Flags() (*pflag.FlagSet, Action) {
	flags := pflag.NewFlagSet(c.Name, pflag.ContinueOnError)
	flags.SortFlags = false
	flags.SetOutput(io.Discard)
	flags.Usage = func() {}
	return flags, c.Setup(flags)
}

func (c *Command) run(ctx context.Context, args []string, call *Call) error {
	flags, action := c.Flags()
	set := func(flag *pflag.Flag, value string) error {
		call.Flags = append(call.Flags, Flag{Name: flag.Name, Value: value})
		return flags.Set(flag.Name, value)
	}
	switch err := flags.ParseAll(args, set); {
	case err == pflag.ErrHelp:
		return call.App.Help(call.Stdout, strings.Fields(c.Name)...)
	case err != nil:
		return flagError(flags, err)
	}
	call.Args = flags.Args()
	if dash := flags.ArgsLenAtDash(); dash >= 0 && c.TakesRest {
		call.Rest = call.Args[dash:]
		call.Args = call.Args[:dash:dash]
	}
	if !c.Eager {
		AwaitSignals(ctx)
	}
	defer call.cleanUp()
	return action(ctx, call)
}

// Expect checks that there is one positional word for each of names.
func (c *Call) Expect(names ...string) error {
	switch {
	case len(c.Args) < len(names):
		return Usagef("missing %s", names[len(c.Args)])
	case len(c.Args) > len(names):
		return Usagef("unexpected argument %q", c.Args[len(names)])
	}
	return nil
}
