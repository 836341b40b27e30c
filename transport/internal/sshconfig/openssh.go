package sshconfig

import (
	"bytes"
	"encoding/pem"
	"os"
	"slices"
	"strings"
)

// The keywords that only OpenSSH's own client can honour.
var (
	essentialKeywords = []string{"KnownHostsCommand", "ProxyUseFdpass", "BindAddress", "BindInterface"}
	optionalKeywords  = []string{
		"PKCS11Provider", "HostbasedAuthentication", "GSSAPIKeyExchange", "GSSAPIDelegateCredentials",
		"VerifyHostKeyDNS",
	}
)

// BeyondNative names a setting that only OpenSSH's own client can honour, or
// returns "". A setting is essential if ignoring it might make awf reach another
// machine or trust another key. A login that ignores any other may still succeed.
func (h *Host) BeyondNative() (setting string, essential bool) {
	for _, keyword := range essentialKeywords {
		if h.settings.enabled(keyword) {
			return keyword, true
		}
	}
	if slices.ContainsFunc(h.RevokedHostKeys, isBinaryRevocationList) {
		return "a binary RevokedHostKeys list", true
	}
	for _, keyword := range optionalKeywords {
		if h.settings.enabled(keyword) {
			return keyword, false
		}
	}
	if slices.ContainsFunc(h.IdentityFiles, isFIDOKey) {
		return "a FIDO key file", false
	}
	return "", false
}

func isBinaryRevocationList(file string) bool {
	list, _ := os.ReadFile(file)
	return bytes.HasPrefix(list, []byte("SSHKRL"))
}

// isFIDOKey reports whether file holds the handle of a hardware key. It looks at
// the public half, which even an encrypted key file holds in the clear.
func isFIDOKey(file string) bool {
	content, _ := os.ReadFile(file)
	block, _ := pem.Decode(content)
	if block == nil {
		return false
	}
	return bytes.Contains(block.Bytes, []byte("sk-ssh-ed25519@")) ||
		bytes.Contains(block.Bytes, []byte("sk-ecdsa-sha2-"))
}

// Overrides returns the -o options that keep what is configured for an
// interactive login from spoiling a plain byte stream through ssh. It names only
// what is set, since an older ssh refuses keywords that it does not know.
func (h *Host) Overrides() []string {
	overrides := []string{"ClearAllForwardings=yes", "PermitLocalCommand=no"}
	for _, option := range []string{"RemoteCommand=none", "StdinNull=no", "ForkAfterAuthentication=no", "Tunnel=no"} {
		keyword, _, _ := strings.Cut(option, "=")
		if h.settings.enabled(keyword) {
			overrides = append(overrides, option)
		}
	}
	// If this ssh became a master that does not persist, its exit would end the SSH
	// sessions of other programs that had come to share it.
	if !h.settings.enabled("ControlPersist") {
		overrides = append(overrides, "ControlMaster=no")
	}
	if kind := h.settings.first("sessiontype"); kind != "" && kind != "default" {
		overrides = append(overrides, "SessionType=default")
	}
	return overrides
}
