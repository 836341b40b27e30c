package bootstrap

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/transport/internal/watchdog"
)

const (
	uploadChunk = 32 << 10
	// maxReports is more than the script ever makes. It bounds what a faulty host
	// can have us wait for, keep and send.
	maxReports = 16
	maxFound   = 1000
)

var (
	forSession = watchdog.Wait{For: "a session", Advice: "the server accepted the login but starts no command; see its log"}
	forShell   = watchdog.Wait{For: "the login shell to run a command", Advice: "a shell start-up file that reads stdin or starts another shell, or a forced command, has this effect; limit it to interactive logins, or raise ConnectTimeout if it is only slow"}
	forWorker  = watchdog.Wait{For: "the installed worker to start", Advice: "if the home directory is on a stalled file system, choose another place with --remote-dir"}
	forUpload  = watchdog.Wait{For: "the host to take more of the worker", Advice: "check the network, and the host's disk"}
	forInstall = watchdog.Wait{For: "the uploaded worker to start", Advice: forUpload.Advice}
)

// dialogue is the client's side of the conversation with bootstrap.sh.
type dialogue struct {
	Options
	conn    *Conn
	marker  string
	workers Workers
	serves  bool
	dog     *watchdog.Dog

	noise    tail     // what was printed besides the reports
	started  bool     // the script has reported
	uname    string   // the host's system and machine
	skipped  []string // each directory that was given up, and why
	uploaded bool
	found    []Found
	last     string // the verb of the last report
	file     string // and the file that it named
}

// run returns nil once the script has done, or the next byte is the worker's. It
// writes only when asked to, because busybox's head reads past the upload.
func (d *dialogue) run(ctx context.Context) error {
	d.dog.Expect(forShell, d.Patience)
	for steps := 0; steps < maxReports && len(d.found) < maxFound; steps++ {
		verb, detail, err := d.nextReport()
		if err != nil {
			return d.ended(err)
		}
		d.Log.Debug("bootstrap: "+text.Escape(verb), "detail", text.Escape(detail))
		d.started = true
		d.dog.Expect(forWorker, d.Patience)
		switch verb {
		case "host":
			d.uname = detail
		case "skip":
			d.skipped = append(d.skipped, text.Escape(detail))
		case "need":
			if err := d.upload(ctx, detail == "gzip"); err != nil {
				return err
			}
		case "intact", "broken":
			d.found = append(d.found, Found{Path: detail, Intact: verb == "intact"})
			steps--
		case "fail":
			return d.failed(detail)
		case "ready", "have", "fill", "done":
			if len(d.skipped) > 0 && d.Notices != nil {
				fmt.Fprintf(d.Notices, "awf: the worker goes in a temporary directory: %s\n", strings.Join(d.skipped, "; "))
			}
			d.last, d.file = verb, detail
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
	d.dog.Pause() // a worker may have to be built
	data, sum, err := d.load(ctx, compressed)
	if err != nil {
		return err
	}
	d.Log.Debug("uploading the worker", "platform", text.Escape(d.uname), "bytes", len(data))
	message := slices.Concat(fmt.Appendf(nil, "%d %x\n", len(data), sum), data)
	sent := 0
	for chunk := range slices.Chunk(message, uploadChunk) {
		d.dog.Expect(forUpload, d.Patience)
		if _, err := d.conn.Write(chunk); err != nil {
			return d.ended(io.EOF)
		}
		if sent += len(chunk); d.Progress != nil {
			d.Progress(int64(sent), int64(len(message)))
		}
	}
	d.uploaded = true
	// On a slow link, a whole SSH window is still on its way after the last write.
	d.dog.Expect(forInstall, 8*d.Patience)
	return nil
}

// load returns the worker for the host.
func (d *dialogue) load(ctx context.Context, compressed bool) (data []byte, sum [sha256.Size]byte, err error) {
	goos, goarch, err := platform(d.uname)
	if err == nil {
		data, sum, err = d.workers.Load(ctx, goos, goarch)
	}
	if err == nil && !compressed {
		data, err = gunzip(data)
	}
	return data, sum, err
}

func gunzip(data []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}
