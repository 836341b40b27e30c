//go:build unix

package main

import (
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestMCPFetchUndoesGzipAndNeedsNoScheme(t *testing.T) {
	t.Parallel()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(w)
		fmt.Fprint(packed, "plain")
		packed.Close()
	}))
	t.Cleanup(site.Close)
	eachMachine(t, func(t *testing.T, m *machine) {
		const want = `^200 OK.*Content-Encoding: gzip.*\n\nplain\n`
		m.agent(t).expect("fetch", input{"url": site.Listener.Addr().String()}, want)
	})
}
