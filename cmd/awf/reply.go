package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/runsock"
	"github.com/awf/awf/internal/hint"
)

const reachDetails = "\nIt exits with 0, 1 when refused, 2 on a usage error, and 3 when the run cannot be reached."

var replyCommand = &cli.Command{
	Name:     "reply",
	Summary:  "Answer a run's question",
	Usage:    []string{"RUN SENDER [FLAGS] [TEXT]"},
	Details:  "\nSENDER is an agent, or workflow. Without TEXT it reads stdin." + reachDetails,
	Examples: []cli.Example{{Purpose: "Approve a deploy", Line: "awf reply deploy/v2 workflow yes"}},
	Setup: func(flags *pflag.FlagSet) cli.Action {
		request := &runsock.Request{Op: "reply"}
		flags.StringVar(&request.ReplyTo, "to", "", "answer the question `ID`, where several are open")
		return deliver(flags, request, "SENDER")
	},
}

var sendCommand = &cli.Command{
	Name:     "send",
	Summary:  "Write to an agent of a run",
	Usage:    []string{"RUN AGENT [FLAGS] [TEXT]"},
	Details:  "\nWithout TEXT it reads stdin." + reachDetails,
	Examples: []cli.Example{{Purpose: "Steer an agent", Line: "awf send review/ implementer 'Keep the old flag too.'"}},
	Setup: func(flags *pflag.FlagSet) cli.Action {
		return deliver(flags, &runsock.Request{Op: "send"}, "AGENT")
	},
}

func deliver(flags *pflag.FlagSet, request *runsock.Request, whom string) cli.Action {
	flags.StringVar(&request.From, "as", "", "speak as the participant `KEY`, where there are several")
	root, asJSON := runRootFlag(flags), cli.JSONFlag(flags)
	return func(ctx context.Context, call *cli.Call) (err error) {
		if len(call.Args) == 2 {
			stdin := cli.Interruptible(ctx, call.Stdin)
			defer stdin.Close()
			text, err := io.ReadAll(io.LimitReader(stdin, 1<<20))
			if call.Args = append(call.Args, strings.TrimRight(string(text), "\r\n")); err != nil {
				return err
			}
		}
		if err := call.Expect("RUN", whom, "TEXT"); err != nil {
			return err
		} else if request.To, request.Text = call.Args[1], call.Args[2]; strings.TrimSpace(request.Text) == "" {
			return cli.Usagef("the text is blank")
		}
		record, err := runsock.Find(*root, call.Args[0])
		if err != nil {
			return printResponse(call, runsock.Respond("", err), *asJSON)
		}
		return printResponse(call, runsock.Call(ctx, record, *request), *asJSON)
	}
}

func printResponse(call *cli.Call, response runsock.Response, asJSON bool) error {
	var err error
	switch {
	case asJSON:
		err = call.PrintJSON(response)
	case response.Error == "":
		_, err = fmt.Fprintln(call.Stdout, response.Code, response.ID)
	case len(response.Choices) > 0:
		err = hint.With(errors.New(response.Code+": "+response.Error), "name one of %s, as RUN or with --to or --as", strings.Join(response.Choices, ", "))
	default:
		err = errors.New(response.Code + ": " + response.Error)
	}
	return cli.Exit(max(response.ExitCode(), cli.ExitCode(err)), err)
}

var emitCommand = &cli.Command{
	Name:     "emit",
	Summary:  "Put an event in a run's mailbox",
	Usage:    []string{"RUN NAME [JSON] [FLAGS]"},
	Details:  "\nwf.receive(NAME) returns JSON, by default true. The run need not be in progress.",
	Examples: []cli.Example{{Purpose: "Report a build, once", Line: `awf emit release/v2 built '{"ok": true}' --event-id build-17`}},
	Setup: func(flags *pflag.FlagSet) cli.Action {
		id := flags.String("event-id", "", "drop the event if one with this `ID` has come before")
		root, asJSON := runRootFlag(flags), cli.JSONFlag(flags)
		return func(ctx context.Context, call *cli.Call) error {
			if len(call.Args) == 2 {
				call.Args = append(call.Args, "true")
			}
			if err := call.Expect("RUN", "NAME", "JSON"); err != nil {
				return err
			} else if !json.Valid([]byte(call.Args[2])) {
				return cli.Usagef("%q is not JSON: a string needs its double quotes", call.Args[2])
			}
			record, err := runsock.Find(*root, call.Args[0])
			repeated := false
			if err == nil {
				*id, repeated, err = record.Emit(call.Args[1], json.RawMessage(call.Args[2]), *id)
			}
			response := runsock.Respond(*id, err)
			if repeated {
				response.Code = "repeated"
			} else if err == nil {
				runsock.Call(ctx, record, runsock.Request{Op: "nudge"}) // without it, the run looks a little later
			}
			return printResponse(call, response, *asJSON)
		}
	},
}
