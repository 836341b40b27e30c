package copylist

import (
	"fmt"
	"strings"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/internal/text"
)

// dirName returns the name of the directory that gets a target's files. It is one element of a path,
// and depends on nothing but the target, so that trying a few targets again finds the same directories.
func dirName(target string) string {
	var name strings.Builder
	for i, b := range []byte(strings.TrimPrefix(target, "ssh://")) {
		if b == '%' || b == '/' || b == '\\' || b < ' ' || b == '.' && i == 0 {
			fmt.Fprintf(&name, "%%%02X", b)
		} else {
			name.WriteByte(b)
		}
	}
	return name.String()
}

// checkDirNames returns a usage error if two targets would share a directory, even if only
// on a file system that ignores letter case.
func checkDirNames(targets []string) error {
	owners := map[string]string{}
	for _, target := range targets {
		folded := text.FoldName(dirName(target))
		if owner, taken := owners[folded]; taken {
			return cli.Usagef("%q and %q would share a directory; copy from one of them to another DST", owner, target)
		}
		owners[folded] = target
	}
	return nil
}
