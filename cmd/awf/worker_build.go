package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"runtime"
	"strings"

	"github.com/spf13/pflag"

	"github.com/awf/awf"
	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/transport"
)

var workerBuildCommand = &cli.Command{
	Name:     "worker build",
	Summary:  "Write a worker to a file",
	Usage:    []string{"[OS/ARCH] [-o FILE]"},
	Details:  "\nCopy it to a host by any means, and name it there with --worker-path.",
	Examples: []cli.Example{{Purpose: "Make one for a 64-bit ARM host", Line: "awf worker build linux/arm64 -o awf-worker"}},
	Setup: func(flags *pflag.FlagSet) cli.Action {
		file := flags.StringP("output", "o", "awf-worker", "write it to `FILE`")
		return func(ctx context.Context, call *cli.Call) error {
			if len(call.Args) == 0 {
				call.Args = []string{runtime.GOOS + "/" + runtime.GOARCH}
			}
			if err := call.Expect("OS/ARCH"); err != nil {
				return err
			}
			goos, goarch, _ := strings.Cut(call.Args[0], "/")
			if goos != "linux" && goos != "darwin" && goos != "freebsd" || goarch == "" || strings.ContainsAny(goarch, "/.") {
				return cli.Usagef("%q is not a platform such as linux/amd64, darwin/arm64 or freebsd/amd64", call.Args[0])
			}
			return writeWorker(ctx, call, goos, goarch, *file)
		}
	},
}

func writeWorker(ctx context.Context, call *cli.Call, goos, goarch, file string) error {
	workers, err := awf.Workers(awf.Options{Transport: transport.Options{Notices: call.Stderr}})
	if err != nil {
		return err
	}
	gzipped, _, err := workers.Load(ctx, goos, goarch)
	if err != nil {
		return err
	}
	executable, err := gzip.NewReader(bytes.NewReader(gzipped))
	if err != nil {
		return err
	}
	here, err := awf.Open(ctx, "local", awf.Options{})
	if err != nil {
		return err
	}
	defer here.Close()
	return here.Write(ctx, file, executable, envs.WriteOptions{Mode: 0o755})
}
