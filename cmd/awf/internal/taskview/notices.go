package taskview

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
)

const (
	// noticeLines is how many of its last lines a task's notice shows to a person.
	noticeLines = 5
	// noticesAtOnce is how many notifications of one owner a machine returns at a time.
	noticesAtOnce = 32
)

// NoticesOptions adjusts [Host.Notices].
type NoticesOptions struct {
	// Owner, unless empty, leaves out the tasks of other owners.
	Owner string
	// Acknowledge withdraws each notice once it has been printed.
	Acknowledge bool
	JSON        bool
}

// Notices prints the tasks whose end has not been acknowledged.
func (h *Host) Notices(ctx context.Context, env envs.Tasks, opts NoticesOptions) error {
	owners, err := noticeOwners(ctx, env, opts.Owner)
	if err != nil {
		return err
	}
	shown := map[string]bool{}
	for {
		notices, err := noticesOf(ctx, env, owners)
		if err != nil {
			return err
		}
		notices = slices.DeleteFunc(notices, func(s envs.TaskSnapshot) bool { return shown[s.ID] })
		for _, notice := range notices {
			shown[notice.ID] = true
			if err := h.printNotice(notice, opts.JSON); err != nil {
				return err
			}
			if !opts.Acknowledge {
				continue
			}
			if err := env.Acknowledge(ctx, notice.ID); err != nil {
				return err
			}
		}
		if !opts.Acknowledge && len(notices) >= noticesAtOnce {
			h.say("at most %d notices of each owner are shown; --ack shows them all", noticesAtOnce)
		}
		if !opts.Acknowledge || len(notices) == 0 {
			break
		}
	}
	if len(shown) == 0 && !opts.JSON {
		h.say("no notices")
	}
	return nil
}

// noticeOwners returns the owner that was asked for, or else all who have tasks.
func noticeOwners(ctx context.Context, env envs.Tasks, owner string) ([]string, error) {
	if owner != "" {
		return []string{owner}, nil
	}
	tasks, err := env.ListTasks(ctx, "")
	var owners []string
	for _, task := range tasks {
		if task.State == envs.TaskDone && !slices.Contains(owners, task.Owner) {
			owners = append(owners, task.Owner)
		}
	}
	return owners, err
}

// noticesOf returns the notifications of some owners, in the order in which the tasks ended.
func noticesOf(ctx context.Context, env envs.Tasks, owners []string) ([]envs.TaskSnapshot, error) {
	var all []envs.TaskSnapshot
	for _, owner := range owners {
		notices, err := env.Notifications(ctx, owner)
		if err != nil {
			return nil, err
		}
		all = append(all, notices...)
	}
	slices.SortStableFunc(all, func(a, b envs.TaskSnapshot) int { return a.Ended.Compare(b.Ended) })
	return all, nil
}

func (h *Host) printNotice(s envs.TaskSnapshot, asJSON bool) error {
	if asJSON {
		return h.PrintJSON(h.SnapshotJSON(s))
	}
	heading := fmt.Sprintf("%s  %s  %s  %s  %s", s.ID, Status(s.Task), s.Owner, text.When(s.Ended), s.Label)
	notice := text.Escape(heading) + "\n"
	tail := text.WithoutSequences(string(text.Tail(s.Output, len(s.Output), noticeLines)))
	for line := range strings.Lines(tail) {
		notice += "    " + text.Escape(strings.TrimRight(line, "\r\n")) + "\n"
	}
	_, err := fmt.Fprint(h.Stdout, notice)
	return err
}
