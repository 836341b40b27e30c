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
	"net/url"
	"os"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/internal/httpfetch"
)

// Request holds the flags that say what to send.
type Request struct {
	// Method is empty for the default: GET, or POST if there is Data.
	Method string
	// Data holds the parts of the body: text, @FILE, or @- for stdin.
	Data []string
	// Follow says to follow redirects.
	Follow bool

	header http.Header
}

// AddHeader reads curl's forms: "Name: value", "Name;" for an empty value, and
// "Name:" for none of a header that is sent by default.
func (r *Request) AddHeader(s string) error {
	name, value, hasColon := strings.Cut(s, ":")
	empty := false
	if !hasColon {
		name, empty = strings.CutSuffix(s, ";")
	}
	wellFormed := hasColon || empty
	if !wellFormed || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
		return errors.New("want NAME: VALUE, on one line")
	}

	if r.header == nil {
		r.header = http.Header{}
	}
	value = strings.TrimSpace(value)
	if value != "" || empty {
		r.header.Add(name, value)
	} else {
		r.header[http.CanonicalHeaderKey(name)] = nil
	}
	return nil
}

// Build returns the request for address, whose scheme is http unless it names one. The
// files of its body are closed when call ends.
func (r *Request) Build(ctx context.Context, call *cli.Call, address string) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, httpfetch.WithScheme(address), nil)
	if err != nil {
		return nil, cli.Usage(err)
	}
	if u := request.URL; u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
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

// Send makes the request from target, whose transport is env. It sends a copy, so several targets
// may share one request. The caller closes the response's body.
func (r *Request) Send(env http.RoundTripper, target string, request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if request.GetBody != nil {
		body, err := request.GetBody()
		if err != nil {
			return nil, err
		}
		request.Body = body
	}

	client := http.Client{Transport: env}
	if !r.Follow {
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	response, err := client.Do(request)
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err // The wrapper only repeats the method and the URL.
	}
	if err != nil {
		return nil, foreground.OnHost(target, err)
	}
	return response, nil
}

// attach gives the request its body. The body has a known length, which many servers
// require, and can be sent again after a redirect.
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
	request.Body = body()
	request.GetBody = func() (io.ReadCloser, error) { return body(), nil }
	return nil
}

func literal(s string) *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(s), 0, int64(len(s)))
}

// dataPart returns the content that one -d flag stands for.
func dataPart(ctx context.Context, call *cli.Call, data string) (*io.SectionReader, error) {
	name, isFile := strings.CutPrefix(data, "@")
	if !isFile {
		return literal(data), nil
	}
	if name == "-" {
		return spool(ctx, call, call.Stdin)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	call.Cleanup(func() { file.Close() })

	// A file that claims to be empty is read to its end, because those in /proc all do.
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		return io.NewSectionReader(file, 0, info.Size()), nil
	}
	return spool(ctx, call, file)
}

// spool copies a stream into an unlinked temporary file, which is closed when call ends.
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
