package sshconfig

import (
	"testing"

	"github.com/awf/awf/internal/testkit/testhost"
)

func TestForwards(t *testing.T) {
	testhost.Need(t, "ssh")
	config := configFile(t, `LocalForward 8080 db:80
		LocalForward *:8081 [::1]:80
		LocalForward "/a b" "/c d"
		LocalForward 8082 /run/s
		RemoteForward "/e f" db:1
		RemoteForward 9000
		DynamicForward [::1]:1080
	`)
	h := resolve(t, "", "web", Flags{ConfigFile: config})
	equal(t, "local", h.LocalForwards(), []string{"8080:[db]:80", "[*]:8081:[::1]:80", "/a b:/c d", "8082:/run/s"})
	equal(t, "remote", h.RemoteForwards(), []string{"/e f:[db]:1"})
	equal(t, "dynamic", h.DynamicForwards(), []string{"[::1]:1080"})
	equal(t, "left out", h.LeftOutByOpenSSH(), []string{"RemoteForward"})

	h = resolve(t, "", "web", Flags{ConfigFile: config, Options: []string{"ClearAllForwardings=yes"}})
	equal(t, "after ClearAllForwardings", len(h.LocalForwards()), 0)
}
