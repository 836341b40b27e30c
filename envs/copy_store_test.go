package envs_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/copying"
	"github.com/awf/awf/envs/internal/partial"
	"github.com/awf/awf/envs/internal/testenv"
	"github.com/awf/awf/envs/internal/testenv/foldfs"
)

const smallSize, largeSize = 4 << 20, 17 << 20

func noise(seed byte, size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(content)
	return content
}

func makeSparse(t *testing.T, file, start string, size int64) {
	t.Helper()
	must(t, os.MkdirAll(path.Dir(file), 0o755))
	must(t, os.WriteFile(file, []byte(start), 0o644))
	must(t, os.Truncate(file, size))
}

// meddling calls meddle in the midst of reading content, when some of it has been sent.
type meddling struct {
	envs.ExecutionEnv
	meddle func()
}

type meddlingWriter struct {
	io.Writer
	meddle func()
}

func (m meddlingWriter) Write(p []byte) (int, error) {
	if len(p) > 4<<10 {
		m.meddle()
	}
	return m.Writer.Write(p)
}

func (m meddling) Pack(ctx context.Context, root string, w io.Writer, opts envs.PackOptions) error {
	return m.ExecutionEnv.Pack(ctx, root, meddlingWriter{w, m.meddle}, opts)
}

func (m meddling) CopyCalls() copying.Calls[envs.Condition, envs.Stored] {
	return meddlingCalls{m.ExecutionEnv.CopyCalls(), m.meddle}
}

type meddlingCalls struct {
	copying.Calls[envs.Condition, envs.Stored]
	meddle func()
}

func (m meddlingCalls) ReadSpans(ctx context.Context, file string, w io.Writer, query partial.Query) error {
	return m.Calls.ReadSpans(ctx, file, meddlingWriter{w, m.meddle}, query)
}

// early calls meddle between the listing and the reading of content.
type early meddling

func (e early) Pack(ctx context.Context, root string, w io.Writer, opts envs.PackOptions) error {
	e.meddle()
	return e.ExecutionEnv.Pack(ctx, root, w, opts)
}

func (e early) CopyCalls() copying.Calls[envs.Condition, envs.Stored] {
	e.meddle()
	return e.ExecutionEnv.CopyCalls()
}

func writeOver(file string, content []byte, offset int) error {
	f, err := os.OpenFile(file, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.WriteAt(content, int64(offset))
	return err
}

func TestChangingSourceIsCopiedWholeOrNotAtAll(t *testing.T) {
	for _, size := range []int{smallSize, largeSize} {
		if size == largeSize && testing.Short() {
			continue
		}
		old, longer := noise(1, size), noise(2, size+1<<20)
		for name, change := range map[string]func(file string) error{
			"renamed over": func(file string) error {
				if err := os.WriteFile(file+".new", longer, 0o644); err != nil {
					return err
				}
				return os.Rename(file+".new", file)
			},
			"rewritten longer":  func(file string) error { return os.WriteFile(file, longer, 0o644) },
			"rewritten shorter": func(file string) error { return os.WriteFile(file, longer[:size/2], 0o644) },
			"emptied":           func(file string) error { return os.Truncate(file, 0) },
			"overwritten":       func(file string) error { return writeOver(file, longer[:size], 0) },
			"grown":             func(file string) error { return writeOver(file, []byte("more"), size) },
		} {
			for _, midway := range []bool{false, true} {
				t.Run(fmt.Sprint(size, " ", name, " ", midway), func(t *testing.T) {
					env := testenv.Local(t)
					file := envs.Abs(env, "file")
					must(t, os.WriteFile(file, old, 0o644))
					var changeErr error
					meddle := sync.OnceFunc(func() { changeErr = change(file) })
					var source envs.ExecutionEnv = early{env, meddle}
					if midway {
						source = meddling{env, meddle}
					}

					_, err := envs.Copy(t.Context(), at(source, "file"), at(env, "out/copy"), envs.CopyOptions{})
					must(t, changeErr)
					if err != nil && midway && name != "grown" {
						left, _ := os.ReadDir(env.Info().Dir)
						if len(left) != 1 || !strings.Contains(err.Error(), "changed while") {
							t.Errorf("got %v, and %v is left", err, left)
						}
						return
					}
					must(t, err)
					now, _ := os.ReadFile(file)
					got, _ := os.ReadFile(envs.Abs(env, "out/copy"))
					if !bytes.Equal(got, old) && !bytes.Equal(got, now) {
						t.Errorf("the copy's %d bytes are neither the old file nor the new", len(got))
					}
				})
			}
		}
	}
}

// Each copy starts the next while it holds its own partial file.
func TestOverlappingCopiesOfOneFile(t *testing.T) {
	const limit = 8
	here, there := testenv.Local(t), testenv.Remote(t)
	makeSparse(t, envs.Abs(here, "big"), strings.Repeat("x", 8<<10), largeSize)
	var results [limit + 1]error
	var copyFrom func(i int)
	copyFrom = func(i int) {
		source := meddling{here, sync.OnceFunc(func() { copyFrom(i + 1) })}
		if i > 0 {
			// What the first has written so far must not spare this one all sending.
			must(t, writeOver(firstPartial(t, there), []byte("y"), 0))
		}
		_, results[i] = envs.Copy(t.Context(), at(source, "big"), at(there, "big"), envs.CopyOptions{})
	}
	copyFrom(0)

	for _, err := range results[:limit] {
		must(t, err)
	}
	if err := results[limit]; err == nil || !strings.Contains(err.Error(), "under way") {
		t.Errorf("one copy too many got %v", err)
	}
	want, _ := envs.ReadFile(t.Context(), here, "big")
	got, _ := envs.ReadFile(t.Context(), there, "big")
	left, _ := envs.List(t.Context(), there, ".")
	if !bytes.Equal(got, want) || len(left) != 1 {
		t.Errorf("got %d bytes, and %v", len(got), left)
	}
}

func firstPartial(t *testing.T, env envs.ExecutionEnv) string {
	found, err := filepath.Glob(envs.Abs(env, ".big.????????.awf-partial"))
	if len(found) != 1 {
		t.Fatalf("the partial files are %v: %v", found, err)
	}
	return found[0]
}

func TestHolesAreNotSentAndClearWhatACutCopyLeft(t *testing.T) {
	here, there := testenv.Local(t), testenv.Local(t)
	largeFile(t, here, "big")
	attempt := func(limit int64) (err error) {
		t.Run("", func(t *testing.T) { // The end of a subtest waits for its worker.
			link := &metered{Conn: testenv.Serve(t, there), limit: limit}
			_, err = envs.Copy(t.Context(), at(here, "big"), at(testenv.Connect(t, link), "big"), envs.CopyOptions{})
		})
		return err
	}
	if err := attempt(4 << 20); envs.KindOf(err) != envs.ErrConnectionLost {
		t.Fatalf("got %v", err)
	}
	makeSparse(t, envs.Abs(here, "big"), "start", largeSize)
	must(t, attempt(2<<20))
	want, _ := envs.ReadFile(t.Context(), here, "big")
	if got, _ := envs.ReadFile(t.Context(), there, "big"); !bytes.Equal(got, want) {
		t.Errorf("got %d other bytes", len(got))
	}
}

func TestCopyOntoAMountPoint(t *testing.T) {
	for _, size := range []int64{1 << 10, largeSize} {
		env := testenv.Local(t)
		makeSparse(t, envs.Abs(env, "src/file"), "new", size)
		backing, point := envs.Abs(env, "backing"), envs.Abs(env, "dst/file")
		makeSparse(t, backing, "old", 3)
		makeSparse(t, point, "", 0)
		out, err := exec.CommandContext(t.Context(), "mount", "--bind", backing, point).CombinedOutput()
		if err != nil {
			t.Skipf("cannot mount: %v: %s", err, out)
		}
		t.Cleanup(func() { must(t, exec.CommandContext(context.Background(), "umount", point).Run()) })

		for from, to := range map[string]string{"src": "dst", "src/file": "dst/file"} {
			makeSparse(t, backing, "old", 3)
			_, err := envs.Copy(t.Context(), at(env, from), at(env, to), envs.CopyOptions{})
			must(t, err)
			if got, _ := os.ReadFile(backing); int64(len(got)) != size || string(got[:3]) != "new" {
				t.Errorf("%s: got %d of %d bytes", from, len(got), size)
			}
		}
	}
}

type copyFunc func(context.Context, envs.Location, envs.Location, envs.CopyOptions) (envs.CopyReport, error)

func TestNamesThatTheDestinationTakesForOne(t *testing.T) {
	env := testenv.Local(t)
	makers := map[string]func(file string){
		"small": func(file string) { makeSparse(t, file, file, 1<<10) },
		"large": func(file string) { makeSparse(t, file, file, largeSize) },
		"dir":   func(file string) { makeSparse(t, file+"/inner", file, 1<<10) },
		"link":  func(file string) { must(t, os.Symlink(file, file)) },
	}
	folding := foldfs.Dir(t)
	for _, kinds := range [][2]string{
		{"small", "small"}, {"large", "small"}, {"small", "large"}, {"dir", "dir"}, {"link", "dir"}, {"dir", "link"},
	} {
		for i, names := range [][2]string{{"xt_DSCP.c", "xt_dscp.c"}, {"re\u0301sume\u0301", "r\u00e9sum\u00e9"}} {
			id := fmt.Sprint(kinds[0], kinds[1], i)
			src := envs.Abs(env, id)
			must(t, os.Mkdir(src, 0o755))
			makers[kinds[0]](src + "/" + names[0])
			if _, err := os.Lstat(src + "/" + names[1]); err == nil {
				t.Skip("the source folds names too")
			}
			makers[kinds[1]](src + "/" + names[1])
			_, err := envs.Copy(t.Context(), at(env, src), at(env, id+"-plain"), envs.CopyOptions{})
			must(t, err)

			dst := folding + "/" + id
			for _, send := range []copyFunc{envs.Copy, envs.Copy, envs.Sync} {
				report, err := send(t.Context(), at(env, src), at(env, dst), envs.CopyOptions{})
				text := fmt.Sprint(err)
				if report.Failed != 1 || !strings.Contains(text, names[0]) || !strings.Contains(text, names[1]) {
					t.Fatalf("%s: got %+v, %v", id, report, err)
				}
				if got := originOf(dst + "/" + names[0]); got != src+"/"+names[0] {
					t.Fatalf("%s: the destination holds %q", id, got)
				}
			}
		}
	}
}

// originOf returns the path that a link, a file or a directory's inner file holds.
func originOf(file string) string {
	if target, err := os.Readlink(file); err == nil {
		return target
	}
	content, err := os.ReadFile(file)
	if err != nil {
		content, _ = os.ReadFile(file + "/inner")
	}
	return string(bytes.TrimRight(content, "\x00"))
}
