package targets

import (
	"strings"
	"testing"

	"github.com/awf/awf/internal/hint"
)

func TestEmptyFileOfFailuresIsExplained(t *testing.T) {
	for _, c := range []struct {
		content, group string
		explained      bool
	}{
		{content: Format(nil), explained: true},
		{content: "\ufeff\r\n", explained: true},
		{content: "[web]\n[db]\ndb1\n", group: ":web"},
	} {
		inDirWith(t, map[string]string{"retry.txt": c.content})
		_, err := Hosts("@retry.txt" + c.group)
		advice := hint.Of(err)
		explained := strings.Contains(advice, "retry.txt") && strings.Contains(advice, "--failed-to")
		if err == nil || explained != c.explained {
			t.Errorf("%q: got %v, with the hint %q", c.content, err, advice)
		}
		checkList(t, "a,@retry.txt"+c.group, "a")
	}
}
