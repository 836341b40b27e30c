package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/awf/awf/engine/internal/secrets"
	"github.com/awf/awf/internal/hint"
)

// Secret makes text a secret of this attempt. From now on it is *** in the run's log, its
// events, its questions to participants, its error and its value. A stage or an item whose
// value or name holds it fails, since those are saved in the clear.
func (r *Run) Secret(text string) error {
	inArgs := func() bool { return slices.ContainsFunc(r.journal.record.Args, r.journal.secrets.Holds) }
	warned := inArgs()
	if err := r.journal.secrets.Add(text); err != nil {
		return err
	}
	if !warned && inArgs() {
		r.Log("warning: a secret is among the run's arguments, which its record keeps in the clear; " +
			"read it from a file instead")
	}
	return nil
}

// mask returns text without secrets. The journal masks every event, but text that is to be
// cut short must be masked first.
func (r *Run) mask(text string) string { return r.journal.secrets.Mask(text) }

// checkSavable fails if masking e would make a later attempt reuse a wrong value, or miss a saved one.
func (j *journal) checkSavable(e Event) error {
	switch e.Type {
	case EventStageSaved, EventItemSaved:
		if len(e.Value) > 0 && string(j.secrets.MaskJSON(e.Value)) != string(e.Value) {
			return hint.With(errors.New("the value holds a secret, and values are saved in the clear"),
				"read the secret outside any stage, and return only what is not secret")
		}
	case EventStageStarted, EventTaskStarting:
	default:
		return nil
	}
	return j.checkNames(e.Stage, e.Item, e.Name)
}

// checkNames fails if one of the names holds a secret.
func (j *journal) checkNames(names ...string) error {
	for _, name := range names {
		if j.secrets.Holds(name) {
			return hint.With(fmt.Errorf("the name %q holds a secret, and names are saved in the clear", name),
				"choose another name; key= gives one to the items of wf.each")
		}
	}
	return nil
}

// mask returns e without secrets. It changes nothing that e points to.
func (j *journal) mask(e Event) Event {
	if j.secrets.Span() == 0 {
		return e
	}
	for _, field := range []*string{&e.Stage, &e.Item, &e.Name, &e.Parent, &e.ParentItem, &e.Text} {
		*field = j.secrets.Mask(*field)
	}
	e.Value = j.secrets.MaskJSON(e.Value)
	if e.Message != nil {
		e.Message = new(*e.Message)
		e.Message.Text = j.secrets.Mask(e.Message.Text)
	}
	if e.Destination != nil {
		e.Destination = new(j.maskDestination(*e.Destination))
	}
	return e
}

// maskDestination returns a destination as the log and the history have it.
func (j *journal) maskDestination(at Destination) Destination {
	at.Target = j.secrets.Mask(at.Target)
	at.Via = j.secrets.Mask(at.Via)
	at.ViaOn = j.secrets.Mask(at.ViaOn)
	at.SudoUser = j.secrets.Mask(at.SudoUser)
	return at
}

// unmaskDestination returns what a destination of the history stands for. One that held a secret
// cannot be dialled as it is, so it stands for nothing until the workflow has opened it.
func (r *Run) unmaskDestination(logged Destination) []Destination {
	names := strings.Join([]string{logged.Target, logged.Via, logged.ViaOn, logged.SudoUser}, " ")
	if !strings.Contains(names, secrets.Stars) {
		return []Destination{logged}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Keys(r.connections)), func(at Destination) bool {
		return r.journal.maskDestination(at) != logged
	})
}

// maskResult returns result without secrets.
func (r *Run) maskResult(result Result) Result {
	result.Value = r.journal.secrets.MaskJSON(result.Value)
	if result.Err != nil && r.journal.secrets.Span() > 0 {
		result.Err = maskedError{err: result.Err, secrets: &r.journal.secrets}
	}
	return result
}

// maskedError hides secrets in all that is printed of an error.
type maskedError struct {
	err     error
	secrets *secrets.Set
}

func (e maskedError) Error() string { return e.secrets.Mask(e.err.Error()) }
func (e maskedError) Hint() string  { return e.secrets.Mask(hint.Of(e.err)) }
func (e maskedError) Unwrap() error { return e.err }

func (e maskedError) Detail() string { return e.secrets.Mask(detailOf(e.err)) }
