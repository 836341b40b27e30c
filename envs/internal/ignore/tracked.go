package ignore

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Tracked returns the files in d, at any depth, that its repository and the submodules
// of that track, whether or not they exist. It leaves out those that are excluded or hidden.
func (d *Dir) Tracked() []string {
	repo := d.git().repository
	dir := repo.relative(d.names)
	var files []string
	for _, entry := range repo.index().below(dir) {
		file := strings.TrimPrefix(entry.path, dir+"/")
		isSubmodule := entry.mode == modeSubmodule
		if !staysInside(file) || d.excludesPath(file, isSubmodule) {
			continue
		}
		if !isSubmodule {
			files = append(files, file)
			continue
		}
		submodule := d
		for name := range strings.SplitSeq(file, "/") {
			submodule = submodule.Enter(name)
		}
		if submodule.git().repository == repo {
			continue // It is not checked out.
		}
		for _, inner := range submodule.Tracked() {
			files = append(files, file+"/"+inner)
		}
	}
	return files
}

// staysInside reports whether file is a clean path below a directory, and outside any .git.
// Git writes no others.
func staysInside(file string) bool {
	return file != "." && fs.ValidPath(strings.ToValidUTF8(file, "?")) && !strings.Contains("/"+file+"/", "/.git/")
}

// excludesPath reports whether a path below d, or a directory on the way, is excluded or hidden.
func (d *Dir) excludesPath(file string, isDir bool) bool {
	names := slices.Concat(d.names, strings.Split(file, "/"))
	for end := len(d.names) + 1; end <= len(names); end++ {
		if d.tree.excludes(names[:end], isDir || end < len(names)) {
			return true
		}
	}
	return false
}

// RuleFiles returns the files that decide what git ignores below absRoot, apart from the
// .gitignore files there: indexes, lists of excludes, and the .gitignore files further up.
// They need not exist.
func RuleFiles(absRoot string, read func(absPath string) ([]byte, error)) []string {
	files := []string{path.Join(absRoot, ".git/index")} // It may become a repository.
	noting := func(file string) ([]byte, error) {
		name := path.Base(file)
		isAbove := !strings.HasPrefix(file, absRoot+"/")
		if name == "index" || name == "exclude" || name == ".gitignore" && isAbove {
			files = append(files, file)
		}
		return read(file)
	}
	root, _ := Root(absRoot, Options{Gitignore: true}, noting) // Only a pattern can be an error.
	root.Tracked()
	slices.Sort(files)
	return slices.Compact(files)
}
