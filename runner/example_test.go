package runner_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/awf/awf"
	"github.com/awf/awf/engine"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/runner"
)

func Example() {
	root, err := os.MkdirTemp("", "runs-") // Without a Root, runs are kept where awf looks for them.
	if err != nil {
		fmt.Println(err)
		return
	}
	defer os.RemoveAll(root)

	greet := func(ctx context.Context, run *engine.Run) (json.RawMessage, error) {
		return run.Stage(ctx, "greet", func(ctx context.Context) (json.RawMessage, error) {
			result, err := run.Env().Exec(ctx, envs.Command{Script: "printf hello"}, engine.ExecOptions{})
			if err != nil {
				return nil, err
			}
			return json.Marshal(string(result.Stdout))
		})
	}

	opener := runner.Opener{Options: awf.Options{Resume: time.Hour}}
	result := engine.Execute(context.Background(), greet, engine.Options{
		Root:    root,
		Name:    "greet",
		Target:  "local", // or "user@host"
		Open:    opener.Open,
		Holders: []engine.Holder{runner.Holder(os.Stderr)},
	})
	if result.Err != nil {
		fmt.Println(result.Err)
		return
	}
	fmt.Println(result.Ending, string(result.Value))
	// Output: completed "hello"
}
