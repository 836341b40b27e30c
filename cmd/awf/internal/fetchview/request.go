// Package fetchview makes the request of awf fetch from curl-like flags, and prints or
// saves the response.
package fetchview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/awf/awf/cmd/awf/internal/cli"
)

// Request holds the flags that say what to send.
type Request struct {
	Method string
	header http.Header
	Data   []string
}

// AddHeader reads curl's forms: "Name: value", "Name;" for an empty value, and
// "Name:" for none of a header that is sent by default.
func (r *Request) AddHeader(s string) error {
	name, value, hasColon := strings.Cut(s, ":")
	empty := false
	if !hasColon {
		name, empty = strings.CutSuffix(s, ";")
	}
	if !hasColon && !empty || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
		return errors.New("want NAME: VALUE, on one line")
	}
	if r.header == nil {
		r.header = http.Header{}
	}
	if value = strings.TrimSpace(value); value != "" || empty {
		r.header.Add(name, value)
	} else {
		r.header[http.CanonicalHeaderKey(name)] = nil
	}
	return nil
}

func (r *Request) Build(ctx context.Context, call *cli.Call, address string) (*http.Request, error) {
	// A "://" after the host is part of a path or a query.
	if scheme, _, ok := strings.Cut(address, "://"); !ok || strings.ContainsAny(scheme, "/?#") {
		address = "http://" + address
	}
	request, err := http.NewRequestWithContext(ctx, r.Method, address, nil)
	if err != nil {
		return nil, cli.Usage(err)
	} else if u := request.URL; u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil, cli.Usagef("%q is not an http:// or https:// URL", u.Redacted())
	}
	request.Header = http.Header{"User-Agent": {"awf"}, "Accept": {"*/*"}}
	if len(r.Data) > 0 {
		request.Method = cmp.Or(r.Method, http.MethodPost)
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		if err := r.attach(ctx, call, request); err != nil {
			return nil, err
		}
	}
	maps.Copy(request.Header, r.header)
	request.Host = request.Header.Get("Host")
	return request, nil
}

// attach gives the request a body of a known length, which many servers require,
// that can be sent again after a redirect.
func (r *Request) attach(ctx context.Context, call *cli.Call, request *http.Request) error {
	var parts []*io.SectionReader
	for i, data := range r.Data {
		if i > 0 {
			parts = append(parts, literal("&"))
		}
		part, err := dataPart(ctx, call, data)
		if err != nil {
			return fmt.Errorf("-d %s: %w", data, err)
		}
		parts = append(parts, part)
	}
	for _, part := range parts {
		request.ContentLength += part.Size()
	}
	if request.ContentLength == 0 {
		return nil
	}
	body := func() io.ReadCloser {
		var readers []io.Reader
		for _, part := range parts {
			readers = append(readers, io.NewSectionReader(part, 0, part.Size()))
		}
		return io.NopCloser(io.MultiReader(readers...))
	}
	request.Body, request.GetBody = body(), func() (io.ReadCloser, error) { return body(), nil }
	return nil
}

func literal(s string) *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(s), 0, int64(len(s)))
}

func dataPart(ctx context.Context, call *cli.Call, data string) (*io.SectionReader, error) {
	name, isFile := strings.CutPrefix(data, "@")
	if !isFile {
		return literal(data), nil
	} else if name == "-" {
		return spool(ctx, call, call.Stdin)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	call.Cleanup(func() { file.Close() })
	// Files in /proc claim to be empty.
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		return io.NewSectionReader(file, 0, info.Size()), nil
	}
	return spool(ctx, call, file)
}

// spool reads a stream to its end, into a file that has no name.
func spool(ctx context.Context, call *cli.Call, r io.Reader) (*io.SectionReader, error) {
	file, err := os.CreateTemp("", "awf-fetch-")
	if err != nil {
		return nil, err
	}
	os.Remove(file.Name())
	call.Cleanup(func() { file.Close() })
	var size int64
	err = cli.Interruptibly(ctx, func() (err error) {
		size, err = io.Copy(file, r)
		return err
	})
	if err != nil {
		return nil, err
	}
	return io.NewSectionReader(file, 0, size), nil
}
