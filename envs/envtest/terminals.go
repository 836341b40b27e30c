package envtest

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/awf/awf/envs"
)

var terminalCases = []testCase{
	terminalIsOneStream,
	terminalHasDefaults,
	resizeReachesTheCommand,
	resizeChecksItsArguments,
	closingStdinTypesEOF,
	ctrlCInterruptsTheCommand,
	backspaceErasesAWholeCharacter,
	signalReachesTheForeground,
	slowTerminalReaderLosesNothing,
	chattyChildDoesNotHoldTheTerminal,
	childMayWriteToTheTerminalLater,
	redirectedCommandKeepsItsTerminal,
	stopHangsUpFirst,
	closingStdoutHangsUp,
	blockedTypingEndsWithTheCommand,
	missingProgramOnATerminal,
}

func (f *fixture) onTerminal(ctx context.Context, cmd envs.Command, size envs.TerminalSize) envs.Process {
	f.Helper()
	process, err := f.env.Start(ctx, cmd, envs.StartOptions{Terminal: &size})
	f.ok(err)
	return process
}

// startOnTerminal is start with a terminal, which does not echo.
func (f *fixture) startOnTerminal(text string) (envs.Process, string) {
	f.Helper()
	process := f.onTerminal(f.ctx, script("stty -echo; "+text), envs.TerminalSize{})
	return process, f.line(process.Stdout())
}

func (f *fixture) press(process envs.Process, keys string) {
	f.Helper()
	f.ok(errOf(io.WriteString(process.Stdin(), keys)))
}

func terminalIsOneStream(f *fixture) {
	cmd := script(`[ -t 0 ] && [ -t 1 ] && [ -t 2 ] && echo "$TERM $(stty size)"
		read -r line; echo "got $line" >&2; echo tty >/dev/tty; exit 7`)
	cmd.Env = map[string]string{"TERM": "vt100"}
	process := f.onTerminal(f.ctx, cmd, envs.TerminalSize{Rows: 31, Cols: 113})
	equal(f, f.readAll(process.Stderr()), "")
	equal(f, f.line(process.Stdout()), "vt100 31 113")
	f.press(process, "this\r")
	equal(f, f.readAll(process.Stdout()), "this\r\ngot this\r\ntty\r\n")
	equal(f, f.wait(process), envs.Exit{Code: 7})
}

func terminalHasDefaults(f *fixture) {
	_, first := f.startOnTerminal(`echo "$TERM $(stty size)"`)
	equal(f, first, "xterm-256color 24 80")
}

func resizeReachesTheCommand(f *fixture) {
	process, _ := f.startOnTerminal(`trap 'stty size; exit' WINCH; echo ready; while :; do sleep 0.05; done`)
	f.ok(process.Resize(f.ctx, envs.TerminalSize{Rows: 50, Cols: 132}))
	equal(f, f.readAll(process.Stdout()), "50 132\r\n")
	f.wait(process)
	f.ok(process.Resize(f.ctx, envs.TerminalSize{Rows: 1, Cols: 1}))
}

func resizeChecksItsArguments(f *fixture) {
	piped, _ := f.start(f.ctx, f.env, "echo ready; cat")
	f.fails(piped.Resize(f.ctx, envs.TerminalSize{}), envs.ErrInvalid)
	f.ok(piped.Stdin().Close())
	f.wait(piped)
	f.fails(piped.Resize(f.ctx, envs.TerminalSize{}), envs.ErrInvalid)

	process, _ := f.startOnTerminal("echo ready; cat")
	for _, size := range []envs.TerminalSize{{Rows: -1}, {Cols: 1 << 16}} {
		f.fails(process.Resize(f.ctx, size), envs.ErrInvalid)
		f.fails(errOf(f.env.Start(f.ctx, argv("true"), envs.StartOptions{Terminal: &size})), envs.ErrInvalid)
	}
}

func closingStdinTypesEOF(f *fixture) {
	for _, typed := range []string{"", "line\n", "line\nhalf a line"} {
		process, _ := f.startOnTerminal("stty eof ^B; echo ready; cat >typed")
		f.press(process, typed)
		f.ok(process.Stdin().Close())
		equal(f, errOf(io.WriteString(process.Stdin(), "late")), io.ErrClosedPipe)
		f.readAll(process.Stdout())
		equal(f, f.wait(process).Code, 0)
		equal(f, f.read("typed"), typed)
	}
}

func ctrlCInterruptsTheCommand(f *fixture) {
	process, _ := f.startOnTerminal(`exec sh -c 'echo ready; exec sleep 600'`)
	f.press(process, "\x03")
	f.readAll(process.Stdout())
	equal(f, f.wait(process), envs.Exit{Code: 130, Signal: envs.SignalINT})
}

func backspaceErasesAWholeCharacter(f *fixture) {
	process, _ := f.startOnTerminal("stty erase ^H; echo ready; head -n 1")
	f.press(process, "aé\bb\r")
	equal(f, f.readAll(process.Stdout()), "ab\r\n")
}

func signalReachesTheForeground(f *fixture) {
	process, _ := f.startOnTerminal(`set -m; sh -c 'echo ready; exec sleep 600'; echo "the job ended with $?"`)
	f.ok(process.Signal(f.ctx, envs.SignalKILL))
	f.contains(f.readAll(process.Stdout()), "the job ended with 137")
	equal(f, f.wait(process).Code, 0)
}

func slowTerminalReaderLosesNothing(f *fixture) {
	// The command exits with the terminal's buffers full, and a child still on it.
	process, child := f.startOnTerminal(`trap '' HUP; sleep 600 & echo $!; head -c 100000 /dev/zero`)
	defer f.sh("kill " + child)
	equal(f, len(f.readAll(oneByte{process.Stdout()})), 100000)
	equal(f, f.wait(process).Code, 0)
}

func chattyChildDoesNotHoldTheTerminal(f *fixture) {
	process, child := f.startOnTerminal(`trap '' HUP; sh -c 'echo $$; exec yes' & read -r; exit 3`)
	defer f.sh("kill " + child + " || true")
	f.press(process, "\r")
	f.readAll(oneByte{process.Stdout()})
	equal(f, f.wait(process).Code, 3)
}

func childMayWriteToTheTerminalLater(f *fixture) {
	if f.env.Info().OS != "linux" {
		return // The BSDs revoke a terminal when its leader exits.
	}
	process, _ := f.startOnTerminal(`trap '' HUP; mkfifo go
		{ cat go; head -c 1000000 /dev/zero && touch done; } & echo ready`)
	equal(f, f.readAll(process.Stdout()), "")
	f.wait(process)
	f.sh(": >go")
	f.eventually("the child wrote it all", func() bool { return f.exists("done") })
}

func redirectedCommandKeepsItsTerminal(f *fixture) {
	process, _ := f.startOnTerminal(`mkfifo go; echo ready
		exec </dev/null >/dev/null 2>&1; cat go; echo back >/dev/tty`)
	f.sh(": >go")
	equal(f, f.readAll(process.Stdout()), "back\r\n")
	equal(f, f.wait(process).Code, 0)
}

func stopHangsUpFirst(f *fixture) {
	ctx, cancel := context.WithCancel(f.ctx)
	cmd := script(`trap '' TERM; trap ': >hungup; exit' HUP; echo $$; while :; do sleep 0.05; done`)
	process := f.onTerminal(ctx, cmd, envs.TerminalSize{})
	id := f.line(process.Stdout())
	cancel()
	f.fails(errOf(process.Wait()), envs.ErrAborted)
	f.fails(errOf(io.ReadAll(process.Stdout())), envs.ErrAborted)
	equal(f, f.alive(id), false)
	equal(f, f.exists("hungup"), true)

	process = f.onTerminal(f.ctx, envs.Command{Argv: []string{"sleep", "600"}, Timeout: time.Millisecond},
		envs.TerminalSize{})
	f.fails(errOf(process.Wait()), envs.ErrTimeout)
}

func closingStdoutHangsUp(f *fixture) {
	process, _ := f.startOnTerminal("trap 'exit 5' HUP; while :; do echo y; done")
	f.ok(process.Stdout().Close())
	equal(f, f.wait(process).Code, 5)
}

func blockedTypingEndsWithTheCommand(f *fixture) {
	process, _ := f.startOnTerminal("stty raw; echo ready; head -c 1 >/dev/null")
	equal(f, errOf(io.WriteString(process.Stdin(), strings.Repeat("x", 8<<20))), io.ErrClosedPipe)
	f.readAll(process.Stdout())
	equal(f, f.wait(process).Code, 0)
}

func missingProgramOnATerminal(f *fixture) {
	_, err := f.env.Start(f.ctx, argv("./absent"), envs.StartOptions{Terminal: &envs.TerminalSize{}})
	f.fails(err, envs.ErrSpawn, envs.ErrNotFound)
}
