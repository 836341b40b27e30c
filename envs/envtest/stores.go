package envtest

import (
	"fmt"
	"io/fs"
	"strings"

	"github.com/awf/awf/envs"
)

// storeCases check that a copy stores a file in the same way, whatever its size.
var storeCases = []testCase{
	copyWritesThroughHardLinksOnlyOfANamedFile,
	copyKeepsTheOwnerOfWhatItReplaces,
	copyReplacesAFileInAReadOnlyDirectory,
	nothingIsStoredBelowAFailedDirectory,
	holesStayHoles,
	newDirectoriesKeepTheSharedGroup,
	noPermsLeavesModesToTheDestination,
}

// forSmallAndLarge calls check twice in an empty directory, with src/d/file first small and then large.
// The file is mostly a hole, which is quick to copy.
func (f *fixture) forSmallAndLarge(check func()) {
	for _, size := range []int64{4 << 20, 17 << 20} {
		f.Logf("with %d bytes", size)
		f.sh("chmod -R u+rwx .; rm -rf ./*; mkdir -p src/d; echo start >src/d/file")
		middle := envs.WriteOptions{How: envs.WriteAt, Offset: size / 2}
		f.ok(f.env.Write(f.ctx, "src/d/file", strings.NewReader("middle"), middle))
		f.ok(f.env.Truncate(f.ctx, "src/d/file", size))
		check()
	}
}

func (f *fixture) copy(from, to string, opts envs.CopyOptions) {
	f.Helper()
	f.ok(errOf(envs.Copy(f.ctx, f.at(from), f.at(to), opts)))
}

func copyWritesThroughHardLinksOnlyOfANamedFile(f *fixture) {
	f.forSmallAndLarge(func() {
		f.write("one", noise(1<<20))
		f.sh("mkdir -p dst/d; ln one other; echo old >snapshot; ln snapshot dst/d/file")
		f.copy("src/d/file", "one", envs.CopyOptions{})
		f.copy("src", "dst", envs.CopyOptions{})
		f.sh("cmp src/d/file other && cmp src/d/file dst/d/file")
		equal(f, f.stat("other").ModTime, f.stat("src/d/file").ModTime)
		equal(f, f.read("snapshot"), "old\n")
		equal(f, f.files("."), "./dst/d/file ./one ./other ./snapshot ./src/d/file")
	})
}

func copyKeepsTheOwnerOfWhatItReplaces(f *fixture) {
	f.skipOnWindows(noOwners)
	f.forSmallAndLarge(func() {
		giveAway := script("mkdir -p dst/d; touch one dst/d/file; chown 12345:54321 one dst/d/file")
		if !f.isRoot() || !f.exec(giveAway, envs.ExecOptions{}).OK() {
			f.Skip("only root can give a file away")
		}
		f.copy("src/d/file", "one", envs.CopyOptions{})
		f.copy("src", "dst", envs.CopyOptions{})
		for _, file := range []string{"one", "dst/d/file"} {
			f.sh("cmp src/d/file " + file)
			equal(f, fmt.Sprint(f.stat(file).UID, f.stat(file).GID), "12345 54321")
		}
	})
}

func copyReplacesAFileInAReadOnlyDirectory(f *fixture) {
	f.skipOnWindows(noModes)
	f.forSmallAndLarge(func() {
		f.sh("mkdir closed; echo old >closed/file; chmod 555 closed")
		f.copy("src/d/file", "closed/file", envs.CopyOptions{})
		f.sh("cmp src/d/file closed/file")
		equal(f, f.names("closed"), []string{"file"})
	})
}

func nothingIsStoredBelowAFailedDirectory(f *fixture) {
	f.skipOnWindows(noLinks)
	f.forSmallAndLarge(func() {
		f.sh("mkdir -p src/d/sub dst/v1; ln -s file src/d/link; echo old >dst/v1/file; ln -s v1 dst/d; touch src/z")
		report, err := envs.Copy(f.ctx, f.at("src"), f.at("dst"), envs.CopyOptions{})
		f.fails(err, envs.ErrNotDirectory)
		equal(f, report, envs.CopyReport{Copied: 2, Failed: 1})
		equal(f, f.names("dst/v1"), []string{"file"})
		equal(f, f.read("dst/v1/file"), "old\n")
	})
}

func holesStayHoles(f *fixture) {
	f.skipOnWindows(noHoles)
	f.forSmallAndLarge(func() {
		isSparse := func(file string) bool {
			return f.sh("set -- $(du -k "+file+"); echo $(($1 < 512))") == "1"
		}
		if !isSparse("src/d/file") {
			f.Skip("this file system has no holes")
		}
		f.sh("touch linked; ln linked other")
		f.copy("src", "dst", envs.CopyOptions{})
		f.copy("src/d/file", "one", envs.CopyOptions{})
		f.copy("src/d/file", "linked", envs.CopyOptions{})
		for _, file := range []string{"dst/d/file", "one", "linked"} {
			f.sh("cmp src/d/file " + file)
			equal(f, isSparse(file), true)
		}
	})
}

func newDirectoriesKeepTheSharedGroup(f *fixture) {
	f.skipOnWindows(noOwners)
	f.forSmallAndLarge(func() {
		f.sh("chmod 755 src src/d; mkdir shared; chmod 2775 shared; mkdir shared/probe")
		if f.perm("shared/probe")&fs.ModeSetgid == 0 {
			f.Skip("this system does not hand the set-group-id bit down")
		}
		f.copy("src", "shared/site", envs.CopyOptions{})
		equal(f, f.perm("shared/site"), fs.ModeSetgid|0o755)
		equal(f, f.perm("shared/site/d"), fs.ModeSetgid|0o755)
		report, err := envs.Sync(f.ctx, f.at("src"), f.at("shared/site"), envs.CopyOptions{})
		f.ok(err)
		equal(f, report, envs.CopyReport{Unchanged: 3})
	})
}

func noPermsLeavesModesToTheDestination(f *fixture) {
	f.skipOnWindows(noModes)
	f.forSmallAndLarge(func() {
		f.sh(`chmod 777 src/d src/d/file; mkdir -p old/d umask; touch one old/d/file
			chmod 600 one old/d/file; chmod 710 old/d`)
		for from, to := range map[string]string{"src": "old", "src/.": "new", "src/d/file": "one"} {
			f.copy(from, to, envs.CopyOptions{NoPerms: true})
		}
		f.sh("cmp src/d/file one && cmp src/d/file old/d/file && cmp src/d/file new/d/file")
		equal(f, []fs.FileMode{f.perm("one"), f.perm("old/d/file"), f.perm("old/d")},
			[]fs.FileMode{0o600, 0o600, 0o710})
		equal(f, f.perm("new/d"), f.perm("umask"))
		equal(f, f.perm("new/d/file"), f.perm("umask").Perm())
	})
}
