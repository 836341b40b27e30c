//go:build unix

package envtest_test

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/testenv"
)

func errOf[T any](_ T, err error) error { return err }

func TestLimitsAreExactAndNamed(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(testing.TB) envs.ExecutionEnv{
		"local": func(t testing.TB) envs.ExecutionEnv { return testenv.Local(t) }, "remote": testenv.Remote,
	} {
		t.Run(name, func(t *testing.T) { checkLimits(t, open(t)) })
	}
}

func checkLimits(t *testing.T, env envs.ExecutionEnv) {
	ctx, x := t.Context(), func(n int) string { return strings.Repeat("x", n) }
	sparse := func(size int) string {
		must(t, envs.WriteFile(ctx, env, "file", nil))
		must(t, env.Truncate(ctx, "file", int64(size)))
		return "file"
	}
	grep := func(opts envs.GrepOptions) error {
		return errOf(env.Grep(ctx, sparse(0), opts, func(envs.Match) error { return nil }))
	}
	run := func(spec envs.TaskSpec, wait time.Duration) error {
		spec.Command.Script += "#"
		if spec.Label == "" {
			spec.Label = "test"
		}
		return errOf(envs.RunTask(ctx, env, spec, wait))
	}
	reader, err := env.StartTask(ctx, envs.TaskSpec{Label: "reader", Command: envs.Command{Script: "cat >/dev/null"}})
	must(t, err)
	defer func() { must(t, errOf(env.StopTask(ctx, reader.ID))) }()
	socketLimit := 103
	if env.Info().OS == "linux" {
		socketLimit = 107
	}

	for _, c := range []struct {
		limit int
		kind  envs.ErrorKind
		says  string
		try   func(n int) error
	}{
		{
			16 << 20, envs.ErrTooLarge, "a line is over 16 MiB",
			func(n int) error { return errOf(envs.ReadLines(ctx, env, sparse(n), 0)) },
		},
		{
			64 << 10, envs.ErrInvalid, "over 64 KiB",
			func(n int) error { return grep(envs.GrepOptions{Pattern: x(n), Literal: true}) },
		},
		{
			100, envs.ErrInvalid, "0 to 100 lines",
			func(n int) error { return grep(envs.GrepOptions{Pattern: "x", Context: n}) },
		},
		{1 << 20, envs.ErrInvalid, "1048576 bytes", func(n int) error {
			return errOf(env.Exec(ctx, envs.Command{Script: "true"}, envs.ExecOptions{Tail: envs.Tail{Bytes: n}}))
		}},
		{65535, envs.ErrInvalid, "0 to 65535", func(n int) error {
			process, err := env.Start(ctx, envs.Command{Script: "true"},
				envs.StartOptions{Terminal: &envs.TerminalSize{Rows: n, Cols: n}})
			if err != nil {
				return err
			}
			must(t, errOf(io.Copy(io.Discard, process.Stdout())))
			return errOf(process.Wait())
		}},
		{socketLimit, envs.ErrInvalid, fmt.Sprint("at most ", socketLimit, " bytes"), func(n int) error {
			dir := publicDir(t) + "/"
			listener, err := env.Listen(ctx, "unix", dir+x(n-len(dir)))
			if err != nil {
				return err
			}
			return listener.Close()
		}},
		{64 << 10, envs.ErrTooLarge, "over 64 KiB", func(n int) error {
			return run(envs.TaskSpec{Command: envs.Command{Script: "#" + x(n-2)}}, time.Minute)
		}},
		{
			80, envs.ErrInvalid, "1 to 80 bytes",
			func(n int) error { return run(envs.TaskSpec{Label: x(n)}, time.Minute) },
		},
		{
			1024, envs.ErrInvalid, "at most 1024 bytes",
			func(n int) error { return run(envs.TaskSpec{Key: x(n)}, time.Minute) },
		},
		{
			1024, envs.ErrInvalid, "at most 1024 bytes",
			func(n int) error { return run(envs.TaskSpec{Owner: x(n)}, time.Minute) },
		},
		{
			600, envs.ErrInvalid, "0 to 10m",
			func(n int) error { return run(envs.TaskSpec{}, time.Duration(n)*time.Second) },
		},
		{
			-4 << 10, envs.ErrInvalid, "at least 4 KiB",
			func(n int) error { return run(envs.TaskSpec{MaxLog: int64(-n)}, time.Minute) },
		},
		{
			64 << 10, envs.ErrTooLarge, "at most 64 KiB",
			func(n int) error { return env.TaskInput(ctx, reader.ID, envs.TaskInput{Data: []byte(x(n))}) },
		},
	} {
		if err := c.try(c.limit); err != nil {
			t.Errorf("%s: at the limit: %v", c.says, err)
		}
		if err := c.try(c.limit + 1); envs.KindOf(err) != c.kind || !strings.Contains(err.Error(), c.says) {
			t.Errorf("got %v, want %s: %s", err, string(c.kind), c.says)
		}
	}
	// These would be slow at the limit.
	for says, err := range map[string]error{
		"268435456 bytes":        errOf(envs.ReadFile(ctx, env, sparse(256<<20+1))),
		"more than 65536 blocks": errOf(env.Hash(ctx, sparse(1<<16+1), envs.HashOptions{BlockSize: 1})),
	} {
		if envs.KindOf(err) != envs.ErrTooLarge || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want too_large: %s", err, says)
		}
	}
}

func TestOnlyTheFirstUnreadableAreListed(t *testing.T) {
	t.Parallel()
	env, _ := workerProcess(t, unprivileged(t))
	dir := stateDir(t)
	sh(t, env, "mkdir "+dir+" && cd "+dir+" && mkdir -m 0 $(seq 1001)")
	summary, err := env.Walk(t.Context(), dir, envs.WalkOptions{}, func(envs.Entry) error { return nil })
	if len(summary.Unreadable) != 1000 || err != nil {
		t.Errorf("%d are listed, %v", len(summary.Unreadable), err)
	}
}
