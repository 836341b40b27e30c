package launch

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/connflags"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
)

// Settings is what a run's record keeps of the command line, for its next attempt.
type Settings struct {
	Connection connflags.Flags     `json:"connection"`
	Agents     map[string][]string `json:"agents,omitempty"`
}

// restore takes over the first attempt's settings. Agents may be replaced anew.
func (s *Settings) restore(saved json.RawMessage, conn *connection.Dialer) error {
	first := Settings{Agents: map[string][]string{}}
	if len(saved) > 0 {
		if err := json.Unmarshal(saved, &first); err != nil {
			return fmt.Errorf("the run's settings are damaged: %w", err)
		}
	}
	given, c := connflags.FlagsOf(conn.Options), first.Connection
	if !given.IsZero() && !given.Equal(c) {
		return hint.With(cli.Usagef("a run keeps the connection flags of its first attempt"), "leave them out, or start a new run")
	}
	conn.Options = c.Options()
	for key, command := range first.Agents {
		if s.Agents[key] == nil {
			s.Agents[key] = command
		}
	}
	return nil
}

func (s *Settings) AddAgent(flag string) error {
	key, command, _ := strings.Cut(flag, "=")
	if key == "" || strings.TrimSpace(command) == "" {
		return fmt.Errorf("%q is not KEY=COMMAND", flag)
	}
	s.Agents[key] = []string{"sh", "-c", command}
	return nil
}

// WorkflowName returns the name under which a file's runs are kept.
func WorkflowName(file string) string {
	name := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)))
	return cmp.Or(string(text.Head([]byte(strings.TrimLeft(name, ".-")), 100, 0)), "workflow")
}
