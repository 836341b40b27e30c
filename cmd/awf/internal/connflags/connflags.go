// Package connflags is the part of transport.Options that decides where a connection
// leads, in a form that can be stored, compared and handed to another process.
package connflags

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/transport"
)

// Flags is part of a run's record, so its JSON names stay as they are.
type Flags struct {
	ConfigFile string           `json:"ssh_config,omitempty"`
	Identities []string         `json:"identities,omitempty"`
	Port       int              `json:"port,omitempty"`
	Jump       string           `json:"jump,omitempty"`
	SSHOptions []string         `json:"ssh_options,omitempty"`
	SSH        transport.Client `json:"ssh,omitempty"`
	Via        string           `json:"via,omitempty"`
	ViaOn      string           `json:"via_on,omitempty"`
	Sudo       bool             `json:"sudo,omitempty"`
	SudoUser   string           `json:"sudo_user,omitempty"`
	RemoteDir  string           `json:"remote_dir,omitempty"`
	WorkerPath string           `json:"worker_path,omitempty"`
}

// FlagsOf returns the flags in o, with absolute paths so that they hold in any directory.
func FlagsOf(o transport.Options) Flags {
	f := Flags{
		ConfigFile: absolute(o.ConfigFile),
		Port:       o.Port,
		Jump:       o.Jump,
		SSHOptions: o.SSHOptions,
		SSH:        o.SSH,
		Via:        o.Via,
		ViaOn:      o.ViaOn,
		Sudo:       o.Sudo,
		SudoUser:   o.SudoUser,
		RemoteDir:  o.RemoteDir,
		WorkerPath: o.WorkerPath,
	}
	if o.ViaOn == "" || o.ViaOn == "local" {
		f.Via = anchored(o.Via)
	}
	for _, file := range o.Identities {
		f.Identities = append(f.Identities, absolute(file))
	}
	return f
}

// absolute returns the absolute path of a file that exists.
// It leaves alone a word that names no file, such as "none".
func absolute(path string) string {
	if _, err := os.Stat(path); err == nil {
		path, _ = filepath.Abs(path) // Stat has just resolved it.
	}
	return path
}

// anchored makes absolute the words of a command that are plainly relative paths.
func anchored(command string) string {
	words, _ := text.Split(command) // Package transport reports a malformed command.
	for i, word := range words {
		relative := strings.HasPrefix(word, "./") || strings.HasPrefix(word, "../")
		programPath := i == 0 && strings.Contains(word, "/")
		if !relative && !programPath {
			continue
		}
		if path := absolute(word); path != word {
			words[i] = strings.ReplaceAll(path, "%", "%%")
			command = text.Quote(words...)
		}
	}
	return command
}

// Options is the reverse of [FlagsOf].
func (f Flags) Options() transport.Options {
	return transport.Options{
		ConfigFile: f.ConfigFile,
		Identities: f.Identities,
		Port:       f.Port,
		Jump:       f.Jump,
		SSHOptions: f.SSHOptions,
		SSH:        f.SSH,
		Via:        f.Via,
		ViaOn:      f.ViaOn,
		Sudo:       f.Sudo,
		SudoUser:   f.SudoUser,
		RemoteDir:  f.RemoteDir,
		WorkerPath: f.WorkerPath,
	}
}

// Words returns f as awf's command line has it.
func (f Flags) Words() []string {
	words := []string{}
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				words = append(words, flag, value)
			}
		}
	}
	add("-F", f.ConfigFile)
	add("-i", f.Identities...)
	if f.Port != 0 {
		add("--port", strconv.Itoa(f.Port))
	}
	add("-J", f.Jump)
	add("-o", f.SSHOptions...)
	add("--ssh", string(f.SSH))
	add("--via", f.Via)
	add("--via-on", f.ViaOn)
	add("--sudo-user", f.SudoUser)
	add("--remote-dir", f.RemoteDir)
	add("--worker-path", f.WorkerPath)
	if f.Sudo {
		words = append(words, "--sudo")
	}
	return words
}

// IsZero reports whether no flag is set.
func (f Flags) IsZero() bool { return len(f.Words()) == 0 }

// Equal reports whether f and other are the same flags.
func (f Flags) Equal(other Flags) bool { return slices.Equal(f.Words(), other.Words()) }

// noPrompts goes before other options, since the first value of one counts.
const noPrompts = "BatchMode=yes"

// WithoutPrompts returns options that fail where o would ask the user.
func WithoutPrompts(o transport.Options) transport.Options {
	o.SSHOptions = slices.Concat([]string{noPrompts}, o.SSHOptions)
	return o
}

// Quietly is [WithoutPrompts] for a login that the user need not hear of.
func Quietly(o transport.Options) transport.Options {
	o.Notices = nil
	return WithoutPrompts(o)
}

// Destination undoes [WithoutPrompts], which has no bearing on where f leads.
func (f Flags) Destination() Flags {
	f.SSHOptions = slices.DeleteFunc(slices.Clone(f.SSHOptions), func(option string) bool {
		return option == noPrompts
	})
	return f
}
