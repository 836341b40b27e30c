package fetchview

import (
	"bytes"
	"errors"
	"io"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/internal/hint"
)

// hostReader reads a response's body, and adds the target's name to its errors.
type hostReader struct {
	target string
	body   io.Reader
}

func (h hostReader) Read(p []byte) (int, error) {
	n, err := h.body.Read(p)
	if err != io.EOF {
		err = foreground.OnHost(h.target, err)
	}
	return n, err
}

// textReader fails at the first NUL byte, so that binary data does not reach a terminal.
type textReader struct{ r io.Reader }

func (t textReader) Read(p []byte) (int, error) {
	n, err := t.r.Read(p)
	if bytes.IndexByte(p[:n], 0) >= 0 {
		err := errors.New("the body is binary, which can garble a terminal")
		return 0, hint.With(err, "save it with -o FILE, or print it all the same with -o -")
	}
	return n, err
}

// meteredReader shows on a progress bar how much has been read.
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
