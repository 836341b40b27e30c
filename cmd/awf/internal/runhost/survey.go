package runhost

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/connflags"
	"github.com/awf/awf/cmd/awf/internal/runview"
	"github.com/awf/awf/envs"
)

// answerLimit is how long a list waits for the hosts, which it asks all at once.
const answerLimit = 5 * time.Second

// A Survey asks the hosts that a run root points to about their runs, for a list.
type Survey struct {
	call  *cli.Call
	sites []*site
}

// A site is one host of a survey.
type site struct {
	pointers []pointer
	dialer   *connection.Dialer
	host     *host // nil until it has been reached
	// printed and err are the outcome of the last question.
	printed []byte
	err     error
	warned  bool
}

// NewSurvey returns the survey of root, which lasts as long as call. It is empty if --on was given.
func NewSurvey(call *cli.Call, root string) *Survey {
	survey := &Survey{call: call}
	if slices.ContainsFunc(call.Flags, func(f cli.Flag) bool { return f.Name == "on" }) {
		return survey
	}
	byAddress := map[string]*site{}
	for _, p := range readPointers(root) {
		key := p.key()
		if p.err != nil {
			key = p.name()
		}
		s := byAddress[key]
		if s == nil {
			s = &site{dialer: &connection.Dialer{Options: connflags.WithoutPrompts(p.Connection.Options())}}
			s.dialer.Resolve(call) // This registers a clean-up, which the goroutines of ask must not do.
			call.Cleanup(s.close)
			byAddress[key] = s
			survey.sites = append(survey.sites, s)
		}
		s.pointers = append(s.pointers, p)
	}
	return survey
}

// Runs returns the runs that the pointers name. A run is "unknown" if its host gives no answer,
// or no longer has it.
func (v *Survey) Runs(ctx context.Context) []runview.Summary {
	v.ask(ctx, "runs")
	var runs []runview.Summary
	for _, s := range v.sites {
		listed := map[string]runview.Summary{}
		for _, run := range decodeLines[runview.Summary](s) {
			listed[run.Workflow+"/"+run.ID] = run
		}
		for _, p := range s.pointers {
			run, found := listed[p.name()]
			if !found {
				run = runview.Summary{
					Workflow: p.workflow, ID: p.id, State: "unknown", Error: new(cmp.Or(s.err, p.gone()).Error()),
					Args: []string{}, Stages: []string{}, Created: p.Created, Updated: p.Created,
				}
			}
			run.On = p.Target
			runs = append(runs, run)
		}
	}
	return runs
}

// Messages returns the messages for people of the runs that the pointers name, by run.
// It warns once of each host that gives no answer.
func (v *Survey) Messages(ctx context.Context) map[string][]runview.InboxMessage {
	v.ask(ctx, "inbox")
	byRun := map[string][]runview.InboxMessage{}
	for _, s := range v.sites {
		for _, p := range s.pointers {
			byRun[p.name()] = nil
		}
		for _, message := range decodeLines[runview.InboxMessage](s) {
			if s.has(message.Run) {
				byRun[message.Run] = append(byRun[message.Run], message)
			}
		}
		if s.err != nil && !s.warned {
			s.warned = true
			v.call.App.Report(v.call.Stderr,
				fmt.Errorf("warning: the messages on %s are unknown: %w", s.pointers[0].Target, s.err))
		}
	}
	return byRun
}

// ask runs a command with --json on every host.
func (v *Survey) ask(ctx context.Context, command string) {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	var asking sync.WaitGroup
	for _, s := range v.sites {
		asking.Go(func() {
			s.printed, s.err = s.ask(ctx, v.call, command)
			if s.err != nil && ctx.Err() != nil {
				s.err = fmt.Errorf("%s gave no answer in %s", s.pointers[0].Target, answerLimit)
			}
		})
	}
	asking.Wait()
}

func (s *site) ask(ctx context.Context, call *cli.Call, command string) ([]byte, error) {
	p := s.pointers[0]
	if p.err != nil {
		return nil, p.err
	}
	if s.host == nil {
		var err error
		if s.host, err = connect(ctx, call, s.dialer, p.address, true); err != nil {
			return nil, err
		}
	}
	result, err := s.host.env.Exec(ctx, s.host.command(command, "--json"), envs.ExecOptions{})
	if err != nil {
		s.close()
		return nil, err
	}
	return result.Stdout, failure(result)
}

func (s *site) close() {
	if s.host != nil {
		s.host.env.Close()
		s.host = nil
	}
}

func (s *site) has(run string) bool {
	return slices.ContainsFunc(s.pointers, func(p pointer) bool { return p.name() == run })
}

// decodeLines returns the objects that a site has printed, or none if it has failed or they are malformed.
func decodeLines[T any](s *site) []T {
	if s.err != nil {
		return nil
	}
	var values []T
	for line := range bytes.Lines(s.printed) {
		var value T
		if s.err = json.Unmarshal(line, &value); s.err != nil {
			return nil
		}
		values = append(values, value)
	}
	return values
}
