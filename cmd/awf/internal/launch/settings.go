package launch

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connflags"
	"github.com/awf/awf/engine"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
)

// settings is what a run's record keeps of the command line, for its next attempt.
type settings struct {
	Connection connflags.Flags     `json:"connection"`
	Agents     map[string][]string `json:"agents,omitempty"`
	// File is the workflow's file, as it was typed.
	File   string `json:"file,omitempty"`
	Notify string `json:"notify,omitempty"`
}

// SetNotify takes the value of --notify.
func (l *Launcher) SetNotify(command string) error {
	l.notify = strings.TrimSpace(command)
	l.notifyGiven = true
	return nil
}

// AddAgent takes the value of an --agent flag, KEY=COMMAND.
func (l *Launcher) AddAgent(flag string) error {
	key, command, _ := strings.Cut(flag, "=")
	if key == "" || strings.TrimSpace(command) == "" {
		return fmt.Errorf("%q is not KEY=COMMAND", flag)
	}
	if _, err := path.Match(key, ""); err != nil {
		return fmt.Errorf("%q is not a pattern: close its bracket", key)
	}
	l.setAgent(key, []string{"sh", "-c", command})
	return nil
}

func (l *Launcher) setAgent(key string, command []string) {
	if l.agents == nil {
		l.agents = map[string][]string{}
	}
	l.agents[key] = command
}

// saveSettings encodes the settings for the record of a new run.
func (l *Launcher) saveSettings(file string) error {
	options := &l.Dialer.Options
	options.ConfigFile = l.Dialer.ConfigFile()

	encoded, err := json.Marshal(settings{
		Connection: connflags.FlagsOf(*options),
		Agents:     l.agents,
		File:       file,
		Notify:     l.notify,
	})
	if err != nil {
		return err
	}
	l.Options.Settings = encoded
	return nil
}

// restoreSettings finds the run to continue, and takes over the settings of its first
// attempt. --agent and --notify override the saved ones, but connection flags must not differ.
func (l *Launcher) restoreSettings() error {
	record, err := engine.FindRecord(l.Options.Root, l.Options.Name+"/"+l.Options.ID)
	if err != nil {
		return err
	}
	l.Options.ID = record.ID
	l.savedTarget = record.Target

	var saved settings
	if len(record.Settings) > 0 {
		if err := json.Unmarshal(record.Settings, &saved); err != nil {
			return fmt.Errorf("the run's settings are damaged: %w", err)
		}
	}

	given := connflags.FlagsOf(l.Dialer.Options)
	if !given.IsZero() && !given.Equal(saved.Connection) {
		err := cli.Usagef("a run keeps the connection flags of its first attempt")
		return hint.With(err, "leave them out, or start a new run")
	}
	l.Dialer.Options = saved.Connection.Options()

	if !l.notifyGiven {
		l.notify = saved.Notify
	}
	for key, command := range saved.Agents {
		if l.agents[key] == nil {
			l.setAgent(key, command)
		}
	}
	return nil
}

// maxNameLength is the most bytes that the engine accepts in a workflow's name.
const maxNameLength = 100

// WorkflowName returns the name under which a file's runs are kept.
func WorkflowName(file string) string {
	name := strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
	name = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, name)
	name = strings.TrimLeft(name, ".-")
	name = string(text.Head([]byte(name), maxNameLength, 0))
	return cmp.Or(name, "workflow")
}
