package upload

import "io"

// WithProgress returns a reader that reports, after each read of r, how many bytes have been read so far.
func WithProgress(r io.Reader, report func(total int64)) io.Reader {
	return &progressReader{Reader: r, report: report}
}

type progressReader struct {
	io.Reader
	total  int64
	report func(total int64)
}

func (r *progressReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.total += int64(n)
	r.report(r.total)
	return n, err
}
