package web

import (
	"fmt"
	"net/url"
	"testing"
)

func TestProxy(t *testing.T) {
	variables := map[string]string{
		"HTTPS_PROXY": "secure:3128", "all_proxy": "socks5://rest",
		"no_proxy": "Corp.example, .lab,,10.0.0.0/8,192.0.2.1,one.example:8080,[fd00::1]:443",
	}
	const secure, rest, direct = "http://secure:3128", "socks5://rest", "<nil>"
	for target, want := range map[string]string{
		"https://example.com": secure, "http://example.com": rest, "http://notcorp.example": rest,
		"http://CORP.example": direct, "http://a.corp.example": direct, "http://lab": direct, "http://a.lab": direct,
		"http://10.1.2.3": direct, "http://192.0.2.1:81": direct, "http://192.0.2.11": rest,
		"http://one.example:8080": direct, "http://one.example": rest,
		"https://[fd00::1]": direct, "http://[fd00::1]": rest,
		"http://localhost": direct, "http://127.0.0.2": direct, "http://[::1]:80": direct,
	} {
		parsed, err := url.Parse(target)
		if err != nil {
			t.Fatal(err)
		}
		got, err := Proxy(parsed, func(name string) string { return variables[name] })
		if err != nil || fmt.Sprint(got) != want {
			t.Errorf("%s goes through %v (%v), want %s", target, got, err, want)
		}
	}
}
