package taskview

import (
	"cmp"
	"fmt"
	"io"
	"text/tabwriter"
	"time"
	"unicode/utf8"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
)

// TaskJSON is a task as --json prints it. What is not known is null.
type TaskJSON struct {
	Target     string            `json:"target"`
	ID         string            `json:"id"`
	Label      string            `json:"label"`
	Owner      string            `json:"owner"`
	Key        *string           `json:"key"`
	Command    string            `json:"command"`
	Dir        string            `json:"cwd"`
	Terminal   bool              `json:"terminal"`
	State      envs.TaskState    `json:"state"`
	Outcome    *envs.TaskOutcome `json:"outcome"`
	ExitCode   *int              `json:"exit_code"`
	Signal     *envs.Signal      `json:"signal"`
	Reason     *string           `json:"reason"`
	Accepted   *time.Time        `json:"accepted"`
	Started    *time.Time        `json:"started"`
	LastOutput *time.Time        `json:"last_output"`
	Ended      *time.Time        `json:"ended"`
	OutputSize int64             `json:"output_size"`
	Log        string            `json:"log"`
}

// SnapshotJSON is a task with a piece of its output.
type SnapshotJSON struct {
	TaskJSON
	Output       string `json:"output"`
	OutputBase64 []byte `json:"output_base64,omitempty"`
	Offset       int64  `json:"offset"`
	Next         int64  `json:"next"`
	Truncated    bool   `json:"truncated"`
}

// nilIf returns nil if value equals unknown, and otherwise a pointer to it.
func nilIf[T comparable](unknown, value T) *T {
	if value == unknown {
		return nil
	}
	return &value
}

// JSON returns a task as --json prints it.
func (h *Host) JSON(t envs.Task) TaskJSON {
	var never time.Time
	return TaskJSON{
		Target:     h.Target,
		ID:         t.ID,
		Label:      t.Label,
		Owner:      t.Owner,
		Key:        nilIf("", t.Key),
		Command:    t.Command,
		Dir:        t.Dir,
		Terminal:   t.Terminal,
		State:      t.State,
		Outcome:    nilIf("", t.Outcome),
		ExitCode:   nilIf(-1, t.Exit.Code),
		Signal:     nilIf("", t.Exit.Signal),
		Reason:     nilIf("", t.Reason),
		Accepted:   nilIf(never, t.Accepted),
		Started:    nilIf(never, t.Started),
		LastOutput: nilIf(never, t.LastOutput),
		Ended:      nilIf(never, t.Ended),
		OutputSize: t.OutputSize,
		Log:        t.LogPath,
	}
}

// SnapshotJSON returns a snapshot as --json prints it.
func (h *Host) SnapshotJSON(s envs.TaskSnapshot) SnapshotJSON {
	out := SnapshotJSON{
		TaskJSON:  h.JSON(s.Task),
		Output:    string(s.Output),
		Offset:    s.Offset,
		Next:      s.Next,
		Truncated: s.Truncated,
	}
	if !utf8.Valid(s.Output) {
		out.OutputBase64 = s.Output
	}
	return out
}

// Status says in a few words how a task is doing.
func Status(t envs.Task) string {
	status := cmp.Or(string(t.Outcome), string(t.State))
	switch {
	case t.Outcome != envs.TaskFailed || t.Reason != "":
		return status
	case t.Exit.Signal != "":
		return fmt.Sprintf("%s (SIG%s)", status, t.Exit.Signal)
	}
	return fmt.Sprintf("%s (exit %d)", status, t.Exit.Code)
}

// PrintTable lists tasks for a person.
func PrintTable(w io.Writer, tasks []envs.Task) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tSTATE\tOWNER\tACCEPTED\tSTARTED\tLAST OUTPUT\tENDED\tLABEL")
	for _, t := range tasks {
		label := t.Label
		if t.Reason != "" {
			label += " [" + t.Reason + "]"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n",
			text.Escape(t.ID), text.Escape(Status(t)), text.Escape(cmp.Or(t.Owner, "-")),
			text.When(t.Accepted), text.When(t.Started), text.When(t.LastOutput), text.When(t.Ended),
			text.Escape(label))
	}
	return table.Flush()
}
