package envs_test

import (
	"bytes"
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/testenv"
	"github.com/awf/awf/internal/testkit/expect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var must = expect.NoError

func at(env envs.ExecutionEnv, path string) envs.Location { return envs.Location{Env: env, Path: path} }

// metered is a link that counts what is sent, and is cut past a limit.
type metered struct {
	net.Conn
	sent  atomic.Int64
	limit int64
}

func (m *metered) Write(p []byte) (int, error) {
	if m.sent.Add(int64(len(p))) > m.limit {
		m.Close()
	}
	return m.Conn.Write(p)
}

func largeFile(t *testing.T, env envs.ExecutionEnv, path string) []byte {
	content := make([]byte, 24<<20+7)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	must(t, envs.WriteFile(t.Context(), env, path, content))
	return content
}

func TestCutCopyKeepsTheOldFileAndResumes(t *testing.T) {
	here, there := testenv.Local(t), testenv.Local(t)
	content := largeFile(t, here, "big")
	must(t, envs.WriteFile(t.Context(), there, "big", []byte("old")))
	attempt := func(limit int64) (sent int64, err error) {
		t.Run("", func(t *testing.T) { // The end of a subtest waits for its worker.
			link := &metered{Conn: testenv.Serve(t, there), limit: limit}
			_, err = envs.Copy(t.Context(), at(here, "big"), at(testenv.Connect(t, link), "big"), envs.CopyOptions{})
			sent = link.sent.Load()
		})
		return sent, err
	}
	if _, err := attempt(20 << 20); envs.KindOf(err) != envs.ErrConnectionLost {
		t.Fatalf("got %v", err)
	}
	if got, _ := envs.ReadText(t.Context(), there, "big"); got != "old" {
		t.Fatalf("the file holds %.10q", got)
	}
	sent, err := attempt(1 << 40)
	must(t, err)
	got, _ := envs.ReadFile(t.Context(), there, "big")
	entries, _ := envs.List(t.Context(), there, ".")
	if sent > 12<<20 || !bytes.Equal(got, content) || len(entries) != 1 {
		t.Errorf("resuming sent %d bytes, and left %d bytes in %d files", sent, len(got), len(entries))
	}
}

// twoFaced lists one tree and packs another.
type twoFaced struct {
	envs.ExecutionEnv
	packed string
}

func (f twoFaced) Pack(ctx context.Context, _ string, w io.Writer, _ envs.PackOptions) error {
	return f.ExecutionEnv.Pack(ctx, f.packed, w, envs.PackOptions{})
}

func TestPlantedLinksDoNotLeadALargeFileAstray(t *testing.T) {
	source, here, outside := testenv.Local(t), testenv.Local(t), t.TempDir()
	largeFile(t, source, "listed/dir/big")
	largeFile(t, source, "listed/top")
	must(t, source.Mkdir(t.Context(), "packed", envs.MkdirOptions{}))
	must(t, source.Symlink(t.Context(), outside, "packed/dir"))
	id := crc32.ChecksumIEEE([]byte(source.Info().Hostname + ":" + envs.Abs(source, "listed/top")))
	must(t, source.Symlink(t.Context(), outside+"/file", fmt.Sprintf("packed/.top.%08x.awf-partial", id)))

	lying := twoFaced{ExecutionEnv: source, packed: "packed"}
	report, _ := envs.Copy(t.Context(), at(lying, "listed"), at(here, "dst"), envs.CopyOptions{})
	if strays, _ := os.ReadDir(outside); len(strays) > 0 || report.Failed != 1 {
		t.Errorf("%v landed outside; %+v", strays, report)
	}
}

// growing appends to each file that is looked at, as a running program does to its log.
type growing struct{ envs.ExecutionEnv }

func (g growing) Stat(ctx context.Context, path string, opts envs.StatOptions) (envs.FileInfo, error) {
	info, _ := g.ExecutionEnv.Stat(ctx, path, opts)
	return info, envs.AppendFile(ctx, g.ExecutionEnv, path, []byte("more"))
}

func TestGrowingFileIsCopied(t *testing.T) {
	env := testenv.Local(t)
	content := largeFile(t, env, "log")
	_, err := envs.Copy(t.Context(), at(growing{env}, "log"), at(env, "copy"), envs.CopyOptions{})
	if got, _ := envs.ReadFile(t.Context(), env, "copy"); !bytes.HasPrefix(got, content) || err != nil {
		t.Errorf("got %d of %d bytes, %v", len(got), len(content), err)
	}
}
