package local

import (
	"context"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/awf/awf/envs/internal/web"
	"github.com/awf/awf/internal/hint"
)

// newTransport returns the HTTP client that all scopes share. Its connections are
// handles of root, so the idle ones are closed with the environment.
func newTransport(root *env) *http.Transport {
	return &http.Transport{
		Proxy: func(r *http.Request) (*url.URL, error) { return web.Proxy(r.URL, root.Info().Getenv) },
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			raw, err := root.connect(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return root.bindToScope(raw, func(idle net.Conn) { idle.Close() })
		},
		ForceAttemptHTTP2:      true,
		DisableCompression:     true,
		MaxIdleConns:           100,
		MaxIdleConnsPerHost:    16,
		IdleConnTimeout:        90 * time.Second,
		TLSHandshakeTimeout:    30 * time.Second,
		ExpectContinueTimeout:  time.Second,
		MaxResponseHeaderBytes: 1 << 20, // A worker must be able to send them in one frame.
	}
}

func (e *env) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := web.Check(request); err != nil {
		return nil, web.Refuse(request, err)
	}
	op, err := e.Enter(request.Context())
	if err != nil {
		return nil, web.Refuse(request, err)
	}
	trip := web.NewTrip(op, request)
	// The transport does not return while the request's body blocks.
	context.AfterFunc(op, trip.CloseUpload)

	outgoing := request.WithContext(op)
	outgoing.Body = trip.Upload()
	outgoing.GetBody = nil
	if outgoing.Header == nil {
		outgoing.Header = http.Header{}
	}
	response, err := e.transport.RoundTrip(outgoing)
	if err != nil {
		defer op.Leave()
		defer trip.CloseUpload()
		return nil, trip.Fail(explainFetch(err))
	}

	body := response.Body
	context.AfterFunc(op, func() {
		defer op.Leave()
		body.Close()
	})

	// The response is changed rather than copied, because its body writes the trailers into it.
	response.Body = trip.Download(body)
	response.Request = request
	response.TLS = nil
	return response, nil
}

// explainFetch gives the failure of a request a kind, a hint or plainer words.
func explainFetch(err error) error {
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return hint.With(err, "add the issuer to that machine's certificates, or name it in SSL_CERT_FILE there")
	}
	if errors.Is(err, io.EOF) {
		return errors.New("the server closed the connection without a response")
	}
	return classify(err)
}
