package envtest

import (
	"context"
	"io"
	"io/fs"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/awf/awf/envs"
)

var fileCases = []testCase{
	statKnowsEveryKind,
	namesAreBytes,
	errorsHaveKinds,
	permissionsAreEnforced,
	readTakesRangesAndLimits,
	readTakesLines,
	readRefusesOtherFiles,
	readGetsProcFilesWhole,
	readStopsWithItsCaller,
	listIsSortedWithMetadata,
	readDirPagesAndStops,
	mkdirMakesParentsWhenAsked,
	removeNeverFollowsLinks,
	renameReplaces,
}

func statKnowsEveryKind(f *fixture) {
	f.skipOnWindows(noFIFOs)
	f.sh("printf 12345 >file; chmod 640 file; TZ=UTC touch -t 200102030405.06 file")
	f.sh("mkdir dir; mkfifo fifo; ln -s file link; ln -s nowhere dangling")
	file := f.stat("file")
	file.UID, file.GID = 0, 0
	equal(f, file.ID != f.stat(".").ID, true)
	equal(f, file, envs.FileInfo{Name: "file", Size: 5, Mode: 0o640, ID: f.stat("./file").ID,
		ModTime: time.Date(2001, 2, 3, 4, 5, 6, 0, time.UTC)})
	for path, kind := range map[string]envs.FileKind{
		"file": envs.KindFile, "dir": envs.KindDir, "fifo": envs.KindFIFO, "link": envs.KindSymlink,
		"/dev/null": envs.KindDevice,
	} {
		equal(f, f.stat(path).Kind(), kind)
	}
	equal(f, f.stat("link").Target, "file")
	followed, err := f.env.Stat(f.ctx, "link", envs.StatOptions{Follow: true})
	f.ok(err)
	equal(f, followed.Size, 5)
	f.fails(errOf(f.env.Stat(f.ctx, "dangling", envs.StatOptions{Follow: true})), envs.ErrNotFound)
	equal(f, []bool{f.exists("dangling"), f.exists("nowhere"), f.exists("file/below")}, []bool{true, false, false})
}

// oddNames returns file names that tend to break tools.
func (f *fixture) oddNames() []string {
	if f.onWindows() {
		return []string{" lead", "-rf", "it's %x% $y [^&]", strings.Repeat("n", 255), "日本"}
	}
	names := []string{" lead", "-rf", "new\nline", `back\slash`, "it's \"x\" $y *", "日本", "\x1b[31m",
		strings.Repeat("n", 255)}
	if f.env.Info().OS != "darwin" { // whose file systems insist on UTF-8
		names = append(names, "\xff\xfe")
	}
	slices.Sort(names)
	return names
}

func namesAreBytes(f *fixture) {
	for _, name := range f.oddNames() {
		f.write(name, name)
		equal(f, f.read(name), name)
		equal(f, f.stat(name).Name, name)
	}
	equal(f, f.names("."), f.oddNames())
}

func errorsHaveKinds(f *fixture) {
	f.write("dir/file", "")
	_, err := envs.ReadFile(f.ctx, f.env, "missing")
	f.fails(err, envs.ErrNotFound, fs.ErrNotExist)
	f.contains(err.Error(), "read "+f.dir+"/missing: ")
	f.fails(f.env.Mkdir(f.ctx, "dir", envs.MkdirOptions{}), envs.ErrExists, fs.ErrExist)
	f.fails(errOf(envs.List(f.ctx, f.env, "dir/file")), envs.ErrNotDirectory)
	f.fails(envs.WriteFile(f.ctx, f.env, "dir/file/below", nil), envs.ErrNotDirectory)
	f.fails(errOf(envs.ReadFile(f.ctx, f.env, "dir")), envs.ErrIsDirectory)
	f.fails(envs.WriteFile(f.ctx, f.env, "dir", nil), envs.ErrIsDirectory)
	f.fails(envs.WriteFile(f.ctx, f.env, "new/", nil), envs.ErrIsDirectory)
	f.fails(f.env.Remove(f.ctx, "dir", envs.RemoveOptions{}), envs.ErrNotEmpty, fs.ErrExist)
	if !f.onWindows() {
		equal(f, err.Error(), "read "+f.dir+"/missing: no such file or directory")
		f.sh("ln -s loop loop")
		f.fails(envs.WriteFile(f.ctx, f.env, "loop", nil), envs.ErrInvalid)
	}
}

func permissionsAreEnforced(f *fixture) {
	f.skipOnWindows(noModes)
	f.sh("echo old >readonly; chmod 444 readonly; touch secret; chmod 0 secret; mkdir closed; chmod 555 closed")
	if f.isRoot() {
		f.write("readonly", "new")
		equal(f, f.perm("readonly"), 0o444)
		return
	}
	f.fails(errOf(envs.ReadFile(f.ctx, f.env, "secret")), envs.ErrPermissionDenied, fs.ErrPermission)
	f.fails(envs.WriteFile(f.ctx, f.env, "readonly", nil), envs.ErrPermissionDenied)
	f.fails(envs.WriteFile(f.ctx, f.env, "closed/new", nil), envs.ErrPermissionDenied)
	equal(f, f.read("readonly"), "old\n")
}

func readTakesRangesAndLimits(f *fixture) {
	f.write("file", "0123456789")
	for opts, want := range map[envs.ReadOptions]string{
		{Offset: 7}: "789", {Offset: 2, Length: 3}: "234", {Offset: 20}: "", {Length: 99}: "0123456789",
		{Limit: 10}: "0123456789", {Length: 4, Limit: 4}: "0123",
	} {
		var got strings.Builder
		n, err := f.env.Read(f.ctx, "file", &got, opts)
		f.ok(err)
		equal(f, got.String(), want)
		equal(f, n, int64(len(want)))
	}
	f.fails(errOf(f.env.Read(f.ctx, "file", failingWriter, envs.ReadOptions{Limit: 9})), envs.ErrTooLarge)
	f.fails(errOf(f.env.Read(f.ctx, "file", io.Discard, envs.ReadOptions{Offset: -1})), envs.ErrInvalid)
	f.ok(f.env.Write(f.ctx, "sparse", strings.NewReader("x"), envs.WriteOptions{How: envs.WriteAt, Offset: 256 << 20}))
	f.fails(errOf(envs.ReadFile(f.ctx, f.env, "sparse")), envs.ErrTooLarge)
}

func readTakesLines(f *fixture) {
	long := strings.Repeat("x", 100_000) + "\n"
	f.write("file", "one\n"+long+"three\r\nfour")
	for opts, want := range map[envs.ReadOptions]string{
		{Lines: 1}:                         "one\n",
		{SkipLines: 1, Lines: 1}:           long,
		{SkipLines: 2}:                     "three\r\nfour",
		{SkipLines: 2, Lines: 1, Limit: 7}: "three\r\n",
		{SkipLines: 2, Lines: 1, Offset: 2, Length: 2}: "re",
		{SkipLines: 2, Lines: 1, Offset: 7}:            "",
		{SkipLines: 3, Lines: math.MaxInt64}:           "four",
		{SkipLines: 4}:                                 "",
	} {
		var got strings.Builder
		f.ok(errOf(f.env.Read(f.ctx, "file", &got, opts)))
		equal(f, got.String(), want)
	}
	f.fails(errOf(f.env.Read(f.ctx, "file", io.Discard, envs.ReadOptions{Lines: 2, Limit: 9})), envs.ErrTooLarge)
	f.fails(errOf(f.env.Read(f.ctx, "file", io.Discard, envs.ReadOptions{SkipLines: -1})), envs.ErrInvalid)
}

func readRefusesOtherFiles(f *fixture) {
	f.skipOnWindows(noFIFOs)
	f.sh("mkfifo fifo")
	f.fails(errOf(envs.ReadFile(f.ctx, f.env, "fifo")), envs.ErrInvalid)
	f.fails(errOf(envs.ReadFile(f.ctx, f.env, "/dev/zero")), envs.ErrInvalid)
	f.fails(envs.WriteFile(f.ctx, f.env, "fifo", nil), envs.ErrInvalid)
	f.fails(envs.AppendFile(f.ctx, f.env, "fifo", nil), envs.ErrInvalid)
	f.fails(errOf(envs.List(f.ctx, f.env, "fifo")), envs.ErrNotDirectory)
}

func readGetsProcFilesWhole(f *fixture) {
	if f.env.Info().OS != "linux" {
		f.Skip("only Linux has /proc")
	}
	equal(f, f.stat("/proc/version").Size, 0)
	equal(f, f.read("/proc/version"), f.sh("cat /proc/version")+"\n")
	f.fails(errOf(f.env.Read(f.ctx, "/proc/version", io.Discard, envs.ReadOptions{Limit: 5})), envs.ErrTooLarge)
}

func readStopsWithItsCaller(f *fixture) {
	f.write("file", noise(1<<20))
	f.fails(errOf(f.env.Read(f.ctx, "file", failingWriter, envs.ReadOptions{})), envs.ErrCallback, errCaller)
	ctx, cancel := context.WithCancel(f.ctx)
	defer cancel()
	cancelling := writerFunc(func(p []byte) (int, error) { cancel(); return len(p), nil })
	f.fails(errOf(f.env.Read(ctx, "file", cancelling, envs.ReadOptions{})), envs.ErrAborted)
}

func listIsSortedWithMetadata(f *fixture) {
	f.sh("printf abc >c; mkdir a; ln -s c b; touch .hidden")
	entries, err := envs.List(f.ctx, f.env, ".")
	f.ok(err)
	equal(f, entries, []envs.FileInfo{f.stat(".hidden"), f.stat("a"), f.stat("b"), f.stat("c")})
	equal(f, f.names("a"), nil)
}

func readDirPagesAndStops(f *fixture) {
	f.sh(`i=0; while [ $i -lt 1500 ]; do : >$i; i=$((i+1)); done`)
	equal(f, len(slices.Compact(f.names("."))), 1500)
	seen := 0
	for _, err := range f.env.ReadDir(f.ctx, ".") {
		f.ok(err)
		seen++
		if seen == 3 {
			break
		}
	}
	// Entries that vanish meanwhile are no error.
	for _, err := range f.env.ReadDir(f.ctx, ".") {
		f.ok(err)
		seen++
		if seen == 4 {
			f.sh("rm -f ./*")
		}
	}
}

func mkdirMakesParentsWhenAsked(f *fixture) {
	f.fails(f.env.Mkdir(f.ctx, "a/b", envs.MkdirOptions{}), envs.ErrNotFound)
	f.ok(f.env.Mkdir(f.ctx, "a/b/", envs.MkdirOptions{Recursive: true, Mode: 0o733}))
	f.ok(f.env.Mkdir(f.ctx, "a/b", envs.MkdirOptions{Recursive: true, Mode: 0o700}))
	f.hasPerm("a/b", 0o733)
	f.write("file", "")
	f.fails(f.env.Mkdir(f.ctx, "file", envs.MkdirOptions{Recursive: true}), envs.ErrExists)
}

func removeNeverFollowsLinks(f *fixture) {
	f.skipOnWindows(noLinks)
	f.write("kept/file", "")
	f.sh("ln -s kept link; mkdir -p tree/sub; ln -s ../../kept tree/sub/link")
	recursive := envs.RemoveOptions{Recursive: true}
	f.ok(f.env.Remove(f.ctx, "link/", recursive))
	f.ok(f.env.Remove(f.ctx, "tree", recursive))
	f.fails(f.env.Remove(f.ctx, "tree", recursive), envs.ErrNotFound)
	f.ok(f.env.Remove(f.ctx, "tree", envs.RemoveOptions{MissingOK: true}))
	for _, path := range []string{"", ".", "kept/.."} {
		f.fails(f.env.Remove(f.ctx, path, recursive), envs.ErrInvalid)
	}
	equal(f, f.sh("find . | sort"), ".\n./kept\n./kept/file")
}

func renameReplaces(f *fixture) {
	f.write("a", "first")
	f.write("b", "second")
	f.ok(f.env.Rename(f.ctx, "a", "b"))
	equal(f, f.names("."), []string{"b"})
	equal(f, f.read("b"), "first")
	f.fails(f.env.Rename(f.ctx, "a", "c"), envs.ErrNotFound)
	f.fails(f.env.Rename(f.ctx, "b", ""), envs.ErrInvalid)
}
