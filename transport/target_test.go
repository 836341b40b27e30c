package transport

import (
	"strings"
	"testing"

	"github.com/awf/awf/internal/hint"
)

func TestParseTarget(t *testing.T) {
	for _, tt := range []struct {
		in   string
		want Target
		name string
	}{
		{"local", Target{Local: true}, "local"},
		{"me@local", Target{User: "me", Host: "local"}, "me@local"},
		{"ssh://local", Target{Host: "local"}, "local"},
		{"gpu_1.example", Target{Host: "gpu_1.example"}, "gpu_1.example"},
		{"me@prod/web1", Target{User: "me", Host: "prod/web1"}, "me@prod/web1"},
		{"ssh://prod%2Fweb1:22/srv", Target{Host: "prod/web1", Port: 22, Dir: "/srv"}, "prod/web1:22"},
		{"me@corp@h", Target{User: "me@corp", Host: "h"}, "me@corp@h"},
		{`CORP\me@h`, Target{User: `CORP\me`, Host: "h"}, `CORP\me@h`},
		{"me@[::1]", Target{User: "me", Host: "::1"}, "me@[::1]"},
		{"fe80::1%eth0", Target{Host: "fe80::1%eth0"}, "[fe80::1%eth0]"},
		{"ssh://me@[::1]:2222", Target{User: "me", Host: "::1", Port: 2222}, "me@[::1]:2222"},
		{"ssh://h:22/srv/x", Target{Host: "h", Port: 22, Dir: "/srv/x"}, "h:22"},
		{"ssh://h/", Target{Host: "h", Dir: "/"}, "h"},
		{"ssh://h/~", Target{Host: "h", Dir: "~"}, "h"},
		{"ssh://a%40b@h/~/my%20dir/a@b:c", Target{User: "a@b", Host: "h", Dir: "~/my dir/a@b:c"}, "a@b@h"},
	} {
		got, err := ParseTarget(tt.in)
		if err != nil || got != tt.want || got.Name() != tt.name {
			t.Errorf("ParseTarget(%q) = %+v named %q, %v; want %+v named %q",
				tt.in, got, got.Name(), err, tt.want, tt.name)
		}
	}
}

func TestParseTargetRefuses(t *testing.T) {
	for _, in := range []string{
		"", "@h", "me@", "-oProxyCommand=x", "me@-h", "-l@h", "ssh://-h", "ssh://%2dl@h", "ssh://",
		"a b", "h\n", "h\x1b[2J", "h\xff", "h\u202e",
		"h;id", "$(id)", "`id`@h", "a|b", "h*", `a\b`, `me\@h`, "ssh://a%3bb@h",
		"h:22", "h:/srv", "a:b:22", "[::1", "[h]", "web[1-3]", "ssh://me:secret@h",
		"/h", "h/", "./h", "../h", "a/../../h", "a//h", "a/-h", "a/b@h", "ssh://..%2Fh", "fe80::1%a/b",
		"ssh://h:", "ssh://h:0", "ssh://h:65536", "ssh://h:+22", "ssh://h/%zz", "ssh://h/%00", "http://h",
	} {
		got, err := ParseTarget(in)
		if err == nil {
			t.Errorf("ParseTarget(%q) = %+v, want an error", in, got)
		} else if hint.Of(err) == "" || strings.ContainsAny(err.Error(), "\n\x1b") {
			t.Errorf("ParseTarget(%q): %q with hint %q, want one clean line and a hint", in, err, hint.Of(err))
		}
	}
}

func TestPortOutsideURLIsShownTheForm(t *testing.T) {
	_, err := ParseTarget("me@h:2222")
	if got, want := hint.Of(err), "write ssh://me@h:2222"; got != want {
		t.Errorf("hint = %q, want %q", got, want)
	}
}

func FuzzParseTarget(f *testing.F) {
	seeds := []string{
		"local", "me@corp@h", "me@[::1]", "fe80::1%eth0", "ssh://a%40b@h:22/~/my%20dir", "-oProxyCommand=x",
	}
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		target, err := ParseTarget(s)
		if err != nil {
			if strings.ContainsAny(err.Error()+hint.Of(err), "\n\x1b") {
				t.Errorf("%q with the hint %q is not clean", err, hint.Of(err))
			}
			return
		}
		for _, name := range []string{target.User, target.Host} {
			if strings.HasPrefix(name, "-") || strings.ContainsAny(name, " \t\n\x00'\"`$;&|<>(){}") {
				t.Errorf("%q would be more than a name to ssh or a shell", name)
			}
		}
		if target.Port < 0 || target.Port > 65535 || target.Local != (target.Host == "") {
			t.Errorf("got %+v", target)
		}
	})
}
