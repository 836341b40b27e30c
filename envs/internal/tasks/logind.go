//go:build unix

package tasks

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/awf/awf/envs"
)

// LogoutWarning returns a warning if systemd-logind, as configured under root,
// will kill the processes of this login when it ends; otherwise "".
func LogoutWarning(root fs.FS, info envs.Info) string {
	if info.Getenv("XDG_SESSION_ID") == "" {
		return ""
	}
	dropIns, _ := fs.Glob(root, "etc/systemd/logind.conf.d/*.conf") // the pattern is valid
	vendors, _ := fs.Glob(root, "usr/lib/systemd/logind.conf.d/*.conf")
	dropIns = append(vendors, dropIns...)
	slices.SortStableFunc(dropIns, func(a, b string) int { return strings.Compare(path.Base(a), path.Base(b)) })

	settings := map[string]string{"KillExcludeUsers": "root"}
	files := append([]string{"usr/lib/systemd/logind.conf", "etc/systemd/logind.conf"}, dropIns...)
	for _, file := range files {
		content, _ := fs.ReadFile(root, file) // most do not exist
		for line := range strings.Lines(string(content)) {
			name, value, _ := strings.Cut(line, "=")
			settings[strings.TrimSpace(name)] = strings.TrimSpace(value)
		}
	}
	kills, set := settings["KillUserProcesses"]
	if !set {
		kills = settings["#KillUserProcesses"] // The stock file shows the built-in default in a comment.
	}
	applies := slices.Contains([]string{"yes", "true", "on", "1"}, strings.ToLower(kills))
	if only := strings.Fields(settings["KillOnlyUsers"]); len(only) > 0 {
		applies = slices.Contains(only, info.User)
	}
	if !applies || slices.Contains(strings.Fields(settings["KillExcludeUsers"]), info.User) {
		return ""
	}
	return "systemd-logind will kill this task at logout (KillUserProcesses); have " +
		info.User + " added to KillExcludeUsers in /etc/systemd/logind.conf"
}
