//go:build unix

package envtest_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/testenv"
	"github.com/awf/awf/envs/internal/testenv/foldfs"
)

func located(env envs.ExecutionEnv, path string) envs.Location {
	return envs.Location{Env: env, Path: path}
}

func syncDeleting(t *testing.T, from, to envs.Location) (envs.CopyReport, error) {
	return envs.Sync(t.Context(), from, to, envs.CopyOptions{Delete: true})
}

// wantFiles checks the names, in order, of all that dir holds but directories.
func wantFiles(t *testing.T, env envs.ExecutionEnv, dir, want string) {
	t.Helper()
	got := strings.TrimSpace(sh(t, env, "cd "+dir+"; echo $(find . ! -type d | cut -c3- | LC_ALL=C sort)"))
	if got != want {
		t.Errorf("%s holds %q, want %q", dir, got, want)
	}
}

func wantKind(t *testing.T, err error, want envs.ErrorKind) {
	t.Helper()
	if envs.KindOf(err) != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

// otherName is a machine under another host name, on which a directory's time never stands still.
type otherName struct{ envs.ExecutionEnv }

func (o otherName) Info() envs.Info {
	info := o.ExecutionEnv.Info()
	info.ID, info.Hostname = "ssh:other", "other"
	return info
}

func (o otherName) Stat(ctx context.Context, path string, opts envs.StatOptions) (envs.FileInfo, error) {
	info, err := o.ExecutionEnv.Stat(ctx, path, opts)
	info.ModTime = info.ModTime.Add(1)
	return info, err
}

func TestSourceWithinTheDestinationIsNotDeleted(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(*testing.T) (envs.ExecutionEnv, string){
		"link": func(t *testing.T) (envs.ExecutionEnv, string) {
			return testenv.Local(t), "ln -s site/new New"
		},
		"mount": func(t *testing.T) (envs.ExecutionEnv, string) {
			return mounted(t), "mkdir New; mount --bind site/new New"
		},
		"mount within the source": func(t *testing.T) (envs.ExecutionEnv, string) {
			return mounted(t), "mkdir -p New/sub; mount --bind site/new New/sub"
		},
		"case": func(t *testing.T) (envs.ExecutionEnv, string) {
			return testenv.Local(t).Scope(foldfs.Dir(t)), "ln -s SITE/NEW New"
		},
	} {
		t.Run(name, func(t *testing.T) {
			env, reach := open(t)
			sh(t, env, "mkdir -p site/new; touch site/new/a site/old; "+reach)
			for _, source := range []envs.ExecutionEnv{env, otherName{env}} {
				for _, dryRun := range []bool{true, false} {
					opts := envs.CopyOptions{Delete: true, DryRun: dryRun}
					_, err := envs.Sync(t.Context(), located(source, "New"), located(env, "site"), opts)
					wantKind(t, err, envs.ErrInvalid)
					wantFiles(t, env, "site", "new/a old")
				}
			}
		})
	}
}

func TestSourceWithinTheDestinationIsNotOverwritten(t *testing.T) {
	t.Parallel()
	env := testenv.Local(t)
	sh(t, env, "mkdir -p app/app other/app; echo outer >app/main; echo inner >app/app/main")
	_, err := envs.Copy(t.Context(), located(env, "app"), located(env, "."), envs.CopyOptions{})
	wantKind(t, err, envs.ErrInvalid)
	if got := sh(t, env, "cat app/main"); got != "outer\n" {
		t.Errorf("the source now holds %q", got)
	}
	_, err = envs.Copy(t.Context(), located(env, "app"), located(env, "other"), envs.CopyOptions{})
	must(t, err)

	sh(t, env, "mv app/app/main app/app/lib")
	_, err = envs.Copy(t.Context(), located(env, "app"), located(env, "."), envs.CopyOptions{})
	must(t, err)
	wantFiles(t, env, "app", "app/lib lib main")
}

func TestDestinationWithinTheSourceIsKnownUnderAnyName(t *testing.T) {
	t.Parallel()
	env := mounted(t)
	sh(t, env, "mkdir -p src/backup bound; touch src/a; mount --bind src/backup bound")
	for range 2 {
		_, err := syncDeleting(t, located(otherName{env}, "src"), located(env, "bound"))
		must(t, err)
	}
	wantFiles(t, env, "src", "a backup/a")

	before := sh(t, env, "ls -i bound")
	from := located(otherName{env}, "src/backup")
	report, err := envs.Copy(t.Context(), from, located(env, "bound"), envs.CopyOptions{})
	if err != nil || report != (envs.CopyReport{Unchanged: 2}) || sh(t, env, "ls -i bound") != before {
		t.Errorf("a directory was copied onto itself: %+v, %v", report, err)
	}
}

// clone is a machine that numbers its files by their names, as a clone of it would too.
type clone struct {
	envs.ExecutionEnv
	bootID string
}

func (c clone) Info() envs.Info {
	info := c.ExecutionEnv.Info()
	info.ID = "ssh:clone"
	return info
}

func numberByName(info envs.FileInfo) envs.FileInfo {
	info.ID = envs.FileID{Device: 1, Inode: uint64(info.Name[0])}
	return info
}

func (c clone) Stat(ctx context.Context, path string, opts envs.StatOptions) (envs.FileInfo, error) {
	info, err := c.ExecutionEnv.Stat(ctx, path, opts)
	if err != nil {
		return info, err
	}
	return numberByName(info), nil
}

func (c clone) Walk(
	ctx context.Context, root string, opts envs.WalkOptions, visit func(envs.Entry) error,
) (envs.Summary, error) {
	return c.ExecutionEnv.Walk(ctx, root, opts, func(e envs.Entry) error {
		return visit(envs.Entry{Path: e.Path, FileInfo: numberByName(e.FileInfo)})
	})
}

func (c clone) Read(ctx context.Context, path string, w io.Writer, opts envs.ReadOptions) (int64, error) {
	if !strings.HasSuffix(path, "/boot_id") {
		return c.ExecutionEnv.Read(ctx, path, w, opts)
	}
	return io.Copy(w, strings.NewReader(c.bootID))
}

func TestClonesAreNotTakenForOneMachine(t *testing.T) {
	t.Parallel()
	for _, paths := range [][2]string{{"site/new", "site"}, {"site", "site"}, {"site", "site/new"}} {
		// A machine that is cloned while it runs keeps even its boot id.
		for bootID, dryRun := range map[string]bool{"first": false, "second": true} {
			a, b := clone{testenv.Local(t), "first"}, clone{testenv.Local(t), bootID}
			sh(t, a, "mkdir -p site/new; touch site/new/a")
			sh(t, b, "mkdir -p site/new; touch site/new/b")
			opts := envs.CopyOptions{Delete: true, DryRun: dryRun}
			report, err := envs.Sync(t.Context(), located(a, paths[0]), located(b, paths[1]), opts)
			if err != nil || report.Copied == 0 || report.Deleted == 0 {
				t.Errorf("%v, boot %s: %+v, %v", paths, bootID, report, err)
			}
			if !dryRun {
				wantFiles(t, b, paths[1], strings.TrimPrefix("site/new/a", paths[0]+"/"))
			}
		}
	}
}

func TestNothingIsDeletedOnAFullDisk(t *testing.T) {
	t.Parallel()
	for _, size := range []string{"2000000", "17000000"} {
		for _, name := range []string{"moved", "dir", "OLD", "old/old"} {
			here, small := testenv.Local(t), mounted(t)
			sh(t, here, fmt.Sprintf("f=src/%s; mkdir -p ${f%%/*}; yes | head -c %s >$f", name, size))
			if name != "old/old" {
				sh(t, here, "touch src/other")
			}
			sh(t, small, "mkdir -p dst/dir/deep dst/other; touch dst/old dst/dir/deep/a dst/other/b")
			report, err := syncDeleting(t, located(here, "src"), located(small, "dst"))
			wantKind(t, err, envs.ErrNoSpace)
			wantFiles(t, small, "dst", "dir/deep/a old other/b")
			if report.Deleted != 0 {
				t.Errorf("%s of %s bytes: %+v", name, size, report)
			}
		}
	}
}

func TestSyncerStopsWhenARootIsUnmounted(t *testing.T) {
	t.Parallel()
	for _, paths := range [][2]string{{"usb", "disk"}, {"disk", "usb"}, {"disk", "usb/backup"}} {
		env := mounted(t)
		sh(t, env, "mkdir usb disk; touch usb/hidden; mount -t tmpfs none usb; touch "+paths[0]+"/a")
		var syncer envs.Syncer
		pass := func() error {
			_, err := syncer.Sync(t.Context(), located(env, paths[0]),
				located(env, paths[1]), envs.CopyOptions{Delete: true})
			return err
		}
		must(t, pass())
		sh(t, env, "umount usb")
		wantKind(t, pass(), envs.ErrInvalid)
		wantFiles(t, env, "disk", "a")
		wantFiles(t, env, "usb", "hidden")
		if !syncer.Stopped() {
			t.Errorf("%v: it goes on", paths)
		}
	}
}

func TestSyncerStopsWhenAMountAboveOrInTheSourceGoes(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ source, unmount, kept string }{
		{"media/usb/dir", "umount media/usb", "a"},
		{"media", "umount media/usb", "usb/dir/a"},
		{"media", "umount media/usb; rmdir media/usb; touch media/other", "usb/dir/a"},
	} {
		env := mounted(t)
		sh(t, env, "mkdir -p media/usb; mount -t tmpfs none media/usb; mkdir media/usb/dir; touch media/usb/dir/a")
		var syncer envs.Syncer
		pass := func() error {
			_, err := syncer.Sync(t.Context(), located(env, c.source),
				located(env, "dst"), envs.CopyOptions{Delete: true})
			return err
		}
		must(t, pass())
		must(t, pass())
		sh(t, env, c.unmount)
		wantKind(t, pass(), envs.ErrInvalid)
		wantFiles(t, env, "dst", c.kept)
		if !syncer.Stopped() {
			t.Errorf("%v: it goes on", c)
		}
	}
}

func TestReplacementThatIsTakenBackIsNotReportedAsCopied(t *testing.T) {
	t.Parallel()
	here, small := testenv.Local(t), mounted(t)
	sh(t, here, "mkdir -p src/x; touch src/x/a; yes | head -c 2000000 >src/x/b")
	sh(t, small, "mkdir dst; touch dst/x")
	report, err := syncDeleting(t, located(here, "src"), located(small, "dst"))
	wantKind(t, err, envs.ErrNoSpace)
	wantFiles(t, small, "dst", "x")
	if report.Copied != 0 || report.Failed != 1 {
		t.Errorf("got %+v", report)
	}
}

func TestTwinsInADirectoryThatReplacesAFile(t *testing.T) {
	t.Parallel()
	here := testenv.Local(t)
	folding := here.Scope(foldfs.Dir(t))
	sh(t, here, "mkdir -p src/x; touch src/x/A src/x/a")
	sh(t, folding, "mkdir dst; touch dst/x")
	if sh(t, here, "ls src/x") != "A\na\n" {
		t.Skip("the source's file system folds names too")
	}
	_, err := syncDeleting(t, located(here, "src"), located(folding, "dst"))
	wantKind(t, err, envs.ErrExists)
	wantFiles(t, folding, "dst", "x")

	sh(t, here, "mkdir dst; touch dst/x")
	_, err = syncDeleting(t, located(here, "src"), located(here, "dst"))
	must(t, err)
	wantFiles(t, here, "dst", "x/A x/a")
}

// lostAfterRename is a machine whose link is lost after its first rename.
type lostAfterRename struct{ envs.ExecutionEnv }

func (l lostAfterRename) Rename(ctx context.Context, from, to string) error {
	defer l.Close()
	return l.ExecutionEnv.Rename(ctx, from, to)
}

func TestWhatAnInterruptedCopySetAsideIsNotDeleted(t *testing.T) {
	t.Parallel()
	env := testenv.Local(t)
	sh(t, env, "mkdir -p src dst/x; touch src/x; echo only >dst/x/data")
	_, err := syncDeleting(t, located(env, "src"), located(lostAfterRename{env.Scope(".")}, "dst"))
	if err == nil {
		t.Fatal("the copy was not interrupted")
	}

	sh(t, env, "mv src/x src/y")
	report, err := syncDeleting(t, located(env, "src"), located(env, "dst"))
	must(t, err)
	if got := sh(t, env, "cat dst/.awf-*-x.old/data"); got != "only\n" || report.Skipped != 1 {
		t.Errorf("it holds %q after %+v", got, report)
	}
}

func TestSyncerWaitsForAReplacedSourceToFill(t *testing.T) {
	t.Parallel()
	env := testenv.Remote(t)
	var syncer envs.Syncer
	after := func(script, want string, warnings int) {
		t.Helper()
		sh(t, env, script)
		report, err := syncer.Sync(t.Context(), located(env, "src"),
			located(env, "dst"), envs.CopyOptions{Delete: true})
		must(t, err)
		wantFiles(t, env, "dst", want)
		if report.Skipped != warnings {
			t.Errorf("after %q: %+v", script, report)
		}
	}
	after("mkdir src; touch src/a", "a", 0)
	after("rm -r src; mkdir src", "a", 1)
	after("true", "a", 0)
	after("touch src/b", "b", 0)

	root, err := env.CopyCalls().Identify(t.Context(), "src")
	must(t, err)
	if root.Created.IsZero() {
		t.Skip("this file system cannot tell an emptied directory from a new one")
	}
	after("rm src/b", "", 0)
}

func TestOtherSpellingsAreNotDeleted(t *testing.T) {
	t.Parallel()
	const composed, decomposed = "r\u00e9sum\u00e9", "re\u0301sume\u0301"
	for _, names := range [][2]string{{composed, decomposed}, {"README", "readme"}, {"\u00c9", "e\u0301"}} {
		here, folding := testenv.Local(t), testenv.Local(t).Scope(foldfs.Dir(t))
		build := `mkdir -p tree/dir-$n; cd tree; echo same >same-$n; echo same >dir-$n/kept; echo $n$more >$n
			touch -t 200001010000 same-$n dir-$n/kept`
		sh(t, here, "more=new n="+names[0]+"; "+build)
		sh(t, folding, "n="+names[1]+"; "+build+"; touch dir-$n/extra")
		for _, want := range []int{1, 0} {
			report, err := syncDeleting(t, located(here, "tree"), located(folding, "tree"))
			if err != nil || report.Deleted != want || want == 0 && report.Copied != 0 {
				t.Errorf("%q: %+v, %v", names, report, err)
			}
			got := sh(t, folding, "cd tree; n="+names[0]+"; cat same-$n dir-$n/* $n")
			if got != "same\nsame\n"+names[0]+"new\n" {
				t.Errorf("%q: the files hold %q", names, got)
			}
		}
		if names[0] == "README" {
			wantFiles(t, folding, "tree", "README dir-README/kept same-README")
		}
	}
}

func TestSecondSpellingDoesNotReplaceAnUnchangedFile(t *testing.T) {
	t.Parallel()
	here, folding := testenv.Local(t), testenv.Local(t).Scope(foldfs.Dir(t))
	sh(t, here, "mkdir src; echo lower >src/name")
	_, err := syncDeleting(t, located(here, "src"), located(folding, "dst"))
	must(t, err)
	if sh(t, here, "test -e src/NAME || { echo upper >src/NAME; echo made; }") == "" {
		t.Skip("the temporary directory folds names too")
	}
	_, err = syncDeleting(t, located(here, "src"), located(folding, "dst"))
	wantKind(t, err, envs.ErrExists)
	if got := sh(t, folding, "cat dst/name"); got != "lower\n" {
		t.Errorf("it holds %q", got)
	}
}

func TestEditWithinAWholeSecondIsCopied(t *testing.T) {
	t.Parallel()
	env := testenv.Local(t)
	sh(t, env, `mkdir src dst; echo new >src/edited; echo old >dst/edited; echo same | tee src/same >dst/same
		touch -d 2020-01-01T00:00:00Z dst/*; touch -d 2020-01-01T00:00:00.5Z src/*`)
	report, err := syncDeleting(t, located(env, "src"), located(env, "dst"))
	if got := sh(t, env, "cat dst/edited"); err != nil || report.Copied != 1 || got != "new\n" {
		t.Errorf("got %q, %+v, %v", got, report, err)
	}
}

func TestDryRunForeseesTheRealOne(t *testing.T) {
	t.Parallel()
	env, _ := workerProcess(t, unprivileged(t))
	for _, c := range []struct{ mine, roots, to string }{
		{mine: "touch src; mkdir dst"},
		{mine: "touch src; mkfifo dst"},
		{mine: "mkfifo src"},
		{mine: "mkdir src; touch src/a dst"},
		{mine: "mkdir src; ln -s nowhere dst"},
		{mine: "touch src; ln -s made/file dst"},
		{mine: "touch src; mkdir -m 555 shut; ln -s shut/file dst"},
		{mine: "touch src", to: "missing/parent/dst"},
		{mine: "touch src file", to: "file/dst"},
		{mine: "touch src; mkdir -m 555 shut", to: "shut/missing/dst"},
		{mine: "mkdir src; mkdir -m 555 shut", to: "shut/dst"},
		{mine: "echo new >src; mkdir shut; touch shut/dst; chmod 555 shut", to: "shut/dst"},
		{mine: "mkdir src dst; touch src/a src/secret dst/extra; chmod 0 src/secret"},
		{mine: "mkdir -p src dst/a/deep; touch src/a dst/a/deep/b dst/extra; chmod 555 dst/a/deep dst"},
		{mine: "mkdir -p src dst/a; touch src/a dst/a/b dst/a/kept.log dst/extra"},
		{mine: "mkdir -p src dst/a/b; touch dst/a/b/kept.log dst/a/extra"},
		{mine: "mkdir -p src/a dst; touch src/a/b dst/a"},
		{mine: "mkdir src; touch src/a; cp -pR src dst; chmod 600 src/a"},
		{mine: "mkdir src", roots: "mkdir -p dst/d; touch dst/extra"},
		{mine: "mkdir -p src/d; touch src/a src/d/b", roots: "mkdir dst; touch dst/extra"},
		{mine: "mkdir src; echo new | tee src/a >src/b", roots: "mkdir dst; touch dst/a dst/b; chmod 666 dst/a"},
		{mine: "mkdir src; echo new >src/a", roots: "mkdir -m 1777 dst; touch dst/a"},
	} {
		if c.roots != "" && os.Getuid() != 0 {
			continue
		}
		for _, deleting := range []bool{false, true} {
			dir := publicDir(t)
			must(t, os.Chmod(dir, 0o777))
			scope := env.Scope(dir)
			sh(t, scope, c.mine)
			sh(t, testenv.Local(t).Scope(dir), "umask 022; "+c.roots)
			to := located(scope, "dst")
			if c.to != "" {
				to.Path = c.to
			}
			outcome := func(dryRun bool) string {
				var changes []string
				opts := envs.CopyOptions{
					Delete: deleting, DryRun: dryRun, Filter: envs.Filter{Exclude: []string{"*.log"}},
				}
				opts.OnChange = func(c envs.Change) {
					changes = append(changes, fmt.Sprint(c.Action, " ", c.Path, " ", envs.KindOf(c.Err)))
				}
				report, err := envs.Sync(t.Context(), located(scope, "src"), to, opts)
				slices.Sort(changes)
				return fmt.Sprintf("%+v %q %q", report, envs.KindOf(err), changes)
			}

			before := sh(t, scope, "ls -lAR")
			foreseen := outcome(true)
			if sh(t, scope, "ls -lAR") != before {
				t.Errorf("%+v: the dry run changed something", c)
			}
			if done := outcome(false); foreseen != done {
				t.Errorf("%+v, delete %v:\n dry %s\nreal %s", c, deleting, foreseen, done)
			}
			sh(t, scope, "chmod -R u+rwx ./* || true")
		}
	}
}
