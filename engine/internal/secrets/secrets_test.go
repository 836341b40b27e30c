package secrets

import (
	"encoding/json"
	"math/rand/v2"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"go.starlark.net/starlark"

	"github.com/awf/awf/internal/text"
)

func asJSON(s string) string {
	quoted, _ := json.Marshal(s)
	return string(quoted)
}

var quotings = []func(string) string{
	asJSON,
	strconv.Quote,
	strconv.QuoteToASCII,
	func(s string) string { return text.Quote(s) },
	func(s string) string { return "'" + strings.ReplaceAll(s, "'", `'"'"'`) + "'" },
	func(s string) string { return starlark.String(s).String() },
	func(s string) string { return starlark.Bytes(s).String() },
}

func setOf(t *testing.T, secrets ...string) *Set {
	t.Helper()
	set := new(Set)
	for _, secret := range secrets {
		if err := set.Add(secret); err != nil {
			t.Fatal(err)
		}
	}
	return set
}

func TestNoQuotingHidesASecret(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	odd := []rune("'\"\\ \n\t\x1b\x01$`!<&%+/é😀\u2028x")
	for range 300 {
		secret := "KEY"
		for range 1 + random.IntN(6) {
			secret += string(odd[random.IntN(len(odd))])
		}
		secret += "END"
		set := setOf(t, secret)

		shown := secret
		if random.IntN(8) == 0 {
			shown = url.QueryEscape(shown)
		}
		for range random.IntN(4) {
			shown = quotings[random.IntN(len(quotings))](shown)
		}
		masked := set.Mask("before " + shown + " after")
		if strings.Contains(masked, "KEY") || strings.Contains(masked, "END") ||
			!strings.HasPrefix(masked, "before ") || !strings.HasSuffix(masked, " after") {
			t.Fatalf("%q, shown as %s, became %s", secret, shown, masked)
		}
	}
}

func TestMask(t *testing.T) {
	set := setOf(t, "abcdef\n", "defghi", "", "4711", "the first long line\nthe second long line")
	for given, want := range map[string]string{
		"no secret":                 "no secret",
		"x abcdefghi y abcdef":      "x *** y ***",
		"out| the second long line": "out| ***",
	} {
		if got := set.Mask(given); got != want {
			t.Errorf("%q became %q, want %q", given, got, want)
		}
	}

	got := set.MaskJSON([]byte(`{"z":"a \"abcdef\"","abcdef":[47110,1]}`))
	if want := `{"z":"a \"***\"","***":["***0",1]}`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestSizeLimit(t *testing.T) {
	largest := strings.Repeat("+/", maxSize/2)
	setOf(t, largest)
	if err := new(Set).Add(largest + "x"); err == nil {
		t.Error("a secret past the limit was taken")
	}
}
