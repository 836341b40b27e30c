//go:build unix

package local

import (
	"cmp"
	"os"
	"os/user"
	"strconv"
	"strings"

	"github.com/awf/awf/envs"
)

// describeAccount fills in the user, the directories and the shell. It prefers variables to the
// user database, which a static binary can read only in part: it does not see LDAP users.
func describeAccount(info *envs.Info) {
	info.UID = uint32(os.Geteuid())
	info.User = cmp.Or(info.Getenv("USER"), info.Getenv("LOGNAME"))
	info.Home = info.Getenv("HOME")
	if info.User == "" || info.Home == "" {
		account, err := user.Current()
		if err != nil {
			account = &user.User{Username: strconv.Itoa(os.Getuid())}
		}
		info.User = cmp.Or(info.User, account.Username)
		info.Home = cmp.Or(info.Home, account.HomeDir, "/")
	}
	info.Shell = cmp.Or(info.Getenv("SHELL"), "/bin/sh")
	info.TempDir = cmp.Or(strings.TrimRight(info.Getenv("TMPDIR"), "/"), "/tmp")

	// A process whose directory was deleted can still work with absolute paths.
	cwd, _ := os.Getwd()
	info.Dir = cmp.Or(cwd, info.Home)
}
