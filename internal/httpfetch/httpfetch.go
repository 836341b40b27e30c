// Package httpfetch holds what awf fetch, the MCP tool and env.fetch add to an
// environment's HTTP transport, which passes requests and responses on unchanged.
package httpfetch

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// WithScheme returns address as a URL, whose scheme is http unless it names one.
func WithScheme(address string) string {
	// A "://" after the host is part of a path or a query.
	if scheme, _, ok := strings.Cut(address, "://"); !ok || strings.ContainsAny(scheme, "/?#") {
		return "http://" + address
	}
	return address
}

// Decompress undoes a Content-Encoding of gzip, and removes the headers that describe the
// compressed body. It leaves alone a part of such a body, and one that is empty or not gzip.
func Decompress(response *http.Response) error {
	encoding := strings.ToLower(response.Header.Get("Content-Encoding"))
	if encoding != "gzip" && encoding != "x-gzip" || response.StatusCode == http.StatusPartialContent {
		return nil
	}
	raw := bufio.NewReader(response.Body)
	response.Body = body{Reader: raw, Closer: response.Body}
	const magic = "\x1f\x8b"
	start, err := raw.Peek(len(magic))
	if err != nil && err != io.EOF {
		return err
	}
	if string(start) != magic {
		return nil
	}

	plain, err := gzip.NewReader(raw)
	if err != nil {
		return fmt.Errorf("cannot decompress the response: %w", err)
	}
	response.Body = body{Reader: plain, Closer: response.Body}
	response.ContentLength = -1
	response.Header.Del("Content-Encoding")
	response.Header.Del("Content-Length")
	return nil
}

type body struct {
	io.Reader
	io.Closer
}
