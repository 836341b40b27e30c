package bootstrap

import (
	"errors"
	"fmt"
	"strings"

	"github.com/awf/awf/internal/hint"
)

// platform translates the output of "uname -sm" to GOOS and GOARCH.
func platform(uname string) (goos, goarch string, err error) {
	system, machine, _ := strings.Cut(uname, " ")
	switch {
	case system == "":
		return "", "", errors.New("cannot tell the host's platform: uname printed nothing")
	case strings.Contains(system, "_NT"):
		return "", "", errWindowsShell
	case system != "Linux" && system != "Darwin" && system != "FreeBSD":
		return "", "", hint.With(fmt.Errorf("the host's system, %q, is not supported", system),
			"awf works on Linux, macOS, FreeBSD and Windows")
	}
	switch machine {
	case "x86_64", "amd64":
		goarch = "amd64"
	case "aarch64", "arm64":
		goarch = "arm64"
	case "arm", "armv6l", "armv7l", "armv8l":
		goarch = "arm"
	case "i386", "i586", "i686":
		goarch = "386"
	case "loongarch64":
		goarch = "loong64"
	case "riscv64":
		goarch = machine
	default:
		return "", "", fmt.Errorf("the host's CPU, %q, is not supported", machine)
	}
	return strings.ToLower(system), goarch, nil
}
