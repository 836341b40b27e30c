package sshconfig

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// settings maps lower-case keywords to their values, in order of precedence.
type settings map[string][]string

func (s settings) add(keyword string, values ...string) {
	s[keyword] = append(s[keyword], values...)
}

// first returns the value that counts for a keyword that takes only one.
func (s settings) first(keyword string) string {
	if values := s[keyword]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// optional is like first, but returns "" for the value "none".
func (s settings) optional(keyword string) string {
	if value := s.first(keyword); !isNone(value) {
		return value
	}
	return ""
}

// enabled reports whether a keyword, in any letter case, is set to anything but off.
func (s settings) enabled(keyword string) bool {
	value := strings.ToLower(s.first(strings.ToLower(keyword)))
	return !slices.Contains([]string{"", "none", "no", "false"}, value)
}

func isNone(value string) bool { return strings.EqualFold(value, "none") }

// host converts the settings to a [Host], and expands their tokens.
func (s settings) host(name string, me account) (*Host, error) {
	d := decoder{settings: s}
	h := &Host{
		settings:      s,
		Name:          name,
		HostName:      s.first("hostname"),
		Port:          d.number("port", 1, 65535),
		User:          s.first("user"),
		AddressFamily: choose(&d, "addressfamily", addressFamilies),
		ControlPath:   s.optional("controlpath"),
		BatchMode:     choose(&d, "batchmode", booleans),

		ConnectTimeout:      d.duration("connecttimeout"),
		ServerAliveInterval: d.duration("serveraliveinterval"),
		ServerAliveCountMax: d.number("serveralivecountmax", 0, math.MaxInt32),

		Env: s.environment(),

		PreferredAuthentications:     s.first("preferredauthentications"),
		PasswordAuthentication:       s.enabled("passwordauthentication"),
		KbdInteractiveAuthentication: s.enabled("kbdinteractiveauthentication"),
		GSSAPIAuthentication:         s.enabled("gssapiauthentication"),
		NumberOfPasswordPrompts:      d.number("numberofpasswordprompts", 0, math.MaxInt32),

		PubkeyAuthentication: choose(&d, "pubkeyauthentication", pubkeyModes),
		IdentitiesOnly:       choose(&d, "identitiesonly", booleans),
		IdentityAgent:        agentSocket(s.first("identityagent"), me),

		HostKeyAlias:                     strings.ToLower(s.first("hostkeyalias")),
		UserKnownHostsFiles:              d.paths("userknownhostsfile", me),
		GlobalKnownHostsFiles:            d.paths("globalknownhostsfile", me),
		RevokedHostKeys:                  d.paths("revokedhostkeys", me),
		RequiredRSASize:                  d.rsaSize(),
		StrictHostKeyChecking:            choose(&d, "stricthostkeychecking", strictnesses),
		HashKnownHosts:                   choose(&d, "hashknownhosts", booleans),
		NoHostAuthenticationForLocalhost: choose(&d, "nohostauthenticationforlocalhost", booleans),

		Ciphers:           d.list("ciphers"),
		KexAlgorithms:     d.list("kexalgorithms"),
		MACs:              d.list("macs"),
		HostKeyAlgorithms: d.list("hostkeyalgorithms"),
		// OpenSSH knew this by the second name until 8.5.
		PubkeyAcceptedAlgorithms: append(d.list("pubkeyacceptedalgorithms"), d.list("pubkeyacceptedkeytypes")...),
		CASignatureAlgorithms:    d.list("casignaturealgorithms"),
	}
	if d.err != nil {
		return nil, fmt.Errorf("bad SSH configuration: %w", d.err)
	}

	forward := s.first("forwardagent") // yes, no, or a socket
	if booleans[strings.ToLower(forward)] {
		h.ForwardAgent = h.IdentityAgent
	} else if s.enabled("forwardagent") {
		h.ForwardAgent = agentSocket(forward, me)
	}

	if err := s.expandInto(h, me); err != nil {
		return nil, fmt.Errorf("bad SSH configuration: %w", err)
	}
	return h, nil
}

// expandInto sets the fields of h whose tokens ssh -G leaves unexpanded.
func (s settings) expandInto(h *Host, me account) (err error) {
	x := expander{host: h, me: me}
	if h.ProxyJump, err = x.command(s.optional("proxyjump")); err != nil {
		return err
	}
	if h.IdentityFiles, err = x.paths(s["identityfile"]); err != nil {
		return err
	}
	if h.CertificateFiles, err = x.paths(s["certificatefile"]); err != nil {
		return err
	}
	h.ProxyCommand, err = x.command(s.optional("proxycommand"))
	return err
}

// environment returns, as NAME=value, the variables that SendEnv and SetEnv name.
func (s settings) environment() []string {
	var env []string
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if matchesAny(s["sendenv"], name) {
			env = append(env, entry)
		}
	}
	return append(env, s["setenv"]...)
}

// agentSocket returns the socket that a value of IdentityAgent or ForwardAgent names.
func agentSocket(value string, me account) string {
	switch {
	case isNone(value):
		return ""
	case value == "" || value == "SSH_AUTH_SOCK":
		return cmp.Or(os.Getenv("SSH_AUTH_SOCK"), defaultAgent)
	case value[0] == '$':
		return os.Getenv(value[1:])
	}
	return me.expandTilde(value)
}

var (
	addressFamilies = map[string]string{"": "any", "any": "any", "inet": "inet", "inet6": "inet6"}
	booleans        = map[string]bool{"": false, "no": false, "false": false, "yes": true, "true": true}
	pubkeyModes     = map[string]bool{
		"no": false, "false": false,
		"": true, "yes": true, "true": true, "unbound": true, "host-bound": true,
	}
	strictnesses = map[string]Strictness{
		"": Ask, "ask": Ask,
		"yes": Strict, "true": Strict,
		"accept-new": AcceptNew,
		"no":         Off, "false": Off, "off": Off,
	}
)

// decoder converts values, and remembers the first that it could not.
type decoder struct {
	settings
	err error
}

func (d *decoder) reject(keyword string) {
	if d.err == nil {
		d.err = fmt.Errorf("%q is not a valid %s", d.first(keyword), keyword)
	}
}

func choose[T any](d *decoder, keyword string, choices map[string]T) T {
	choice, ok := choices[strings.ToLower(d.first(keyword))]
	if !ok {
		d.reject(keyword)
	}
	return choice
}

func (d *decoder) number(keyword string, least, most int) int {
	n, err := strconv.Atoi(d.first(keyword))
	if err != nil || n < least || n > most {
		d.reject(keyword)
	}
	return n
}

// rsaSize returns RequiredRSASize, which can only raise the least size that ssh accepts.
func (d *decoder) rsaSize() int {
	const least = 1024
	if d.first("requiredrsasize") == "" {
		return least
	}
	return max(d.number("requiredrsasize", 0, math.MaxInt32), least)
}

func (d *decoder) duration(keyword string) time.Duration {
	value := strings.ToLower(cmp.Or(d.optional(keyword), "0"))
	if last := value[len(value)-1]; '0' <= last && last <= '9' {
		value += "s"
	}
	duration, err := time.ParseDuration(value)
	if err != nil || duration < 0 {
		d.reject(keyword)
	}
	return duration
}

func (d *decoder) list(keyword string) []string {
	return strings.FieldsFunc(d.first(keyword), func(r rune) bool { return r == ',' })
}

func (d *decoder) paths(keyword string, me account) []string {
	var paths []string
	for _, path := range d.settings[keyword] {
		if !isNone(path) {
			paths = append(paths, me.expandTilde(path))
		}
	}
	return paths
}
