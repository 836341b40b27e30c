package main

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/fetchview"
	"github.com/awf/awf/cmd/awf/internal/foreground"
)

var fetchCommand = &cli.Command{
	Name:    "fetch",
	Summary: "Make an HTTP request from a machine",
	Usage:   []string{"TARGETS URL [FLAGS]"},
	Details: `
The target makes the request, with its own DNS, proxy variables and certificates.
The response is printed as it arrives. The letters are curl's; files are this
machine's, and -d @FILE sends one exactly, as curl's --data-binary does.

The exit code is 0 for any response, 22 with -f for a status of 400 or more, 1 if
the request failed, and 255 if the target could not be reached or was lost.
` + targetLists + `
With a list, each line starts with its target, and the exit code is the highest.`,
	Examples: []cli.Example{
		{Purpose: "Ask a service that listens only there", Line: "awf fetch web1 -f localhost:8080/health"},
		{Purpose: "Check twenty machines", Line: "awf fetch 'web[01-20]' -f localhost:8080/health"},
		{
			Purpose: "Post a file",
			Line:    "awf fetch web1 http://api.internal/jobs -H 'Content-Type: application/json' -d @job.json",
		},
		{
			Purpose: "Download through it",
			Line:    "awf fetch web1 -fL https://files.internal/big.tar -o big.tar",
		},
	},
	Setup: setupFetch,
}

func setupFetch(flags *pflag.FlagSet) cli.Action {
	var in fetchview.Request
	var out fetchview.Output
	flags.StringVarP(&in.Method, "request", "X", "", "use this `METHOD` (default GET, or POST with -d)")
	flags.FuncP("header", "H", "send the header `'NAME: VALUE'`; may be repeated", in.AddHeader)
	flags.StringArrayVarP(&in.Data, "data", "d", nil,
		"send `DATA`, a file with @FILE, or stdin with @-; several are joined by &")
	flags.StringVarP(&out.File, "output", "o", "",
		"write to `FILE`, which is replaced only when all has arrived")
	flags.BoolVarP(&out.Head, "include", "i", false, "print the status and the headers before the body")
	flags.BoolVarP(&in.Follow, "location", "L", false, "follow redirects")
	flags.BoolVarP(&out.Fail, "fail", "f", false,
		"for a status of 400 or more, write no body and exit with 22")
	asJSON := cli.JSONFlag(flags)
	hosts := connection.HostsFlags(flags)
	conn := connection.Flags(flags)

	return func(ctx context.Context, call *cli.Call) error {
		if err := hosts.ExpectWith(call, "URL"); err != nil {
			return err
		}
		out.JSON = *asJSON
		out.Listed = hosts.Listed
		out.Terminal = cli.IsTerminal(call.Stdout)
		if err := out.Check(); err != nil {
			return err
		}
		request, err := in.Build(ctx, call, call.Args[1])
		if err != nil {
			return err
		}

		fetch := func(ctx context.Context, call *cli.Call, target string) error {
			env, err := conn.Open(ctx, call, target)
			if err != nil {
				return foreground.Unreachable(err)
			}
			defer env.Close()

			response, err := in.Send(env, target, request.WithContext(ctx))
			if err != nil {
				return err
			}
			defer response.Body.Close()
			return out.Show(ctx, call, target, response)
		}
		return hosts.RunReporting(ctx, call, conn, *asJSON, fetch)
	}
}
