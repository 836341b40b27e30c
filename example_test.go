package awf_test

import (
	"context"
	"fmt"

	"github.com/awf/awf"
	"github.com/awf/awf/envs"
)

func ExampleOpen() {
	ctx := context.Background()
	env, err := awf.Open(ctx, "local", awf.Options{}) // or "user@host"
	if err != nil {
		fmt.Println(err)
		return
	}
	defer env.Close()

	result, err := env.Exec(ctx, envs.Command{Argv: []string{"echo", "hello"}}, envs.ExecOptions{})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Printf("exit %d: %s", result.Code, result.Stdout)
	// Output: exit 0: hello
}
