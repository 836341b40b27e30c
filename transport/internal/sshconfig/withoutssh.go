package sshconfig

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/awf/awf/internal/hint"
)

// resolveWithoutSSH stands in for ssh -G on a machine without ssh. It reads no
// configuration file, because misreading one could reach the wrong machine. It
// names the file in Host.Unread instead, so that the user can be told.
func resolveWithoutSSH(user, name string, flags Flags) (*Host, error) {
	me := localAccount()
	if home, err := os.UserHomeDir(); err == nil {
		me.home = home
	}
	s, err := flags.settings()
	if err != nil {
		return nil, err
	}

	user = cmp.Or(s.first("user"), user, me.name)
	if user == "" {
		return nil, hint.With(errors.New("cannot tell which user to log in as"), "name one, as in user@%s", name)
	}
	s.add("user", user)
	hostName := strings.ReplaceAll(cmp.Or(s.first("hostname"), "%h"), "%h", name)
	s["hostname"] = []string{strings.ToLower(hostName)}
	s.addDefaults()

	h, err := s.host(name, me)
	if err != nil {
		return nil, err
	}
	x := expander{host: h, me: me}
	if h.UserKnownHostsFiles, err = x.paths(h.UserKnownHostsFiles); err != nil {
		return nil, fmt.Errorf("bad SSH configuration: %w", err)
	}
	if h.RevokedHostKeys, err = x.paths(h.RevokedHostKeys); err != nil {
		return nil, fmt.Errorf("bad SSH configuration: %w", err)
	}
	h.written = writtenAlgorithms(flags.Options, nil)
	if h.Unread, err = unreadFile(flags.ConfigFile, me); err != nil {
		return nil, err
	}
	return h, nil
}

// settings converts the flags. As in ssh, the first value of a keyword counts,
// except that key and certificate files add up.
func (f Flags) settings() (settings, error) {
	s := settings{}
	s.add("identityfile", f.Identities...)
	if f.Port != 0 {
		s.add("port", strconv.Itoa(f.Port))
	}
	if f.Jump != "" {
		s.add("proxyjump", f.Jump)
	}
	for _, option := range f.Options {
		keyword, values, err := parseOption(option)
		if err != nil {
			return nil, hint.With(fmt.Errorf("bad SSH option %q: %w", option, err),
				"write it as in ssh_config, such as -o ConnectTimeout=5")
		}
		if len(s[keyword]) == 0 || keyword == "identityfile" || keyword == "certificatefile" {
			s.add(keyword, values...)
		}
	}
	return s, nil
}

// addDefaults gives OpenSSH's default to each keyword that has no value.
func (s settings) addDefaults() {
	for keyword, values := range map[string][]string{
		"port":                         {"22"},
		"serveralivecountmax":          {"3"},
		"numberofpasswordprompts":      {"3"},
		"passwordauthentication":       {"yes"},
		"kbdinteractiveauthentication": {"yes"},
		"identityfile":                 {"~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ed25519"},
		"userknownhostsfile":           {"~/.ssh/known_hosts", "~/.ssh/known_hosts2"},
		"globalknownhostsfile":         {systemDir + "/ssh_known_hosts", systemDir + "/ssh_known_hosts2"},
	} {
		if len(s[keyword]) == 0 {
			s[keyword] = values
		}
	}
	for keyword, defaults := range defaultAlgorithms() {
		s[keyword] = []string{strings.Join(editAlgorithms(defaults, s.first(keyword)), ",")}
	}
}

// unreadFile returns the first file with anything in it that ssh would have read.
func unreadFile(given string, me account) (string, error) {
	if isNone(given) {
		return "", nil
	}
	files := []string{filepath.Join(me.home, ".ssh", "config"), localPath(systemDir + "/ssh_config")}
	if given != "" {
		files = []string{given}
	}
	for _, file := range files {
		info, err := os.Stat(file)
		if err == nil && info.Size() > 0 {
			return file, nil
		}
		if err != nil && given != "" {
			return "", fmt.Errorf("bad SSH configuration: %w", err)
		}
	}
	return "", nil
}
