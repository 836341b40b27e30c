package connection

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/awf/awf"
	"github.com/awf/awf/envs"
)

func TestLookingForAMissingProgramShowsTheLoginWarning(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("SHELL", "/bin/sh")
	if err := os.WriteFile(filepath.Join(home, ".profile"), []byte("exit 9\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	env, err := awf.Open(t.Context(), "local", awf.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer env.Close()

	var stderr strings.Builder
	err = explainMissing(t.Context(), env, envs.Command{Argv: []string{"absent"}}, envs.ErrNotFound, &stderr)
	if envs.KindOf(err) != envs.ErrNotFound || !strings.HasPrefix(stderr.String(), "awf: warning: the login shell") {
		t.Errorf("got %v, with %q on stderr", err, stderr.String())
	}
}
