package envtest

import (
	"context"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/awf/awf/envs"
)

var execCases = []testCase{
	exitIsAResult,
	argvIsLiteral,
	anyBytesPassThrough,
	commandTakesDirAndVariables,
	loginVariablesAreOptional,
	badCommandsAreRefused,
	spawnErrorsNameTheCause,
	scriptWithoutInterpreterLineRunsInSh,
	outputGoesToWritersAndCallback,
	failingCallbackStopsTheCommand,
	blockedStdinDoesNotHoldExec,
	timeoutKeepsTheOutput,
	cancelStopsTheWholeSession,
	termComesBeforeKill,
	leftoversAreLeftAlone,
	tailKeepsTheEnd,
	spillKeepsEverything,
}

func exitIsAResult(f *fixture) {
	result := f.exec(script("echo out; echo err >&2; exit 3"), envs.ExecOptions{})
	equal(f, result, envs.Result{Exit: envs.Exit{Code: 3}, Stdout: []byte("out\n"), Stderr: []byte("err\n")})
	equal(f, f.exec(script("kill -TERM $$"), envs.ExecOptions{}).Exit, envs.Exit{Code: 143, Signal: envs.SignalTERM})
	merged := f.exec(script("echo 1; echo 2 >&2; echo 3; cat"), envs.ExecOptions{MergeStderr: true})
	equal(f, string(merged.Stdout), "1\n2\n3\n")
}

func argvIsLiteral(f *fixture) {
	words := []string{"", "a b", "$HOME", "*", "~", "'\"`\\", "\n", "-n", "\xff\x01"}
	result := f.exec(argv(append([]string{"printf", "%s|"}, words...)...), envs.ExecOptions{})
	equal(f, string(result.Stdout), strings.Join(words, "|")+"|")
}

func anyBytesPassThrough(f *fixture) {
	input := noise(5 << 20)
	result := f.exec(script("tee copy; cat copy >&2"), envs.ExecOptions{Stdin: strings.NewReader(input)})
	equal(f, string(result.Stdout) == input && string(result.Stderr) == input, true)
	// A command need not read its input.
	equal(f, f.exec(argv("true"), envs.ExecOptions{Stdin: strings.NewReader(input)}).Code, 0)
}

func commandTakesDirAndVariables(f *fixture) {
	f.write("sub/bin/tool", "#!/bin/sh\necho \"$PWD $A $HOME\"")
	f.sh("chmod +x sub/bin/tool")
	result := f.exec(envs.Command{Argv: []string{"tool"}, Dir: "sub",
		Env: map[string]string{"PATH": "bin", "A": "x=\xff", "HOME": "/other"}}, envs.ExecOptions{})
	equal(f, string(result.Stdout), f.dir+"/sub x=\xff /other\n")
	result = f.exec(envs.Command{Argv: []string{"env"}, CleanEnv: true, Env: map[string]string{"ONLY": "1"}},
		envs.ExecOptions{})
	equal(f, string(result.Stdout), "ONLY=1\n")
}

func loginVariablesAreOptional(f *fixture) {
	result := f.exec(envs.Command{Script: `echo "$HOME $PWD $A"`, Login: true,
		Env: map[string]string{"A": "mine"}}, envs.ExecOptions{})
	equal(f, string(result.Stdout), f.env.Info().Home+" "+f.dir+" mine\n")
}

func badCommandsAreRefused(f *fixture) {
	for _, cmd := range []envs.Command{
		{}, argv(""), argv("echo", "a\x00b"), script("\x00"), {Argv: []string{"true"}, Script: "true"},
		{Script: "true", Env: map[string]string{"A=B": ""}}, {Script: "true", Timeout: -1},
		{Script: "true", Login: true, CleanEnv: true},
	} {
		result, err := f.env.Exec(f.ctx, cmd, envs.ExecOptions{})
		f.fails(err, envs.ErrInvalid)
		equal(f, result.Code, -1)
	}
}

func spawnErrorsNameTheCause(f *fixture) {
	f.sh(`touch plain; printf '#!/bin/sh\r\n' >dos; chmod +x dos`)
	run := func(cmd envs.Command) error { return errOf(f.env.Exec(f.ctx, cmd, envs.ExecOptions{})) }
	err := run(envs.Command{Argv: []string{"no-such-program"}, Env: map[string]string{"PATH": "/here:/there"}})
	f.fails(err, envs.ErrSpawn, envs.ErrNotFound, fs.ErrNotExist)
	f.contains(err.Error(), "no-such-program: not found in PATH (/here:/there)")
	f.fails(run(argv("./missing")), envs.ErrSpawn, envs.ErrNotFound)
	f.fails(run(argv("./plain")), envs.ErrSpawn, fs.ErrPermission, envs.ErrPermissionDenied)
	f.fails(run(envs.Command{Argv: []string{"plain"}, Env: map[string]string{"PATH": f.dir}}), envs.ErrSpawn,
		fs.ErrPermission, envs.ErrPermissionDenied)
	f.contains(run(argv("./dos")).Error(), "interpreter")
	err = run(envs.Command{Script: "true", Dir: "nowhere"})
	f.fails(err, envs.ErrSpawn)
	f.contains(err.Error(), f.dir+"/nowhere")
	f.fails(errOf(f.env.Start(f.ctx, argv("no-such-program"), envs.StartOptions{})), envs.ErrSpawn, envs.ErrNotFound)
}

func scriptWithoutInterpreterLineRunsInSh(f *fixture) {
	f.sh(`echo 'echo "[$1]"' >job; printf '\177ELF\0\0' >binary; chmod +x job binary`)
	equal(f, string(f.exec(argv("./job", "a b"), envs.ExecOptions{}).Stdout), "[a b]\n")

	spec := envs.TaskSpec{Command: argv("./job", "c"), Label: "job", Owner: f.dir}
	task, err := envs.RunTask(f.ctx, f.env, spec, time.Minute)
	f.ok(err)
	equal(f, string(task.Output), "[c]\n")
	f.ok(f.env.DiscardTask(f.ctx, task.ID, envs.DiscardTaskOptions{}))

	_, err = f.env.Exec(f.ctx, argv("./binary"), envs.ExecOptions{})
	f.fails(err, envs.ErrSpawn)
	f.contains(err.Error(), "exec format error")
}

func outputGoesToWritersAndCallback(f *fixture) {
	var stdout strings.Builder
	result := f.exec(script("echo out; echo err >&2"), envs.ExecOptions{Stdout: &stdout})
	equal(f, []string{stdout.String(), string(result.Stdout), string(result.Stderr)}, []string{"out\n", "", "err\n"})
	tagged := map[envs.Stream]string{}
	f.exec(script("echo out; echo err >&2"), envs.ExecOptions{OnOutput: func(stream envs.Stream, data []byte) error {
		tagged[stream] += string(data)
		return nil
	}})
	equal(f, tagged, map[envs.Stream]string{envs.Stdout: "out\n", envs.Stderr: "err\n"})
}

func failingCallbackStopsTheCommand(f *fixture) {
	for _, opts := range []envs.ExecOptions{
		{Stdout: failingWriter},
		{OnOutput: func(envs.Stream, []byte) error { return errCaller }},
	} {
		f.fails(errOf(f.env.Exec(f.ctx, script("echo $$ >pid; echo go; exec sleep 600"), opts)),
			envs.ErrCallback, errCaller)
		equal(f, f.alive(f.sh("cat pid")), false)
	}
	// When the caller's reader fails, the command must not see a clean end of its input.
	_, err := f.env.Exec(f.ctx, script("cat >/dev/null && touch accepted"),
		envs.ExecOptions{Stdin: after(failingReader)})
	f.fails(err, envs.ErrCallback, errCaller)
	equal(f, f.exists("accepted"), false)
}

func blockedStdinDoesNotHoldExec(f *fixture) {
	blocked, unblock := io.Pipe()
	defer unblock.Close()
	equal(f, string(f.exec(argv("echo", "done"), envs.ExecOptions{Stdin: blocked}).Stdout), "done\n")
}

func timeoutKeepsTheOutput(f *fixture) {
	// On a busy machine the first timeouts may expire before the shell has printed.
	for limit := 100 * time.Millisecond; ; limit *= 2 {
		result, err := f.env.Exec(f.ctx, envs.Command{Script: "echo $$; exec sleep 600", Timeout: limit},
			envs.ExecOptions{})
		f.fails(err, envs.ErrTimeout, context.DeadlineExceeded)
		equal(f, result.Signal, envs.SignalTERM)
		if len(result.Stdout) > 0 {
			equal(f, f.alive(strings.TrimSpace(string(result.Stdout))), false)
			return
		}
	}
}

// cancelAtOutput runs a script and cancels it as soon as it prints. It returns the output.
func (f *fixture) cancelAtOutput(text string) (printed string) {
	f.Helper()
	ctx, cancel := context.WithCancel(f.ctx)
	defer cancel()
	result, err := f.env.Exec(ctx, script(text), envs.ExecOptions{Stdout: writerFunc(func(p []byte) (int, error) {
		printed = strings.TrimSpace(string(p))
		cancel()
		return len(p), nil
	})})
	f.fails(err, envs.ErrAborted, context.Canceled)
	equal(f, result.Code, -1)
	return printed
}

func cancelStopsTheWholeSession(f *fixture) {
	pids := f.cancelAtOutput(`
		trap '' TERM; sleep 600 & stubborn=$!; trap - TERM
		set -m; sleep 600 & own_group=$!
		echo $$ $stubborn $own_group; wait`)
	equal(f, len(strings.Fields(pids)), 3)
	equal(f, f.alive(pids), false)
}

func termComesBeforeKill(f *fixture) {
	f.cancelAtOutput(`trap 'echo last words; : >tidied; exit' TERM; echo ready; while :; do sleep 0.05; done`)
	equal(f, f.exists("tidied"), true)
}

func leftoversAreLeftAlone(f *fixture) {
	equal(f, f.sh(`mkfifo go; (read -r _ <go; head -c 300000 /dev/zero && touch survived) & echo ok`), "ok")
	f.sh("echo >go")
	f.eventually("the child wrote more than a pipe holds", func() bool { return f.exists("survived") })
	// Nor does a child that never stops writing hold the call.
	f.exec(script(`yes & echo $! >pid`), envs.ExecOptions{Stdout: io.Discard})
	f.sh(`kill $(cat pid)`)
}

func tailKeepsTheEnd(f *fixture) {
	result := f.exec(script("yes | head -c 3000000; printf 'a\nb\nc\n' >&2"),
		envs.ExecOptions{Tail: envs.Tail{Lines: 2}})
	equal(f, result, envs.Result{Stdout: []byte("y\ny\n"), StdoutDropped: 2999996, Stderr: []byte("b\nc\n"),
		StderrDropped: 2})
	var whole strings.Builder
	result = f.exec(argv("printf", "日本語"), envs.ExecOptions{Tail: envs.Tail{Bytes: 4}, Stdout: &whole})
	equal(f, []string{string(result.Stdout), whole.String()}, []string{"語", "日本語"})
	equal(f, result.StdoutDropped, 6)
	f.fails(errOf(f.env.Exec(f.ctx, argv("true"), envs.ExecOptions{Tail: envs.Tail{Bytes: 2 << 20}})), envs.ErrInvalid)
}

func spillKeepsEverything(f *fixture) {
	f.exec(script("yes | head -c 1000000; echo end >&2"),
		envs.ExecOptions{Tail: envs.Tail{Bytes: 1}, Spill: "logs/all", MergeStderr: true})
	equal(f, f.read("logs/all") == strings.Repeat("y\n", 500_000)+"end\n", true)
	equal(f, f.perm("logs/all"), 0o600)
}
