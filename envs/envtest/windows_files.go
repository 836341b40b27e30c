package envtest

import (
	"bytes"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/pack"
)

// windowsFileCases check what holds only on Windows.
var windowsFileCases = []testCase{
	windowsPathsHaveOneForm,
	windowsPathsMayBeLong,
	windowsStatIdentifiesFiles,
	windowsRefusesNamesThatItCannotHold,
	windowsUnpacksNoSuchName,
	windowsWalkNotesSuchNames,
	windowsRemoveSparesRoots,
	windowsKeepsReadOnlyFiles,
	windowsMakesNoLinks,
	windowsRenameWaitsForAReader,
	windowsRenameKeepsAnotherKind,
	windowsRemoveWaitsWithinATree,
	windowsConditionsTakeTurns,
}

var unholdableNames = []string{"aux.c", "NUL", "a:b", "dot.", "space ", "what?", "new\nline", "\xff"}

func windowsPathsHaveOneForm(f *fixture) {
	f.write(`a\b\file.txt`, "deep")
	drive, rest := f.dir[:2], f.dir[2:]
	backslashed := strings.ToLower(drive) + strings.ReplaceAll(rest, "/", `\`)
	for _, dir := range []string{f.dir, backslashed, "/" + f.dir, rest} {
		equal(f, f.read(dir+`\a/b\file.txt`), "deep")
		equal(f, envs.Abs(f.env, dir+`\a`), f.dir+"/a")
		equal(f, f.env.Scope(dir).Info().Dir, f.dir)
	}
	equal(f, envs.Abs(f.env, drive+`\..`), drive+"/")
	equal(f, f.env.Scope("/").Info().Dir, drive+"/")
	equal(f, f.stat(drive).Kind(), envs.KindDir)

	canonical, err := f.env.Canonical(f.ctx, `A\B\..`)
	f.ok(err)
	equal(f, canonical[:3], drive+"/")
	equal(f, strings.HasSuffix(canonical, "/a") && !strings.Contains(canonical, `\`), true)
	found, _ := f.glob(backslashed+`\a\*\*.txt`, envs.GlobOptions{})
	equal(f, found, f.dir+"/a/b/file.txt")

	_, err = f.env.Stat(f.ctx, `\\.\NUL`, envs.StatOptions{})
	f.fails(err, envs.ErrUnsupported)
	f.contains(envs.HintOf(err), "drive")
}

func windowsPathsMayBeLong(f *fixture) {
	dir := "src" + strings.Repeat("/"+strings.Repeat("n", 240), 3)
	f.write(dir+"/file", "old")
	f.write(dir+"/file", "new")
	equal(f, f.names(dir), []string{"file"})
	f.ok(errOf(f.env.Canonical(f.ctx, dir+"/file")))
	f.copy("src", "dst", envs.CopyOptions{})
	equal(f, f.describe("dst"), f.describe("src"))
	f.ok(f.env.Remove(f.ctx, dir+"/file", envs.RemoveOptions{If: holding("new")}))
	f.ok(f.env.Remove(f.ctx, "dst", envs.RemoveOptions{Recursive: true}))
}

func windowsStatIdentifiesFiles(f *fixture) {
	f.write("file", "12345")
	f.write("other", "12345")
	when := time.Date(2001, 2, 3, 4, 5, 6, 700, time.UTC)
	f.ok(f.env.Chtimes(f.ctx, "file", time.Time{}, when))
	file := f.stat("file")
	equal(f, file, envs.FileInfo{Name: "file", Size: 5, Mode: 0o666, ModTime: when, ID: f.stat("FILE").ID})
	equal(f, file.ID != f.stat("other").ID, true)
	f.ok(f.env.Rename(f.ctx, "file", "File"))
	equal(f, f.stat("File").ID, file.ID)
	equal(f, []bool{f.exists("other"), f.exists("nowhere"), f.exists("other/below")}, []bool{true, false, false})
}

func windowsRefusesNamesThatItCannotHold(f *fixture) {
	f.write("dot", "kept")
	for _, name := range unholdableNames {
		for _, err := range []error{
			envs.WriteFile(f.ctx, f.env, name, nil),
			envs.WriteFile(f.ctx, f.env, "new/"+name+"/file", nil),
			errOf(envs.ReadFile(f.ctx, f.env, name)),
			f.env.Mkdir(f.ctx, name, envs.MkdirOptions{}),
			f.env.Rename(f.ctx, "dot", name),
			f.env.Remove(f.ctx, name, envs.RemoveOptions{}),
			errOf(f.env.Watch(f.ctx, []envs.WatchTarget{tree(name)}, envs.WatchOptions{})),
		} {
			f.fails(err, envs.ErrInvalid)
			f.contains(err.Error(), strconv.Quote(name))
			f.contains(envs.HintOf(err), "another name")
		}
	}
	equal(f, f.names("."), []string{"dot"})
	equal(f, f.read("dot"), "kept")
}

// unpackEntries stores entries without content in dst, and returns the failures by path.
func (f *fixture) unpackEntries(opts envs.UnpackOptions, entries ...pack.Entry) map[string]error {
	f.Helper()
	var stream bytes.Buffer
	w, err := pack.NewWriter(&stream)
	f.ok(err)
	for _, entry := range entries {
		entry.ModTime = time.Unix(1, 0)
		w.Begin(entry)
		f.ok(w.End(nil))
	}
	f.ok(w.Close())
	failures := map[string]error{}
	opts.OnChange = func(change envs.Change) { failures[change.Path] = change.Err }
	f.ok(f.env.Unpack(f.ctx, "dst", &stream, opts))
	return failures
}

func windowsUnpacksNoSuchName(f *fixture) {
	f.write("dst/sub/kept", "")
	names := append([]string{`..\outside`, `sub\kept`, "C:outside", f.dir + "/outside"}, unholdableNames...)
	for _, name := range names {
		for _, mode := range []fs.FileMode{0o666, fs.ModeDir | 0o777} {
			failures := f.unpackEntries(envs.UnpackOptions{Remove: []string{name}}, pack.Entry{Path: name, Mode: mode})
			f.fails(failures[name], envs.ErrInvalid)
		}
	}
	equal(f, f.walk(".", envs.WalkOptions{}), "dst dst/sub dst/sub/kept")
}

func windowsWalkNotesSuchNames(f *fixture) {
	f.touch("aux.c file")
	entries, summary := f.walkEntries(".", envs.WalkOptions{})
	equal(f, entryPaths(entries), "file")
	equal(f, len(summary.Unreadable), 1)
	equal(f, summary.Unreadable[0].Path, "aux.c")
	equal(f, summary.Unreadable[0].Kind, envs.ErrInvalid)
}

func windowsRemoveSparesRoots(f *fixture) {
	f.write("tree/sub/file", "")
	// None of these is recursive, so a guard that fails does no harm.
	drive := f.dir[:2]
	for _, path := range []string{drive, drive + "/", strings.ToLower(drive) + `\\`, "/", `\`, ".", `tree\..`} {
		err := f.env.Remove(f.ctx, path, envs.RemoveOptions{})
		f.fails(err, envs.ErrInvalid)
		f.contains(err.Error(), "refusing")
	}
	f.ok(f.env.Chmod(f.ctx, "tree/sub/file", 0o444))
	f.ok(f.env.Remove(f.ctx, `tree\`, envs.RemoveOptions{Recursive: true}))
	f.fails(f.env.Remove(f.ctx, "tree", envs.RemoveOptions{Recursive: true}), envs.ErrNotFound)
	f.ok(f.env.Remove(f.ctx, "tree/sub", envs.RemoveOptions{MissingOK: true}))
}

func windowsKeepsReadOnlyFiles(f *fixture) {
	f.ok(f.env.Write(f.ctx, "dst/file", strings.NewReader("old"), envs.WriteOptions{Mode: 0o444}))
	f.fails(envs.WriteFile(f.ctx, f.env, "dst/file", nil), envs.ErrPermissionDenied)
	equal(f, f.read("dst/file"), "old")

	// A copy replaces such a file, as it does elsewhere.
	f.write("src/file", "new")
	f.copy("src", "dst", envs.CopyOptions{})
	equal(f, f.read("dst/file"), "new")
	f.hasPerm("dst/file", 0o444)
	f.ok(f.env.Remove(f.ctx, "dst/file", envs.RemoveOptions{}))
}

func windowsMakesNoLinks(f *fixture) {
	f.write("dst/link", "kept")
	unpacked := f.unpackEntries(envs.UnpackOptions{}, pack.Entry{Path: "link", Mode: fs.ModeSymlink, Target: "x"})
	for _, err := range []error{f.env.Symlink(f.ctx, "link", "dst/new"), unpacked["link"]} {
		f.fails(err, envs.ErrUnsupported)
		f.contains(envs.HintOf(err), "--exclude")
	}
	equal(f, f.names("dst"), []string{"link"})
	equal(f, f.read("dst/link"), "kept")
}

func windowsRenameWaitsForAReader(f *fixture) {
	f.write("file", "old")
	reader := f.openFile("file")
	letGo := time.AfterFunc(100*time.Millisecond, func() { reader.Close() })
	defer letGo.Stop()
	f.write("file", "new")
	equal(f, f.read("file"), "new")
	equal(f, f.names("."), []string{"file"})
}

func windowsRenameKeepsAnotherKind(f *fixture) {
	f.write("file", "kept")
	f.write("dir/inner", "kept")
	f.fails(f.env.Rename(f.ctx, "dir", "file"), envs.ErrNotDirectory)
	f.fails(f.env.Rename(f.ctx, "file", "dir"), envs.ErrIsDirectory)
	f.ok(f.env.Rename(f.ctx, "dir", "Dir"))
	equal(f, f.read("file")+f.read("dir/inner"), "keptkept")
}

func windowsRemoveWaitsWithinATree(f *fixture) {
	f.ok(f.env.Mkdir(f.ctx, "tree", envs.MkdirOptions{}))
	holder := *f
	holder.env = f.env.Scope("tree")
	defer holder.env.Close()
	holder.startIdle(holder.env)
	letGo := time.AfterFunc(100*time.Millisecond, func() { holder.env.Close() })
	defer letGo.Stop()
	f.ok(f.env.Remove(f.ctx, "tree", envs.RemoveOptions{Recursive: true}))
}

func windowsConditionsTakeTurns(f *fixture) {
	f.write("file", "old")
	outcomes := make([]error, 8)
	var writers sync.WaitGroup
	for i := range outcomes {
		writers.Go(func() { outcomes[i] = f.writeIf("file", fmt.Sprint(i), holding("old")) })
	}
	writers.Wait()
	for i, err := range outcomes {
		if f.read("file") == fmt.Sprint(i) {
			f.ok(err)
		} else {
			f.fails(err, envs.ErrChanged)
		}
	}
	equal(f, f.names("."), []string{"file"})
}
