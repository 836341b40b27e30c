//go:build unix

package envtest_test

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/testenv"
)

// windowsPair is a tree on this machine, and a place for it on Windows.
type windowsPair struct {
	*testing.T
	here, there envs.Location
}

// checkCopiesWithWindows checks what no case within one machine can: copies between the two kinds of system.
func checkCopiesWithWindows(t *testing.T, windows envs.ExecutionEnv) {
	for name, check := range map[string]func(windowsPair){
		"times and modes": windowsPair.checkTimesAndModes,
		"names":           windowsPair.checkNames,
		"short names":     windowsPair.checkShortNames,
		"delta":           windowsPair.checkDelta,
		"two-way":         windowsPair.checkTwoWay,
	} {
		t.Run(name, func(t *testing.T) {
			here := envs.Location{Env: testenv.Local(t), Path: t.TempDir()}
			check(windowsPair{T: t, here: here, there: envs.Location{Env: windows, Path: `~\` + name}})
		})
	}
}

func (p windowsPair) ok(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p windowsPair) write(at envs.Location, name, content string) {
	p.Helper()
	p.ok(envs.WriteFile(p.Context(), at.Env, at.Path+"/"+name, []byte(content)))
}

func (p windowsPair) wantFiles(at envs.Location, want map[string]string) {
	p.Helper()
	got := map[string]string{}
	_, err := at.Env.Walk(p.Context(), at.Path, envs.WalkOptions{}, func(entry envs.Entry) (err error) {
		if entry.Kind() == envs.KindFile {
			got[entry.Path], err = envs.ReadText(p.Context(), at.Env, at.Path+"/"+entry.Path)
		}
		return err
	})
	p.ok(err)
	if !maps.Equal(got, want) {
		p.Fatalf("%s holds %.100q, want %.100q", at.Path, got, want)
	}
}

func (p windowsPair) checkTimesAndModes() {
	p.write(p.here, "bin/run", "one")
	script := filepath.Join(p.here.Path, "bin/run")
	p.ok(os.Chmod(script, 0o750))
	p.ok(os.Chtimes(script, time.Time{}, time.Unix(1e9, 123456789)))
	_, err := envs.Sync(p.Context(), p.here, p.there, envs.CopyOptions{})
	p.ok(err)
	report, err := envs.Sync(p.Context(), p.here, p.there, envs.CopyOptions{})
	if err != nil || report != (envs.CopyReport{Unchanged: 3}) {
		p.Fatalf("the second sync gave %+v, %v", report, err)
	}

	p.write(p.there, "bin/run", "edited")
	p.write(p.there, "new", "new")
	p.write(p.here, "usual", "")
	_, err = envs.Sync(p.Context(), p.there, p.here, envs.CopyOptions{})
	p.ok(err)
	p.wantFiles(p.here, map[string]string{"bin/run": "edited", "new": "new", "usual": ""})
	modeOf := func(name string) fs.FileMode {
		stat, err := os.Stat(filepath.Join(p.here.Path, name))
		p.ok(err)
		return stat.Mode()
	}
	if modeOf("bin/run") != 0o750 || modeOf("new") != modeOf("usual") {
		p.Fatalf("the modes came back as %v and %v", modeOf("bin/run"), modeOf("new"))
	}
}

func (p windowsPair) checkNames() {
	bad := []string{`..\escaped`, "a:b", "aux.c", `dir\file`, "dot.", "nul"}
	for _, name := range []string{`..\escaped`, "a:b", "aux.c", `dir\file`, "dot.", "nul/below"} {
		p.write(p.here, name, "bad")
	}
	p.write(p.here, "dir/file", "good")
	p.write(p.here, "dot", "good")
	p.ok(os.Truncate(filepath.Join(p.here.Path, `..\escaped`), 17<<20))
	p.write(p.there, "dir/file", "replaced")
	var syncer envs.Syncer
	for _, pass := range []struct {
		dryRun bool
		paths  []string
	}{{dryRun: true}, {}, {paths: bad}} {
		var failed []string
		note := func(change envs.Change) {
			if errors.Is(change.Err, envs.ErrInvalid) {
				failed = append(failed, change.Path)
			}
		}
		filter := envs.Filter{Gitignore: true}
		opts := envs.CopyOptions{Filter: filter, Delete: true, DryRun: pass.dryRun, OnChange: note}
		_, err := syncer.SyncPaths(p.Context(), p.here, p.there, pass.paths, opts)
		if !errors.Is(err, envs.ErrInvalid) || !slices.Equal(failed, bad) {
			p.Fatalf("%q failed, with %v", failed, err)
		}
	}
	p.wantFiles(p.there, map[string]string{"dir/file": "good", "dot": "good"})
	if escaped, err := envs.Exists(p.Context(), p.there.Env, "~/escaped"); escaped || err != nil {
		p.Fatalf("a file has left the destination: %v", err)
	}
}

func (p windowsPair) checkShortNames() {
	kept := map[string]string{"a long name.txt": "kept", "a long directory/file": "kept"}
	for name, content := range kept {
		p.write(p.there, name, content)
	}
	list := envs.Command{Argv: []string{"cmd", "/d", "/c", "dir", "/x"}, Dir: p.there.Path}
	listing, err := p.there.Env.Exec(p.Context(), list, envs.ExecOptions{})
	p.ok(err)
	short := regexp.MustCompile(`\S+~\S+`).FindAllString(string(listing.Stdout), -1)
	if len(short) != 2 {
		p.Fatalf("dir printed %s", listing.Stdout)
	}
	for _, name := range short {
		if !strings.HasSuffix(name, ".TXT") {
			name += "/file"
		}
		p.write(p.here, name, "other")
		for _, size := range []int64{5, 17 << 20} {
			p.ok(os.Truncate(filepath.Join(p.here.Path, name), size))
			if _, err := envs.Copy(p.Context(), p.here, p.there, envs.CopyOptions{}); !errors.Is(err, envs.ErrExists) {
				p.Fatalf("the copy of %s gave %v", name, err)
			}
			p.wantFiles(p.there, kept)
		}
	}
}

func (p windowsPair) checkDelta() {
	content := strings.Repeat("0123456789abcdef", 17<<16)
	for _, version := range []string{content, "start" + content} {
		p.write(p.here, "large", version)
		_, err := envs.Sync(p.Context(), p.here, p.there, envs.CopyOptions{})
		p.ok(err)
	}
	back := envs.Location{Env: p.here.Env, Path: p.TempDir()}
	_, err := envs.Copy(p.Context(), p.there, back, envs.CopyOptions{})
	p.ok(err)
	p.wantFiles(back, map[string]string{"large": "start" + content})
}

func (p windowsPair) checkTwoWay() {
	var syncer envs.TwoWaySyncer
	defer syncer.Close()
	opts := envs.TwoWayOptions{StateDir: p.TempDir()}
	pass := func(copied, failed int) {
		p.Helper()
		report, err := syncer.SyncPaths(p.Context(), p.here, p.there, nil, opts)
		if report.Copied != copied || report.Failed != failed || (err != nil) != (failed > 0) {
			p.Fatalf("got %+v, %v", report, err)
		}
	}
	p.write(p.here, "d/edited", "old")
	p.write(p.here, "gone", "old")
	pass(3, 0)
	pass(0, 0)
	p.write(p.there, "d/edited", "on Windows")
	p.ok(os.Remove(filepath.Join(p.here.Path, "gone")))
	p.write(p.here, "aux/file", "stays")
	pass(1, 1)
	pass(0, 1)
	p.wantFiles(p.there, map[string]string{"d/edited": "on Windows"})
	p.wantFiles(p.here, map[string]string{"d/edited": "on Windows", "aux/file": "stays"})
}
