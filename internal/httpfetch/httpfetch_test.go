package httpfetch

import (
	"compress/gzip"
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestWithScheme(t *testing.T) {
	for address, want := range map[string]string{
		"localhost:8080/health": "http://localhost:8080/health",
		"[::1]:80":              "http://[::1]:80",
		"web?next=https://a":    "http://web?next=https://a",
		"https://web":           "https://web",
		"ftp://web":             "ftp://web",
	} {
		if got := WithScheme(address); got != want {
			t.Errorf("%s: got %s, want %s", address, got, want)
		}
	}
}

func TestDecompress(t *testing.T) {
	var buffer strings.Builder
	writer := gzip.NewWriter(&buffer)
	_, _ = io.WriteString(writer, "text") // A Builder does not fail.
	writer.Close()
	packed := buffer.String()

	for name, c := range map[string]struct {
		status               int
		encoding, sent, want string
		wantEncoding         string
		fails                bool
	}{
		"gzip":         {status: 200, encoding: "GZIP", sent: packed, want: "text"},
		"a .gz file":   {status: 200, sent: packed, want: packed},
		"a range":      {status: 206, encoding: "gzip", sent: packed[:12], want: packed[:12], wantEncoding: "gzip"},
		"no body":      {status: 304, encoding: "gzip", wantEncoding: "gzip"},
		"mislabelled":  {status: 200, encoding: "gzip", sent: "text", want: "text", wantEncoding: "gzip"},
		"a cut header": {status: 200, encoding: "gzip", sent: packed[:4], wantEncoding: "gzip", fails: true},
		"a cut end":    {status: 200, encoding: "gzip", sent: packed[:len(packed)-2], want: "text", fails: true},
	} {
		response := &http.Response{
			StatusCode: c.status,
			Header:     http.Header{"Content-Encoding": {c.encoding}},
			Body:       io.NopCloser(strings.NewReader(c.sent)),
		}
		var got []byte
		err := Decompress(response)
		if err == nil {
			got, err = io.ReadAll(response.Body)
		}
		encoding := response.Header.Get("Content-Encoding")
		if string(got) != c.want || encoding != c.wantEncoding || (err != nil) != c.fails {
			t.Errorf("%s: got %q with encoding %q, %v", name, got, encoding, err)
		}
	}
}
