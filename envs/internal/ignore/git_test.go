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
	fileNames = []string{"a", "b", "ab", "a.c", "b.c", ".h", "Z", "7", "a ", "#a", "!a", "[a]", "*", "-", "]", `\`, "{a,b}", "ß"}
	wildcards = []string{
		"a", "a", "b", "ab", "*", "*", "**", "**", "***", "?", "??", "*.c", "a*", "*b", "?**", ".*", `a\ `, "a ", `\#a`, "#a", `\!a`, `\*`, `\\`, `\`,
		"[ab]", "[!a]", "[^a-b]*", "[b-a]", "[]-]", "[a-]", `[\]]`, "[[:digit:][:upper:]]", "[[:punct:]]*", "[[:bogus:]]", "[[:a]", "[a", "[a]", `\[a]`,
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
	r.run(dir, "init", "--quiet", "--template=")
	r.run(dir, "config", "core.ignoreCase", "false")
	r.write(dir+"/.git/info/exclude", r.rules(2))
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

// untracked asks git, and asks again within each nested repository.
func (r *repository) untracked(dir string) (files []string) {
	for _, name := range strings.FieldsFunc(r.run(dir, "ls-files", "-z", "--others", "--exclude-standard"), func(c rune) bool { return c == 0 }) {
		if strings.HasSuffix(name, "/") {
			files = append(files, r.untracked(path.Join(dir, name))...)
		} else {
			files = append(files, dir+"/"+name)
		}
	}
	return files
}

func (r *repository) kept(root string) []string {
	rules, err := ignore.Root(root, ignore.Options{Gitignore: true, GlobalIgnore: ignore.GlobalFile(r.home, "", os.ReadFile)}, os.ReadFile)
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
		case rules.Skips(name, entry.IsDir()):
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
	got, want := r.kept(root), r.untracked(root)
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
			r.write(r.home+"/.gitconfig", r.pick("", "[core]\n\texcludesFile = ~/mine # note\n", `[Core] excludesfile = "~/mine"`))
			r.fill(top, 0)
			r.init(top)
			if files := r.agree(top); len(files) > 0 {
				r.agree(path.Dir(r.pick(files...)))
			}
		})
	}
}

func TestLinkedWorktreeSharesExcludes(t *testing.T) {
	r := &repository{T: t, git: testhost.Need(t, "git"), home: t.TempDir()}
	r.run(r.home, "init", "--quiet", "main")
	r.run(r.home+"/main", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--allow-empty", "-m", "start")
	r.run(r.home+"/main", "worktree", "add", "../linked")
	r.write(r.home+"/main/.git/info/exclude", "/sub/private\n")
	r.write(r.home+"/linked/sub/private", "")
	r.write(r.home+"/linked/sub/public", "")
	if files := r.agree(r.home + "/linked/sub"); len(files) != 1 {
		t.Errorf("kept %q", files)
	}
}
