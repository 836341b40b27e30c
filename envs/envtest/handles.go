package envtest

import (
	"context"
	"crypto/sha256"
	"io"
	"io/fs"
	"strings"
	"testing/fstest"
	"time"

	"github.com/awf/awf/envs"
)

var handleCases = []testCase{
	canonicalResolvesLinks,
	attributesAreAsInOS,
	tempNamesArePrivate,
	openFileReadsAndSeeks,
	openFileSurvivesARename,
	openRefusesOtherFiles,
	openFileEndsWithItsScope,
	linesSayIfTheyEnd,
	scanLinesFindsARange,
	hashIsWholeOrByBlocks,
	adapterIsAnFS,
}

func canonicalResolvesLinks(f *fixture) {
	f.skipOnWindows(noLinks)
	f.sh("mkdir -p a/b; ln -s a/b link; touch file")
	got, err := f.env.Canonical(f.ctx, "link/..")
	f.ok(err)
	equal(f, got, f.sh("cd a; pwd -P"))
	f.fails(errOf(f.env.Canonical(f.ctx, "link/missing")), envs.ErrNotFound)
	f.fails(errOf(f.env.Canonical(f.ctx, "file/below")), envs.ErrNotDirectory)
}

func attributesAreAsInOS(f *fixture) {
	f.skipOnWindows(noLinks)
	f.write("file", "0123456789")
	when := time.Date(2020, 2, 3, 4, 5, 6, 123456789, time.UTC)
	f.ok(f.env.Symlink(f.ctx, "file", "link"))
	f.ok(f.env.Truncate(f.ctx, "link", 4))
	f.ok(f.env.Chmod(f.ctx, "link", 0o750|fs.ModeSetuid))
	f.ok(f.env.Chtimes(f.ctx, "link", time.Time{}, when))
	f.ok(f.env.Flush(f.ctx, "file"))
	f.ok(f.env.Flush(f.ctx, "."))
	equal(f, f.read("file"), "0123")
	equal(f, f.perm("file"), 0o750|fs.ModeSetuid)
	equal(f, f.stat("file").ModTime, when)
	target, err := envs.ReadLink(f.ctx, f.env, "link")
	f.ok(err)
	equal(f, target, "file")
	f.fails(errOf(envs.ReadLink(f.ctx, f.env, "file")), envs.ErrInvalid)
	f.fails(f.env.Symlink(f.ctx, "other", "link"), envs.ErrExists)
	f.fails(f.env.Write(f.ctx, "link", strings.NewReader(""), envs.WriteOptions{How: envs.WriteNew}), envs.ErrExists)
}

func tempNamesArePrivate(f *fixture) {
	opts := envs.TempOptions{Dir: ".", Prefix: "pre", Suffix: ".x"}
	dir, err := envs.TempDir(f.ctx, f.env, opts)
	f.ok(err)
	file, err := envs.TempFile(f.ctx, f.env, opts)
	f.ok(err)
	equal(f, []envs.FileKind{f.stat(dir).Kind(), f.stat(file).Kind()}, []envs.FileKind{envs.KindDir, envs.KindFile})
	f.hasPerm(dir, 0o700)
	f.hasPerm(file, 0o600)
	equal(f, strings.HasPrefix(file, f.dir+"/pre") && strings.HasSuffix(file, ".x"), true)
	f.fails(errOf(envs.TempFile(f.ctx, f.env, envs.TempOptions{Prefix: "../"})), envs.ErrInvalid)
}

func (f *fixture) openFile(path string) envs.File {
	f.Helper()
	file, err := f.env.Open(f.ctx, path, envs.OpenOptions{})
	f.ok(err)
	return file
}

func openFileReadsAndSeeks(f *fixture) {
	content := noise(3 << 20)
	f.write("file", content)
	file := f.openFile("file")
	equal(f, f.readAll(file) == content, true)
	f.ok(errOf(file.Seek(-5, io.SeekEnd)))
	equal(f, f.readAll(file), content[len(content)-5:])
	f.ok(envs.AppendFile(f.ctx, f.env, "file", []byte("more")))
	equal(f, f.readAll(file), "more")

	part := make([]byte, 1<<20)
	f.ok(errOf(file.ReadAt(part, 77)))
	equal(f, string(part) == content[77:77+len(part)], true)
	n, err := file.ReadAt(part, 3<<20)
	equal(f, string(part[:n]), "more")
	equal(f, err, io.EOF)
	f.fails(errOf(file.ReadAt(part, -1)), envs.ErrInvalid)

	f.ok(file.Close())
	f.ok(file.Close())
	f.fails(errOf(file.Read(part)), envs.ErrAborted, fs.ErrClosed)
}

func openFileSurvivesARename(f *fixture) {
	f.skipOnWindows("Windows replaces an open file only on some versions and file systems")
	f.write("file", "first")
	file := f.openFile("file")
	f.write("file", "its replacement")
	info, err := file.Stat()
	f.ok(err)
	equal(f, info.Size, 5)
	equal(f, f.readAll(file), "first")
}

func openRefusesOtherFiles(f *fixture) {
	f.skipOnWindows(noFIFOs)
	f.sh("mkfifo fifo; touch file; ln -s file link")
	f.fails(errOf(f.env.Open(f.ctx, "fifo", envs.OpenOptions{})), envs.ErrInvalid)
	f.fails(errOf(f.env.Open(f.ctx, ".", envs.OpenOptions{})), envs.ErrIsDirectory)
	f.fails(errOf(f.env.Open(f.ctx, "link", envs.OpenOptions{NoFollow: true})), envs.ErrInvalid)
	f.ok(f.openFile("link").Close())
}

func openFileEndsWithItsScope(f *fixture) {
	f.write("file", noise(8<<20))
	ctx, cancel := context.WithCancel(f.ctx)
	scope := f.env.Scope("")
	for _, end := range []func(){cancel, func() { scope.Close() }} {
		file, err := scope.Open(ctx, "file", envs.OpenOptions{})
		f.ok(err)
		f.ok(errOf(io.CopyN(io.Discard, file, 200_000)))
		end()
		f.fails(errOf(file.Read(make([]byte, 1))), envs.ErrAborted)
		ctx = f.ctx
	}
}

func linesSayIfTheyEnd(f *fixture) {
	f.write("file", "a\r\n\nlast")
	lines, err := envs.ReadLines(f.ctx, f.env, "file", 0)
	f.ok(err)
	equal(f, lines, []envs.Line{{Text: "a\r", Terminated: true}, {Terminated: true}, {Text: "last"}})
	lines, err = envs.ReadLines(f.ctx, f.env, "file", 1)
	f.ok(err)
	equal(f, len(lines), 1)
	f.ok(f.env.Truncate(f.ctx, "file", 17<<20))
	f.fails(errOf(envs.ReadLines(f.ctx, f.env, "file", 0)), envs.ErrTooLarge)
}

func scanLinesFindsARange(f *fixture) {
	f.write("file", strings.Repeat("123456789\n", 100_000)+"end")
	for lines, want := range map[[2]int64][2]int64{
		{0, 1}: {0, 10}, {90_000, 90_002}: {900_000, 20}, {5, 5}: {50, 0}, {99_999, 200_000}: {999_990, 13},
		{100_001, 100_002}: {1_000_003, 0},
	} {
		got, err := f.env.ScanLines(f.ctx, "file", lines[0], lines[1])
		f.ok(err)
		equal(f, got, envs.LineRange{Lines: 100_001, Offset: want[0], Length: want[1]})
	}
	f.fails(errOf(f.env.ScanLines(f.ctx, "file", 2, 1)), envs.ErrInvalid)
}

func hashIsWholeOrByBlocks(f *fixture) {
	hash := func(content string, blockSize int64) []envs.Digest {
		f.write("file", content)
		digests, err := f.env.Hash(f.ctx, "file", envs.HashOptions{BlockSize: blockSize})
		f.ok(err)
		return digests
	}
	sum := func(s string) envs.Digest { return sha256.Sum256([]byte(s)) }
	equal(f, hash("abcde", 0), []envs.Digest{sum("abcde")})
	equal(f, hash("abcde", 2), []envs.Digest{sum("ab"), sum("cd"), sum("e")})
	equal(f, hash("abcd", 2), []envs.Digest{sum("ab"), sum("cd")})
	equal(f, hash("", 0), []envs.Digest{sum("")})
	equal(f, len(hash("", 2)), 0)
	hash("123456789", 0)
	crc, err := f.env.Hash(f.ctx, "file", envs.HashOptions{CRC: true})
	f.ok(err)
	equal(f, crc, []envs.Digest{{0xe3, 0x06, 0x92, 0x83}})
	f.write("file", noise(1<<16+1))
	f.fails(errOf(f.env.Hash(f.ctx, "file", envs.HashOptions{BlockSize: 1})), envs.ErrTooLarge)
}

func adapterIsAnFS(f *fixture) {
	f.sh("mkdir -p a/b empty; echo one >a/b/c; echo two >top; : >a/zero;" + f.linkTo("top"))
	f.ok(fstest.TestFS(envs.FS(f.ctx, f.env, "."), "a/b/c", "top", "empty", "link"))
}
