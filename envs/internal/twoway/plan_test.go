package twoway

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
)

// listingOf reads entries such as "d/" for a directory, "f=text" for a file, "l>target" for a link and
// "u?" for what is unknown. A final "*" makes it executable, and a final "'" gives it a later time.
func listingOf(words string) Listing {
	listing := Listing{}
	for word := range strings.FieldsSeq(words) {
		var state State
		if rest, ok := strings.CutSuffix(word, "'"); ok {
			word, state.ModTime = rest, 1
		}
		if rest, ok := strings.CutSuffix(word, "*"); ok {
			word, state.Mode = rest, 0o111
		}
		i := strings.LastIndexAny(word, "/=>?")
		state.Kind = map[byte]Kind{'/': Dir, '=': File, '>': Link, '?': Unknown}[word[i]]
		if state.Kind != Dir {
			state.Digest = sha256.Sum256([]byte(word[i+1:]))
		}
		listing[word[:i]] = state
	}
	return listing
}

func ancestorOf(words string) Ancestor {
	ancestor := Ancestor{}
	for entry, state := range listingOf(words) {
		ancestor[entry] = Record{state, state}
	}
	return ancestor
}

// describe names the steps for first as "a+PATH" and "a-PATH", those for the other with "b", and conflicts as "!PATH".
func describe(plan Plan, first Side) string {
	var words []string
	for i, side := range []Side{first, first.Other()} {
		for _, step := range plan.Steps[side] {
			sign := "+"
			if step.New.Kind == Absent {
				sign = "-"
			}
			words = append(words, fmt.Sprintf("%c%s%s", 'a'+i, sign, step.Path))
		}
	}
	for _, entry := range plan.Conflicts {
		words = append(words, "!"+entry)
	}
	return strings.Join(words, " ")
}

func TestPlan(t *testing.T) {
	for _, c := range []struct{ name, ancestor, a, b, want, preferringA string }{
		{"unchanged", "f=1", "f=1", "f=1", "", ""},
		{"created", "", "d/ d/f=1", "", "b+d b+d/f", "b+d b+d/f"},
		{"changed", "f=1", "f=1", "f=2", "a+f", "a+f"},
		{"touched and changed", "f=1", "f=1'", "f=2", "a+f", "a+f"},
		{"deleted", "d/ d/f=1", "d/ d/f=1", "", "a-d a-d/f", "a-d a-d/f"},
		{"changed alike", "f=1", "f=2", "f=2'", "", ""},
		{"changed and deleted", "d/ d/f=1 d/g=1", "", "d/ d/f=2 d/g=1", "a+d a+d/f b-d/g", "a+d a+d/f b-d/g"},
		{"changed differently", "f=1", "f=2 g=1", "f=3", "b+g !f", "b+f b+g"},
		{"no ancestor", "", "f=1 g=1", "f=2 g=1", "!f", "b+f"},
		{"mode", "d/ f=1", "d/* f=1", "d/ f=1*", "a+f b+d", "a+f b+d"},
		{"mode and content", "f=1", "f=1*", "f=2", "!f", "b+f"},
		{"modes without an ancestor", "", "d/* f=1*", "d/ f=1", "", "b+d b+f"},
		{"link", "l>x", "l>y", "l>x", "b+l", "b+l"},
		{"file to link", "f=x", "f>x", "f=x", "b+f", "b+f"},
		{"file to directory", "f=1", "f/ f/g=1", "f=1", "b+f b+f/g", "b+f b+f/g"},
		{"directory to file", "d/ d/f=1", "d=1", "d/ d/f=1", "b+d b-d/f", "b+d b-d/f"},
		{"changed directory to file", "d/ d/f=1", "d=1", "d/ d/f=2", "!d", "b+d b-d/f"},
		{"unreadable", "d/ d/f=1", "d?", "d/ d/f=1 d/g=1", "", ""},
		{"deleted around the unreadable", "d/ d/f=1 d/u/", "", "d/ d/f=1 d/u?", "b-d/f", "b-d/f"},
		{"replaced around the unreadable", "d/ d/u/", "d=1", "d/ d/u?", "!d", "!d"},
	} {
		for _, a := range Sides {
			var listings [2]Listing
			listings[a], listings[a.Other()] = listingOf(c.a), listingOf(c.b)
			if got := describe(MakePlan(ancestorOf(c.ancestor), listings, Options{}), a); got != c.want {
				t.Errorf("%s: got %q, want %q", c.name, got, c.want)
			}
			got := describe(MakePlan(ancestorOf(c.ancestor), listings, Options{Prefer: &a}), a)
			if got != c.preferringA {
				t.Errorf("%s, preferring a: got %q, want %q", c.name, got, c.preferringA)
			}
		}
	}
}

func TestPlanAfterAKill(t *testing.T) {
	// Both sides held f=1. A pass then began to make b follow a, and was killed.
	for _, c := range []struct{ name, a, b, want string }{
		{"before the copy", "f=2", "f=1", "b+f"},
		{"after the copy", "f=2", "f=2", ""},
		{"after the copy, which a undoes", "f=1", "f=2", "!f"},
		{"after the copy, which b undoes", "f=2", "f=1'", "!f"},
		{"before the deletion", "", "f=1", "b-f"},
		{"after the deletion, which a undoes", "f=1", "", "b+f"},
		{"after the deletion, which b undoes", "", "f=1'", "a+f"},
	} {
		ancestor := Ancestor{"f": Step{Old: listingOf("f=1")["f"]}.Intent(1)}
		got := describe(MakePlan(ancestor, [2]Listing{listingOf(c.a), listingOf(c.b)}, Options{}), 0)
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
