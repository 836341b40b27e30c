package envs_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/testenv"
	"github.com/awf/awf/envs/remote"
)

var twoWaySeeds = flag.Int("two-way-seeds", 8, "how many seeds the two-way property test plays")

// A storm edits both sides of a pair at random, between passes and within them.
type storm struct {
	*pair
	// mu guards the rest, and makes each edit one step.
	mu     sync.Mutex
	random *rand.Rand
	// live holds each version that was written, and that no edit has replaced or removed since.
	live     map[string]bool
	versions int
	// named holds the paths that a watcher would have named.
	named map[string]bool
	// killed is a copy of the ancestor as it was at the moment of a kill, or nil.
	killed  []byte
	history []string
}

var stormNames = []string{"f", "g", "d", "d/f", "d/g", "d/e", "d/e/f", "h", "h/f"}

// editAtRandom makes one edit, unless a pass or an earlier edit is in its way. Whatever it
// replaces is first moved out of the tree, so that the test knows exactly which versions it ended.
func (s *storm) editAtRandom(trash string) {
	root := []string{s.a.Path, s.b.Path}[s.random.IntN(2)]
	name := stormNames[s.random.IntN(len(stormNames))]
	file := filepath.Join(root, name)
	s.versions++
	version := fmt.Sprintf("v%04d", s.versions)
	action := s.random.IntN(8)
	s.history = append(s.history, fmt.Sprint(filepath.Base(root), " ", name, " ", action, " ", version))
	for _, other := range stormNames {
		if strings.HasPrefix(other+"/", name+"/") {
			s.named[other] = true
		}
	}
	if os.MkdirAll(path.Dir(file), 0o755) != nil {
		return
	}

	removed := envs.Location{Path: filepath.Join(trash, version)}
	s.must(os.Mkdir(removed.Path, 0o755))
	if os.Rename(file, filepath.Join(removed.Path, "old")) == nil {
		for old := range s.versionsIn(removed) {
			delete(s.live, old)
		}
	}
	draft := filepath.Join(trash, "draft"+version)
	switch action {
	case 0, 1:
	case 2:
		_ = os.Mkdir(file, 0o755) // A pass may have got there first.
	case 3:
		s.live[version] = os.Symlink(version, file) == nil
	default:
		s.must(os.WriteFile(draft, []byte(version), 0o644|os.FileMode(action&1)<<6))
		s.live[version] = os.Link(draft, file) == nil
	}
}

// versionsIn returns the versions that a tree holds, apart from those in a copy's own files.
func (s *storm) versionsIn(tree envs.Location) map[string]bool {
	found := map[string]bool{}
	_ = filepath.WalkDir(tree.Path, func(file string, entry os.DirEntry, err error) error {
		if err != nil || strings.HasPrefix(entry.Name(), ".awf-") {
			return nil
		}
		version, err := os.Readlink(file)
		if err != nil {
			content, _ := os.ReadFile(file) // A directory has none.
			version = string(content)
		}
		found[version] = true
		return nil
	})
	return found
}

func (s *storm) checkNothingIsLost() {
	s.Helper()
	inA, inB := s.versionsIn(s.a), s.versionsIn(s.b)
	for version, isLive := range s.live {
		if isLive && !inA[version] && !inB[version] {
			s.Fatalf("%s is lost after:\n%s", version, strings.Join(s.history, "\n"))
		}
	}
}

// stormyLink calls disturb before each write, and breaks if that says so.
type stormyLink struct {
	net.Conn
	disturb func() (cut bool)
}

func (l stormyLink) Write(data []byte) (int, error) {
	if l.disturb() {
		l.Close()
	}
	return l.Conn.Write(data)
}

// pass makes one pass, during which the sides are edited and the link may be cut. A cut may
// stand for a kill, after which nothing that the pass has gone on to store is left.
func (s *storm) pass(syncer *envs.TwoWaySyncer, host envs.ExecutionEnv, trash string) {
	paths := slices.Sorted(maps.Keys(s.named))
	clear(s.named)
	writesLeft := s.random.IntN(60)
	kills := s.random.IntN(2) == 0
	s.history = append(s.history, fmt.Sprint("pass ", paths, " cut after ", writesLeft, " kills ", kills))
	ancestor := s.ancestorFile()
	s.killed = nil

	active := false
	disturb := func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !active {
			return false
		}
		if s.random.IntN(8) == 0 {
			s.editAtRandom(trash)
		}
		writesLeft--
		if writesLeft == 0 && kills {
			s.killed, _ = os.ReadFile(ancestor) // If it is lost, that is one more fault to survive.
		}
		return writesLeft == 0
	}
	setActive := func(to bool) {
		s.mu.Lock()
		defer s.mu.Unlock()
		active = to
	}

	// The subtest's end waits for the worker, which may outlast its link.
	s.Run("pass", func(t *testing.T) {
		link := stormyLink{Conn: testenv.Serve(t, host), disturb: disturb}
		env, err := remote.New(context.Background(), link, remote.Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer env.Close()
		setActive(true)
		defer setActive(false)
		// Any entry may fail in such weather, but that is never a reason to stop.
		_, err = syncer.SyncPaths(t.Context(), s.a, envs.Location{Env: env, Path: s.b.Path}, paths, s.opts)
		if syncer.Stopped() {
			t.Fatal(err)
		}
	})
	if s.killed != nil {
		s.must(syncer.Close())
		s.must(os.WriteFile(ancestor, s.killed, 0o600))
	}
}

func TestTwoWayLosesNoEditAndConverges(t *testing.T) {
	seeds := *twoWaySeeds
	if testing.Short() {
		seeds = 2
	}
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := &storm{
				pair:   syncedPair(t, "anchor=1"),
				random: rand.New(rand.NewPCG(seed, 0)),
				live:   map[string]bool{},
				named:  map[string]bool{},
			}
			host, trash := testenv.Local(t), t.TempDir()
			var syncer envs.TwoWaySyncer
			defer syncer.Close()
			for range 20 {
				for range s.random.IntN(4) {
					s.editAtRandom(trash)
				}
				s.pass(&syncer, host, trash)
				s.checkNothingIsLost()
			}
			s.must(syncer.Close())

			// In calm, one sync leaves only conflicts, and a preference ends those.
			report, err := s.trySync()
			s.must(err)
			s.checkNothingIsLost()
			if again := s.sync(report.Conflicts...); again.Copied+again.Deleted > 0 {
				t.Errorf("a second sync did %+v", again)
			}
			if len(report.Conflicts) > 0 {
				s.opts.Prefer = envs.SideSource
				s.sync()
			}
			s.expectBoth(s.describe(s.a))
		})
	}
}
