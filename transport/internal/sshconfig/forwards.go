package sshconfig

import (
	"regexp"
	"slices"
	"strings"
)

// LocalForwards returns each LocalForward as an argument of -L.
func (h *Host) LocalForwards() []string { return forwardSpecs(h.settings["localforward"]) }

// RemoteForwards returns each RemoteForward that has a destination, as an argument of -R.
func (h *Host) RemoteForwards() []string {
	return forwardSpecs(slices.DeleteFunc(slices.Clone(h.settings["remoteforward"]), isRemoteProxy))
}

// HasRemoteProxy reports whether a RemoteForward has no destination, and so asks for a
// SOCKS proxy on the host.
func (h *Host) HasRemoteProxy() bool {
	return slices.ContainsFunc(h.settings["remoteforward"], isRemoteProxy)
}

func isRemoteProxy(value string) bool { return strings.HasSuffix(value, " [socks]:0") }

// DynamicForwards returns each DynamicForward as an argument of -D.
func (h *Host) DynamicForwards() []string {
	var specs []string
	for _, listen := range h.settings["dynamicforward"] {
		// ssh -G lists a LocalForward to a Unix socket as a dynamic one too.
		isLocal := slices.ContainsFunc(h.settings["localforward"], func(value string) bool {
			localListen, _ := splitForward(value)
			return localListen == listen
		})
		if !isLocal {
			specs = append(specs, escapePath(listen))
		}
	}
	return specs
}

func forwardSpecs(values []string) []string {
	var specs []string
	for _, value := range values {
		listen, to := splitForward(value)
		specs = append(specs, escapePath(listen)+":"+escapePath(to))
	}
	return specs
}

// splitForward takes apart the two ends that ssh -G has joined with a space, unquoted.
// A space belongs to a listening socket's path unless what follows it starts an address or a path.
func splitForward(value string) (listen, to string) {
	listen, to, _ = strings.Cut(value, " ")
	if !strings.Contains(listen, "/") {
		return listen, to
	}
	start := regexp.MustCompile(` (?:\[[^/]*\]:\d+$|[.~]*/)`).FindStringIndex(value)
	if start == nil {
		return listen, to
	}
	return value[:start[0]], value[start[0]+1:]
}

// escapePath protects the characters of a socket's path that mean something in a
// forward's specification. It leaves an address as it is.
func escapePath(end string) string {
	if !strings.Contains(end, "/") {
		return end
	}
	return strings.NewReplacer(`\`, `\\`, ":", `\:`, "[", `\[`).Replace(end)
}
