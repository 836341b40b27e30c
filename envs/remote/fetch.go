package remote

import (
	"context"
	"io"
	"net/http"
	"sync"

	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/web"
	"github.com/awf/awf/envs/internal/wire"
)

func (e *env) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := web.Check(request); err != nil {
		return nil, web.Refuse(request, err)
	}
	x, err := begin(request.Context(), e, wire.Fetch, request.URL.Host, wire.FetchRequest{
		Method:           request.Method,
		URL:              request.URL.String(),
		Host:             request.Host,
		Header:           request.Header,
		Trailer:          request.Trailer,
		HasBody:          web.HasBody(request),
		ContentLength:    request.ContentLength,
		TransferEncoding: request.TransferEncoding,
		Close:            request.Close,
	})
	if err != nil {
		return nil, web.Refuse(request, err)
	}
	trip := web.NewTrip(x.Operation, request)
	var uploading sync.WaitGroup
	if body := trip.Upload(); body != nil {
		uploading.Go(func() { sendBody(x, x.call, body, request.Trailer) })
	}
	context.AfterFunc(x, func() {
		defer x.Leave()
		x.call.Cancel()
		trip.CloseUpload()
		uploading.Wait()
	})

	head, err := wire.Receive[wire.FetchResponse](x, x.values())
	if err == io.EOF {
		err = errBadAnswer
	}
	if err != nil {
		return nil, trip.Fail(err)
	}
	response := &http.Response{
		Status:           head.Status,
		StatusCode:       head.StatusCode,
		Proto:            head.Proto,
		ProtoMajor:       head.ProtoMajor,
		ProtoMinor:       head.ProtoMinor,
		Header:           head.Header,
		Trailer:          head.Trailer,
		ContentLength:    head.ContentLength,
		TransferEncoding: head.TransferEncoding,
		Close:            head.Close,
		Request:          request,
	}
	response.Body = trip.Download(responseBody{x: x, data: x.pipe(wire.Data), response: response})
	return response, nil
}

// sendBody sends a request's body and then its trailer. It need not report a failure:
// a failed read of the body ends the trip by itself, and a failed send means that the
// server has answered early or that the call has failed.
func sendBody(ctx context.Context, c *wire.Call, body io.ReadCloser, trailer http.Header) {
	defer body.Close()
	data := c.Stream(wire.Data).Pipe(ctx)
	if _, err := fault.Copy(ctx, data, body); err != nil {
		return
	}
	if len(trailer) > 0 {
		if err := wire.Send(ctx, c.Stream(wire.Values), trailer, nil); err != nil {
			return
		}
	}
	data.End()
}

// responseBody is what the worker downloads. At its end it fills in the trailer.
type responseBody struct {
	x        *exchange[wire.FetchRequest, http.Header]
	data     *wire.Pipe
	response *http.Response
}

func (b responseBody) Read(p []byte) (int, error) {
	n, err := b.data.Read(p)
	if err == io.EOF {
		trailer, err := b.x.reply()
		if err != nil {
			return n, err
		}
		b.response.Trailer = trailer
	}
	return n, err
}
