package watch

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/scope"
)

// Op names the operation in errors.
const Op = "watch"

// Prepare checks the arguments of a watch, and returns a copy of the targets with
// clean, absolute paths.
func Prepare(s *scope.State, targets []envs.WatchTarget, opts envs.WatchOptions) ([]envs.WatchTarget, error) {
	switch {
	case len(targets) == 0:
		return nil, invalid("", "there are no targets")
	case opts.Interval < 0:
		return nil, invalid("", "the interval %v is negative", opts.Interval)
	}
	prepared := make([]envs.WatchTarget, len(targets))
	for i, t := range targets {
		if t.Path == "" {
			return nil, invalid("", "a path is empty")
		}
		t.Path = s.PathStyle().Clean(s.Resolve(t.Path))
		if err := s.PathStyle().CheckAbs(t.Path); err != nil {
			return nil, fault.Wrap(Op, t.Path, err)
		}
		t.Exclude = slices.Clone(t.Exclude)
		for _, pattern := range t.Exclude {
			if _, err := path.Match(pattern, ""); err != nil {
				return nil, invalid(t.Path, `the pattern %q is malformed: close each [, or write \[`, pattern)
			}
			if strings.Contains(pattern, "/") {
				return nil, invalid(t.Path, "the pattern %q has a slash, but is matched against single names", pattern)
			}
		}
		prepared[i] = t
	}
	return prepared, nil
}

func invalid(subject, format string, args ...any) error {
	return fault.Wrap(Op, subject, fault.New(envs.ErrInvalid, format, args...))
}

// Subject names prepared targets in errors.
func Subject(targets []envs.WatchTarget) string {
	if len(targets) == 1 {
		return targets[0].Path
	}
	return fmt.Sprintf("%s and %d more", targets[0].Path, len(targets)-1)
}

func excludes(t *envs.WatchTarget, name string) bool {
	if t.SkipHidden && strings.HasPrefix(name, ".") {
		return true
	}
	return slices.ContainsFunc(t.Exclude, func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // Prepare has checked it
		return matches
	})
}
