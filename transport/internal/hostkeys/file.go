package hostkeys

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha1" // the format of hashed names fixes it
	"encoding/base64"
	"strings"

	"golang.org/x/crypto/ssh"
)

const (
	markerAuthority = "@cert-authority"
	markerRevoked   = "@revoked"
	hashPrefix      = "|1|"
)

// entry is a line of a known_hosts file.
type entry struct {
	marker string // empty for the host's own key
	key    ssh.PublicKey
	file   string
	line   int
}

// verifies reports whether e can verify a host key that uses algorithm.
func (e entry) verifies(algorithm string) bool {
	if e.marker == markerAuthority {
		return strings.HasSuffix(algorithm, certSuffix)
	}
	return e.marker == "" && e.key.Type() == keyTypeOf(algorithm)
}

// parse returns the entries of content that apply to name. Like OpenSSH, it
// passes over any line it cannot understand.
func parse(file string, content []byte, name string) []entry {
	var entries []entry
	number := 0
	for line := range strings.Lines(string(content)) {
		number++
		fields := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n", r) })
		marker := ""
		if len(fields) > 0 && (fields[0] == markerAuthority || fields[0] == markerRevoked) {
			marker, fields = fields[0], fields[1:]
		}
		if len(fields) < 3 || fields[0][0] == '#' || fields[0][0] == '@' || !matchHosts(fields[0], name) {
			continue
		}
		if key, ok := parseKey(fields[1], fields[2]); ok {
			entries = append(entries, entry{marker: marker, key: key, file: file, line: number})
		}
	}
	return entries
}

func parseKey(keyType, encoded string) (ssh.PublicKey, bool) {
	blob, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil, false
	}
	key, err := ssh.ParsePublicKey(blob)
	return key, err == nil && key.Type() == keyTypeOf(keyType)
}

// matchHosts reports whether the first field of a line covers name, which is in lower case.
func matchHosts(field, name string) bool {
	if hashed, ok := strings.CutPrefix(field, hashPrefix); ok {
		encoded, _, _ := strings.Cut(hashed, "|")
		salt, err := base64.StdEncoding.DecodeString(encoded)
		return err == nil && len(salt) == sha1.Size && field == hashName(salt, name)
	}
	matched := false
	for pattern := range strings.SplitSeq(strings.ToLower(field), ",") {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if !matchPattern(pattern, name) {
			continue
		}
		if negated {
			return false
		}
		matched = true
	}
	return matched
}

// matchPattern knows only * and ?. The brackets and port of "[host]:port" are
// text like any other, so "*" covers every port and "*.example" only port 22.
func matchPattern(pattern, name string) bool {
	p, n := 0, 0 // positions in pattern and name
	star := -1   // the position of the last * in pattern
	resume := 0  // the position in name at which that * stops matching
	for n < len(name) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			star, resume = p, n
			p++
		case p < len(pattern) && (pattern[p] == '?' || pattern[p] == name[n]):
			p++
			n++
		case star >= 0:
			resume++
			p, n = star+1, resume
		default:
			return false
		}
	}
	return strings.Trim(pattern[p:], "*") == ""
}

func hashName(salt []byte, name string) string {
	mac := hmac.New(sha1.New, salt)
	mac.Write([]byte(name))
	return hashPrefix + base64.StdEncoding.EncodeToString(salt) + "|" + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// keyTypeOf returns the type of plain key that signs with algorithm.
func keyTypeOf(algorithm string) string {
	plain := strings.TrimSuffix(algorithm, certSuffix)
	switch {
	case plain == ssh.KeyAlgoRSASHA256 || plain == ssh.KeyAlgoRSASHA512:
		return ssh.KeyAlgoRSA
	case plain != algorithm && strings.HasPrefix(plain, "sk-"):
		return plain + "@openssh.com"
	}
	return plain
}

const certSuffix = "-cert-v01@openssh.com"

func plainKey(key ssh.PublicKey) ssh.PublicKey {
	if cert, ok := key.(*ssh.Certificate); ok {
		return cert.Key
	}
	return key
}

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }
