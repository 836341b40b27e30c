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

func (n *network) fetch(
	ctx context.Context, call *wire.Call, r wire.FetchRequest,
) (trailer http.Header, err error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL, nil)
	if err != nil {
		return nil, fault.New(envs.ErrInvalid, "%v", err)
	}
	request.Host = r.Host
	request.Header = r.Header
	request.Trailer = r.Trailer
	request.ContentLength = r.ContentLength
	request.TransferEncoding = r.TransferEncoding
	request.Close = r.Close

	values := call.Stream(wire.Values)
	data := call.Stream(wire.Data).Pipe(ctx)
	if r.HasBody {
		request.Body = &requestBody{ctx: ctx, data: data, values: values, trailer: r.Trailer}
	}

	response, err := n.env.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	err = wire.Send(ctx, values, wire.FetchResponse{
		Status:           response.Status,
		StatusCode:       response.StatusCode,
		Proto:            response.Proto,
		ProtoMajor:       response.ProtoMajor,
		ProtoMinor:       response.ProtoMinor,
		Header:           response.Header,
		Trailer:          response.Trailer,
		ContentLength:    response.ContentLength,
		TransferEncoding: response.TransferEncoding,
		Close:            response.Close,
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
	values  *wire.Stream
	trailer http.Header
}

func (b *requestBody) Read(p []byte) (int, error) {
	n, err := b.data.Read(p)
	if err == io.EOF && len(b.trailer) > 0 {
		received, err := wire.Receive[http.Header](b.ctx, b.values)
		if err != nil {
			return n, err
		}
		maps.Copy(b.trailer, received)
		b.trailer = nil
	}
	return n, err
}

func (b *requestBody) Close() error {
	b.data.Refuse()
	return nil
}
