package ignore

import (
	"cmp"
	"path"
	"strings"

	"github.com/awf/awf/envs/internal/hostpath"
)

// GlobalFile returns the path of a user's own ignore file: core.excludesFile from
// their git configuration, whose includes are not followed, or else git's default.
// configHome is the value of XDG_CONFIG_HOME.
func GlobalFile(home, configHome string, read func(absPath string) ([]byte, error)) string {
	configHome = cmp.Or(configHome, path.Join(home, ".config"))
	file := path.Join(configHome, "git/ignore")
	for _, config := range []string{path.Join(configHome, "git/config"), path.Join(home, ".gitconfig")} {
		if content, err := read(config); err == nil {
			file = excludesFile(string(content), file)
		}
	}
	style := hostpath.OfAbs(home)
	file = style.Normalize(file)
	if rest, ok := strings.CutPrefix(file, "~/"); ok {
		return path.Join(home, rest)
	}
	if !style.IsAbs(file) {
		return ""
	}
	return file
}

// excludesFile returns the last value of core.excludesFile in config, or fallback.
func excludesFile(config, fallback string) string {
	file, section := fallback, ""
	for line := range strings.Lines(strings.TrimPrefix(config, byteOrderMark)) {
		if header, ok := strings.CutPrefix(strings.TrimSpace(line), "["); ok {
			section, line, _ = strings.Cut(header, "]")
		}
		key, value, _ := strings.Cut(line, "=")
		if !strings.EqualFold(section, "core") || !strings.EqualFold(strings.TrimSpace(key), "excludesFile") {
			continue
		}
		if quoted, ok := strings.CutPrefix(strings.TrimSpace(value), `"`); ok {
			file, _, _ = strings.Cut(quoted, `"`)
		} else {
			file = strings.TrimSpace(value[:strings.IndexAny(value+"#", "#;")])
		}
	}
	return file
}
