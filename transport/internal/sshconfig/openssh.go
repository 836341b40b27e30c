package sshconfig

// BeyondNative names a setting that only OpenSSH's own client can honour, or
// returns "".
func (h *Host) BeyondNative() string {
	if h.KnownHostsCommand != "" {
		return "KnownHostsCommand"
	}
	return ""
}

// Overrides returns the -o options that keep what is configured for an
// interactive login from spoiling a plain byte stream through ssh.
func (h *Host) Overrides() []string {
	return []string{"RemoteCommand=none", "ClearAllForwardings=yes", "PermitLocalCommand=no"}
}
