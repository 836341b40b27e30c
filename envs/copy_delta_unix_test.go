//go:build unix

package envs_test

import (
	"os"
	"syscall"
	"testing"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/testenv"
)

func TestHolesStayHolesOverAnOldVersion(t *testing.T) {
	here, there := testenv.Local(t), testenv.Remote(t)
	makeSparse(t, envs.Abs(here, "file"), "start", deltaSize)
	must(t, os.WriteFile(envs.Abs(there, "file"), make([]byte, deltaSize), 0o644))
	_, err := envs.Copy(t.Context(), at(here, "file"), at(there, "file"), envs.CopyOptions{})
	must(t, err)
	var source, copied syscall.Stat_t
	must(t, syscall.Stat(envs.Abs(here, "file"), &source))
	must(t, syscall.Stat(envs.Abs(there, "file"), &copied))
	if copied.Size != deltaSize || copied.Blocks > source.Blocks+1024 {
		t.Errorf("the copy has %d bytes in %d blocks, and its source %d blocks",
			copied.Size, copied.Blocks, source.Blocks)
	}
}
