package fetchview

import (
	"bytes"
	"errors"
	"io"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/internal/hint"
)

// HostReader names the target in its failures.
type HostReader struct {
	Target string
	Body   io.Reader
}

func (h HostReader) Read(p []byte) (int, error) {
	n, err := h.Body.Read(p)
	if err != io.EOF {
		err = foreground.OnHost(h.Target, err)
	}
	return n, err
}

// textReader keeps binary data from a terminal.
type textReader struct{ r io.Reader }

func (t textReader) Read(p []byte) (int, error) {
	n, err := t.r.Read(p)
	if bytes.IndexByte(p[:n], 0) >= 0 {
		return 0, hint.With(errors.New("the body is binary, which can garble a terminal"), "save it with -o FILE, or print it all the same with -o -")
	}
	return n, err
}

// meteredReader moves a bar.
type meteredReader struct {
	r           io.Reader
	bar         *cli.Bar
	done, total int64
}

func (m *meteredReader) Read(p []byte) (int, error) {
	n, err := m.r.Read(p)
	m.done += int64(n)
	m.bar.Set(m.done, m.total)
	return n, err
}
