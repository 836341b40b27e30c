package envs

import (
	"path"
	"strings"
)

// Abs returns p as a clean absolute path in env. It is lexical: it follows no
// link and costs no round trip.
func Abs(env ExecutionEnv, p string) string {
	info := env.Info()
	switch {
	case p == "~" || strings.HasPrefix(p, "~/"):
		return path.Join(info.Home, p[1:])
	case path.IsAbs(p):
		return path.Clean(p)
	}
	return path.Join(info.Dir, p)
}

// Join joins path elements lexically. It takes the environment because the
// separator is that machine's; every supported one uses a slash.
func Join(_ ExecutionEnv, elem ...string) string { return path.Join(elem...) }
