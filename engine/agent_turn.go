package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/awf/awf/engine/internal/harness"
	"github.com/awf/awf/engine/internal/secrets"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/internal/wfaproto"
)

// runTurn runs the harness once, with note in its prompt. If the agent fails, failure says
// why. An error means that the machine or the run has failed.
func (op *operation) runTurn(note string) (failure string, err error) {
	err = op.agent.opts.Env.Do(op.ctx, func(env envs.ExecutionEnv) error {
		failure, err = op.runTurnIn(env, note)
		return err
	})
	return failure, err
}

func (op *operation) runTurnIn(env envs.ExecutionEnv, note string) (failure string, err error) {
	a, journal := op.agent, op.agent.run.journal
	dir, err := a.ensureDir(op.ctx, env)
	if err != nil {
		return "", err
	}

	op.turns++
	started := time.Now()
	session := a.harnessSession()
	turn := a.harness.Begin(session.ID, dir.launcher, &journal.secrets, op.transcribe)
	if _, err := journal.append(Event{Type: EventTurnStarted, Agent: a.key, ID: op.id}); err != nil {
		return "", err
	}
	prompt := op.prompt(dir.launcher, session.ID != "", note)
	// This also puts the messages in the prompt on disk before the agent sees them.
	if err := journal.sync(); err != nil {
		return "", err
	}

	// The machine's own tail of stderr could start in the middle of a secret.
	var stderrTail []byte
	maskedStderr := &secrets.LineWriter{Secrets: &journal.secrets, OnLines: func(lines string) {
		// The machine's warning about its login shell comes before all that the harness prints.
		if warning, ok := strings.CutPrefix(lines, "awf: warning: "); ok && len(stderrTail) == 0 {
			warning, lines, _ = strings.Cut(warning, "\n")
			a.run.Log("warning: " + a.opts.Env.Target() + ": " + warning)
		}
		stderrTail = text.Tail(append(stderrTail, lines...), tailBytes, tailLines)
	}}
	result, err := env.Exec(op.ctx, op.command(dir, turn.Argv), envs.ExecOptions{
		Stdin:  strings.NewReader(prompt),
		Stdout: turn,
		Stderr: maskedStderr,
		Tail:   envs.Tail{Bytes: tailBytes, Lines: tailLines},
	})
	maskedStderr.Flush()
	stderr := strings.TrimSpace(string(stderrTail))
	report := turn.End(result.Code, stderr)
	switch kind := envs.KindOf(err); {
	case kind == envs.ErrSpawn || kind == envs.ErrShellUnavailable:
		failure = err.Error()
		err = nil
	case err != nil:
		// The machine has failed, not the agent.
	case result.Code == wfaproto.ProgramNotFound && strings.Contains(stderr, wfaproto.ProgramNotFoundMessage):
		failure = fmt.Sprintf("%s is not installed on %s, or not in the PATH of its login shell",
			turn.Argv[0], a.opts.Env.Target())
	case report.Failure != "" && stderr != "" && !strings.Contains(report.Failure, stderr):
		failure = report.Failure + "\n" + stderr
	default:
		failure = report.Failure
	}

	usage := a.recordUsage(session, report, time.Since(started))
	op.usage.add(usage)
	ended := Event{Type: EventTurnEnded, Agent: a.key, ID: op.id, Text: cmp.Or(failure, report.Text), Usage: usage}
	if report.Session != "" {
		ended.Sessions = map[string]Session{a.key: a.harnessSession()}
	}
	journal.note(ended)
	return failure, err
}

// transcribe logs an entry of the transcript of the turn under way.
func (op *operation) transcribe(entry harness.Entry) {
	e := Event{Agent: op.agent.key, ID: op.id, Name: entry.Tool, Text: entry.Text}
	switch entry.Kind {
	case harness.Session:
		e.Type = EventSessionStarted
		e.Name, e.Text = entry.Text, ""
	case harness.Said:
		e.Type = EventAgentSaid
	case harness.Action:
		e.Type = EventAgentAction
	case harness.Output:
		e.Type = EventAgentOutput
	case harness.Cut:
		e.Type = EventTranscriptCut
	}
	if entry.Failed {
		e.Outcome = string(OutcomeFailed)
	}
	op.agent.run.journal.note(op.agent.run.locate(op.ctx, e))
}

// command wraps the harness's argv in the helper, which lets [removeAgentDir] stop the turn.
func (op *operation) command(dir *agentDir, argv []string) envs.Command {
	unset := strings.Join(op.agent.harness.Unset(), ",")
	return envs.Command{
		Argv:  slices.Concat([]string{dir.helper, "helper:mind", dir.path, unset}, argv),
		Dir:   op.agent.opts.Dir,
		Login: true,
		Env: map[string]string{
			"AWF_WFA":       dir.launcher,
			"AWF_CALL_ID":   op.id,
			"AWF_OPERATION": strconv.Itoa(op.number),
			"AWF_TURN":      strconv.Itoa(op.turns),
		},
	}
}

// recordUsage updates the agent's harness session from the report of a turn, and returns
// what that turn alone has used.
func (a *Agent) recordUsage(session Session, report harness.Report, took time.Duration) Usage {
	if report.Session != session.ID {
		// The harness has started a new session, or has lost the old one.
		session.ID = report.Session
		session.Usage = Usage{}
	}
	// A continued run has the session as it was saved, and an earlier attempt may have counted more of it.
	a.run.journal.read(func(h *history) { session.Usage = cmp.Or(h.sessionUsage[session.ID], session.Usage) })
	if report.Cumulative && totalsRestarted(session.Usage, report.Usage) {
		session.Usage = Usage{}
	}

	var before Usage
	if report.Cumulative {
		before = session.Usage
	}
	used := Usage{
		Turns:        1,
		Seconds:      took.Seconds(),
		CostUSD:      max(report.Usage.CostUSD-before.CostUSD, 0),
		InputTokens:  max(report.Usage.InputTokens-before.InputTokens, 0),
		CachedTokens: max(report.Usage.CachedTokens-before.CachedTokens, 0),
		OutputTokens: max(report.Usage.OutputTokens-before.OutputTokens, 0),
	}
	session.Usage.add(used)
	a.setHarnessSession(session)
	return used
}

// totalsRestarted reports whether a harness has started its totals again, as it may after an upgrade.
// Fewer tokens at a higher cost mean only that it has forgotten a turn in which it was killed.
func totalsRestarted(counted Usage, total harness.Usage) bool {
	return 0 < total.InputTokens && total.InputTokens < counted.InputTokens && total.CostUSD <= counted.CostUSD
}
