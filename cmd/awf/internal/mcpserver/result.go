package mcpserver

import (
	"context"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
)

// A result is a page, notes about it, and notifications. Together they stay under
// 50 KiB and 2,000 lines.
const (
	pageBytes, pageLines                 = 44 << 10, 1900
	noteBytes, noteLines                 = 2 << 10, 40
	notificationBytes, notificationLines = 900, 12
	maxNotifications                     = 4
)

// Codex cuts the middle out of a result whose JSON is above about 12,000 bytes, so it gets less.
const (
	codexPageBytes     = 7 << 10
	codexNotifications = 1
)

// resultSize is how much one result may hold.
type resultSize struct {
	pageBytes, notifications int
}

// sizeKey is the key under which a call's context holds its [resultSize], if that is not the default.
type sizeKey struct{}

// sizedFor returns a context for a call of that client, which may be nil.
func sizedFor(ctx context.Context, client *mcp.Implementation) context.Context {
	if client == nil || !strings.Contains(strings.ToLower(client.Name), "codex") {
		return ctx
	}
	return context.WithValue(ctx, sizeKey{}, resultSize{codexPageBytes, codexNotifications})
}

// sizeOf returns how much the result of a call may hold.
func sizeOf(ctx context.Context) resultSize {
	if size, ok := ctx.Value(sizeKey{}).(resultSize); ok {
		return size
	}
	return resultSize{pageBytes, maxNotifications}
}

// say returns formatted text as the content of a result.
func say(format string, args ...any) mcp.Content {
	return &mcp.TextContent{Text: fmt.Sprintf(format, args...)}
}

// clip returns as much of the start of s as the limits hold.
func clip(s string, maxBytes, maxLines int) string {
	return string(text.Head([]byte(s), maxBytes, maxLines))
}

// page collects lines until one does not fit.
type page struct {
	text     strings.Builder
	lines    int
	full     bool
	maxBytes int
}

func newPage(ctx context.Context) page { return page{maxBytes: sizeOf(ctx).pageBytes} }

// add reports whether the line went in.
func (p *page) add(line string) bool {
	line = text.EscapeLines(line)
	p.full = p.full || p.lines == pageLines || p.text.Len()+len(line) >= p.maxBytes
	if !p.full {
		p.text.WriteString(line + "\n")
		p.lines++
	}
	return !p.full
}

// note adds a remark in brackets, even to a full page.
func (p *page) note(format string, args ...any) {
	fmt.Fprintf(&p.text, "["+format+"]\n", args...)
}

// end returns the page, with a note if it is empty or full.
func (p *page) end(ifEmpty, ifFull string) mcp.Content {
	if p.full {
		p.note("%s", ifFull)
	} else if p.lines == 0 {
		p.note("%s", ifEmpty)
	}
	return say("%s", &p.text)
}

// fit returns as text as much of a program's output as the limits hold, and how
// many of its bytes that stands for. Cut is [text.Head] or [text.Tail].
func fit(output []byte, cut func([]byte, int, int) []byte, maxBytes, maxLines int) (shown string, used int) {
	// Escapes make the text longer than its bytes, so the part shrinks until it fits.
	for n := maxBytes; ; n -= n / 8 {
		part := cut(output, n, maxLines)
		plain := strings.ReplaceAll(text.WithoutSequences(string(part)), "\r\n", "\n")
		shown = text.EscapeLines(plain)
		if len(shown) <= maxBytes {
			return strings.TrimSuffix(shown, "\n"), len(part)
		}
	}
}

// nextSteps follow the errors that come with no hint of their own.
var nextSteps = map[envs.ErrorKind]string{
	envs.ErrNotFound:         "Check the name with ls, glob or task_list, and that env is the right machine.",
	envs.ErrIsDirectory:      "Name a file, or use ls.",
	envs.ErrNotDirectory:     "A part of the path is a file. Check it with ls.",
	envs.ErrPermissionDenied: "Check its mode with ls, or ask the user for access.",
	envs.ErrNoSpace:          "Free some space, then try again.",
	envs.ErrTooLarge:         "Use bash for something this large.",
	envs.ErrTimeout:          "It may have taken effect. Check before you repeat it.",
	envs.ErrExists:           "Choose another name, or remove it with bash.",
	envs.ErrSpawn:            "Check cwd with ls.",
	envs.ErrUnsupported:      "Use bash instead.",
	envs.ErrInvalid:          "Correct the input, then try again.",
}

// explain returns an error as a model is told it, with what to do next.
func explain(err error) string {
	kind := envs.KindOf(err)
	message := withHint(err)
	if kind == envs.ErrConnectionLost {
		message = "The connection was lost, and this call may have run. Check before you repeat it: " +
			"the next call reconnects, and task_list shows the commands that are still there."
	} else if hint.Of(err) == "" {
		message += "\n" + nextSteps[kind]
	}
	return text.EscapeLines(strings.TrimSpace(message))
}

func withHint(err error) string {
	return strings.TrimSpace(clip(err.Error(), noteBytes, noteLines) + "\n" + hint.Of(err))
}
