package web

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"strings"
)

// Proxy returns the proxy for target, or nil, by the variables that curl reads, in
// either case. x/net's httpproxy would add 300 KB of Unicode tables to the worker.
func Proxy(target *url.URL, getenv func(string) string) (*url.URL, error) {
	get := func(name string) string { return cmp.Or(getenv(name), getenv(strings.ToUpper(name))) }
	proxy := cmp.Or(get(target.Scheme+"_proxy"), get("all_proxy"))
	exempt := append(strings.Split(strings.ToLower(get("no_proxy")), ","), "localhost", "127.0.0.0/8", "::1")
	if proxy == "" {
		return nil, nil
	}
	for _, entry := range exempt {
		if covers(strings.TrimSpace(entry), target) {
			return nil, nil
		}
	}

	if !strings.Contains(proxy, "://") {
		proxy = "http://" + proxy
	}
	parsed, err := url.Parse(proxy)
	if err != nil {
		// The parser's error would quote the value, which may hold a password.
		return nil, errors.New("the machine's proxy variable is not a URL")
	}
	return parsed, nil
}

// covers reports whether an entry of no_proxy is "*", a network that holds target, or
// its address or domain, with no port or with its port.
func covers(entry string, target *url.URL) bool {
	host := strings.ToLower(target.Hostname())
	address, _ := netip.ParseAddr(host)
	if network, err := netip.ParsePrefix(entry); err == nil {
		return network.Contains(address.Unmap())
	}
	if name, port, err := net.SplitHostPort(entry); err == nil {
		defaultPorts := map[string]string{"http": "80", "https": "443"}
		if port != cmp.Or(target.Port(), defaultPorts[target.Scheme]) {
			return false
		}
		entry = name
	}
	if exact, err := netip.ParseAddr(entry); err == nil {
		return exact == address
	}
	domain := strings.TrimLeft(entry, "*.")
	return entry == "*" || domain != "" && !address.IsValid() && strings.HasSuffix("."+host, "."+domain)
}
