package envtest

import (
	"context"
	"path"
	"strings"
	"time"

	"github.com/awf/awf/envs"
)

func (f *fixture) foreground(text string, wait time.Duration) envs.TaskSpec {
	spec := f.spec(text)
	spec.Foreground = &envs.Foreground{Wait: wait, MaxBytes: 100, MaxLines: 10}
	return spec
}

func (f *fixture) hasNothingToTell() {
	f.Helper()
	equal(f, len(f.ownTasks()), 0)
	ended, err := f.env.Notifications(f.ctx, f.dir)
	f.ok(err)
	equal(f, len(ended), 0)
}

func foregroundLeavesNoTask(f *fixture) {
	task := f.startTask(f.foreground(`cat; printf 'out\377'; echo err >&2; exit 3`, patience))
	equal(f, task.Outcome, envs.TaskFailed)
	equal(f, task.Exit.Code, 3)
	equal(f, task.Tail, "out\xfferr\n")
	equal(f, task.ID+task.LogPath, "")

	limited := f.foreground("sleep 100", patience)
	limited.Command.Timeout = time.Millisecond
	equal(f, f.startTask(limited).Outcome, envs.TaskTimedOut)
	equal(f, f.startTask(f.foreground("kill -KILL $PPID; sleep 100", patience)).Outcome, envs.TaskInterrupted)
	f.hasNothingToTell()

	keyed := f.foreground("true", patience)
	keyed.Key = "key"
	f.fails(errOf(f.env.StartTask(f.ctx, keyed)), envs.ErrInvalid)
	f.fails(errOf(f.env.StartTask(f.ctx, f.foreground("true", 0))), envs.ErrInvalid)
}

func foregroundBecomesATask(f *fixture) {
	const command = "echo before; touch began; until [ -e go ]; do sleep 0.05; done; echo after; exit 4"
	ctx, cancel := context.WithCancel(f.ctx)
	defer cancel()
	spec := f.foreground(command, time.Hour)
	var cancelled envs.Task
	returned := make(chan error, 1)
	go func() {
		var err error
		cancelled, err = f.env.StartTask(ctx, spec)
		returned <- err
	}()
	f.eventually("the command has begun", func() bool { return f.exists("began") })
	equal(f, len(f.ownTasks()), 0)
	cancel()
	f.ok(<-returned)
	equal(f, cancelled.Tail, "before\n")

	slow := f.startTask(f.foreground(command, time.Millisecond))
	equal(f, len(f.ownTasks()), 2)
	f.write("go", "")
	for _, task := range []envs.Task{cancelled, slow} {
		equal(f, task.State, envs.TaskRunning)
		ended := f.awaitTask(task.ID, "")
		equal(f, string(ended.Output), "before\nafter\n")
		equal(f, ended.Exit.Code, 4)
	}
	ended, err := f.env.Notifications(f.ctx, f.dir)
	f.ok(err)
	equal(f, len(ended), 2)
}

func foregroundSparesTheBackground(f *fixture) {
	// The loop also ends with the directory, so that a failure leaves no process.
	const command = `touch hold; (while [ -e hold ]; do sleep 0.05; done
		head -c 1000000 /dev/zero && touch wrote) & echo ok`
	task := f.startTask(f.foreground(command, patience))
	equal(f, task.Outcome, envs.TaskSucceeded)
	equal(f, task.Tail, "ok\n")
	f.sh("rm hold")
	f.eventually("the background process has written more than a pipe holds", func() bool { return f.exists("wrote") })
}

func foregroundKeepsALongLog(f *fixture) {
	// These have too many bytes, too many lines, and too many bytes once they are escaped.
	for _, output := range []string{strings.Repeat("x", 60<<10), strings.Repeat("\n", 11), strings.Repeat("\x01", 40)} {
		f.write("output", output)
		task := f.startTask(f.foreground("cat output", patience))
		equal(f, task.Tail, output[task.TailOffset:])
		equal(f, f.read(task.LogPath), output)
		f.hasNothingToTell()
		f.ok(f.env.DiscardTask(f.ctx, task.ID, envs.DiscardTaskOptions{Delete: true}))
		equal(f, f.exists(path.Dir(task.LogPath)), false)
	}
}
