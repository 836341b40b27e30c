package schema

import (
	"crypto/sha256"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// maxShown is how many characters of a path or a message are reported.
const maxShown = 300

// A place is one value within a document. It remembers what has been worked out about the
// value, so that nothing costs more for lying deep or for being reached in many ways.
type place struct {
	value  any
	parent *place
	token  string // the value's name or index in its parent

	parts   map[string]*place
	results map[resultKey]*result
	pointer string
	digest  *digest
}

// part returns the place of an item or a member. Only those that hold further values are
// kept, since the rest are many and cheap to look at again.
func (p *place) part(token string, value any) *place {
	if known := p.parts[token]; known != nil {
		return known
	}
	part := &place{value: value, parent: p, token: token}
	items, _ := value.([]any)
	members, _ := value.(map[string]any)
	if len(items)+len(members) == 0 {
		return part
	}
	if p.parts == nil {
		p.parts = map[string]*place{}
	}
	p.parts[token] = part
	return part
}

// These convert between a name and its token in a JSON pointer.
var (
	escaper   = strings.NewReplacer("~", "~0", "/", "~1")
	unescaper = strings.NewReplacer("~1", "/", "~0", "~")
)

// path returns as much of the place's JSON pointer as is ever shown.
func (p *place) path() string {
	if p.parent == nil || p.pointer != "" {
		return p.pointer
	}
	p.pointer = p.parent.path()
	if utf8.RuneCountInString(p.pointer) < maxShown {
		p.pointer = clip(p.pointer + "/" + escaper.Replace(clip(p.token)))
	}
	return p.pointer
}

func clip(text string) string {
	count := 0
	for i := range text {
		if count == maxShown {
			return strings.Clone(text[:i])
		}
		count++
	}
	return text
}

// descend follows a JSON pointer. It returns nil if that names nothing.
func (p *place) descend(pointer string) *place {
	tokens := strings.Split(pointer, "/")
	if tokens[0] != "" {
		return nil
	}
	for _, token := range tokens[1:] {
		items, _ := p.value.([]any)
		i, err := strconv.Atoi(token)
		if err == nil && i >= 0 && i < len(items) {
			p = p.part(strconv.Itoa(i), items[i])
			continue
		}
		members, _ := p.value.(map[string]any)
		name := unescaper.Replace(token)
		member, found := members[name]
		if !found {
			return nil
		}
		p = p.part(name, member)
	}
	return p
}

// A digest is the same for equal values, such as 1 and 1.0, and for no others.
type digest [sha256.Size]byte

func digestOf(value any) digest { return (&place{value: value}).sum() }

// sum returns the digest of the value.
func (p *place) sum() digest {
	if p.digest != nil {
		return *p.digest
	}
	content := []byte(typeOf(p.value))
	switch value := p.value.(type) {
	case string:
		content = append(content, value...)
	case bool:
		content = strconv.AppendBool(content, value)
	case json.Number:
		content = append(content, canonicalNumber(value)...)
	case []any:
		for i, item := range value {
			sum := p.part(strconv.Itoa(i), item).sum()
			content = append(content, sum[:]...)
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			sum := p.part(name, value[name]).sum()
			content = strconv.AppendQuote(content, name)
			content = append(content, sum[:]...)
		}
	}
	p.digest = new(digest(sha256.Sum256(content)))
	return *p.digest
}

func canonicalNumber(text json.Number) string {
	exact, err := number(text)
	if err != nil {
		return string(text)
	}
	return exact.RatString()
}

// A valueSet is the values that enum or const allows.
type valueSet struct {
	digests map[digest]bool
	shown   string
}

func newValueSet(values []any) valueSet {
	set := valueSet{digests: map[digest]bool{}, shown: clip(string(encode(values)))}
	for _, value := range values {
		set.digests[digestOf(value)] = true
	}
	return set
}
