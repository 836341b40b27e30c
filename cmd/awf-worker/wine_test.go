//go:build unix

package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/remote"
	"github.com/awf/awf/internal/testkit/testhost"
	"github.com/awf/awf/internal/testkit/wine"
)

// A windowsWorker is a worker under Wine, and the test that uses it.
type windowsWorker struct {
	*testing.T
	ctx    context.Context
	prefix *wine.Prefix
	probe  string
	cmd    *exec.Cmd
	input  io.WriteCloser
	env    envs.ExecutionEnv
}

func TestProcessesUnderWine(t *testing.T) {
	t.Parallel()
	wine.Run(t, func(t *testing.T, prefix *wine.Prefix) {
		for name, check := range map[string]func(*windowsWorker){
			"literal argv":   (*windowsWorker).passesArgvLiterally,
			"variables":      (*windowsWorker).ignoresTheCaseOfVariables,
			"bytes":          (*windowsWorker).passesAnyBytes,
			"cancel":         (*windowsWorker).stopsAWholeTree,
			"leftovers":      (*windowsWorker).leavesLeftoversAlone,
			"killed worker":  (*windowsWorker).takesCommandsAlongWhenKilled,
			"no EOF":         (*windowsWorker).endsWithoutAnEOF,
			"terminal":       (*windowsWorker).givesAConsole,
			"shell":          (*windowsWorker).prefersBashThenPowerShell,
			"PowerShell":     (*windowsWorker).wrapsScriptsForPowerShell,
			"not a program":  (*windowsWorker).explainsWhatIsNoProgram,
			"too long lines": (*windowsWorker).refusesLongLines,
		} {
			t.Run(name, func(t *testing.T) { check(startWindowsWorker(t, prefix)) })
		}
	})
}

func startWindowsWorker(t *testing.T, prefix *wine.Prefix, variables ...string) *windowsWorker {
	w := &windowsWorker{T: t, prefix: prefix, probe: prefix.Build(t, "cmd/awf-worker/testdata/probe")}
	program := prefix.Build(t, "cmd/awf-worker")
	ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
	t.Cleanup(cancel)
	w.ctx = ctx
	w.cmd = prefix.Command(ctx, program, "serve", "MARK")
	w.cmd.Env = append(w.cmd.Env, variables...)
	var err error
	w.input, err = w.cmd.StdinPipe()
	w.ok(err)
	output, err := w.cmd.StdoutPipe()
	w.ok(err)
	w.ok(w.cmd.Start())
	t.Cleanup(func() { _ = w.cmd.Wait() }) // The end of the test's context has killed it.

	reader := bufio.NewReader(output)
	w.expect(w.line(reader), "MARK ready")
	link := struct {
		io.Reader
		io.Writer
		io.Closer
	}{reader, w.input, output}
	w.env, err = remote.New(t.Context(), link, remote.Options{})
	w.ok(err)
	t.Cleanup(func() { w.env.Close() })
	return w
}

func (w *windowsWorker) ok(err error) {
	w.Helper()
	must(w, err)
}

func (w *windowsWorker) expect(got, want string) {
	w.Helper()
	if got != want {
		w.Fatalf("got %q, want %q", got, want)
	}
}

func (w *windowsWorker) refuses(cmd envs.Command, kind envs.ErrorKind) {
	w.Helper()
	_, err := w.env.Exec(w.ctx, cmd, envs.ExecOptions{})
	if envs.KindOf(err) != kind || envs.HintOf(err) == "" {
		w.Errorf("got %.300v with the hint %q, want %s and a hint", err, envs.HintOf(err), string(kind))
	}
}

func (w *windowsWorker) line(r *bufio.Reader) string {
	w.Helper()
	line, err := r.ReadString('\n')
	w.ok(err)
	return strings.TrimSpace(line)
}

func (w *windowsWorker) probing(args ...string) envs.Command {
	return envs.Command{Argv: append([]string{w.probe}, args...)}
}

// A probeReport is what the probe prints about how it was started.
type probeReport struct {
	Args, Env []string
	Dir       string
}

func (w *windowsWorker) report(cmd envs.Command) (report probeReport) {
	w.Helper()
	result, err := w.env.Exec(w.ctx, cmd, envs.ExecOptions{})
	w.ok(err)
	w.ok(json.Unmarshal(result.Stdout, &report))
	return report
}

func (w *windowsWorker) alive(pid string) bool {
	w.Helper()
	result, err := w.env.Exec(w.ctx, w.probing("alive", pid), envs.ExecOptions{})
	w.ok(err)
	if !result.OK() {
		w.Fatalf("the probe failed: %s", result.Stderr)
	}
	return string(result.Stdout) == "true"
}

// startTree starts a command, and returns the id of a descendant whose parent exits.
func (w *windowsWorker) startTree(ctx context.Context) (envs.Process, string) {
	w.Helper()
	process, err := w.env.Start(ctx, w.probing("tree"), envs.StartOptions{})
	w.ok(err)
	pid := w.line(bufio.NewReader(process.Stdout()))
	if !w.alive(pid) {
		w.Fatalf("process %s is not running", pid)
	}
	return process, pid
}

func (w *windowsWorker) passesArgvLiterally() {
	words := []string{
		"report", "", "a b", "%PATH%", "*", `*\`, `"`, `a\"b`, `C:\a b\`, `\\`, "'", "a\nb", "&|<>^", "é日本😀",
	}
	if got := w.report(w.probing(words...)).Args; !slices.Equal(got, words) {
		w.Errorf("got %q, want %q", got, words)
	}
}

func (w *windowsWorker) ignoresTheCaseOfVariables() {
	cmd := envs.Command{Argv: []string{"probe", "report"}, Dir: "C:/", Env: map[string]string{"pAtH": "bin"}}
	report := w.report(cmd)
	w.expect(report.Dir, `C:\`)
	paths := slices.DeleteFunc(report.Env, func(entry string) bool {
		return !strings.HasPrefix(strings.ToUpper(entry), "PATH=")
	})
	w.expect(strings.Join(paths, " "), "pAtH=bin")
	w.expect(w.env.Info().Getenv("userprofile"), `C:\users\Jo Doé`)
}

func (w *windowsWorker) passesAnyBytes() {
	input := make([]byte, 2<<20)
	rand.Read(input)
	result, err := w.env.Exec(w.ctx, w.probing("cat"), envs.ExecOptions{Stdin: bytes.NewReader(input)})
	w.ok(err)
	if !bytes.Equal(result.Stdout, input) || !bytes.Equal(result.Stderr, input) {
		w.Errorf("%d bytes came back as %d and %d others", len(input), len(result.Stdout), len(result.Stderr))
	}
}

func (w *windowsWorker) stopsAWholeTree() {
	ctx, cancel := context.WithCancel(w.ctx)
	defer cancel()
	process, pid := w.startTree(ctx)
	cancel()
	if _, err := process.Wait(); !errors.Is(err, envs.ErrAborted) {
		w.Errorf("it ended with %v", err)
	}
	if w.alive(pid) {
		w.Error("a descendant outlived the command")
	}
}

func (w *windowsWorker) leavesLeftoversAlone() {
	result, err := w.env.Exec(w.ctx, w.probing("leave"), envs.ExecOptions{})
	w.ok(err)
	pid, rest, _ := strings.Cut(string(result.Stdout), "\n")
	if len(rest) != 16000 || !w.alive(pid) {
		w.Errorf("got %d of 16000 bytes, and the child's being alive is %v", len(rest), w.alive(pid))
	}
}

func (w *windowsWorker) takesCommandsAlongWhenKilled() {
	_, pid := w.startTree(w.ctx)
	w.ok(w.cmd.Process.Kill())
	other := startWindowsWorker(w.T, w.prefix)
	eventually(w.T, "the command ended", func() bool { return !other.alive(pid) })
}

// A broken frame ends a connection by the same path as ten minutes of silence do.
func (w *windowsWorker) endsWithoutAnEOF() {
	_, pid := w.startTree(w.ctx)
	_, err := w.input.Write(bytes.Repeat([]byte{0xff}, 64))
	w.ok(err)
	<-w.env.Done()
	if startWindowsWorker(w.T, w.prefix).alive(pid) {
		w.Error("a command outlived the worker")
	}
}

func (w *windowsWorker) givesAConsole() {
	size := envs.TerminalSize{Rows: 31, Cols: 113}
	process, err := w.env.Start(w.ctx, w.probing("console"), envs.StartOptions{Terminal: &size})
	w.ok(err)
	for _, keys := range []string{"a\r", "\n", "b\nc\r\n", "d\r"} {
		_, err = io.WriteString(process.Stdin(), keys)
		w.ok(err)
	}
	screen, err := io.ReadAll(process.Stdout())
	if err != nil {
		w.Fatalf("after %q: %v", screen, err)
	}
	exit, err := process.Wait()
	w.ok(err)
	shown := string(screen)
	if !strings.Contains(shown, "size=31x113") || !strings.Contains(shown, "got=a,b,c,d") || exit.Code != 7 {
		w.Errorf("it showed %q, and exited with %d", screen, exit.Code)
	}
	w.ok(process.Resize(w.ctx, size))
}

// The probe stands in for the shells, and shows what they would be given.
func (w *windowsWorker) prefersBashThenPowerShell() {
	const script = "echo \"a\\\\b\" '*'\nexit 3"
	w.expect(strings.ToLower(w.env.Info().Shell), "c:/windows/system32/cmd.exe")
	w.refuses(envs.Command{Script: script}, envs.ErrUnsupported)

	for _, shell := range []string{"C:/shells/powershell.exe", "C:/shells/pwsh.exe", "C:/shells/bash.exe"} {
		for _, file := range []string{shell, "C:/wsl/System32/bash.exe"} {
			w.ok(os.MkdirAll(filepath.Dir(w.prefix.Path(file)), 0o700))
			if err := os.Link(w.prefix.Path(w.probe), w.prefix.Path(file)); !errors.Is(err, os.ErrExist) {
				w.ok(err)
			}
		}
		other := startWindowsWorker(w.T, w.prefix, `WINEPATH=C:\wsl\System32;C:\shells`)
		w.expect(other.env.Info().Shell, shell)
		report := other.report(envs.Command{Script: script})
		if given := slices.Concat(report.Args, report.Env); !strings.Contains(strings.Join(given, "\x00"), script) {
			w.Errorf("%s was given %q", shell, given)
		}
	}
}

// Wine has no PowerShell. The probe stands in for it, and Linux's pwsh is given the same arguments.
func (w *windowsWorker) wrapsScriptsForPowerShell() {
	pwsh := testhost.PowerShell(w)
	w.ok(os.Mkdir(w.prefix.Path("C:/powershell"), 0o700))
	w.ok(os.Link(w.prefix.Path(w.probe), w.prefix.Path("C:/powershell/pwsh.exe")))
	other := startWindowsWorker(w.T, w.prefix, `WINEPATH=C:\powershell`)

	for _, test := range []struct {
		script, stdout string
		code           int
	}{
		{script: `echo "a ""b""" 'é $c\' # A comment ends the script.`, stdout: "a \"b\"\né $c\\\n"},
		{script: "echo first\nsh -c 'exit 7'", stdout: "first\n", code: 7},
		{script: "sh -c 'exit 7'; echo recovered", stdout: "recovered\n"},
		{script: "Get-Item missing", code: 1},
	} {
		argv := slices.Concat(pwsh, other.report(envs.Command{Script: test.script}).Args)
		cmd := exec.CommandContext(w.ctx, argv[0], argv[1:]...)
		stdout, err := cmd.Output()
		if string(stdout) != test.stdout || cmd.ProcessState.ExitCode() != test.code {
			w.Errorf("%q printed %q, and ended with %v", test.script, stdout, err)
		}
	}
}

func (w *windowsWorker) explainsWhatIsNoProgram() {
	w.ok(envs.WriteFile(w.ctx, w.env, "job.sh", []byte("#!/bin/sh\necho hello\n")))
	w.refuses(envs.Command{Argv: []string{"./job.sh"}}, envs.ErrSpawn)
	w.refuses(envs.Command{Argv: []string{"no-such-program"}}, envs.ErrSpawn)
}

func (w *windowsWorker) refusesLongLines() {
	w.refuses(w.probing(strings.Repeat("x", 40_000)), envs.ErrTooLarge)
	w.refuses(envs.Command{Script: "echo " + strings.Repeat("x", 9000)}, envs.ErrTooLarge)
}
