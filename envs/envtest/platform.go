package envtest

import (
	"crypto/rand"
	"io/fs"
	"strings"

	"github.com/awf/awf/envs"
)

// What Windows lacks, as the reasons for which a case is skipped there.
const (
	noLinks  = "awf makes no symbolic links on Windows"
	noModes  = "Windows has no permission bits"
	noOwners = "Windows does not number the owners of files"
	noFIFOs  = "Windows has no FIFOs or device files"
	noHoles  = "awf does not look for holes on Windows"
)

func (f *fixture) onWindows() bool { return f.env.Info().OS == "windows" }

// skipOnWindows skips a case that is about something that Windows lacks.
func (f *fixture) skipOnWindows(reason string) {
	f.Helper()
	if f.onWindows() {
		f.Skip(reason)
	}
}

// onPOSIX returns a part of a script or of a result that is about links, FIFOs or modes. On Windows it is empty.
func (f *fixture) onPOSIX(text string) string {
	if f.onWindows() {
		return ""
	}
	return text
}

// hasPerm checks the mode of a file. Windows keeps only whether one that is no directory is read-only.
func (f *fixture) hasPerm(path string, want fs.FileMode) {
	f.Helper()
	switch {
	case !f.onWindows():
	case f.stat(path).Mode.IsDir():
		want = 0o777
	case want&0o200 == 0:
		want = 0o444
	default:
		want = 0o666
	}
	equal(f, f.perm(path), want)
}

// linkTo returns a command that makes "link" a symbolic link. On Windows it is a file that holds the target's name.
func (f *fixture) linkTo(target string) string {
	if f.onWindows() {
		return "echo " + target + " >link"
	}
	return "ln -s " + target + " link"
}

// printFile returns a command that prints a text file.
func (f *fixture) printFile(path string) envs.Command {
	if f.onWindows() {
		return argv("cmd", "/d", "/c", "type", strings.ReplaceAll(path, "/", `\`))
	}
	return argv("cat", path)
}

// startIdle starts a process that does nothing until it is stopped, and returns a way to tell whether it still runs.
func (f *fixture) startIdle(env envs.ExecutionEnv) (process envs.Process, runs func() bool) {
	f.Helper()
	if !f.onWindows() {
		process, id := f.start(f.ctx, env, "echo $$; exec sleep 600")
		return process, func() bool { return f.alive(id) }
	}
	// The working directory of a process cannot be removed.
	cmd := argv("cmd", "/d", "/q", "/k", "echo", "ready")
	cmd.Dir = rand.Text()
	f.ok(f.env.Mkdir(f.ctx, cmd.Dir, envs.MkdirOptions{}))
	process, err := env.Start(f.ctx, cmd, envs.StartOptions{})
	f.ok(err)
	f.line(process.Stdout())
	return process, func() bool { return f.env.Remove(f.ctx, cmd.Dir, envs.RemoveOptions{}) != nil }
}
