package envs

import (
	"cmp"

	"github.com/awf/awf/envs/internal/hostpath"
)

// Abs returns p as a clean absolute path in env. It is lexical: it follows no
// link and costs no round trip.
func Abs(env ExecutionEnv, p string) string {
	info := env.Info()
	style := hostpath.Of(info.OS)
	return style.Clean(style.Resolve(info.Home, info.Dir, cmp.Or(p, ".")))
}

// Join joins path elements lexically, with slashes. On Windows it also reads a
// backslash as one, and never leaves the root of a drive.
func Join(env ExecutionEnv, elem ...string) string { return styleOf(env).Join(elem...) }

// styleOf returns how the machine behind env writes paths. It is POSIX for what is only a part of an environment.
func styleOf(env Trees) hostpath.Style {
	if whole, ok := env.(ExecutionEnv); ok {
		return hostpath.Of(whole.Info().OS)
	}
	return hostpath.POSIX
}
