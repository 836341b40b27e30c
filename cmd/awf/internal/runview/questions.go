package runview

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/engine"
	"github.com/awf/awf/internal/posix"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/internal/tty"
)

// ReplyCommand returns the shell command that answers a question, but for the answer itself.
// It returns "" on Windows, where no command can.
func ReplyCommand(port *engine.Port, root string, q engine.Message) string {
	if !posix.Available {
		return ""
	}
	words := []string{"awf", "reply", port.Record().Name(), q.From, "--to", q.ID}
	if len(port.Participants()) > 1 {
		words = append(words, "--as", q.To)
	}
	if root != engine.DefaultRoot {
		words = append(words, "--run-root", root)
	}
	return text.Quote(words...)
}

// printHint prints how to answer a question.
func printHint(w io.Writer, port *engine.Port, root string, q engine.Message) {
	if !posix.Available {
		fmt.Fprintf(w,
			"  On Windows only a console can answer: stop this run, and run it in one with --id %s --continue\n",
			text.Escape(port.Record().ID))
		return
	}
	fmt.Fprintf(w, "  %s '…'\n", text.Escape(ReplyCommand(port, root, q)))
}

// Hints handles the questions of a run that has no terminal. For each, it prints the
// command that answers it.
func (p *Progress) Hints(root string) engine.Holder {
	return func(port *engine.Port) (func(engine.Event), func()) {
		return func(e engine.Event) {
			if e.Type == engine.EventMessage && e.Message.Question && e.Message.Outside {
				printHint(p, port, root, *e.Message)
			}
		}, nil
	}
}

// prompter asks the open questions on a terminal, oldest first.
type prompter struct {
	view     *Progress
	port     *engine.Port
	keyboard *os.File
	sharing  *cli.Keyboard
	root     string
	wake     chan struct{}

	mu       sync.Mutex
	asking   string             // the id of the question at the prompt
	withdraw context.CancelFunc // ends that prompt
}

// Prompt handles the questions of a run on a terminal, by asking them there. It reads the
// keyboard only while a question is open. A login's prompt interrupts a question, which is
// then asked again.
func (p *Progress) Prompt(keyboard *os.File, sharing *cli.Keyboard, root string) engine.Holder {
	return func(port *engine.Port) (func(engine.Event), func()) {
		pr := &prompter{
			view:     p,
			port:     port,
			keyboard: keyboard,
			sharing:  sharing,
			root:     root,
			wake:     make(chan struct{}, 1),
		}
		ctx, stop := context.WithCancel(context.Background())
		var asking sync.WaitGroup
		asking.Go(func() { pr.run(ctx) })
		release := func() {
			stop()
			asking.Wait()
		}
		return pr.onEvent, release
	}
}

// onEvent wakes the prompter, and withdraws the prompt of a question that has ended.
func (pr *prompter) onEvent(e engine.Event) {
	pr.mu.Lock()
	defer pr.mu.Unlock()
	if e.Type == engine.EventQuestionEnded && e.ID == pr.asking {
		pr.withdraw()
	}
	select {
	case pr.wake <- struct{}{}:
	default:
	}
}

func (pr *prompter) run(ctx context.Context) {
	asked := map[string]bool{}
	for ctx.Err() == nil {
		// The lock keeps the question from ending unnoticed between here and the prompt.
		pr.mu.Lock()
		open := slices.DeleteFunc(pr.port.Questions(), func(q engine.Message) bool { return asked[q.ID] })
		if len(open) == 0 {
			pr.mu.Unlock()
			select {
			case <-pr.wake:
			case <-ctx.Done():
			}
			continue
		}
		q := open[0]
		current, withdraw := context.WithCancel(ctx)
		pr.asking = q.ID
		pr.withdraw = withdraw
		asked[q.ID] = true
		pr.mu.Unlock()

		var answer string
		err := pr.sharing.Use(current, func(ctx context.Context) (err error) {
			answer, err = pr.read(ctx, q)
			return err
		})
		switch {
		case errors.Is(err, tty.ErrInterrupted):
			tty.Interrupt(current)
		case current.Err() != nil && err != nil:
			// The question ended in another way, and the view has shown how.
		case !posix.Available && (err == nil || errors.Is(err, io.EOF)) && strings.TrimSpace(answer) == "":
			delete(asked, q.ID) // Ask again, since no command could answer it later.
		case err != nil || strings.TrimSpace(answer) == "":
			fmt.Fprintln(pr.view, "left open; answer it with:")
			printHint(pr.view, pr.port, pr.root, q)
		default:
			reply := engine.Message{From: q.To, To: q.From, ReplyTo: q.ID, Text: answer}
			if _, err := pr.port.Reply(reply, "terminal"); err != nil {
				fmt.Fprintln(pr.view, "not delivered:", text.Escape(err.Error()))
				delete(asked, q.ID) // Ask again if it is still open.
			}
		}
		withdraw()
	}
}

// read takes one line. Meanwhile the view prints through the editor, above that line.
func (pr *prompter) read(ctx context.Context, q engine.Message) (string, error) {
	defer pr.view.Pause()()
	pr.view.showAgain(q)
	label := "reply to " + q.From
	if len(pr.port.Participants()) > 1 {
		label += " as " + q.To
	}

	screen := pr.view.out
	fd := int(pr.keyboard.Fd())
	editor := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{tty.Keys(ctx, pr.keyboard), screen}, label+"> ")
	if width, height := tty.Size(pr.keyboard); width > 0 {
		_ = editor.SetSize(width, height) // It cannot fail, since it has nothing to redraw yet.
	}
	pr.view.redirect(editor)
	defer pr.view.redirect(screen)
	saved, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer term.Restore(fd, saved) //nolint:errcheck // It fails only for a terminal that has gone.

	// What was typed before the question appeared is no answer to it.
	tty.Drain(pr.keyboard)
	answer, err := editor.ReadLine()
	if err != nil {
		pr.view.redirect(screen)
		fmt.Fprint(screen, "\r\x1b[K")
	}
	return answer, err
}

func (p *Progress) redirect(out io.Writer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.out = out
}

// showAgain prints a question, unless it is the last thing on the screen.
func (p *Progress) showAgain(q engine.Message) {
	line, _ := describeEvent(engine.Event{Type: engine.EventMessage, Message: &q})
	p.mu.Lock()
	shown := p.last == line+"\n"
	p.mu.Unlock()
	if !shown {
		fmt.Fprintln(p, line)
	}
}
