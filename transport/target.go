package transport

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
)

// Target names a machine.
type Target struct {
	// Local is set for this machine, and then nothing else is.
	Local bool
	// User is "" where the SSH configuration decides.
	User string
	// Host is a name, an ssh_config alias, or an address without brackets.
	Host string
	// Port is 0 where the options or the SSH configuration decide.
	Port int
	// Dir is the path of an ssh:// target, or "".
	Dir string
}

// metacharacters would change the meaning of a ProxyCommand or Match exec line
// that a user or host name is substituted into.
const metacharacters = "'\"`$;&|<>(){}*?!#,"

// ParseTarget parses "local", "[user@]host", "[user@][address]" or
// "ssh://[user@]host[:port][/path]". In the last, the user and the path may be
// percent-encoded, and a path that begins with "/~" starts at home. An alias may hold
// slashes, as "prod/web1" does; in the ssh:// form each is written "%2F".
func ParseTarget(s string) (Target, error) {
	target, err := parseTarget(s)
	if err != nil {
		err = fmt.Errorf("invalid target %q: %w", s, err)
		if hint.Of(err) == "" {
			err = hint.With(err, "a target is local, [user@]host or ssh://[user@]host[:port][/path]")
		}
		return Target{}, err
	}
	return target, nil
}

// Name returns "local" or "[user@]host[:port]", which is how errors name t.
func (t Target) Name() string {
	if t.Local {
		return "local"
	}
	name := t.Host
	if strings.Contains(name, ":") {
		name = "[" + name + "]"
	}
	if t.User != "" {
		name = t.User + "@" + name
	}
	if t.Port != 0 {
		name += ":" + strconv.Itoa(t.Port)
	}
	return name
}

func parseTarget(s string) (Target, error) {
	if s == "local" {
		return Target{Local: true}, nil
	}
	if err := checkCharacters(s, metacharacters); err != nil {
		return Target{}, err
	}
	if scheme, rest, ok := strings.Cut(s, "://"); ok {
		if !strings.EqualFold(scheme, "ssh") {
			return Target{}, fmt.Errorf("unknown scheme %q", scheme)
		}
		return parseURL(rest)
	}
	t, err := parseAuthority(s)
	if err != nil {
		return Target{}, err
	}
	if t.Port != 0 {
		return Target{}, hint.With(errors.New("a port needs the ssh:// form"),
			"write %s", text.Quote("ssh://"+strings.ReplaceAll(t.Name(), "/", "%2F")))
	}
	return t, t.checkNames()
}

// parseURL parses what follows "ssh://".
func parseURL(s string) (Target, error) {
	authority, path, hasPath := strings.Cut(s, "/")
	t, err := parseAuthority(authority)
	if err != nil {
		return Target{}, err
	}
	if !isIPv6(t.Host) {
		t.Host = strings.NewReplacer("%2F", "/", "%2f", "/").Replace(t.Host)
	}
	if t.User, err = url.PathUnescape(t.User); err != nil {
		return Target{}, err
	}
	if t.Dir, err = url.PathUnescape(path); err != nil {
		return Target{}, err
	}
	if strings.ContainsFunc(t.Dir, unicode.IsControl) {
		return Target{}, errors.New("the path holds a control character")
	}
	if hasPath && t.Dir != "~" && !strings.HasPrefix(t.Dir, "~/") {
		t.Dir = "/" + t.Dir
	}
	return t, t.checkNames()
}

// parseAuthority parses "[user@]host[:port]". As in ssh, the user ends at the
// last "@", and an address needs no brackets unless a port follows.
func parseAuthority(s string) (Target, error) {
	var t Target
	at := strings.LastIndex(s, "@")
	if at == 0 {
		return t, errors.New("the user is empty")
	}
	if at > 0 {
		t.User, s = s[:at], s[at+1:]
	}
	if isIPv6(s) {
		t.Host = s
		return t, nil
	}
	t.Host = s
	if colon := strings.LastIndex(s, ":"); colon > strings.LastIndex(s, "]") {
		port, err := strconv.ParseUint(s[colon+1:], 10, 16)
		if err != nil || port == 0 {
			return t, fmt.Errorf("%q is not a port", s[colon+1:])
		}
		t.Host, t.Port = s[:colon], int(port)
	}
	if inner, ok := strings.CutPrefix(t.Host, "["); ok {
		t.Host, ok = strings.CutSuffix(inner, "]")
		if !ok || !isIPv6(t.Host) {
			return t, errors.New("brackets must hold an IPv6 address")
		}
	}
	return t, nil
}

func isIPv6(s string) bool {
	addr, err := netip.ParseAddr(s)
	return err == nil && addr.Is6()
}

// checkNames refuses a user or host that is unsafe to hand to another program.
func (t Target) checkNames() error {
	switch {
	case t.Host == "":
		return errors.New("the host is empty")
	case strings.HasPrefix(t.Host, "-"), strings.HasPrefix(t.User, "-"):
		return errors.New(`a name may not start with "-"`)
	case strings.Contains(t.Host, ":") && !isIPv6(t.Host):
		return errors.New("the host is neither a name nor an address")
	case strings.Contains(t.Host, "/") && !isNestedAlias(t.Host):
		return errors.New("it is a path, not a name")
	case strings.HasSuffix(t.User, `\`): // ssh allows one elsewhere, as in DOMAIN\user
		return errors.New("the user may not end with a backslash")
	}
	if err := checkCharacters(t.Host, metacharacters+`\[]~`); err != nil {
		return err
	}
	return checkCharacters(t.User, metacharacters+"/[]~:")
}

// isNestedAlias reports whether host is made of names with a slash between each two.
// Such a host stays inside any directory in whose path ssh's %n or %h puts it.
func isNestedAlias(host string) bool {
	for part := range strings.SplitSeq(host, "/") {
		if part == "" || part == "." || part == ".." || part[0] == '-' || strings.Contains(part, ":") {
			return false
		}
	}
	return true
}

// checkCharacters returns an error for the first character of s that is blank,
// unprintable or in banned.
func checkCharacters(s, banned string) error {
	for _, r := range s {
		if r == ' ' || r == utf8.RuneError || !unicode.IsPrint(r) || strings.ContainsRune(banned, r) {
			return fmt.Errorf("%q is not allowed", r)
		}
	}
	return nil
}
