package transport

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/awf/awf/internal/dialtrace"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/transport/internal/bootstrap"
	"github.com/awf/awf/transport/internal/prompt"
	"github.com/awf/awf/transport/internal/watchdog"
)

// maxSudoOutput is how much of what the host prints before the command starts is kept.
const maxSudoOutput = 4 << 10

var forSudo = watchdog.Wait{
	For:    "sudo",
	Advice: "awf answers only sudo's question for a password; raise ConnectTimeout if the host is only slow",
}

// startInteractive starts cmd under a sudo that may ask for the password on stdin. It returns
// once sudo has started the command or has ended. The password is sent only in answer to sudo's
// prompt, so the command cannot get it from a sudo that turns out to need none.
func (r *sudoRoute) startInteractive(ctx context.Context, cmd bootstrap.Command) (command, error) {
	dialtrace.Enter(ctx, dialtrace.Sudo)
	// Neither the user nor another host's trial counts against the caller's time limit.
	resume := watchdog.Suspend(ctx)
	defer resume()
	release, err := r.opts.sudoPassword.acquire(ctx, r.account())
	if err != nil {
		return nil, err
	}
	defer release()

	ctx, timer := watchdog.Start(ctx)
	defer timer.Stop()
	timer.Expect(forSudo, r.waitLimit())
	d := &sudoDialogue{marker: rand.Text()}
	cmd.Argv = r.underSudo(d.announcing(cmd.Argv), "-S", "-p", d.promptFlag())
	c, err := r.route.start(ctx, cmd)
	if err != nil {
		return nil, watchdog.CauseOr(ctx, err)
	}
	d.stderr = bufio.NewReader(c.Stderr())

	stop := context.AfterFunc(ctx, func() { _ = c.Close() })
	err = r.authenticate(ctx, c, d)
	if interrupted := !stop(); interrupted {
		err = context.Cause(ctx)
	}
	if err != nil {
		_ = c.Close()
		_, _ = io.Copy(io.Discard, d.stderr)
		return nil, err
	}
	dialtrace.Enter(ctx, dialtrace.Install)
	stderr := io.MultiReader(bytes.NewReader(d.output), d.stderr)
	return authenticatedCommand{sudoCommand: sudoCommand{command: c, route: r}, stderr: stderr}, nil
}

// authenticate answers sudo's prompt, if one comes, and records the verdict. It returns nil
// too if c has ended for another reason than the password, which Explain will then give.
func (r *sudoRoute) authenticate(ctx context.Context, c command, d *sudoDialogue) error {
	if d.next() != sudoPrompted {
		return nil
	}
	if r.hostKeyChanged(string(d.output)) {
		return hint.With(errors.New("sudo wants a password, which a host whose key has changed does not get"),
			"check the new key, and correct known_hosts")
	}

	password := r.opts.sudoPassword
	resume := watchdog.Suspend(ctx)
	answer, err := password.get(ctx, func() (string, error) { return r.ask(ctx) })
	resume()
	if err != nil {
		return err
	}
	r.opts.Log.Debug("giving sudo the password")
	_, _ = io.WriteString(c, answer+"\n") // If sudo has gone, its stderr says why.

	d.output = nil // It holds sudo's lecture.
	step := d.next()
	if step == sudoStarted {
		password.accept(r.account())
		return nil
	}
	complaint := sudoComplaint(string(d.output))
	if step == sudoPrompted || isWrongPassword(complaint) {
		return password.refuse(r.account(), r.target.Name())
	}
	if complaint == "" {
		password.abandon(r.target.Name())
	}
	return nil
}

// isWrongPassword judges the complaint of a sudo that ended after one password, as it does with
// passwd_tries=1. A complaint in words that are not known counts as a refusal.
func isWrongPassword(complaint string) bool {
	return complaint != "" && !containsAny(complaint, "sudoers", "Sorry, user", "timed out")
}

// hostKeyChanged reports whether the login went ahead in spite of a changed host key. The
// system's ssh says so in output.
func (r *sudoRoute) hostKeyChanged(output string) bool {
	if native, ok := r.route.(*nativeRoute); ok {
		return native.client.KeyChanged
	}
	return strings.Contains(output, "REMOTE HOST IDENTIFICATION HAS CHANGED")
}

// isBatch reports whether BatchMode forbids questions.
func (r *sudoRoute) isBatch() bool {
	switch user := r.route.(type) {
	case *nativeRoute:
		return user.host.BatchMode
	case *openSSHRoute:
		return user.host.BatchMode
	}
	return slices.ContainsFunc(r.opts.SSHOptions, func(option string) bool {
		return strings.EqualFold(option, noPrompts)
	})
}

func (r *sudoRoute) canAsk() bool {
	return !r.isBatch() && (r.opts.Prompt != nil || prompt.SudoAvailable())
}

func (r *sudoRoute) ask(ctx context.Context) (string, error) {
	unlock, err := prompt.Lock(ctx)
	if err != nil {
		return "", err
	}
	defer unlock()
	question := fmt.Sprintf("Password for sudo on %s: ", text.Escape(r.target.Name()))
	if r.opts.Prompt != nil {
		return r.opts.Prompt(ctx, Prompt{Host: r.target.Name(), Text: question, Sudo: true})
	}
	return prompt.AskSudo(ctx, question)
}

// A sudoStep is how far sudo has come.
type sudoStep int

const (
	sudoEnded sudoStep = iota
	sudoPrompted
	sudoStarted
)

// sudoDialogue follows sudo by two marks on its stderr. Neither is in the command line as it
// is printed, so a shell that traces its commands cannot be taken for sudo.
type sudoDialogue struct {
	marker string
	stderr *bufio.Reader
	output []byte // what was printed besides the marks
}

// promptFlag returns the value of sudo's -p, in which %% stands for a percent sign.
func (d *sudoDialogue) promptFlag() string { return d.marker + "%%prompt" }

// announcing returns a command that prints the mark of its start, and then becomes argv.
func (d *sudoDialogue) announcing(argv []string) []string {
	return slices.Concat([]string{"sh", "-c", `printf %s "$0-started" >&2; exec "$@"`, d.marker}, argv)
}

// next reads stderr up to the next mark, or to its end.
func (d *sudoDialogue) next() sudoStep {
	marks := map[sudoStep][]byte{
		sudoPrompted: []byte(d.marker + "%prompt"),
		sudoStarted:  []byte(d.marker + "-started"),
	}
	for {
		b, err := d.stderr.ReadByte()
		if err != nil {
			return sudoEnded
		}
		if len(d.output) == 2*maxSudoOutput {
			d.output = d.output[maxSudoOutput:]
		}
		d.output = append(d.output, b)
		for step, mark := range marks {
			if before, found := bytes.CutSuffix(d.output, mark); found {
				d.output = before
				return step
			}
		}
	}
}

// authenticatedCommand is a command whose stderr has been read from, and is read again.
type authenticatedCommand struct {
	sudoCommand
	stderr io.Reader
}

func (c authenticatedCommand) Stderr() io.Reader { return c.stderr }
