package targets

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// targetVariable gives a host's whole target, in place of Ansible's variables. On a line
// that sets it, the host's name is taken as it stands, so that any target can be a name.
const targetVariable = "awf_target"

// A variable is a value as an inventory spells it, and the "FILE:LINE" that sets it.
type variable struct{ value, origin string }

// text returns a value without the quotes around it, and without a comment after quotes or
// a number. After any other value, Ansible takes a "#" for a part of the value.
func (v variable) text() string {
	for _, quote := range []string{`"`, "'"} {
		rest, opened := strings.CutPrefix(v.value, quote)
		inside, after, closed := strings.Cut(rest, quote)
		after = strings.TrimSpace(after)
		if opened && closed && (after == "" || after[0] == '#') {
			return strings.ReplaceAll(inside, `\\`, `\`)
		}
	}
	number, _, _ := strings.Cut(v.value, "#")
	number = strings.TrimSpace(number)
	if _, err := strconv.Atoi(number); err == nil {
		return number
	}
	return v.value
}

type variables map[string]variable

func (vars variables) override(with variables) { maps.Copy(vars, with) }

// setting returns the text of ansible_NAME, or of ansible_ssh_NAME, which Ansible prefers.
// It is "" if neither is set, and an error unless isValid accepts it.
func (vars variables) setting(name string, isValid func(string) bool, want string) (string, error) {
	key := "ansible_ssh_" + name
	if _, isSet := vars[key]; !isSet {
		key = "ansible_" + name
	}
	v := vars[key]
	value := v.text()
	if strings.Contains(value, "{{") || strings.Contains(value, "{%") {
		return "", fmt.Errorf("%s: %s is a template, which awf does not fill in: write the value itself", v.origin, key)
	}
	if value != "" && !isValid(value) {
		return "", fmt.Errorf("%s: %s is %.100q, but awf needs %s", v.origin, key, value, want)
	}
	return value, nil
}

// target returns what to connect to for the host that has these variables.
func (vars variables) target(name string) (string, error) {
	if target := vars[targetVariable].text(); target != "" {
		return target, nil
	}
	connection, err := vars.setting("connection", isKnownConnection, "ssh or local")
	if err != nil {
		return "", err
	}
	if pluginName(connection) == "local" {
		return "local", nil
	}
	host, err := vars.setting("host", isMachine, "a name or an address")
	if err != nil {
		return "", err
	}
	user, err := vars.setting("user", isUser, "the name of a user")
	if err != nil {
		return "", err
	}
	port, err := vars.setting("port", isPort, "a port from 1 to 65535")
	if err != nil {
		return "", err
	}
	return joinTarget(user, cmp.Or(host, name), port), nil
}

// loginVariables holds the variables that Ansible logs in with and awf does not, and what takes their place.
var loginVariables = [][2]string{
	{"ansible_ssh_private_key_file", "-i"},
	{"ansible_private_key_file", "-i"},
	{"ansible_ssh_common_args", "-J or -o"},
	{"ansible_ssh_extra_args", "-J or -o"},
	{"ansible_ssh_args", "-J or -o"},
}

// LoginAdvice names the host's variables whose neglect may be why a login failed. It is "" if there are none.
func (h Host) LoginAdvice() string {
	var ignored []string
	for _, pair := range loginVariables {
		if name, flag := pair[0], pair[1]; h.Vars[name] != "" {
			ignored = append(ignored, fmt.Sprintf("%s (give %s)", name, flag))
		}
	}
	if len(ignored) == 0 {
		return ""
	}
	return "awf does not use the inventory's " + strings.Join(ignored, " or ")
}

// joinTarget returns the shortest target for a login by SSH. The user and the port may be "".
func joinTarget(user, host, port string) string {
	if at := strings.LastIndexByte(host, '@'); at >= 0 {
		user = cmp.Or(user, host[:at])
		host = host[at+1:]
	}
	needsURL := port != "" || host == "local"
	if needsURL {
		user = url.PathEscape(user)
		host = strings.ReplaceAll(host, "/", "%2F")
	}
	if port != "" && isIPv6(host) {
		host = "[" + host + "]"
	}

	target := host
	if user != "" {
		target = user + "@" + target
	}
	if port != "" {
		target += ":" + port
	}
	if needsURL {
		target = scheme + target
	}
	return target
}

// pluginName returns the name of a connection without Ansible's own collections.
func pluginName(connection string) string {
	return strings.TrimPrefix(strings.TrimPrefix(connection, "ansible.builtin."), "ansible.legacy.")
}

func isKnownConnection(s string) bool {
	return slices.Contains([]string{"ssh", "smart", "paramiko", "paramiko_ssh", "local"}, pluginName(s))
}

func isMachine(s string) bool { return isIPv6(s) || !strings.ContainsAny(s, " \t#:") }

func isUser(s string) bool { return !strings.ContainsAny(s, " \t#:/") }

func isPort(s string) bool {
	port, err := strconv.ParseUint(s, 10, 16)
	return err == nil && port > 0
}
