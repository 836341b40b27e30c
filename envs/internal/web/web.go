// Package web is what local and remote HTTP requests share, so that they are
// checked, fail and end in the same way.
package web

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/scope"
	"github.com/awf/awf/envs/internal/socket"
)

// Check refuses a request that cannot be sent.
func Check(r *http.Request) error {
	switch {
	case r.URL == nil:
		return fault.New(envs.ErrInvalid, "the request has no URL")
	case r.URL.Scheme != "http" && r.URL.Scheme != "https":
		return fault.New(envs.ErrInvalid, "the URL must start with http:// or https://")
	case r.URL.Host == "":
		return fault.New(envs.ErrInvalid, "the URL has no host")
	case strings.Contains(r.URL.RequestURI(), " "):
		// Package net/http would send the space, which splits the request line.
		return fault.New(envs.ErrInvalid, "the URL's query holds a space: write it as %%20")
	case r.Method != "" && !isToken(r.Method):
		return fault.New(envs.ErrInvalid, "%q is not a method", r.Method)
	}
	for name, values := range r.Header {
		if !isToken(name) || strings.ContainsFunc(strings.Join(values, ","), invalidInHeaderValue) {
			return fault.New(envs.ErrInvalid, "the header %q has a character that HTTP does not allow", name)
		}
	}
	return nil
}

func isToken(s string) bool {
	return s != "" && !strings.ContainsFunc(s, invalidInToken)
}

func invalidInToken(c rune) bool {
	return c <= ' ' || c >= 0x7f || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, c)
}

func invalidInHeaderValue(c rune) bool {
	return c < ' ' && c != '\t' || c == 0x7f
}

// Refuse returns the error for a request that was never begun. It closes the request's
// body, as an http.RoundTripper must.
func Refuse(r *http.Request, err error) error {
	if r.Body != nil {
		r.Body.Close()
	}
	return wrap(r, err)
}

// wrap adds only the host to err, since the rest of a URL may hold a secret.
func wrap(r *http.Request, err error) error {
	if r.URL == nil {
		return fault.Wrap("fetch", "", err)
	}
	return fault.Wrap("fetch", r.URL.Host, err)
}

// Trip is one HTTP request and its response. It stops its operation when the request
// fails, or when the response's body has been read to its end or closed.
type Trip struct {
	op      scope.Operation
	request *http.Request
	closed  atomic.Bool // whether the request's body has been closed
}

// NewTrip returns the trip of r. Its owner must call CloseUpload when it ends.
func NewTrip(op scope.Operation, r *http.Request) *Trip {
	return &Trip{op: op, request: r}
}

// Fail ends the trip, and returns the first reason why it ended.
func (t *Trip) Fail(err error) error {
	if earlier := fault.Done(t.op); earlier != nil {
		err = earlier
	}
	t.op.Stop(err)
	return wrap(t.request, err)
}

// Upload returns the request's body, or nil. A failed read of it fails the trip.
func (t *Trip) Upload() io.ReadCloser {
	if !HasBody(t.request) {
		return nil
	}
	return upload{t}
}

// CloseUpload closes the request's body, once, which interrupts a pipe's Read.
func (t *Trip) CloseUpload() {
	if t.request.Body != nil && !t.closed.Swap(true) {
		t.request.Body.Close()
	}
}

// HasBody reports whether there is a body to send.
func HasBody(r *http.Request) bool { return r.Body != nil && r.Body != http.NoBody }

type upload struct{ *Trip }

func (u upload) Read(p []byte) (int, error) {
	n, err := fault.CallerReader{R: u.request.Body}.Read(p)
	// A body that was closed because the server answered early has not failed.
	if err != nil && err != io.EOF && !u.closed.Load() {
		u.op.Stop(err)
	}
	return n, err
}

func (u upload) Close() error {
	u.CloseUpload()
	return nil
}

// Download returns a response's body that reads from r.
func (t *Trip) Download(r io.Reader) io.ReadCloser { return &download{trip: t, r: r} }

type download struct {
	trip *Trip
	r    io.Reader
	end  error // what every further Read returns, once it is not nil
}

var errBodyClosed = &envs.Error{Kind: envs.ErrAborted, Err: http.ErrBodyReadAfterClose}

func (d *download) Read(p []byte) (int, error) {
	if d.end != nil {
		return 0, d.end
	}
	if err := socket.Interrupted(d.trip.op); err != nil {
		d.end = d.trip.Fail(err)
		return 0, d.end
	}
	n, err := d.r.Read(p)
	if err == io.EOF {
		d.end = err
		d.Close()
	} else if err != nil {
		d.end = d.trip.Fail(err)
	}
	return n, d.end
}

func (d *download) Close() error {
	d.trip.op.Stop(errBodyClosed)
	return nil
}
