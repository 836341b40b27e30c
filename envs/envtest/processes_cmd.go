package envtest

import (
	"io"
	"strings"
	"time"

	"github.com/awf/awf/envs"
)

// cmdCases stand in on Windows for the cases that need a POSIX shell. They use only cmd.
var cmdCases = []testCase{
	batchFileGivesOutputAndExitCode,
	batchFileTakesDirAndVariables,
	batchFileGetsOnlySafeArguments,
	batchFileTalksThroughStreams,
	signalEndsABatchFile,
	timeoutEndsABatchFile,
	tailAndSpillOfABatchFile,
	foregroundNeedsNoTasks,
	whatWindowsLacksIsUnsupported,
}

// batch writes a batch file, and returns the command that runs it.
func (f *fixture) batch(lines ...string) envs.Command {
	f.Helper()
	f.write("job.cmd", "@echo off\r\n"+strings.Join(lines, "\r\n")+"\r\n")
	return argv("./job")
}

func batchFileGivesOutputAndExitCode(f *fixture) {
	cmd := f.batch("echo out", ">&2 echo err", "exit 3")
	want := envs.Result{Exit: envs.Exit{Code: 3}, Stdout: []byte("out\r\n"), Stderr: []byte("err\r\n")}
	equal(f, f.exec(cmd, envs.ExecOptions{}), want)
	equal(f, string(f.exec(cmd, envs.ExecOptions{MergeStderr: true}).Stdout), "out\r\nerr\r\n")
	// Every shell that Windows may have understands this script.
	equal(f, f.exec(envs.Command{Script: "exit 4", Login: true}, envs.ExecOptions{}).Code, 4)
}

func batchFileTakesDirAndVariables(f *fixture) {
	f.write("sub/bin/tool.cmd", "@echo %a%>here\r\n")
	cmd := envs.Command{Argv: []string{"tool"}, Dir: "sub", Env: map[string]string{"Path": "bin", "A": "mine"}}
	f.exec(cmd, envs.ExecOptions{})
	equal(f, f.read("sub/here"), "mine\r\n")

	cmd.Dir = "."
	f.fails(errOf(f.env.Exec(f.ctx, cmd, envs.ExecOptions{})), envs.ErrSpawn, envs.ErrNotFound)
	cmd.Dir = "nowhere"
	f.fails(errOf(f.env.Exec(f.ctx, cmd, envs.ExecOptions{})), envs.ErrSpawn)
}

func batchFileGetsOnlySafeArguments(f *fixture) {
	f.batch("echo [%~1][%~2][%~3][%~4]")
	result := f.exec(argv("./job.cmd", "a b", "", "k=v,w", `C:\dir\`), envs.ExecOptions{})
	equal(f, string(result.Stdout), `[a b][][k=v,w][C:\dir\]`+"\r\n")
	for _, word := range []string{"a&b", "a|b", ">file", "%PATH%", "!a!", "^", `"`, "a\nb", `a b\`, "\xff"} {
		f.fails(errOf(f.env.Exec(f.ctx, argv("./job", word), envs.ExecOptions{})), envs.ErrInvalid)
	}
}

// startWaitingBatch starts a batch file that waits for a line of input.
func (f *fixture) startWaitingBatch() envs.Process {
	f.Helper()
	process, err := f.env.Start(f.ctx, f.batch("echo ready", "set /p line=", "echo got %line%"), envs.StartOptions{})
	f.ok(err)
	equal(f, f.line(process.Stdout()), "ready")
	return process
}

func batchFileTalksThroughStreams(f *fixture) {
	process := f.startWaitingBatch()
	f.fails(process.Resize(f.ctx, envs.TerminalSize{}), envs.ErrInvalid)
	f.press(process, "this\r\n")
	equal(f, f.readAll(process.Stdout()), "got this\r\n")
	equal(f, f.wait(process), envs.Exit{})
	equal(f, errOf(io.WriteString(process.Stdin(), "late")), io.ErrClosedPipe)
}

func signalEndsABatchFile(f *fixture) {
	process := f.startWaitingBatch()
	f.fails(process.Signal(f.ctx, "BOGUS"), envs.ErrInvalid)
	f.ok(process.Signal(f.ctx, envs.SignalINT))
	equal(f, f.readAll(process.Stdout()), "")
	equal(f, f.wait(process), envs.Exit{Code: 130, Signal: envs.SignalINT})
	f.ok(process.Signal(f.ctx, envs.SignalKILL))
}

func timeoutEndsABatchFile(f *fixture) {
	blocked, unblock := io.Pipe()
	defer unblock.Close()
	cmd := f.batch("set /p line=")
	cmd.Timeout = 200 * time.Millisecond
	result, err := f.env.Exec(f.ctx, cmd, envs.ExecOptions{Stdin: blocked})
	f.fails(err, envs.ErrTimeout)
	equal(f, result.Signal, envs.SignalTERM)
}

func tailAndSpillOfABatchFile(f *fixture) {
	result := f.exec(f.batch("echo one", "echo two"), envs.ExecOptions{Tail: envs.Tail{Lines: 1}, Spill: "logs/all"})
	equal(f, result, envs.Result{Stdout: []byte("two\r\n"), StdoutDropped: 5})
	equal(f, f.read("logs/all"), "one\r\ntwo\r\n")
}

func foregroundNeedsNoTasks(f *fixture) {
	foreground := &envs.Foreground{Wait: patience}
	spec := envs.TaskSpec{Command: f.batch("echo out", "exit 2"), Label: "job", Foreground: foreground}
	task := f.startTask(spec)
	equal(f, []string{string(task.Outcome), task.Tail}, []string{string(envs.TaskFailed), "out\r\n"})
	equal(f, task.Exit.Code, 2)

	spec.Command = f.batch(":again", "goto again")
	foreground.Wait = 100 * time.Millisecond
	task = f.startTask(spec)
	equal(f, task.Outcome, envs.TaskTimedOut)
	f.contains(task.Reason, "cannot keep tasks on Windows")
}

func whatWindowsLacksIsUnsupported(f *fixture) {
	for _, err := range []error{
		errOf(f.env.StartTask(f.ctx, envs.TaskSpec{Command: script("exit"), Label: "job"})),
		errOf(f.env.ListTasks(f.ctx, "")),
		errOf(f.env.StopTask(f.ctx, "b_00000000")),
		errOf(f.env.Helper(f.ctx)),
		errOf(f.env.Listen(f.ctx, "unix", "socket")),
		errOf(f.env.Dial(f.ctx, "unix", "socket")),
	} {
		f.fails(err, envs.ErrUnsupported)
		equal(f, envs.HintOf(err) != "", true)
	}
	equal(f, f.names("."), nil)
}
