package sshconfig

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/awf/awf/internal/testkit/testhost"
)

// configFile writes a configuration, and returns its path, or "" if ssh is too old for it.
func configFile(t *testing.T, content string) string {
	t.Helper()
	file := write(t, t.TempDir()+"/config", content)
	out, err := exec.CommandContext(t.Context(), testhost.Need(t, "ssh"), "-G", "-F", file, "web").CombinedOutput()
	if err != nil {
		t.Logf("this ssh is too old: %s", out)
		return ""
	}
	return file
}

func TestSettingsThatAreCutAreAnError(t *testing.T) {
	for _, printed := range []string{"", `hostname web\nport 22\nproxyj`} {
		dir := t.TempDir()
		if err := os.Chmod(write(t, dir+"/ssh", "#!/bin/sh\nprintf '"+printed+"'\n"), 0o700); err != nil {
			t.Fatal(err)
		}
		t.Setenv("PATH", dir)
		_, err := Resolve(t.Context(), "", "web", Flags{})
		if err == nil || !strings.Contains(err.Error(), "did not print all") {
			t.Errorf("%q: got %v", printed, err)
		}
	}
}

func TestSessionTypes(t *testing.T) {
	config := configFile(t, `Match sessiontype shell
		User shell
	Match sessiontype exec
		User exec
	Match sessiontype none
		User none
	`)
	if config == "" {
		return
	}
	equal(t, "user", resolve(t, "", "web", Flags{ConfigFile: config}).User, "exec")
	jump, err := ResolveJump(t.Context(), "web", config)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "jump host's user", jump.User, "none")
}

func TestSeveralRevocationLists(t *testing.T) {
	want := []string{"/a b", "/c"}
	equal(t, "dumped", parseDump("revokedhostkeys /a b /c\n")["revokedhostkeys"], want)
	if config := configFile(t, `RevokedHostKeys "/a b" /c`); config != "" {
		equal(t, "with ssh", resolve(t, "", "web", Flags{ConfigFile: config}).RevokedHostKeys, want)
	}
	t.Setenv("PATH", "")
	h := resolve(t, "ann", "web", Flags{Options: []string{`RevokedHostKeys="/a b" /c`}})
	equal(t, "without ssh", h.RevokedHostKeys, want)
}

func TestTokensWithAJumpHost(t *testing.T) {
	config := configFile(t, "ProxyJump first,me@last:2200\nIdentityFile /%C\nCertificateFile /%j\nControlPath /%C\n")
	h := resolve(t, "", "web", Flags{ConfigFile: config})
	equal(t, "%C", h.IdentityFiles, []string{h.ControlPath})
	equal(t, "%j", filepath.Base(h.CertificateFiles[0]), "last")
}

func TestWhatIsLeftOut(t *testing.T) {
	testhost.Need(t, "ssh")
	equal(t, "by default", resolve(t, "", "web", Flags{ConfigFile: os.DevNull}).LeftOutByNative(), []string{})

	config := configFile(t, `ForwardX11 yes
		LocalForward 8080 localhost:80
		RequestTTY force
		RemoteCommand tmux
		LocalCommand true
		Compression yes
	`)
	h := resolve(t, "", "web", Flags{ConfigFile: config})
	interactive := []string{"ForwardX11", "RequestTTY", "RemoteCommand"}
	equal(t, "by ssh", h.LeftOutByOpenSSH(), interactive)
	equal(t, "by the native client", h.LeftOutByNative(), append(interactive, "Compression"))
	equal(t, "RemoteCommand is overridden", slices.Contains(h.Overrides(), "RemoteCommand=none"), true)
}
