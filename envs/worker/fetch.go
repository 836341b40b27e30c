package worker

import (
	"context"
	"io"
	"maps"
	"net/http"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/wire"
)

func (n *network) fetch(ctx context.Context, call *wire.Call, r wire.FetchRequest) (trailer http.Header, err error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL, nil)
	if err != nil {
		return nil, fault.New(envs.ErrInvalid, "%v", err)
	}
	events, data := call.Stream(wire.Events), call.Stream(wire.Data).Pipe(ctx)
	request.Host, request.Header, request.Trailer = r.Host, r.Header, r.Trailer
	request.ContentLength, request.TransferEncoding, request.Close = r.ContentLength, r.TransferEncoding, r.Close
	if r.HasBody {
		request.Body = &requestBody{ctx: ctx, data: data, events: events, trailer: r.Trailer}
	}

	response, err := n.env.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	err = wire.Send(ctx, events, wire.FetchResponse{
		Status: response.Status, StatusCode: response.StatusCode,
		Proto: response.Proto, ProtoMajor: response.ProtoMajor, ProtoMinor: response.ProtoMinor,
		Header: response.Header, Trailer: response.Trailer,
		ContentLength: response.ContentLength, TransferEncoding: response.TransferEncoding, Close: response.Close,
	}, nil)
	if err != nil {
		return nil, err
	}
	if _, err := data.ReadFrom(response.Body); err != nil {
		return nil, err
	}
	return response.Trailer, nil
}

// requestBody is what the client uploads. At its end it fills in the trailer.
type requestBody struct {
	ctx     context.Context
	data    *wire.Pipe
	events  *wire.Stream
	trailer http.Header
}

func (b *requestBody) Read(p []byte) (int, error) {
	n, err := b.data.Read(p)
	if err == io.EOF && len(b.trailer) > 0 {
		values, err := wire.Receive[http.Header](b.ctx, b.events)
		if err != nil {
			return n, err
		}
		maps.Copy(b.trailer, values)
		b.trailer = nil
	}
	return n, err
}

func (b *requestBody) Close() error {
	b.data.Refuse()
	return nil
}
