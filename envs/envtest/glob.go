package envtest

import (
	"cmp"
	"strings"

	"github.com/awf/awf/envs"
)

func (f *fixture) glob(pattern string, opts envs.GlobOptions) (string, envs.Summary) {
	f.Helper()
	paths, summary, err := envs.Glob(f.ctx, f.env, pattern, opts)
	f.ok(err)
	return strings.Join(paths, " "), summary
}

func globKeepsThePatternsPrefix(f *fixture) {
	f.touch("a.go src/b.go src/deep/c.go '[id]/d.go' './~/e.go'")
	f.sh(f.linkTo("src"))
	link := cmp.Or(f.onPOSIX("link"), "src")
	home, err := f.env.Canonical(f.ctx, "~")
	f.ok(err)
	_, belowRoot, _ := strings.Cut(f.dir, "/")
	fromHome := "~" + strings.Repeat("/..", strings.Count(home, "/")) + "/" + belowRoot
	for pattern, want := range map[string]string{
		"*.go":             "a.go",
		"*/*.go":           "[id]/d.go src/b.go ./~/e.go",
		link + "/**/*.go":  link + "/b.go " + link + "/deep/c.go",
		`\[id\]/*`:         "[id]/d.go",
		"src/../*.go":      "src/../a.go",
		f.dir + "/s*/*.go": f.dir + "/src/b.go",
		fromHome + "/*.go": fromHome + "/a.go",
		"src/b.go":         "src/b.go",
		"src/":             "src/",
		".":                "./",
		"missing/*":        "",
		"a.go/*":           "",
	} {
		got, summary := f.glob(pattern, envs.GlobOptions{})
		equal(f, pattern+": "+got, pattern+": "+want)
		equal(f, summary, envs.Summary{})
	}
	for _, pattern := range []string{"", "missing/[a", "*/../a"} {
		_, _, err := envs.Glob(f.ctx, f.env, pattern, envs.GlobOptions{})
		f.fails(err, envs.ErrInvalid)
	}
}

func globFiltersAndLimits(f *fixture) {
	f.touch(".a b c d")
	got, summary := f.glob("*", envs.GlobOptions{Filter: envs.Filter{SkipHidden: true}, Limit: 2})
	equal(f, got, "b c")
	equal(f, summary, envs.Summary{Truncated: true})
}
