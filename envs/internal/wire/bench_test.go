package wire

import (
	"bytes"
	"fmt"
	"io"
	"testing"
)

func BenchmarkFrame(b *testing.B) {
	for _, size := range []int{0, 4 << 10, maxPayload} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			payload, reader := make([]byte, size), new(bytes.Reader)
			b.SetBytes(int64(size))
			b.ReportAllocs()
			for b.Loop() {
				encoded := must(encodeFrame(header{Kind: kindData, Call: 1000, Stream: Data}, payload))
				reader.Reset(encoded.Bytes)
				must(readFrame(reader)).payload.Release()
				encoded.Release()
			}
		})
	}
}

func BenchmarkCall(b *testing.B) {
	c := connected(b)
	b.ReportAllocs()
	for b.Loop() {
		must(roundTrip(c, echo, "text"))
	}
}

func BenchmarkStream(b *testing.B) {
	pipe := must(flood.Begin(connected(b), None{})).Stream(Data).Pipe(b.Context())
	chunk := make([]byte, maxPayload)
	b.SetBytes(maxPayload)
	b.ReportAllocs()
	for b.Loop() {
		must(io.ReadFull(pipe, chunk))
	}
}
