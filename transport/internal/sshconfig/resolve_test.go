package sshconfig

import (
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/testkit/testhost"
)

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func resolve(t *testing.T, user, name string, flags Flags) *Host {
	t.Helper()
	h, err := Resolve(t.Context(), user, name, flags)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

func TestMatchIncludeAndTokens(t *testing.T) {
	testhost.Need(t, "ssh")
	t.Setenv("KEYS", "/keys")
	dir := t.TempDir()
	included := write(t, dir+"/more", "Match host real.invalid user ann\r\n  ConnectTimeout 1m\r\n")
	config := write(t, dir+"/config", `Host web
		HostName real.invalid
		Port 2200
		IdentityFile "~/my keys/%r@%h:%p-%n%%"
		IdentityFile ${KEYS}/%C
		UserKnownHostsFile "/a b/%h" /c/%C
		ProxyCommand nc %h %p ${LATER}
	Host *
		Include `+included+"\n")
	h := resolve(t, "ann", "web", Flags{ConfigFile: config})
	equal(t, "address", h.Addr(), "real.invalid:2200")
	equal(t, "ConnectTimeout", h.ConnectTimeout, time.Minute)
	equal(t, "ProxyCommand", h.ProxyCommand, "nc real.invalid 2200 ${LATER}")
	equal(t, "known_hosts", h.UserKnownHostsFiles[0], "/a b/real.invalid")
	hashBySSH := filepath.Base(h.UserKnownHostsFiles[1])
	equal(t, "IdentityFiles", h.IdentityFiles,
		[]string{localAccount().home + "/my keys/ann@real.invalid:2200-web%", "/keys/" + hashBySSH})
}

func TestFlagsMeanTheSameWithoutSSH(t *testing.T) {
	testhost.Need(t, "ssh")
	key := write(t, t.TempDir()+"/key", "")
	for _, options := range [][]string{
		{},
		{"User=bob", "user carol", "Port=9"},
		{"HostName %h.Invalid", "HostKeyAlias=Other", "StrictHostKeyChecking = accept-new", "HashKnownHosts=Yes"},
		{`UserKnownHostsFile="/a b/%h" /c`, "GlobalKnownHostsFile=none", "IdentityFile=/k/%r", "CertificateFile=/c/%p"},
		{
			"ConnectTimeout=1m30", "ServerAliveInterval=7", "ServerAliveCountMax=2",
			"IdentityAgent=none", "AddressFamily=inet",
		},
		{
			"ProxyCommand=nc %h %p", "PubkeyAuthentication=no", "StrictHostKeyChecking=off",
			"BatchMode=yes", "ServerAliveInterval=1",
		},
		{
			"ProxyJump=%r@a", "ForwardAgent=/agent", `SetEnv=A="b c" D=e`,
			"PasswordAuthentication=no", "NumberOfPasswordPrompts=1",
		},
	} {
		t.Run(fmt.Sprint(options), func(t *testing.T) {
			flags := Flags{
				ConfigFile: os.DevNull,
				Identities: []string{key},
				Port:       2200,
				Options:    append(options, "UserKnownHostsFile=/kh"),
			}
			want := resolve(t, "ann", "Web", flags)
			t.Setenv("PATH", "")
			got := resolve(t, "ann", "Web", flags)
			for _, h := range []*Host{got, want} {
				h.settings, h.written, h.Ciphers, h.KexAlgorithms, h.MACs = nil, nil, nil, nil, nil
				h.HostKeyAlgorithms, h.PubkeyAcceptedAlgorithms, h.CASignatureAlgorithms = nil, nil, nil
				if len(h.GlobalKnownHostsFiles) == 2 {
					h.GlobalKnownHostsFiles = nil // the defaults depend on how ssh was built
				}
			}
			equal(t, "host", *got, *want)
		})
	}
}

func TestWhatIsBeyondNative(t *testing.T) {
	block := &pem.Block{Type: "OPENSSH PRIVATE KEY", Bytes: []byte("openssh-key-v1\x00sk-ssh-ed25519@openssh.com")}
	fido := write(t, t.TempDir()+"/id", string(pem.EncodeToMemory(block)))
	for option, want := range map[string]string{
		"GSSAPIAuthentication=yes": "",
		"PKCS11Provider=none":      "",
		"PKCS11Provider=/lib/p.so": "PKCS11Provider",
		"IdentityFile=" + fido:     "a FIDO key file",
	} {
		flags := Flags{ConfigFile: os.DevNull, Options: []string{"IdentityFile=/none", option}}
		got, _ := resolve(t, "ann", "web", flags).BeyondNative()
		equal(t, option, got, want)
	}
}

func TestDefaultsWithoutSSH(t *testing.T) {
	home := t.TempDir()
	t.Setenv("PATH", "")
	t.Setenv("HOME", home)
	config := write(t, home+"/.ssh/config", "Port 9\n")
	h := resolve(t, "ann", "web", Flags{Options: []string{"Ciphers=-*-ctr,chacha*", "HostKeyAlgorithms=+ssh-rsa"}})
	equal(t, "Unread", h.Unread, config)
	equal(t, "address", h.Addr(), "web:22")
	equal(t, "default key", slices.Contains(h.IdentityFiles, home+"/.ssh/id_ed25519"), true)
	equal(t, "Ciphers", h.Ciphers, []string{"aes128-gcm@openssh.com", "aes256-gcm@openssh.com"})
	equal(t, "last host key algorithm", h.HostKeyAlgorithms[len(h.HostKeyAlgorithms)-1], "ssh-rsa")
}

func TestBadInput(t *testing.T) {
	check := func(t *testing.T) {
		for want, flags := range map[string]Flags{
			"/no/such/config": {ConfigFile: "/no/such/config"},
			"maybe":           {ConfigFile: os.DevNull, Options: []string{"BatchMode=maybe"}},
			"port":            {ConfigFile: os.DevNull, Port: 70000},
			"%z":              {ConfigFile: os.DevNull, Options: []string{"IdentityFile=/%z"}},
			"quote":           {ConfigFile: os.DevNull, Options: []string{`User="ann`}},
		} {
			_, err := Resolve(t.Context(), "", "web", flags)
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error()+hint.Of(err), "\n") {
				t.Errorf("%+v: got %v, want one line with %q", flags, err, want)
			}
		}
	}
	t.Run("with ssh", func(t *testing.T) {
		testhost.Need(t, "ssh")
		check(t)
	})
	t.Run("without", func(t *testing.T) {
		t.Setenv("PATH", "")
		check(t)
	})
}
