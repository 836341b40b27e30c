package envtest

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/pack"
)

var copyCases = []testCase{
	treesComeBackIdentical,
	packTakesAFilterOrPaths,
	cutStreamLeavesTheOldFile,
	nothingLandsOutsideTheRoot,
	syncSendsOnlyChanges,
	syncReplacesOtherKinds,
	deleteSparesWhatIsIgnored,
	failedSourceStopsDeleting,
	treeIsNotCopiedIntoItself,
	largeAndSmallFilesMeetTheSameDestinations,
	copyKeepsAFileInADirectorysWay,
	setuidIsNotGivenToRoot,
}

// describe returns all that a copy keeps of a tree.
func (f *fixture) describe(root string) (lines []string) {
	f.Helper()
	_, err := f.env.Walk(f.ctx, root, envs.WalkOptions{}, func(e envs.Entry) error {
		line := fmt.Sprintf("%q %v %v %q", e.Path, e.Mode, e.ModTime, e.Target)
		if e.Kind() == envs.KindFile {
			line += fmt.Sprintf(" %x", sha256.Sum256([]byte(f.read(root+"/"+e.Path))))
		}
		lines = append(lines, line)
		return nil
	})
	f.ok(err)
	return lines
}

func (f *fixture) at(path string) envs.Location { return envs.Location{Env: f.env, Path: path} }

func (f *fixture) sync(opts envs.CopyOptions) envs.CopyReport {
	f.Helper()
	report, err := envs.Sync(f.ctx, f.at("src"), f.at("dst"), opts)
	f.ok(err)
	return report
}

func (f *fixture) files(root string) string {
	return f.sh("cd " + root + "; echo $(find . ! -type d | LC_ALL=C sort)")
}

func treesComeBackIdentical(f *fixture) {
	for _, name := range f.oddNames() {
		f.write("src/"+name+"/"+name, name)
	}
	f.write("src/closed/medium", noise(1<<20))
	f.ok(f.env.Write(f.ctx, "src/closed/large", strings.NewReader("end"),
		envs.WriteOptions{How: envs.WriteAt, Offset: 17 << 20}))
	f.sh(`cd src; mkdir empty; : >zero; echo x >setuid
		chmod 4751 setuid; chmod 400 zero; chmod 555 closed; chmod 1777 empty; touch -t 197001020000 zero`)
	if !f.onWindows() {
		f.sh("cd src; ln -s /etc/passwd out; ln -s nowhere dangling; ln -s closed dirlink")
	}
	report, err := envs.Copy(f.ctx, f.at("src"), f.at("a/dst"), envs.CopyOptions{})
	f.ok(err)
	equal(f, f.describe("a/dst"), f.describe("src"))
	equal(f, report.Copied, len(f.describe("src"))+1)

	// A single file, also over one that is read-only.
	for range 2 {
		f.ok(errOf(envs.Copy(f.ctx, f.at("src/zero"), f.at("one"), envs.CopyOptions{})))
	}
	f.hasPerm("one", 0o400)
	equal(f, f.stat("one").ModTime, f.stat("src/zero").ModTime)
}

func packTakesAFilterOrPaths(f *fixture) {
	f.sh("mkdir -p src/d; touch src/a src/b.log src/d/c" + f.onPOSIX("; mkfifo src/fifo"))
	for want, opts := range map[string]envs.PackOptions{
		"./a ./d/c": {Filter: envs.Filter{Exclude: []string{"*.log"}}},
		"./d/c":     {Paths: []string{"d/c"}},
	} {
		var stream bytes.Buffer
		f.ok(f.env.Pack(f.ctx, "src", &stream, opts))
		f.ok(f.env.Unpack(f.ctx, "dst", &stream, envs.UnpackOptions{}))
		equal(f, f.files("dst"), want)
		f.sh("rm -r dst")
	}
	var stream bytes.Buffer
	f.ok(f.env.Pack(f.ctx, "src", &stream, envs.PackOptions{Paths: []string{"gone", "a"}}))
	f.fails(f.env.Unpack(f.ctx, "dst", &stream, envs.UnpackOptions{}), envs.ErrNotFound)
	equal(f, f.files("dst"), "./a")
	f.fails(f.env.Pack(f.ctx, "missing", io.Discard, envs.PackOptions{}), envs.ErrNotFound)
	f.fails(f.env.Pack(f.ctx, "src", failingWriter, envs.PackOptions{}), envs.ErrCallback, errCaller)
}

func cutStreamLeavesTheOldFile(f *fixture) {
	f.write("src/file", noise(1<<20))
	f.write("dst/file", "old")
	var stream bytes.Buffer
	f.ok(f.env.Pack(f.ctx, "src", &stream, envs.PackOptions{}))
	half, flipped := stream.Bytes()[:stream.Len()/2], bytes.Clone(stream.Bytes())
	flipped[len(flipped)/2] ^= 1
	for _, bad := range [][]byte{half, flipped, nil, []byte("not a stream")} {
		f.fails(f.env.Unpack(f.ctx, "dst", bytes.NewReader(bad), envs.UnpackOptions{}), envs.ErrInvalid)
	}
	f.fails(f.env.Unpack(f.ctx, "dst", io.MultiReader(bytes.NewReader(half), failingReader),
		envs.UnpackOptions{}), envs.ErrCallback, errCaller)
	equal(f, f.names("dst"), []string{"file"})
	equal(f, f.read("dst/file"), "old")
}

func nothingLandsOutsideTheRoot(f *fixture) {
	f.write("outside/file", "untouched")
	before := f.describe("outside")
	file := func(path string) pack.Entry { return pack.Entry{Path: path, Mode: 0o777} }
	link := func(path, target string) pack.Entry {
		return pack.Entry{Path: path, Mode: fs.ModeSymlink, Target: target}
	}
	for i, entries := range [][]pack.Entry{
		{file("../outside/file")},
		{file(f.dir + "/outside/file")},
		{file("a/../../outside/new")},
		{link("l", "../outside"), file("l/file")},
		{link("l", f.dir+"/outside"), {Path: "l/new", Mode: fs.ModeDir}},
		{link(".", "outside")},
	} {
		var stream bytes.Buffer
		w, err := pack.NewWriter(&stream)
		f.ok(err)
		for _, entry := range entries {
			entry.ModTime = time.Unix(1, 0)
			w.Begin(entry)
			f.ok(w.End(nil))
		}
		f.ok(w.Close())
		if err := f.env.Unpack(f.ctx, fmt.Sprint("dst", i), &stream,
			envs.UnpackOptions{Remove: []string{"l/file"}}); err == nil {
			f.Errorf("%+v was accepted", entries)
		}
	}
	equal(f, f.describe("outside"), before)
}

func syncSendsOnlyChanges(f *fixture) {
	f.sh("mkdir -p src/d; echo 1 >src/d/a; echo 2 >src/b; echo 3 >src/c; cd src;" + f.linkTo("b"))
	equal(f, f.sync(envs.CopyOptions{DryRun: true}).Copied, 6)
	equal(f, f.exists("dst"), false)
	f.sync(envs.CopyOptions{})
	equal(f, f.sync(envs.CopyOptions{}), envs.CopyReport{Unchanged: 6})

	f.sh("echo longer >src/d/a; chmod 700 src/b; echo 4 >dst/c; touch -r src/c dst/c")
	equal(f, f.sync(envs.CopyOptions{}), envs.CopyReport{Copied: 1, Unchanged: 5, Bytes: 7})
	f.sh("touch -t 200001010000 src/b")
	equal(f, f.sync(envs.CopyOptions{Checksum: true}), envs.CopyReport{Copied: 1, Unchanged: 5, Bytes: 2})
	equal(f, f.describe("dst"), f.describe("src"))
}

func syncReplacesOtherKinds(f *fixture) {
	f.sh(`mkdir -p src/was-file src/was-link dst/was-dir/deep outside; touch src/was-file/x src/was-link/x src/was-dir
		touch dst/was-file dst/was-dir/deep/y` + f.onPOSIX("; ln -s ../outside dst/was-link"))
	report, err := envs.Sync(f.ctx, f.at("src"), f.at("dst"), envs.CopyOptions{})
	f.fails(err, envs.ErrIsDirectory)
	equal(f, report.Failed, 1)
	equal(f, f.files("dst"), "./was-dir/deep/y ./was-file/x ./was-link/x")
	f.sync(envs.CopyOptions{Delete: true})
	equal(f, f.describe("dst"), f.describe("src"))
	equal(f, f.names("outside"), nil)
}

func deleteSparesWhatIsIgnored(f *fixture) {
	f.sh(`mkdir -p src/.git/info dst/.git dst/old dst/gone/deep dst/build
		echo '/build/' >src/.gitignore; echo '*.local' >src/.git/info/exclude
		echo 'ref: refs/heads/main' >src/.git/HEAD
		touch src/kept dst/extra
		touch dst/.git/HEAD dst/old/a.log dst/old/b dst/gone/deep/c dst/build/out dst/my.local
		chmod 555 dst/gone/deep`)
	opts := envs.CopyOptions{Delete: true, Filter: envs.Filter{Gitignore: true, Exclude: []string{"*.log"}}}
	equal(f, f.sync(opts).Deleted, 5)
	equal(f, f.files("dst"), "./.git/HEAD ./.gitignore ./build/out ./kept ./my.local ./old/a.log")

	// An ignore file that only the destination has still protects files from deletion.
	f.sh("mkdir dst/data; echo '*.db' >dst/data/.gitignore; touch dst/data/a.db")
	f.sync(opts)
	f.sync(opts)
	equal(f, f.files("dst/data"), "./.gitignore ./a.db")
}

func failedSourceStopsDeleting(f *fixture) {
	f.skipOnWindows(noFIFOs)
	f.sh("mkdir -p src/sub dst; touch src/sub/a src/z dst/extra; mkfifo src/fifo")
	// The FIFO is reported while the copy is being planned, which lets the test make a
	// source file vanish before it is sent.
	report, err := envs.Sync(f.ctx, f.at("src"), f.at("dst"),
		envs.CopyOptions{Delete: true, OnChange: func(c envs.Change) {
			if c.Action == envs.ActionSkipped {
				f.sh("rm src/sub/a")
			}
		}})
	f.fails(err, envs.ErrNotFound)
	f.contains(err.Error(), f.dir+"/src/sub/a")
	equal(f, report, envs.CopyReport{Copied: 2, Unchanged: 1, Skipped: 1, Failed: 1})
	equal(f, f.files("dst"), "./extra ./z")
	f.fails(errOf(envs.Sync(f.ctx, f.at("missing"), f.at("dst"), envs.CopyOptions{Delete: true})), envs.ErrNotFound)
}

func treeIsNotCopiedIntoItself(f *fixture) {
	f.write("src/file", "")
	for range 2 {
		f.ok(errOf(envs.Sync(f.ctx, f.at("src"), f.at("src/[a] copy"), envs.CopyOptions{})))
	}
	equal(f, f.names("src/[a] copy"), []string{"file"})
	f.sh(f.linkTo("."))
	inner := f.at(f.onPOSIX("link/") + "src")
	f.fails(errOf(envs.Sync(f.ctx, inner, f.at("."), envs.CopyOptions{Delete: true})), envs.ErrInvalid)
}

func largeAndSmallFilesMeetTheSameDestinations(f *fixture) {
	for _, size := range []int64{1, 16 << 20} {
		f.sh("rm -rf ./*; mkdir -p src dst/file/deep; : >src/file" + f.onPOSIX("; mkfifo fifo; ln -s made dangling"))
		f.ok(f.env.Truncate(f.ctx, "src/file", size))
		copyTo := func(path string) error {
			return errOf(envs.Copy(f.ctx, f.at("src/file"), f.at(path), envs.CopyOptions{}))
		}
		f.fails(copyTo("dst"), envs.ErrIsDirectory)
		if f.onWindows() {
			f.ok(copyTo("made"))
		} else {
			f.fails(copyTo("fifo"), envs.ErrInvalid)
			f.ok(copyTo("dangling"))
		}
		f.sync(envs.CopyOptions{Delete: true})
		equal(f, []int64{f.stat("made").Size, f.stat("dst/file").Size}, []int64{size, size})
	}
}

func copyKeepsAFileInADirectorysWay(f *fixture) {
	f.sh("mkdir -p src/x dst; echo precious >dst/x")
	f.fails(errOf(envs.Copy(f.ctx, f.at("src"), f.at("dst"), envs.CopyOptions{})), envs.ErrNotDirectory)
	equal(f, f.read("dst/x"), "precious\n")
}

func setuidIsNotGivenToRoot(f *fixture) {
	f.skipOnWindows(noOwners)
	f.write("src/program", "")
	giveAway := script("chown 12345 src/program && chmod 6755 src/program")
	if !f.isRoot() || !f.exec(giveAway, envs.ExecOptions{}).OK() {
		f.Skip("only root can give a file away")
	}
	for range 2 {
		f.sync(envs.CopyOptions{})
		equal(f, f.perm("dst/program"), 0o755)
	}
}
