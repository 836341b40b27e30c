package grep

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"reflect"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/awf/awf/envs"
)

func search(t testing.TB, s *Searcher, file io.ReaderAt) (matches []envs.Match) {
	t.Helper()
	err := s.Search(t.Context(), file, func(m envs.Match) error {
		matches = append(matches, m)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return matches
}

func newSearcher(t testing.TB, opts envs.GrepOptions) *Searcher {
	t.Helper()
	s, err := New(opts)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// plainSearch holds the whole text, and tries the expression on every line.
func plainSearch(content string, opts envs.GrepOptions) (matches []envs.Match) {
	if opts.Literal {
		opts.Pattern = regexp.QuoteMeta(opts.Pattern)
	}
	if opts.IgnoreCase {
		opts.Pattern = "(?i)" + opts.Pattern
	}
	expression := regexp.MustCompile(opts.Pattern)
	var lines [][]byte
	for line := range strings.Lines(strings.ReplaceAll(content, "\r\n", "\n")) {
		lines = append(lines, []byte(strings.TrimSuffix(line, "\n")))
	}
	heads := func(from, to int) (texts []string) {
		for _, line := range lines[max(from, 0):min(to, len(lines))] {
			if len(line) > maxText {
				line = wholeAtEnd(line[:maxText])
			}
			texts = append(texts, string(line))
		}
		return texts
	}
	for i, line := range lines {
		if span := expression.FindIndex(line); span != nil {
			from, to := around(int64(span[0]), int64(span[1]), int64(len(line)))
			m := newMatch(line[from:to], from, int64(span[0]), int64(len(line)))
			m.Line, m.Before, m.After = int64(i+1), heads(i-opts.Context, i), heads(i+1, i+1+opts.Context)
			matches = append(matches, *m)
		}
	}
	return matches
}

func TestAgreesWithAPlainSearch(t *testing.T) {
	words := []string{"foo", "FOO", "bar", "ba", "kiss", "\u212aiſs", "é", "É", "\xff", " ", "\r", "\n", "\n", "\r\n"}
	patterns := []string{
		"", "foo", "foobar", "r\r", "kiss", "éfoo", "^foo", "bar$", "^$",
		"foo|kiss", "foo|", "fo+.*bar", "(bar){2,}", "(foo)?bar",
		"(foo){0,2}é", "[Ff]OO", `\bba\b`, `foo\x{fffd}`, "(?i:foo)bar", "(ba|é)(r|kiss)", `\w{7}`,
	}
	random := rand.New(rand.NewPCG(1, 2))
	rounds := 1500
	if testing.Short() {
		rounds = 150
	}
	for range rounds {
		opts := envs.GrepOptions{
			Pattern: patterns[random.IntN(len(patterns))], Context: random.IntN(4),
			Literal: random.IntN(4) == 0, IgnoreCase: random.IntN(3) == 0,
		}
		s := newSearcher(t, opts)
		s.buffer = make([]byte, maxText+1+random.IntN(8))
		var content strings.Builder
		for range random.IntN(60) {
			if random.IntN(20) == 0 { // so that what follows meets the edge of a chunk
				content.WriteString(strings.Repeat("-", len(s.buffer)-random.IntN(24)))
			}
			content.WriteString(words[random.IntN(len(words))])
		}
		got, want := search(t, s, strings.NewReader(content.String())), plainSearch(content.String(), opts)
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("%+v in %q:\ngot  %+v\nwant %+v", opts, content.String(), got, want)
		}
	}
}

func TestNeedles(t *testing.T) {
	for pattern, want := range map[string]string{
		`func \w+Handler\(`: "Handler(", "TODO|FIXME": "TODO FIXME", "(?i)Parser": "par", "a?b*": "", `\d+|x`: "",
	} {
		var got []string
		for _, needle := range newSearcher(t, envs.GrepOptions{Pattern: pattern}).pattern.needles {
			got = append(got, string(needle))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s has the needles %q, want %q", pattern, got, want)
		}
	}
}

// repeated is a file of size bytes that holds a text over and over, and then a tail.
type repeated struct {
	text, tail string
	size       int64
}

func (r repeated) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) && offset+int64(n) < r.size {
		at := offset + int64(n)
		n += copy(p[n:min(int64(len(p)), r.size-offset)], r.text[at%int64(len(r.text)):])
	}
	if n == len(p) {
		return n, nil
	}
	more, err := strings.NewReader(r.tail).ReadAt(p[n:], offset+int64(n)-r.size)
	return n + more, err
}

func TestMemoryIsBounded(t *testing.T) {
	if testing.Short() {
		t.Skip("searches 100 MiB")
	}
	const size = 50 << 20
	for text, want := range map[string][2]int64{"1234567\n": {size/8 + 1, 1}, "12345678": {1, size + 1}} {
		file := repeated{strings.Repeat(text, 1<<10), "needle\n", size}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		matches := search(t, newSearcher(t, envs.GrepOptions{Pattern: "needle", Literal: true, Context: 2}), file)
		runtime.ReadMemStats(&after)
		if len(matches) != 1 || [2]int64{matches[0].Line, matches[0].Column} != want {
			t.Errorf("got %+v, want one match at %v", matches, want)
		}
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 4*chunkSize {
			t.Errorf("allocated %d bytes", allocated)
		}
	}
}

type readerAtFunc func([]byte, int64) (int, error)

func (r readerAtFunc) ReadAt(p []byte, offset int64) (int, error) { return r(p, offset) }

func TestCancelWithinALongLine(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	content := strings.NewReader(strings.Repeat("x", 2*chunkSize) + "y")
	file := readerAtFunc(func(p []byte, offset int64) (int, error) {
		if len(p) < chunkSize { // the expression is being run
			cancel()
		}
		return content.ReadAt(p, offset)
	})
	err := newSearcher(t, envs.GrepOptions{Pattern: "x$"}).Search(ctx, file, func(m envs.Match) error {
		t.Errorf("a false match at column %d", m.Column)
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkSearch(b *testing.B) {
	file := repeated{strings.Repeat("\tif err := server.Handle(ctx, request); err != nil {\n", 1<<10), "", 16 << 20}
	for name, opts := range map[string]envs.GrepOptions{
		"literal":     {Pattern: "needle", Literal: true},
		"ignore case": {Pattern: "needle", IgnoreCase: true},
		"choice":      {Pattern: "TODO|FIXME"},
		"no needle":   {Pattern: `\d{4}`},
	} {
		b.Run(name, func(b *testing.B) {
			s := newSearcher(b, opts)
			b.SetBytes(file.size)
			for b.Loop() {
				search(b, s, file)
			}
		})
	}
}
