package main

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/pflag"

	"github.com/awf/awf"
	"github.com/awf/awf/cmd/awf/internal/cli"
)

var versionCommand = &cli.Command{
	Name:     "version",
	Summary:  "Show awf's version",
	Usage:    []string{"[--json]"},
	Examples: []cli.Example{{Purpose: "Get the version for a script", Line: "awf version --json"}},
	Setup:    setupVersion,
}

// versionReport is what awf version prints.
type versionReport struct {
	Version  string `json:"version"`
	Build    string `json:"build"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func setupVersion(flags *pflag.FlagSet) cli.Action {
	asJSON := cli.JSONFlag(flags)
	return func(_ context.Context, call *cli.Call) error {
		if err := call.Expect(); err != nil {
			return err
		}
		workers, err := awf.Workers(awf.Options{})
		if err != nil {
			return err
		}

		report := versionReport{
			Version:  version(),
			Build:    workers.Build(),
			Go:       runtime.Version(),
			Platform: runtime.GOOS + "/" + runtime.GOARCH,
		}
		if *asJSON {
			return call.PrintJSON(report)
		}
		_, err = fmt.Fprintln(call.Stdout, "awf", report.Version, "build", report.Build, report.Go, report.Platform)
		return err
	}
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
