// Package web is what local and remote HTTP requests share, so that they are
// checked, fail and end in the same way.
package web

import (
	"cmp"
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
	case strings.Contains(r.URL.RequestURI(), " "): // net/http would let it split the request line
		return fault.New(envs.ErrInvalid, "the URL's query holds a space: write it as %%20")
	case r.Method != "" && !isToken(r.Method):
		return fault.New(envs.ErrInvalid, "%q is not a method", r.Method)
	}
	for name, values := range r.Header {
		if !isToken(name) || strings.ContainsFunc(strings.Join(values, ","), func(c rune) bool { return c < ' ' && c != '\t' || c == 0x7f }) {
			return fault.New(envs.ErrInvalid, "the header %q has a character that HTTP does not allow", name)
		}
	}
	return nil
}

func isToken(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(c rune) bool { return c <= ' ' || c >= 0x7f || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, c) })
}

// Refuse ends a request that was never begun. Its body must be closed all the same.
func Refuse(r *http.Request, err error) error {
	if r.Body != nil {
		r.Body.Close()
	}
	return name(r, err)
}

// name names the host alone, since the rest of a URL may hold a secret.
func name(r *http.Request, err error) error {
	if r.URL == nil {
		return fault.Wrap("fetch", "", err)
	}
	return fault.Wrap("fetch", r.URL.Host, err)
}

// Trip is a request under way. It lasts until its visit is done, which its
// failure, the end of its response or the closing of that brings about.
type Trip struct {
	visit   scope.Operation
	request *http.Request
	closed  atomic.Bool // the request's body
}

// NewTrip returns the trip of r. Its owner must call CloseUpload when it ends.
func NewTrip(visit scope.Operation, r *http.Request) *Trip { return &Trip{visit: visit, request: r} }

// Fail ends the trip, and returns the first reason why it ended.
func (t *Trip) Fail(err error) error {
	err = cmp.Or(fault.Done(t.visit), err)
	t.visit.Stop(err)
	return name(t.request, err)
}

// Upload returns the request's body, or nil. Its failure fails the trip.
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
		u.visit.Stop(err)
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
	end  error
}

var errBodyClosed = &envs.Error{Kind: envs.ErrAborted, Err: http.ErrBodyReadAfterClose}

func (d *download) Read(p []byte) (n int, err error) {
	if d.end != nil {
		return 0, d.end
	}
	if err = socket.Interrupted(d.trip.visit); err == nil {
		n, err = d.r.Read(p)
	}
	if err == io.EOF {
		d.end = err
		d.Close()
	} else if err != nil {
		d.end = d.trip.Fail(err)
	}
	return n, d.end
}

func (d *download) Close() error {
	d.trip.visit.Stop(errBodyClosed)
	return nil
}
