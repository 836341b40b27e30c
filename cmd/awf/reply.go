package main

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/runsock"
	"github.com/awf/awf/cmd/awf/internal/runview"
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
		return onMessage(flags, request, "SENDER")
	},
}

var sendCommand = &cli.Command{
	Name:    "send",
	Summary: "Write to an agent of a run",
	Usage:   []string{"RUN AGENT [FLAGS] [TEXT]"},
	Details: "\nWithout TEXT it reads stdin." + reachDetails,
	Examples: []cli.Example{{
		Purpose: "Steer an agent",
		Line:    "awf send review/ implementer 'Keep the old flag too.'",
	}},
	Setup: func(flags *pflag.FlagSet) cli.Action {
		return onMessage(flags, &runsock.Request{Op: "send"}, "AGENT")
	},
}

// onMessage returns the action of a command that sends request to a run. Recipient is
// the placeholder of its second word.
func onMessage(flags *pflag.FlagSet, request *runsock.Request, recipient string) cli.Action {
	flags.StringVar(&request.From, "as", "", "speak as the participant `KEY`, where there are several")
	root, asJSON := runRootFlag(flags), cli.JSONFlag(flags)

	return func(ctx context.Context, call *cli.Call) error {
		if len(call.Args) == 2 {
			text, err := runview.ReadMessage(ctx, call.Stdin)
			if err != nil {
				return err
			}
			call.Args = append(call.Args, text)
		}
		if err := call.Expect("RUN", recipient, "TEXT"); err != nil {
			return err
		}
		request.To = call.Args[1]
		request.Text = call.Args[2]
		if strings.TrimSpace(request.Text) == "" {
			return cli.Usagef("the text is blank")
		}

		response := runsock.Deliver(ctx, *root, call.Args[0], *request)
		return runview.PrintResponse(call, response, *asJSON)
	}
}

var emitCommand = &cli.Command{
	Name:    "emit",
	Summary: "Put an event in a run's mailbox",
	Usage:   []string{"RUN NAME [JSON] [FLAGS]"},
	Details: "\nwf.receive(NAME) returns JSON, by default true. The run need not be in progress.",
	Examples: []cli.Example{{
		Purpose: "Report a build, once",
		Line:    `awf emit release/v2 built '{"ok": true}' --event-id build-17`,
	}},
	Setup: func(flags *pflag.FlagSet) cli.Action {
		id := flags.String("event-id", "", "drop the event if one with this `ID` has come before")
		root, asJSON := runRootFlag(flags), cli.JSONFlag(flags)
		return func(ctx context.Context, call *cli.Call) error {
			if len(call.Args) == 2 {
				call.Args = append(call.Args, "true")
			}
			if err := call.Expect("RUN", "NAME", "JSON"); err != nil {
				return err
			}
			if !json.Valid([]byte(call.Args[2])) {
				return cli.Usagef("%q is not JSON: a string needs its double quotes", call.Args[2])
			}

			response := runsock.Emit(ctx, *root, call.Args[0], call.Args[1], json.RawMessage(call.Args[2]), *id)
			return runview.PrintResponse(call, response, *asJSON)
		}
	},
}
