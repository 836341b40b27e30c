package envtest

import (
	"bytes"
	"crypto/sha256"
	"io"
	"strings"

	"github.com/awf/awf/envs"
)

var conditionCases = []testCase{
	writeNeedsItsCondition,
	conditionIsCheckedAfterTheContentArrives,
	digestShowsAnEditThatKeepsSizeAndTime,
	conditionalWriteOutdatesItsCondition,
	removeNeedsItsCondition,
	badConditionsAreRefused,
	unpackTellsWhatItStored,
	unpackSparesWhatHasChanged,
	unpackNeedsTheRootThatWasSeen,
}

// asNow returns the condition that a path is as it is now.
func (f *fixture) asNow(path string) *envs.Condition {
	info := f.stat(path)
	return &envs.Condition{Info: &info}
}

func holding(content string) *envs.Condition {
	digest := envs.Digest(sha256.Sum256([]byte(content)))
	return &envs.Condition{Digest: &digest}
}

func (f *fixture) writeIf(path, content string, condition *envs.Condition) error {
	return f.env.Write(f.ctx, path, strings.NewReader(content), envs.WriteOptions{If: condition})
}

func writeNeedsItsCondition(f *fixture) {
	absent := &envs.Condition{Absent: true}
	f.ok(f.writeIf("dir/file", "one", absent))
	f.fails(f.writeIf("dir/file", "lost", absent), envs.ErrChanged)
	f.ok(f.writeIf("dir/file", "two", f.asNow("dir/file")))
	f.sh("ln " + f.onPOSIX("-s") + " dir/file link")
	f.ok(f.writeIf("link", "three", holding("two")))
	f.fails(f.writeIf("link", "lost", holding("two")), envs.ErrChanged)
	f.fails(f.writeIf("missing/file", "lost", holding("")), envs.ErrChanged)
	equal(f, f.read("dir/file"), "three")
	equal(f, f.names("."), []string{"dir", "link"})
	equal(f, f.names("dir"), []string{"file"})
}

func conditionIsCheckedAfterTheContentArrives(f *fixture) {
	f.sh("printf old >file; printf old >linked; ln linked twin; " +
		"mkdir closed; printf old >closed/file; chmod 555 closed")
	for _, path := range []string{"file", "linked", "closed/file"} {
		content := after(func([]byte) (int, error) {
			f.sh("printf er >>" + path)
			return 0, io.EOF
		})
		f.fails(f.env.Write(f.ctx, path, content, envs.WriteOptions{If: f.asNow(path)}), envs.ErrChanged)
		f.ok(f.writeIf(path, "new", holding("older")))
	}
	equal(f, f.read("file")+f.read("twin")+f.read("closed/file"), "newnewnew")
	equal(f, f.names("."), []string{"closed", "file", "linked", "twin"})
}

func digestShowsAnEditThatKeepsSizeAndTime(f *fixture) {
	f.sh("printf old >file; touch -t 200101010000 file")
	condition := f.asNow("file")
	condition.Digest = holding("old").Digest
	f.sh("printf new >file; touch -t 200101010000 file")
	f.fails(f.writeIf("file", "lost", condition), envs.ErrChanged)
	f.fails(f.env.Remove(f.ctx, "file", envs.RemoveOptions{If: condition}), envs.ErrChanged)
	equal(f, f.read("file"), "new")
}

func conditionalWriteOutdatesItsCondition(f *fixture) {
	// A file with two names is written in place, so only its time can tell.
	f.sh("printf old >file; ln file twin")
	for range 5 {
		condition := f.asNow("file")
		f.ok(f.writeIf("file", "new", condition))
		f.fails(f.writeIf("twin", "bad", condition), envs.ErrChanged)
	}
}

func removeNeedsItsCondition(f *fixture) {
	remove := func(path string, condition *envs.Condition) error {
		return f.env.Remove(f.ctx, path, envs.RemoveOptions{If: condition})
	}
	f.sh("echo old >file; mkdir dir;" + f.linkTo("old"))
	seen := map[string]*envs.Condition{"file": f.asNow("file"), "link": f.asNow("link"), "dir": f.asNow("dir")}
	f.sh("echo more >>file; : >dir/new; rm link;" + f.linkTo("newer"))
	for path, condition := range seen {
		f.fails(remove(path, condition), envs.ErrChanged)
	}
	for _, path := range []string{"file", "link", "dir/new", "dir"} {
		f.ok(remove(path, f.asNow(path)))
	}
	equal(f, f.names("."), nil)
	f.fails(remove("file", seen["file"]), envs.ErrChanged)
	f.ok(f.env.Remove(f.ctx, "file", envs.RemoveOptions{If: seen["file"], MissingOK: true}))
}

func badConditionsAreRefused(f *fixture) {
	f.write("file", "old")
	f.fails(f.writeIf("file", "", &envs.Condition{}), envs.ErrInvalid)
	f.fails(f.writeIf("file", "", &envs.Condition{Absent: true, Digest: &envs.Digest{}}), envs.ErrInvalid)
	appending := envs.WriteOptions{How: envs.WriteAppend, If: holding("old")}
	f.fails(f.env.Write(f.ctx, "file", strings.NewReader("er"), appending), envs.ErrInvalid)
	f.fails(f.env.Remove(f.ctx, "file", envs.RemoveOptions{If: &envs.Condition{}}), envs.ErrInvalid)
	f.fails(f.env.Remove(f.ctx, "file", envs.RemoveOptions{If: holding("old"), Recursive: true}), envs.ErrInvalid)
	equal(f, f.read("file"), "old")
}

// unpackIf copies all of the tree "from" to "to", and returns the outcomes by path.
func (f *fixture) unpackIf(opts envs.UnpackOptions) (map[string]envs.Change, error) {
	var stream bytes.Buffer
	f.ok(f.env.Pack(f.ctx, "from", &stream, envs.PackOptions{}))
	changes := map[string]envs.Change{}
	opts.OnChange = func(change envs.Change) { changes[change.Path] = change }
	err := f.env.Unpack(f.ctx, "to", &stream, opts)
	return changes, err
}

// changesOfEveryKind makes the trees "from" and "to", and returns the options that make the second like the first.
func (f *fixture) changesOfEveryKind() envs.UnpackOptions {
	f.sh(`mkdir from to
		cd from; echo new >file; echo new >added; ` + f.linkTo("new") + `; echo new >wasdir
		mkdir wasfile; echo new >wasfile/inner; chmod 555 wasfile
		cd ../to; echo old >file; ` + f.linkTo("old") + `
		mkdir wasdir; echo old >wasdir/inner; echo old >wasfile; echo old >gone`)
	opts := envs.UnpackOptions{Remove: []string{"gone", "wasdir/inner"}, If: map[string]envs.Condition{}}
	for _, path := range []string{"file", "link", "wasdir", "wasdir/inner", "wasfile", "gone"} {
		opts.If[path] = *f.asNow("to/" + path)
	}
	return opts
}

func unpackTellsWhatItStored(f *fixture) {
	changes, err := f.unpackIf(f.changesOfEveryKind())
	f.ok(err)
	equal(f, len(changes), 8)
	equal(f, changes["gone"].Action, envs.ActionDeleted)
	equal(f, changes["wasdir/inner"].Action, envs.ActionDeleted)
	for _, path := range []string{"file", "added", "link", "wasdir", "wasfile/inner"} {
		f.ok(changes[path].Err)
		stored := changes[path].Stored
		equal(f, stored.Info, f.stat("to/"+path))
		source := f.stat("from/" + path)
		source.ID = envs.FileID{}
		source.GID = 0
		equal(f, stored.Source, source)
		if source.Kind() == envs.KindFile {
			equal(f, stored.Digest, *holding("new\n").Digest)
		}
	}
	equal(f, changes["wasfile"].Stored.Info.Mode, f.stat("to/wasfile").Mode)
	f.hasPerm("to/wasfile", 0o555)
	equal(f, f.names("to"), f.names("from"))
}

func unpackSparesWhatHasChanged(f *fixture) {
	opts := f.changesOfEveryKind()
	f.sh("cd to; for f in file added wasdir/new wasfile gone; do echo mine >$f; done; rm link;" + f.linkTo("mine"))
	changes, err := f.unpackIf(opts)
	f.ok(err)
	for _, path := range []string{"file", "added", "link", "wasdir", "wasfile", "gone"} {
		f.fails(changes[path].Err, envs.ErrChanged)
		equal(f, changes[path].Stored, nil)
	}
	equal(f, f.sh("cd to; cat file added wasdir/new wasfile gone | uniq; readlink link || cat link"), "mine\nmine")
	equal(f, f.names("to"), []string{"added", "file", "gone", "link", "wasdir", "wasfile"})
}

func unpackNeedsTheRootThatWasSeen(f *fixture) {
	f.sh("mkdir from to; echo new >from/file")
	seen := envs.UnpackOptions{If: map[string]envs.Condition{".": *f.asNow("to")}}
	f.sh("mv to moved")
	f.fails(errOf(f.unpackIf(envs.UnpackOptions{If: map[string]envs.Condition{}})), envs.ErrChanged)
	f.ok(errOf(f.unpackIf(envs.UnpackOptions{If: map[string]envs.Condition{".": {Absent: true}}})))
	equal(f, f.read("to/file"), "new\n")
	f.fails(errOf(f.unpackIf(seen)), envs.ErrChanged)
}
