package sshconfig

import (
	"slices"
	"strings"
)

var (
	// interactiveKeywords serve an interactive login. awf leaves them out with either client.
	interactiveKeywords = []string{
		"ForwardX11", "RemoteForward", "GatewayPorts", "Tunnel", "RequestTTY", "RemoteCommand",
		"LocalCommand", "SessionType", "StdinNull", "ForkAfterAuthentication",
	}
	// ignoredKeywords are those that the native client logs in without.
	ignoredKeywords = []string{
		"Compression", "AddKeysToAgent", "UpdateHostKeys", "CheckHostIP", "VisualHostKey", "ConnectionAttempts",
		"RekeyLimit", "ChannelTimeout", "ControlMaster", "ControlPersist",
	}
	// idleValues holds the defaults that ask for nothing, where they are not spelled as "off".
	idleValues = map[string]string{
		"RequestTTY": "auto", "SessionType": "default", "ConnectionAttempts": "1", "RekeyLimit": "0 0",
	}
)

// LeftOutByNative returns the keywords that ask for something that the native client does not do.
func (h *Host) LeftOutByNative() []string {
	return h.requested(slices.Concat(interactiveKeywords, ignoredKeywords, optionalKeywords))
}

// LeftOutByOpenSSH returns the keywords that awf turns off when it runs the system's ssh.
func (h *Host) LeftOutByOpenSSH() []string {
	if h.settings.enabled("ControlPersist") {
		return h.requested(interactiveKeywords)
	}
	return h.requested(slices.Concat(interactiveKeywords, []string{"ControlMaster"}))
}

func (h *Host) requested(keywords []string) []string {
	return slices.DeleteFunc(slices.Clone(keywords), func(keyword string) bool { return !h.requests(keyword) })
}

// requests reports whether keyword is set to do more than it does by default.
func (h *Host) requests(keyword string) bool {
	value := h.settings.first(strings.ToLower(keyword))
	if !h.settings.enabled(keyword) || value == idleValues[keyword] {
		return false
	}
	switch keyword {
	case "RemoteForward":
		return h.HasRemoteProxy() // awf forward acts on every other kind of forward.
	case "LocalCommand":
		return h.settings.enabled("PermitLocalCommand")
	case "UpdateHostKeys":
		// ssh turns this on by itself for the usual known_hosts file.
		return value == "ask" || !strings.HasSuffix(h.settings.first("userknownhostsfile"), "/.ssh/known_hosts")
	}
	return true
}
