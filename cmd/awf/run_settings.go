package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"unicode"

	"github.com/awf/awf/internal/cli"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/transport"
)

// runSettings is what a run's record keeps of the command line, for its next attempt.
type runSettings struct {
	Connection savedConnection     `json:"connection"`
	Agents     map[string][]string `json:"agents,omitempty"`
}

type savedConnection struct {
	ConfigFile string           `json:"ssh_config,omitempty"`
	Identities []string         `json:"identities,omitempty"`
	Port       int              `json:"port,omitempty"`
	Jump       string           `json:"jump,omitempty"`
	SSHOptions []string         `json:"ssh_options,omitempty"`
	SSH        transport.Client `json:"ssh,omitempty"`
	Via        string           `json:"via,omitempty"`
	Sudo       bool             `json:"sudo,omitempty"`
	RemoteDir  string           `json:"remote_dir,omitempty"`
	WorkerPath string           `json:"worker_path,omitempty"`
}

func saveConnection(o transport.Options) savedConnection {
	saved := savedConnection{absolute(o.ConfigFile), nil, o.Port, o.Jump, o.SSHOptions, o.SSH, o.Via, o.Sudo, o.RemoteDir, o.WorkerPath}
	for _, file := range o.Identities {
		saved.Identities = append(saved.Identities, absolute(file))
	}
	return saved
}

// absolute leaves alone a word that names no file, such as "none".
func absolute(path string) string {
	if _, err := os.Stat(path); err == nil {
		path, _ = filepath.Abs(path) // it has just been found
	}
	return path
}

// restore takes over the first attempt's settings. Agents may be replaced anew.
func (s *runSettings) restore(saved json.RawMessage, conn *connection) error {
	first := runSettings{Agents: map[string][]string{}}
	if len(saved) > 0 {
		if err := json.Unmarshal(saved, &first); err != nil {
			return fmt.Errorf("the run's settings are damaged: %w", err)
		}
	}
	given, c := saveConnection(conn.options), first.Connection
	if !reflect.ValueOf(given).IsZero() && !reflect.DeepEqual(given, c) {
		return hint.With(cli.Usagef("a run keeps the connection flags of its first attempt"), "leave them out, or start a new run")
	}
	conn.options = transport.Options{
		ConfigFile: c.ConfigFile, Identities: c.Identities, Port: c.Port, Jump: c.Jump, SSHOptions: c.SSHOptions,
		SSH: c.SSH, Via: c.Via, Sudo: c.Sudo, RemoteDir: c.RemoteDir, WorkerPath: c.WorkerPath,
	}
	for key, command := range first.Agents {
		if s.Agents[key] == nil {
			s.Agents[key] = command
		}
	}
	return nil
}

func (s *runSettings) addAgent(flag string) error {
	key, command, _ := strings.Cut(flag, "=")
	if key == "" || strings.TrimSpace(command) == "" {
		return fmt.Errorf("%q is not KEY=COMMAND", flag)
	}
	s.Agents[key] = []string{"sh", "-c", command}
	return nil
}

// workflowName returns the name under which a file's runs are kept.
func workflowName(file string) string {
	name := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)))
	return cmp.Or(string(text.Head([]byte(strings.TrimLeft(name, ".-")), 100, 0)), "workflow")
}
