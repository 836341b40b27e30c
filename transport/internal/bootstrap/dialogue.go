package bootstrap

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"

	"github.com/awf/awf/internal/text"
)

const (
	uploadChunk = 32 << 10
	// maxReports is more than the script ever makes. It bounds what a faulty host
	// can have us wait for, keep and send.
	maxReports = 16
)

// dialogue is the client's side of the conversation with bootstrap.sh.
type dialogue struct {
	conn    *Conn
	marker  string
	workers Workers
	dog     *watchdog
	log     *slog.Logger

	noise   tail     // what was printed besides the reports
	started bool     // the script has reported
	uname   string   // the host's system and machine
	skipped []string // each directory that was given up, and why
}

// run returns nil once the next byte is the worker's. It writes only when asked
// to, because busybox's head reads past the upload.
func (d *dialogue) run(ctx context.Context) error {
	d.dog.expect(stageShell)
	for range maxReports {
		verb, detail, err := d.nextReport()
		if err != nil {
			return d.ended()
		}
		d.log.Debug("bootstrap: "+text.Escape(verb), "detail", text.Escape(detail))
		d.started = true
		d.dog.expect(stageSearch)
		switch verb {
		case "host":
			d.uname = detail
		case "skip":
			d.skipped = append(d.skipped, text.Escape(detail))
		case "need":
			if err := d.upload(ctx, detail == "gzip"); err != nil {
				return err
			}
		case "fail":
			return d.failed(detail)
		case "ready":
			return nil
		}
	}
	return errors.New("the host does not follow the steps that start the worker")
}

// nextReport skips to the next line that starts with the marker.
func (d *dialogue) nextReport() (verb, detail string, err error) {
	for {
		line, err := d.conn.stdout.ReadSlice('\n')
		if report, ok := bytes.CutPrefix(line, []byte(d.marker+" ")); ok {
			verb, detail, _ = strings.Cut(strings.TrimSpace(string(report)), " ")
			return verb, detail, nil
		}
		_, _ = d.noise.Write(line)
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return "", "", err
		}
	}
}

func (d *dialogue) upload(ctx context.Context, compressed bool) error {
	goos, goarch, err := platform(d.uname)
	if err != nil {
		return err
	}
	d.dog.pause() // a worker may have to be built
	data, sum, err := d.workers.Load(ctx, goos, goarch)
	if err == nil && !compressed {
		data, err = gunzip(data)
	}
	if err != nil {
		return err
	}

	d.log.Debug("uploading the worker", "platform", goos+"/"+goarch, "bytes", len(data))
	message := slices.Concat(fmt.Appendf(nil, "%d %x\n", len(data), sum), data)
	for chunk := range slices.Chunk(message, uploadChunk) {
		d.dog.expect(stageUpload)
		if _, err := d.conn.Write(chunk); err != nil {
			return d.ended()
		}
	}
	d.dog.expect(stageInstall)
	return nil
}

func gunzip(data []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}
