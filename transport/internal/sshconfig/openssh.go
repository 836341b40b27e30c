package sshconfig

import (
	"bytes"
	"encoding/pem"
	"os"
	"slices"
)

// BeyondNative names a setting that only OpenSSH's own client can honour, or
// returns "". Without an essential one, awf might reach another machine or trust
// another key; without any other, the login may still succeed.
func (h *Host) BeyondNative() (setting string, essential bool) {
	for _, keyword := range []string{"KnownHostsCommand", "ProxyUseFdpass", "BindAddress", "BindInterface"} {
		if h.settings.enabled(keyword) {
			return keyword, true
		}
	}
	if list, _ := os.ReadFile(h.RevokedHostKeys); bytes.HasPrefix(list, []byte("SSHKRL")) {
		return "a binary RevokedHostKeys list", true
	}
	for _, keyword := range []string{"PKCS11Provider", "HostbasedAuthentication", "GSSAPIKeyExchange", "GSSAPIDelegateCredentials", "VerifyHostKeyDNS"} {
		if h.settings.enabled(keyword) {
			return keyword, false
		}
	}
	if slices.ContainsFunc(h.IdentityFiles, isFIDOKey) {
		return "a FIDO key file", false
	}
	return "", false
}

// isFIDOKey looks at the public half, which a key file holds in the clear.
func isFIDOKey(file string) bool {
	content, _ := os.ReadFile(file)
	block, _ := pem.Decode(content)
	return block != nil && (bytes.Contains(block.Bytes, []byte("sk-ssh-ed25519@")) || bytes.Contains(block.Bytes, []byte("sk-ecdsa-sha2-")))
}

// Overrides returns the -o options that keep what is configured for an
// interactive login from spoiling a plain byte stream through ssh. It names only
// what is set, since an older ssh refuses keywords that it does not know.
func (h *Host) Overrides() []string {
	overrides := []string{"ClearAllForwardings=yes", "PermitLocalCommand=no"}
	for _, o := range [][2]string{{"RemoteCommand", "none"}, {"StdinNull", "no"}, {"ForkAfterAuthentication", "no"}, {"Tunnel", "no"}} {
		if h.settings.enabled(o[0]) {
			overrides = append(overrides, o[0]+"="+o[1])
		}
	}
	// A master that does not persist would take other people's sessions down with it.
	if !h.settings.enabled("ControlPersist") {
		overrides = append(overrides, "ControlMaster=no")
	}
	if kind := h.settings.first("sessiontype"); kind != "" && kind != "default" {
		overrides = append(overrides, "SessionType=default")
	}
	return overrides
}
