package envs_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/local"
)

// scratch returns a scope in a new directory. With awf.Open in place of local.New,
// every example works the same on another machine.
func scratch(ctx context.Context) (env envs.ExecutionEnv, done func()) {
	machine, err := local.New(local.Options{})
	check(err)
	dir, err := envs.TempDir(ctx, machine, envs.TempOptions{})
	check(err)
	return machine.Scope(dir), func() {
		check(machine.Remove(ctx, dir, envs.RemoveOptions{Recursive: true}))
		machine.Close()
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example_files() {
	ctx := context.Background()
	env, done := scratch(ctx)
	defer done()

	check(envs.WriteFile(ctx, env, "notes/today", []byte("one\ntwo\n")))
	for line, err := range envs.Lines(ctx, env, "notes/today") {
		check(err)
		fmt.Println(line.Text)
	}
	_, err := envs.ReadFile(ctx, env, "notes/tomorrow")
	fmt.Println(string(envs.KindOf(err)), errors.Is(err, fs.ErrNotExist))
	// Output:
	// one
	// two
	// not_found true
}

func Example_processes() {
	ctx := context.Background()
	env, done := scratch(ctx)
	defer done()

	result, err := env.Exec(ctx, envs.Command{Script: "seq 1000; exit 3"}, envs.ExecOptions{Tail: envs.Tail{Lines: 1}})
	check(err)
	fmt.Printf("%d %s", result.Code, result.Stdout)

	process, err := env.Start(ctx, envs.Command{Argv: []string{"tr", "a-z", "A-Z"}}, envs.StartOptions{})
	check(err)
	fmt.Fprintln(process.Stdin(), "hello")
	process.Stdin().Close()
	output, err := io.ReadAll(process.Stdout())
	check(err)
	exit, err := process.Wait()
	check(err)
	fmt.Printf("%d %s", exit.Code, output)
	// Output:
	// 3 1000
	// 0 HELLO
}

func ExampleSync() {
	ctx := context.Background()
	env, done := scratch(ctx)
	defer done()

	check(envs.WriteFile(ctx, env, "site/index.html", []byte("<h1>")))
	check(envs.WriteFile(ctx, env, "site/debug.log", nil))
	_, err := envs.Sync(ctx, envs.Location{Env: env, Path: "site"}, envs.Location{Env: env, Path: "live"},
		envs.CopyOptions{Filter: envs.Filter{Exclude: []string{"*.log"}}})
	check(err)
	fmt.Println(fs.Glob(envs.FS(ctx, env, "live"), "*"))
	// Output: [index.html] <nil>
}
