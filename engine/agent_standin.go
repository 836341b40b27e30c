package engine

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
)

// standIns holds the commands of [Options.Agents]. It is safe for concurrent use.
type standIns struct {
	commands map[string][]string
	// patterns holds the keys of commands, the most specific first.
	patterns []string

	mu sync.Mutex
	// settled holds the patterns that have matched an agent, or been warned of.
	settled map[string]bool
}

func newStandIns(commands map[string][]string) *standIns {
	patterns := slices.Sorted(maps.Keys(commands))
	fixedLength := func(pattern string) int { return len(pattern) - strings.Count(pattern, "*") }
	slices.SortStableFunc(patterns, func(a, b string) int { return cmp.Compare(fixedLength(b), fixedLength(a)) })
	return &standIns{commands: commands, patterns: patterns, settled: map[string]bool{}}
}

// find returns the command that runs in the place of an agent, or nil.
func (s *standIns) find(key string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	command := s.commands[key]
	for _, pattern := range s.patterns {
		if matches, _ := path.Match(pattern, key); !matches {
			continue
		}
		s.settled[pattern] = true
		if command == nil {
			command = s.commands[pattern]
		}
	}
	return command
}

// warnOfUnused passes log a warning for each pattern that has matched no agent, once. The
// warning ends with consequence.
func (s *standIns) warnOfUnused(log func(string), consequence string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, pattern := range s.patterns {
		if !s.settled[pattern] {
			s.settled[pattern] = true
			log(fmt.Sprintf("warning: a command was given in the place of agent %s, "+
				"but the workflow declared none of that name%s", pattern, consequence))
		}
	}
}
