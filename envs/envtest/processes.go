package envtest

import (
	"context"
	"io"
	"strings"

	"github.com/awf/awf/envs"
)

var processCases = []testCase{
	startGivesStreams,
	signalReachesTheGroup,
	slowReaderLosesNothing,
	unreadOutputStallsOnlyItsCommand,
	closingStdoutBreaksThePipe,
	stdinBreaksWithTheCommand,
	cancelEndsStreamsWithItsError,
}

func startGivesStreams(f *fixture) {
	process, first := f.start(f.ctx, f.env, `echo ready; read -r line; echo "got $line"; cat >&2; exit 7`)
	equal(f, first, "ready")
	f.ok(errOf(io.WriteString(process.Stdin(), "this\nrest")))
	equal(f, f.line(process.Stdout()), "got this")
	f.ok(process.Stdin().Close())
	stderr := make(chan []byte)
	go func() {
		content, _ := io.ReadAll(process.Stderr())
		stderr <- content
	}()
	equal(f, f.readAll(process.Stdout()), "")
	equal(f, string(<-stderr), "rest")
	equal(f, f.wait(process), envs.Exit{Code: 7})
	equal(f, f.wait(process), envs.Exit{Code: 7})
}

func signalReachesTheGroup(f *fixture) {
	process, child := f.start(f.ctx, f.env, `sh -c 'echo $$; exec sleep 600'; echo not reached`)
	f.fails(process.Signal(f.ctx, "BOGUS"), envs.ErrInvalid)
	f.ok(process.Signal(f.ctx, envs.SignalINT))
	equal(f, f.readAll(process.Stdout()), "")
	equal(f, f.wait(process), envs.Exit{Code: 130, Signal: envs.SignalINT})
	f.eventually("the child ended", func() bool { return !f.alive(child) })
	f.ok(process.Signal(f.ctx, envs.SignalKILL))
}

func slowReaderLosesNothing(f *fixture) {
	// The reader starts only after the command has gone, leaving a child on the pipe.
	process, ids := f.start(f.ctx, f.env, `sleep 600 & echo $$ $!; head -c 16000 /dev/zero`)
	leader, child, _ := strings.Cut(ids, " ")
	defer f.sh("kill " + child)
	f.eventually("the command exited", func() bool { return !f.alive(leader) })
	equal(f, len(f.readAll(oneByte{process.Stdout()})), 16000)
	equal(f, f.wait(process).Code, 0)
}

func unreadOutputStallsOnlyItsCommand(f *fixture) {
	const size = 24_000_000
	process, _ := f.start(f.ctx, f.env, `echo ready; head -c 24000000 /dev/zero; touch finished`)
	// So much passes meanwhile that the stalled command would finish if its output were buffered.
	f.exec(script("head -c 48000000 /dev/zero"), envs.ExecOptions{Stdout: io.Discard})
	equal(f, f.exists("finished"), false)
	n, err := io.Copy(io.Discard, process.Stdout())
	f.ok(err)
	equal(f, n, size)
	equal(f, f.wait(process).Code, 0)
}

func closingStdoutBreaksThePipe(f *fixture) {
	process, _ := f.start(f.ctx, f.env, "exec yes")
	f.ok(process.Stdout().Close())
	equal(f, f.wait(process).Signal, "PIPE")
}

func stdinBreaksWithTheCommand(f *fixture) {
	process, _ := f.start(f.ctx, f.env, "exec <&-; echo closed; exec sleep 600")
	_, err := io.WriteString(process.Stdin(), noise(8<<20))
	equal(f, err, io.ErrClosedPipe)
	f.ok(process.Signal(f.ctx, envs.SignalKILL))
	equal(f, f.wait(process).Code, 137)
	equal(f, errOf(io.WriteString(process.Stdin(), "late")), io.ErrClosedPipe)
	f.ok(process.Stdin().Close())
}

func cancelEndsStreamsWithItsError(f *fixture) {
	ctx, cancel := context.WithCancel(f.ctx)
	process, id := f.start(ctx, f.env, "echo $$; exec yes")
	cancel()
	exit, err := process.Wait()
	f.fails(err, envs.ErrAborted, context.Canceled)
	equal(f, exit.Code, -1)
	equal(f, f.alive(id), false)
	f.fails(errOf(io.ReadAll(process.Stdout())), envs.ErrAborted)
	f.fails(errOf(io.ReadAll(process.Stderr())), envs.ErrAborted)
}
