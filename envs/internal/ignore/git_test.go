package ignore_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/awf/awf/envs/internal/ignore"
	"github.com/awf/awf/internal/testkit/testhost"
)

var (
	fileNames = []string{
		"a", "b", "ab", "a.c", "b.c", ".h", "Z", "7", "a ", "#a", "!a", "[a]", "*", "-", "]", `\`, "{a,b}", "ß",
	}
	wildcards = []string{
		"a", "a", "b", "ab", "*", "*", "**", "**", "***", "?", "??", "*.c", "a*", "*b",
		"?**", ".*", `a\ `, "a ", `\#a`, "#a", `\!a`, `\*`, `\\`, `\`,
		"[ab]", "[!a]", "[^a-b]*", "[b-a]", "[]-]", "[a-]", `[\]]`, "[[:digit:][:upper:]]",
		"[[:punct:]]*", "[[:bogus:]]", "[[:a]", "[a", "[a]", `\[a]`,
		"[a/b]", "{a,b}", "ß", "[ß]",
	}
)

// A repository is a generated tree, with the home of the user whose git judges it.
type repository struct {
	*testing.T
	*rand.Rand
	git, home string
	// listing holds what was written, for a failure to show.
	listing strings.Builder
}

func (r *repository) pick(choices ...string) string { return choices[r.IntN(len(choices))] }

func (r *repository) write(file, content string) {
	if err := errors.Join(os.MkdirAll(path.Dir(file), 0o700), os.WriteFile(file, []byte(content), 0o600)); err != nil {
		r.Fatal(err)
	}
	if content != "" {
		fmt.Fprintf(&r.listing, "%q: %q\n", file, content)
	}
}

func (r *repository) run(dir string, args ...string) string {
	cmd := exec.Command(r.git, args...)
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + r.home, "GIT_CONFIG_NOSYSTEM=1"}
	output, err := cmd.Output()
	if err != nil {
		r.Fatalf("git %v: %v", args, err)
	}
	return string(output)
}

func (r *repository) rules(most int) string {
	content := r.pick("", "", "\ufeff")
	for range r.IntN(most + 1) {
		content += r.pick("", "", "!") + r.pick("", "", "/") + r.pick(wildcards...)
		for r.IntN(5) < 2 {
			content += "/" + r.pick(wildcards...)
		}
		content += r.pick("", "", "", "/") + r.pick("", "", "", "  ") + r.pick("\n", "\n", "\r\n", "\n\n")
	}
	return strings.TrimSuffix(content, r.pick("", "\n"))
}

func (r *repository) init(dir string) {
	r.run(dir, "init", "--quiet", "--template=", "--object-format="+r.pick("sha1", "sha256"))
	r.run(dir, "config", "core.ignoreCase", "false")
	r.write(dir+"/.git/info/exclude", r.rules(2))
	r.track(dir)
}

func (r *repository) fill(dir string, depth int) {
	r.write(dir+"/.gitignore", r.rules(5))
	for i, name := range fileNames {
		switch isDir := depth < 3 && (i < 2 || r.IntN(20) == 0); {
		case isDir && r.IntN(4) > 0:
			r.fill(dir+"/"+name, depth+1)
			if r.IntN(15) == 0 {
				r.init(dir + "/" + name)
			}
		case r.IntN(2) == 0:
			r.write(dir+"/"+name, "")
		}
	}
}

func (r *repository) lsFiles(dir string, args ...string) []string {
	output := r.run(dir, append([]string{"ls-files", "-z"}, args...)...)
	return strings.FieldsFunc(output, func(c rune) bool { return c == 0 })
}

// track adds some files by force, ignored or not, and leaves the index in one of its forms.
func (r *repository) track(dir string) {
	some := func(files []string, oneIn int) []string {
		return slices.DeleteFunc(files, func(name string) bool {
			return strings.HasSuffix(name, "/") || r.IntN(oneIn) > 0
		})
	}
	git := func(command string, files ...string) {
		fmt.Fprintf(&r.listing, "%s: git %s %q\n", dir, command, files)
		r.run(dir, slices.Concat([]string{"--literal-pathspecs"}, strings.Fields(command), files)...)
	}
	git("config splitIndex.maxPercentChange 100")
	git("add --force --", some(r.lsFiles(dir, "--others"), 3)...)
	git("update-index --index-version " + r.pick("2", "4") + r.pick("", " --split-index"))
	git("update-index --force-remove --", some(r.lsFiles(dir), 3)...)
	// This needs the flags that version 3 adds.
	git("add --force "+r.pick("", "--intent-to-add")+" --", some(r.lsFiles(dir, "--others"), 8)...)
}

// keptByGit asks git, and asks again within each nested repository or submodule.
func (r *repository) keptByGit(dir string) (files []string) {
	for _, name := range r.lsFiles(dir, "--cached", "--others", "--exclude-standard") {
		info, err := os.Lstat(dir + "/" + name)
		if err != nil {
			r.Fatal(err)
		}
		if info.IsDir() {
			files = append(files, r.keptByGit(path.Join(dir, name))...)
		} else {
			files = append(files, dir+"/"+name)
		}
	}
	return files
}

func (r *repository) kept(root string) []string {
	rules, err := ignore.Root(root,
		ignore.Options{Gitignore: true, GlobalIgnore: ignore.GlobalFile(r.home, "", os.ReadFile)}, os.ReadFile)
	if err != nil {
		r.Fatal(err)
	}
	return r.keptBy(rules, root)
}

func (r *repository) keptBy(rules *ignore.Dir, dir string) (files []string) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		r.Fatal(err)
	}
	for _, entry := range entries {
		switch name := entry.Name(); {
		case rules.Judge(name, entry.IsDir()) == ignore.Skip:
		case entry.IsDir():
			files = append(files, r.keptBy(rules.Enter(name), dir+"/"+name)...)
		default:
			files = append(files, dir+"/"+name)
		}
	}
	return files
}

// agree compares the verdicts on the files below root, and returns git's.
func (r *repository) agree(root string) []string {
	got, want := r.kept(root), r.keptByGit(root)
	for _, file := range slices.Concat(got, want) {
		if ours := slices.Contains(got, file); ours != slices.Contains(want, file) {
			r.Fatalf("from %q, %q is kept: %v, but not so by git\n%s", root, file, ours, &r.listing)
		}
	}
	return want
}

func TestAgreesWithGit(t *testing.T) {
	git := testhost.Need(t, "git")
	seeds := uint64(25)
	if testing.Short() {
		seeds = 3
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			r := &repository{T: t, Rand: rand.New(rand.NewPCG(seed, 0)), git: git, home: t.TempDir()}
			top := r.home + "/repo"
			r.write(r.home+"/.gitignore", "*\n") // is above the repository
			r.write(r.home+"/.config/git/ignore", r.rules(2))
			r.write(r.home+"/mine", r.rules(2))
			r.write(r.home+"/.gitconfig",
				r.pick("", "[core]\n\texcludesFile = ~/mine # note\n", `[Core] excludesfile = "~/mine"`))
			r.fill(top, 0)
			r.init(top)
			r.agree(top)
			// No directory above a file that git would add is ignored, so each can be a root.
			if files := r.lsFiles(top, "--others", "--exclude-standard"); len(files) > 0 {
				r.agree(path.Dir(top + "/" + r.pick(files...)))
			}
		})
	}
}

func TestLinkedWorktreeSharesExcludes(t *testing.T) {
	r := &repository{T: t, git: testhost.Need(t, "git"), home: t.TempDir()}
	r.run(r.home, "init", "--quiet", "main")
	r.run(r.home+"/main", "-c", "user.name=test", "-c", "user.email=test@example.com",
		"commit", "--allow-empty", "-m", "start")
	r.run(r.home+"/main", "worktree", "add", "../linked")
	r.write(r.home+"/main/.git/info/exclude", "/sub/private\n")
	r.write(r.home+"/linked/sub/private", "")
	r.write(r.home+"/linked/sub/public", "")
	r.write(r.home+"/linked/sub/forced/private", "")
	r.write(r.home+"/linked/.gitignore", "forced\n")
	r.run(r.home+"/linked", "add", "--force", "sub/forced")
	if files := r.agree(r.home + "/linked/sub"); len(files) != 2 {
		t.Errorf("kept %q", files)
	}
}

func TestSubmoduleInAnIgnoredDirectory(t *testing.T) {
	r := &repository{T: t, git: testhost.Need(t, "git"), home: t.TempDir()}
	r.write(r.home+"/.gitconfig", "[user]\nname = test\nemail = test@example.com\n[protocol]\nallow = always\n")
	r.write(r.home+"/lib/.gitignore", "*.o\n")
	r.write(r.home+"/lib/forced.o", "")
	r.run(r.home+"/lib", "init", "--quiet")
	r.run(r.home+"/lib", "add", "--force", ".")
	r.run(r.home+"/lib", "commit", "-m", "start")

	top := r.home + "/app"
	r.write(top+"/.gitignore", "vendor\n")
	r.run(top, "init", "--quiet")
	r.run(top, "submodule", "add", "--force", r.home+"/lib", "vendor/lib")
	for _, name := range []string{"other", "lib/new.c", "lib/new.o"} {
		r.write(top+"/vendor/"+name, "")
	}
	if files := r.agree(top); len(files) != 5 {
		t.Errorf("kept %q", files)
	}

	root, err := ignore.Root(top, ignore.Options{Gitignore: true}, os.ReadFile)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := root.Tracked(), r.lsFiles(top, "--recurse-submodules"); !slices.Equal(got, want) {
		t.Errorf("tracked %q, want %q", got, want)
	}
	if files := ignore.RuleFiles(top, os.ReadFile); !slices.Contains(files, top+"/.git/modules/vendor/lib/index") {
		t.Errorf("the submodule's index is not among %q", files)
	}
}
