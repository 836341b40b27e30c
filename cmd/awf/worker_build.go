package main

import (
	"context"
	"runtime"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/workerview"
)

var workerBuildCommand = &cli.Command{
	Name:    "worker build",
	Summary: "Write a worker to a file",
	Usage:   []string{"[OS/ARCH] [-o FILE]"},
	Details: "\nCopy it to a host by any means, and name it there with --worker-path.",
	Examples: []cli.Example{{
		Purpose: "Make one for a 64-bit ARM host",
		Line:    "awf worker build linux/arm64 -o awf-worker",
	}},
	Setup: func(flags *pflag.FlagSet) cli.Action {
		file := flags.StringP("output", "o", "awf-worker", "write it to `FILE`")
		return func(ctx context.Context, call *cli.Call) error {
			if len(call.Args) == 0 {
				call.Args = []string{runtime.GOOS + "/" + runtime.GOARCH}
			}
			if err := call.Expect("OS/ARCH"); err != nil {
				return err
			}
			return workerview.Build(ctx, call, call.Args[0], *file)
		}
	},
}
