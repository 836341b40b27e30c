package envtest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/awf/awf/envs"
)

var fetchCases = []testCase{
	fetchCarriesRequestAndResponse,
	fetchLeavesGzipAndRedirectsAlone,
	firstEventArrivesBeforeTheEnd,
	bothBodiesStream,
	trailersGoBothWays,
	earlyResponseArrives,
	cancelledFetchFreesItsConnection,
	responseAfterTheCancelIsDropped,
	closedBodyFreesItsConnection,
	closingAScopeEndsItsFetches,
	cutResponseIsNoEOF,
	failingRequestBodyIsACallbackError,
	fetchErrorsHaveKinds,
}

// serve runs a web server on the machine until the test ends, and returns its URL.
func (f *fixture) serve(handler http.HandlerFunc) string {
	listener := f.listen(f.env, "tcp", anyPort)
	server := &http.Server{Handler: handler}
	served := meanwhile(func() error { return server.Serve(listener) })
	f.Cleanup(func() {
		server.Close()
		equal(f, served(), http.ErrServerClosed)
	})
	return "http://" + listener.Addr().String()
}

func (f *fixture) request(ctx context.Context, method, url string, body io.Reader) *http.Request {
	f.Helper()
	request, err := http.NewRequestWithContext(ctx, method, url, body)
	f.ok(err)
	return request
}

// answer is a response whose body is closed when the test ends.
type answer struct{ *http.Response }

func (f *fixture) fetch(request *http.Request) answer {
	f.Helper()
	response, err := f.env.RoundTrip(request)
	f.ok(err)
	f.Cleanup(func() { response.Body.Close() })
	return answer{response}
}

// fetchError makes a request and reads its response.
func fetchError(env envs.Network, request *http.Request) error {
	response, err := env.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return errOf(io.Copy(io.Discard, response.Body))
}

// heldFetch is a request whose server the test plays by hand.
type heldFetch struct {
	server net.Conn
	body   func() (io.ReadCloser, error)
}

// hold begins a request through env, and returns once the server has its head.
func (f *fixture) hold(ctx context.Context, env envs.Network, upload io.Reader) heldFetch {
	f.Helper()
	listener := f.listen(f.env, "tcp", anyPort)
	request := f.request(ctx, http.MethodPost, "http://"+listener.Addr().String(), upload)
	var body io.ReadCloser
	answered := meanwhile(func() error {
		response, err := env.RoundTrip(request) //nolint:bodyclose // The test or its scope does.
		if err == nil {
			body = response.Body
		}
		return err
	})
	server, err := listener.Accept()
	f.ok(err)
	limit, _ := f.ctx.Deadline()
	f.ok(server.SetDeadline(limit))
	for f.line(server) != "" {
	}
	return heldFetch{server, func() (io.ReadCloser, error) {
		err := answered()
		return body, err
	}}
}

// respond sends text as a response's start, and returns the body that arrives.
func (f *fixture) respond(h heldFetch, text string) io.ReadCloser {
	f.Helper()
	f.ok(errOf(io.WriteString(h.server, text)))
	body, err := h.body()
	f.ok(err)
	return body
}

const unfinished = "HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nstart\n"

// freed waits until the machine hangs up on the server, by a close or a reset.
func (f *fixture) freed(h heldFetch) {
	f.Helper()
	if _, err := io.ReadAll(h.server); err != nil {
		f.fails(err, envs.ErrUnknown)
	}
}

func fetchCarriesRequestAndResponse(f *fixture) {
	content := noise(3 << 20)
	url := f.serve(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header()["Seen"] = append([]string{r.Method, r.Host, r.RequestURI, fmt.Sprint(r.ContentLength)},
			r.Header["Sent"]...)
		w.Header().Set("Content-Length", fmt.Sprint(len(body)))
		w.WriteHeader(http.StatusTeapot)
		_, _ = w.Write(body)
	})
	request := f.request(f.ctx, http.MethodPut, url+"/a%2Fb?q=1", strings.NewReader(content))
	request.Host, request.Header["Sent"] = "virtual", []string{"one", "\xe9"}
	response := f.fetch(request)
	equal(f, response.Status, "418 I'm a teapot")
	equal(f, response.StatusCode, http.StatusTeapot)
	equal(f, response.Header["Seen"], []string{"PUT", "virtual", "/a%2Fb?q=1", fmt.Sprint(len(content)), "one", "\xe9"})
	equal(f, response.ContentLength, int64(len(content)))
	equal(f, response.Request == request, true)
	equal(f, f.readAll(response.Body), content)
	equal(f, f.readAll(f.fetch(f.request(f.ctx, http.MethodHead, url, nil)).Body), "")
}

func fetchLeavesGzipAndRedirectsAlone(f *fixture) {
	url := f.serve(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/old" {
			http.Redirect(w, r, "/new", http.StatusFound)
			return
		}
		w.Header().Set("Content-Encoding", "gzip")
		fmt.Fprintf(w, "accepts %q", r.Header.Get("Accept-Encoding"))
	})
	request := f.request(f.ctx, http.MethodGet, url+"/old", nil)
	equal(f, f.fetch(request).StatusCode, http.StatusFound)
	followed, err := (&http.Client{Transport: f.env}).Do(request)
	f.ok(err)
	defer followed.Body.Close()
	equal(f, f.readAll(followed.Body), `accepts ""`)
}

func firstEventArrivesBeforeTheEnd(f *fixture) {
	held := f.hold(f.ctx, f.env, nil)
	body := f.respond(held,
		"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\ndata: first\n")
	equal(f, f.line(body), "data: first")
	f.ok(errOf(io.WriteString(held.server, "data: last\n")))
	f.ok(held.server.Close())
	equal(f, f.readAll(body), "data: last\n")
}

func bothBodiesStream(f *fixture) {
	url := f.serve(func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		err := errors.Join(control.EnableFullDuplex(), control.Flush())
		for lines := bufio.NewScanner(r.Body); err == nil && lines.Scan(); err = control.Flush() {
			fmt.Fprintln(w, "got", lines.Text())
		}
	})
	upload, say := io.Pipe()
	response := f.fetch(f.request(f.ctx, http.MethodPost, url, upload))
	for _, word := range []string{"one", "two"} {
		f.ok(errOf(fmt.Fprintln(say, word)))
		equal(f, f.line(response.Body), "got "+word)
	}
	f.ok(say.Close())
	equal(f, f.readAll(response.Body), "")
}

func trailersGoBothWays(f *fixture) {
	url := f.serve(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Trailer", "Echo")
		body, _ := io.ReadAll(r.Body)
		_, _ = w.Write(body)
		w.Header().Set("Echo", r.Trailer.Get("Sum"))
	})
	trailer := http.Header{"Sum": nil}
	request := f.request(f.ctx, http.MethodPost, url,
		io.MultiReader(strings.NewReader("body"), readerFunc(func([]byte) (int, error) {
			trailer.Set("Sum", "late")
			return 0, io.EOF
		})))
	request.Trailer = trailer
	response := f.fetch(request)
	equal(f, response.Trailer, http.Header{"Echo": nil})
	equal(f, f.readAll(response.Body), "body")
	equal(f, response.Trailer, http.Header{"Echo": {"late"}})
}

func earlyResponseArrives(f *fixture) {
	upload, say := io.Pipe()
	body := f.respond(f.hold(f.ctx, f.env, upload), "HTTP/1.1 403 Forbidden\r\nContent-Length: 2\r\n\r\nno")
	equal(f, f.readAll(body), "no")
	equal(f, errOf(io.Copy(say, endless)), io.ErrClosedPipe)
}

func cancelledFetchFreesItsConnection(f *fixture) {
	ctx, cancel := context.WithCancel(f.ctx)
	defer cancel()
	upload, _ := io.Pipe()
	waiting, uploading, reading := f.hold(ctx, f.env, nil), f.hold(ctx, f.env, upload), f.hold(ctx, f.env, nil)
	body := f.respond(reading, unfinished)
	cancel()
	for _, held := range []heldFetch{waiting, uploading, reading} {
		f.freed(held)
	}
	for _, err := range []error{errOf(waiting.body()), errOf(uploading.body()), errOf(io.ReadAll(body))} {
		f.fails(err, envs.ErrAborted, context.Canceled)
	}
}

func responseAfterTheCancelIsDropped(f *fixture) {
	for range 10 {
		ctx, cancel := context.WithCancel(f.ctx)
		held := f.hold(ctx, f.env, nil)
		cancel()
		_, _ = io.WriteString(held.server, unfinished) // races the hang-up
		f.freed(held)
		body, err := held.body()
		if err == nil {
			_, err = io.ReadAll(body)
		}
		f.fails(err, envs.ErrAborted)
	}
}

func closedBodyFreesItsConnection(f *fixture) {
	held := f.hold(f.ctx, f.env, nil)
	body := f.respond(held, unfinished)
	f.ok(body.Close())
	f.ok(body.Close())
	f.freed(held)
	f.fails(errOf(io.ReadAll(body)), envs.ErrAborted, http.ErrBodyReadAfterClose)
}

func closingAScopeEndsItsFetches(f *fixture) {
	scope := f.env.Scope("")
	held := f.hold(f.ctx, scope, nil)
	body := f.respond(held, unfinished)
	f.ok(scope.Close())
	f.freed(held)
	f.fails(errOf(io.ReadAll(body)), envs.ErrAborted)
	f.fails(fetchError(scope, f.request(f.ctx, http.MethodGet, "http://"+f.refusingAddress(), nil)), envs.ErrAborted)
}

func cutResponseIsNoEOF(f *fixture) {
	unanswered, cut := f.hold(f.ctx, f.env, nil), f.hold(f.ctx, f.env, nil)
	body := f.respond(cut, unfinished)
	f.ok(errors.Join(unanswered.server.Close(), cut.server.Close()))
	equal(f, f.line(body), "start")
	for _, err := range []error{errOf(unanswered.body()), errOf(io.ReadAll(body))} {
		f.fails(err, envs.ErrUnknown)
		equal(f, errors.Is(err, io.EOF), false)
	}
}

func failingRequestBodyIsACallbackError(f *fixture) {
	upload, say := io.Pipe()
	held := f.hold(f.ctx, f.env, upload)
	say.CloseWithError(errCaller)
	f.fails(errOf(held.body()), envs.ErrCallback, errCaller)
	// The server must not get the last chunk, which says that the body is whole.
	rest, _ := io.ReadAll(held.server)
	equal(f, string(rest), "")
}

func fetchErrorsHaveKinds(f *fixture) {
	refusing := "http://" + f.refusingAddress()
	for url, kind := range map[string]envs.ErrorKind{
		"ftp://127.0.0.1/": envs.ErrInvalid, "http:///path": envs.ErrInvalid,
		"http://127.0.0.1:65536": envs.ErrInvalid, refusing: envs.ErrUnknown,
	} {
		upload, say := io.Pipe()
		f.fails(fetchError(f.env, f.request(f.ctx, http.MethodPost, url, upload)), kind)
		equal(f, errOf(io.Copy(say, endless)), io.ErrClosedPipe)
	}
	request := f.request(f.ctx, http.MethodGet, refusing, nil)
	request.Method = "NO GOOD"
	f.fails(fetchError(f.env, request), envs.ErrInvalid)
	request = f.request(f.ctx, http.MethodGet, refusing, nil)
	request.Header.Set("Two", "lines\r\nHere: too")
	f.fails(fetchError(f.env, request), envs.ErrInvalid)

	silent := "http://" + f.listen(f.env, "tcp", anyPort).Addr().String()
	ctx, cancel := context.WithTimeout(f.ctx, 20*time.Millisecond)
	defer cancel()
	f.fails(fetchError(f.env, f.request(ctx, http.MethodGet, silent, nil)), envs.ErrTimeout, context.DeadlineExceeded)
}
