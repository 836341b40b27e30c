package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/awf/awf/engine/internal/harness"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/wfaproto"
)

// turn runs the harness once, with a prompt made for the desk. It returns why the
// agent failed, if it did; an error is the machine's or the run's.
func (a *Agent) turn(ctx context.Context, op *operation, prompt func(launcher string, remembers bool) string) (failure string, err error) {
	err = a.opts.Env.Do(ctx, func(env envs.ExecutionEnv) error {
		d, err := a.sit(ctx, env)
		if err != nil {
			return err
		}
		op.turns++
		session, started := a.session(), time.Now()
		turn := a.harness.Begin(session.ID, d.launcher)
		if err := a.run.journal.commit(Event{Type: EventTurnStarted, Agent: a.key, ID: op.id}); err != nil {
			return err
		}
		result, err := env.Exec(ctx, envs.Command{
			Argv: slices.Concat([]string{d.helper, "helper:mind", d.dir, strings.Join(a.harness.Unset(), ",")}, turn.Argv),
			Dir:  a.opts.Dir, Login: true,
			Env: map[string]string{
				"AWF_WFA": d.launcher, "AWF_CALL_ID": op.id, "AWF_OPERATION": strconv.Itoa(op.number), "AWF_TURN": strconv.Itoa(op.turns),
			},
		}, envs.ExecOptions{
			Stdin: strings.NewReader(prompt(d.launcher, session.ID != "")), Stdout: turn, Tail: envs.Tail{Bytes: tailBytes, Lines: tailLines},
		})

		stderr := strings.TrimSpace(string(result.Stderr))
		report := turn.End(result.Code, stderr)
		switch kind := envs.KindOf(err); {
		case kind == envs.ErrSpawn || kind == envs.ErrShellUnavailable:
			failure, err = err.Error(), nil
		case err != nil:
		case result.Code == wfaproto.ProgramNotFound && strings.Contains(stderr, wfaproto.ProgramNotFoundMessage):
			failure = fmt.Sprintf("%s is not installed on %s, or not in the PATH of its login shell", turn.Argv[0], a.opts.Env.Target())
		case report.Failure != "" && stderr != "" && !strings.Contains(report.Failure, stderr):
			failure = report.Failure + "\n" + stderr
		default:
			failure = report.Failure
		}
		usage := a.account(session, report, time.Since(started))
		op.usage.add(usage)
		a.run.journal.note(Event{Type: EventTurnEnded, Agent: a.key, ID: op.id, Text: cmp.Or(failure, report.Text), Usage: usage})
		return err
	})
	return failure, err
}

// account moves the agent's session on, and returns what one turn has used.
func (a *Agent) account(session Session, report harness.Report, took time.Duration) Usage {
	if report.Session != session.ID { // a new one, or none if the harness has lost it
		session.ID, session.Usage = report.Session, Usage{}
	}
	var before Usage
	if report.Cumulative {
		before = session.Usage
	}
	used := Usage{
		Turns: 1, Seconds: took.Seconds(), CostUSD: max(report.Usage.CostUSD-before.CostUSD, 0),
		InputTokens:  max(report.Usage.InputTokens-before.InputTokens, 0),
		CachedTokens: max(report.Usage.CachedTokens-before.CachedTokens, 0),
		OutputTokens: max(report.Usage.OutputTokens-before.OutputTokens, 0),
	}
	session.Usage.add(used)
	a.setSession(session)
	return used
}
