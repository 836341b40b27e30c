package local

import (
	"cmp"
	"os"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/hostpath"
)

// describeAccount fills in the user, the directories and the shell.
func describeAccount(info *envs.Info) {
	setting := func(name string) string { return cmp.Or(info.Getenv(name), os.Getenv(name)) }
	info.User = setting("USERNAME")
	info.Home = hostpath.Windows.Clean(cmp.Or(setting("USERPROFILE"), `C:\`))
	info.TempDir = hostpath.Windows.Clean(cmp.Or(info.Getenv("TMP"), info.Getenv("TEMP"), os.TempDir()))
	info.Shell = hostpath.Windows.Clean(findShell(info.Getenv("PATH"), setting("ProgramFiles")))

	cwd, _ := os.Getwd() // Without one, absolute paths still work.
	info.Dir = hostpath.Windows.Clean(cmp.Or(cwd, info.Home))
}
