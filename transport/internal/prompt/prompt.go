// Package prompt asks the user a question as ssh does: on the terminal or
// through SSH_ASKPASS, and never on stdin, which belongs to the remote command.
package prompt

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/awf/awf/internal/proc"
	"github.com/awf/awf/internal/tty"
	"github.com/awf/awf/transport/internal/program"
)

// UnseenTime is added to a time limit while another program, such as ssh, may be
// asking the user a question that awf cannot see. It is what sshd allows for a
// login by default.
const UnseenTime = 2 * time.Minute

// turn is held by whoever is asking the user.
var turn = semaphore.NewWeighted(1)

// Lock waits until nobody else in this process is asking the user, and keeps it so until
// unlock is called.
func Lock(ctx context.Context) (unlock func(), err error) {
	if turn.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	return func() { turn.Release(1) }, nil
}

// Available reports whether there is any way to ask.
func Available() bool { return askpass() != "" || hasTerminal() }

func hasTerminal() bool {
	terminal, err := tty.Open()
	if err != nil {
		return false
	}
	terminal.Close()
	return true
}

// askpass returns the program to ask through, or "" if none is to be used.
func askpass() string {
	switch os.Getenv("SSH_ASKPASS_REQUIRE") {
	case "never":
		return ""
	case "force", "prefer":
	default:
		if hasTerminal() {
			return ""
		}
	}
	return os.Getenv("SSH_ASKPASS")
}

// Ask returns the answer to a question, without its line end. The answer is shown
// as it is typed only if echo is set.
func Ask(ctx context.Context, question string, echo bool) (string, error) {
	if path := askpass(); path != "" {
		return runAskpass(ctx, "SSH_ASKPASS", path, question)
	}
	return askTerminal(ctx, question, echo)
}

// SudoAvailable reports whether [AskSudo] has any way to ask.
func SudoAvailable() bool { return os.Getenv("SUDO_ASKPASS") != "" || hasTerminal() }

// AskSudo asks for sudo's password: through SUDO_ASKPASS if that is set, or else on the terminal.
func AskSudo(ctx context.Context, question string) (string, error) {
	if path := os.Getenv("SUDO_ASKPASS"); path != "" {
		return runAskpass(ctx, "SUDO_ASKPASS", path, question)
	}
	return askTerminal(ctx, question, false)
}

func askTerminal(ctx context.Context, question string, echo bool) (string, error) {
	terminal, err := tty.Open()
	if err != nil {
		return "", err
	}
	defer terminal.Close()
	giveBack := tty.Borrow()
	defer giveBack()
	answer, err := tty.ReadLine(ctx, terminal, question, echo)
	if err != nil {
		return "", fmt.Errorf("the terminal gave no answer: %w", err)
	}
	return answer, nil
}

// runAskpass runs the program that the variable names, and returns the first line that it prints.
func runAskpass(ctx context.Context, variable, path, question string) (string, error) {
	cmd := exec.CommandContext(ctx, path, question)
	if err := program.CheckLiteral(cmd); err != nil { // A host may have worded the question.
		return "", fmt.Errorf("%s: %w", variable, err)
	}
	out, _, err := proc.Output(cmd)
	if err != nil {
		return "", fmt.Errorf("%s gave no answer: %w", variable, err)
	}
	answer, _, _ := strings.Cut(strings.TrimPrefix(string(out), "\ufeff"), "\n")
	return strings.TrimSuffix(answer, "\r"), nil
}

// ConfirmHostKey asks whether to trust a key. The answer must be yes, no, or the
// fingerprint itself; an empty answer, or three others in a row, count as no.
func ConfirmHostKey(ctx context.Context, host, keyType, fingerprint string) (bool, error) {
	question := fmt.Sprintf("%s is not a known host. Its %s key has the fingerprint\n  %s\n"+
		"Trust and record it (yes/no/[fingerprint])? ", host, keyType, fingerprint)
	for range 3 {
		answer, err := Ask(ctx, question, true)
		if err != nil {
			return false, err
		}
		answer = strings.TrimSpace(answer)
		switch {
		case answer == "", strings.EqualFold(answer, "no"):
			return false, nil
		case strings.EqualFold(answer, "yes"), answer == fingerprint:
			return true, nil
		}
		question = "Please type yes, no or the fingerprint: "
	}
	return false, nil
}
