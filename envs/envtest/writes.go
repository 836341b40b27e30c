package envtest

import (
	"context"
	"io"
	"strings"

	"github.com/awf/awf/envs"
)

var writeCases = []testCase{
	writeStreamsAndMakesParents,
	writeReplacesAtomically,
	writeKeepsLinkAndMode,
	failedWriteLeavesNoTrace,
	writeKeepsHardLinks,
	writeKeepsAnotherOwner,
	writeWorksInAClosedDirectory,
	writeInPlaceWhenAsked,
	writeFailsEarly,
}

func writeStreamsAndMakesParents(f *fixture) {
	for _, size := range []int{0, 1, 256 << 10, 256<<10 + 1, 5 << 20} {
		f.write("a/b/file", noise(size))
		equal(f, f.read("a/b/file") == noise(size), true)
	}
	f.sh(": >plain")
	equal(f, f.perm("a/b/file"), f.perm("plain"))
	f.ok(f.env.Write(f.ctx, "exact", strings.NewReader(""), envs.WriteOptions{Mode: 0o767}))
	f.hasPerm("exact", 0o767)
}

// after returns a reader that yields more than any buffer holds, and then reads from last.
func after(last readerFunc) io.Reader {
	return io.MultiReader(strings.NewReader(noise(3<<20)), last)
}

func writeReplacesAtomically(f *fixture) {
	f.write("file", "old")
	var meanwhile string
	f.ok(f.env.Write(f.ctx, "file", after(func([]byte) (int, error) {
		meanwhile = f.read("file")
		return 0, io.EOF
	}), envs.WriteOptions{}))
	equal(f, meanwhile, "old")
	equal(f, f.stat("file").Size, 3<<20)
	equal(f, f.names("."), []string{"file"})
}

func writeKeepsLinkAndMode(f *fixture) {
	f.skipOnWindows(noLinks)
	f.sh("mkdir d; echo old >d/real; chmod 751 d/real; ln -s real d/hop; ln -s d/hop link; ln -s d/new dangling")
	f.write("link", "new")
	f.write("dangling", "made")
	equal(f, f.stat("link").Target, "d/hop")
	equal(f, f.read("d/real"), "new")
	equal(f, f.perm("d/real"), 0o751)
	equal(f, f.read("d/new"), "made")
}

func failedWriteLeavesNoTrace(f *fixture) {
	f.sh("printf old >file; printf old >linked; ln linked twin")
	for _, path := range []string{"file", "linked", "new/dir/file"} {
		f.fails(f.env.Write(f.ctx, path, after(failingReader), envs.WriteOptions{}), envs.ErrCallback, errCaller)
		ctx, cancel := context.WithCancel(f.ctx)
		content := after(func([]byte) (int, error) {
			cancel()
			return 0, io.EOF
		})
		err := f.env.Write(ctx, path, content, envs.WriteOptions{})
		f.fails(err, envs.ErrAborted)
		cancel()
	}
	equal(f, f.names("."), []string{"file", "linked", "twin"})
	equal(f, f.read("file")+f.read("linked"), "oldold")
}

func writeKeepsHardLinks(f *fixture) {
	f.sh("printf middling >a; ln a b")
	for _, content := range []string{"a good deal longer", "short"} {
		f.write("a", content)
		equal(f, f.read("b"), content)
	}
	equal(f, f.names("."), []string{"a", "b"})
}

func writeKeepsAnotherOwner(f *fixture) {
	f.skipOnWindows(noOwners)
	f.write("file", "old")
	if !f.isRoot() || !f.exec(argv("chown", "12345:54321", "file"), envs.ExecOptions{}).OK() {
		f.Skip("only root can give a file away")
	}
	f.write("file", "new")
	equal(f, [2]uint32{f.stat("file").UID, f.stat("file").GID}, [2]uint32{12345, 54321})
	equal(f, f.read("file"), "new")
}

func writeWorksInAClosedDirectory(f *fixture) {
	f.skipOnWindows(noModes)
	f.sh("mkdir closed; echo old >closed/file; chmod 555 closed")
	f.write("closed/file", "new")
	equal(f, f.read("closed/file"), "new")
}

func writeInPlaceWhenAsked(f *fixture) {
	write := func(content string, opts envs.WriteOptions) string {
		f.ok(f.env.Write(f.ctx, "dir/file", strings.NewReader(content), opts))
		return f.read("dir/file")
	}
	equal(f, write("one", envs.WriteOptions{How: envs.WriteAppend}), "one")
	inode := f.sh("ls -i dir/file")
	equal(f, write("two", envs.WriteOptions{How: envs.WriteAppend}), "onetwo")
	equal(f, write("XY", envs.WriteOptions{How: envs.WriteAt, Offset: 2}), "onXYwo")
	equal(f, write("z", envs.WriteOptions{How: envs.WriteInPlace}), "z")
	equal(f, f.sh("ls -i dir/file"), inode)
	f.fails(f.env.Write(f.ctx, "dir/file", strings.NewReader(""), envs.WriteOptions{Offset: 1}), envs.ErrInvalid)
}

func writeFailsEarly(f *fixture) {
	endless := readerFunc(func(p []byte) (int, error) { return len(p), nil })
	f.fails(f.env.Write(f.ctx, f.dir, endless, envs.WriteOptions{}), envs.ErrIsDirectory)
}
