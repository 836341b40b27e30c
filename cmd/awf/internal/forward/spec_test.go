package forward

import (
	"fmt"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for s, want := range map[string]string{
		"3000":                   "{tcp4 127.0.0.1:3000} {tcp localhost:3000}",
		"8080:db:80":             "{tcp4 127.0.0.1:8080} {tcp db:80}",
		"0:10.0.0.1:80":          "{tcp4 127.0.0.1:0} {tcp4 10.0.0.1:80}",
		"*:1:db:2":               "{tcp :1} {tcp db:2}",
		":1:db:2":                "{tcp :1} {tcp db:2}",
		"0.0.0.0:1:db:2":         "{tcp4 0.0.0.0:1} {tcp db:2}",
		"[::1]:1:[fe80::1%e0]:2": "{tcp [::1]:1} {tcp [fe80::1%e0]:2}",
		"1:/run/s":               "{tcp4 127.0.0.1:1} {unix /run/s}",
		"localhost:1:~/s":        "{tcp localhost:1} {unix ~/s}",
		"./s:db:2":               "{unix ./s} {tcp db:2}",
		`/a\:b:[/c:d]`:           "{unix /a:b} {unix /c:d}",
	} {
		spec, err := parseSpec(Local, s)
		if got := fmt.Sprint(spec.Listen, spec.To); err != nil || got != want {
			t.Errorf("%s gave %s, %v; want %s", s, got, err, want)
		}
	}
}

func TestParseErrors(t *testing.T) {
	for s, want := range map[string]string{
		"":             "want PORT or",
		"0":            "not a port from 1",
		"8080:80":      "want PORT or",
		"/s":           "want PORT or",
		"1:::1:2":      "in brackets",
		"/s:1:db:2":    "want PORT or",
		"[::1:1:db:2":  "not closed",
		"65536:db:80":  "not a port from 0",
		"1:db:0":       "not a port from 1",
		"1:db:http":    "not a port",
		"1::80":        "is empty",
		"socket:db:80": `"socket" is not a port`,
	} {
		if _, err := parseSpec(Remote, s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v; want %q", s, err, want)
		}
	}
}

func TestParseDynamic(t *testing.T) {
	for s, want := range map[string]string{
		"1080":       "127.0.0.1:1080",
		"*:1080":     ":1080",
		"[::1]:1080": "[::1]:1080",
		"./s":        "./s",
		"":           "",
		"1080:db:80": "",
		"/s:1":       "",
	} {
		spec, err := parseSpec(Dynamic, s)
		if spec.Listen.Address != want || (err != nil) != (want == "") {
			t.Errorf("%q gave %v, %v; want %q", s, spec, err, want)
		}
	}
}
