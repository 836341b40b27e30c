package launch

import (
	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/runview"
	"github.com/awf/awf/engine"
	"github.com/awf/awf/internal/text"
)

// exitCode returns the exit code for the way in which an attempt ended.
func exitCode(result engine.Result) int {
	switch result.Ending {
	case engine.Completed:
		return cli.ExitSuccess
	case engine.Refused:
		return cli.ExitUsage
	case engine.Stopped:
		return cli.ExitRunStopped
	case engine.Interrupted:
		return cli.ExitNoCode
	case engine.Cancelled:
		return cli.SignalExitCode(result.Err.Error(), cli.ExitFailure)
	}
	return cli.ExitFailure
}

// report prints the result of an attempt at a run under root and, unless it completed, how to
// continue it. The error carries the exit code.
func report(call *cli.Call, result engine.Result, file, root string, asJSON bool) error {
	code := exitCode(result)
	if result.Ending == engine.Refused {
		return cli.Exit(code, result.Err)
	}

	var printErr error
	switch {
	case asJSON:
		printErr = call.PrintJSON(runview.Summarize(result.Record))
	case result.Ending == engine.Completed:
		printErr = call.PrintJSON(result.Value)
	}

	if result.Ending != engine.Completed && file != "" {
		words := []string{"awf", "run", file, "--id", result.Record.ID, "--continue"}
		if root != engine.DefaultRoot {
			words = append(words, "--run-root", root)
		}
		call.Epilogue = "go on with: " + text.Quote(words...)
	}

	code = max(code, cli.ExitCode(printErr))
	if result.Err != nil {
		return cli.Exit(code, result.Err)
	}
	return cli.Exit(code, printErr)
}
