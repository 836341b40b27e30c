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

	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/internal/via"
	"github.com/awf/awf/transport/internal/watchdog"
)

const (
	uploadChunk = 32 << 10
	// maxReports is more than the script ever makes, not counting the workers that
	// it lists, which maxFound limits. Together they bound how long a faulty host
	// can keep the client waiting, and how much it can make it store and send.
	maxReports = 16
	maxFound   = 1000
)

// ForUpload is the wait for the host to accept the next part of the worker.
var ForUpload = watchdog.Wait{
	For:    "the host to take more of the worker",
	Advice: "check the network, and the host's disk",
}

// The other waits of a dialogue.
var (
	forSSHSession = watchdog.Wait{
		For:    "a session",
		Advice: "the server accepted the login but starts no command; see its log",
	}
	forShell = watchdog.Wait{
		For: "the login shell to run a command",
		Advice: "a shell start-up file that reads stdin or starts another shell, or a forced command, " +
			"has this effect; limit it to interactive logins, or raise ConnectTimeout if it is only slow",
	}
	forWorker = watchdog.Wait{
		For:    "the installed worker to start",
		Advice: "if the home directory is on a stalled file system, choose another place with --remote-dir",
	}
	forInstall = watchdog.Wait{For: "the uploaded worker to start", Advice: ForUpload.Advice}
)

// dialogue is the client's side of the conversation with bootstrap.sh.
type dialogue struct {
	Options
	conn     *Conn
	marker   string
	workers  Workers
	watchdog *watchdog.Watchdog

	noise    tailBuffer // what was printed besides the reports
	started  bool       // the script has reported
	uname    string     // the host's system and machine
	skipped  []string   // each directory that was given up, and why
	uploaded bool
	trying   bool // a worker that has yet to check itself has replaced the script
	found    []Found
	lastVerb string // the verb of the report that ended the dialogue
	lastFile string // the file that this report named
}

// run handles the script's reports, which bootstrap.sh lists. It returns nil once
// the script has finished or the next byte is the worker's. It writes only when the
// script asks, because busybox's head would consume whatever follows the upload.
func (d *dialogue) run(ctx context.Context) error {
	d.watchdog.Expect(forShell, d.WaitLimit)
	for reports := 0; reports < maxReports && len(d.found) < maxFound; reports++ {
		verb, detail, err := d.nextReport()
		if err != nil {
			return d.endedError(err)
		}
		d.Log.Debug("bootstrap: "+text.Escape(verb), "detail", text.Escape(detail))
		d.started = true
		d.watchdog.Expect(forWorker, d.WaitLimit)
		switch verb {
		case "host":
			if d.uname != "" {
				return hint.With(errors.New("awf's command was started more than once"), "%s", via.OneCopyAdvice)
			}
			d.uname = detail
			d.conn.windows = strings.HasPrefix(detail, windowsSystem+" ")
		case "skip":
			d.skipped = append(d.skipped, text.Escape(detail))
		case "try":
			d.trying = true
		case "need":
			if err := d.upload(ctx, detail == "gzip"); err != nil {
				return err
			}
		case "intact", "broken":
			d.found = append(d.found, newFound(detail, verb == "intact"))
			reports-- // these count towards maxFound instead
		case "fail":
			return d.failedError(detail)
		case "ready", "have", "fill", "done":
			if len(d.skipped) > 0 && d.Notices != nil {
				fmt.Fprintf(d.Notices, "awf: the worker goes in a temporary directory: %s\n",
					strings.Join(d.skipped, "; "))
			}
			d.lastVerb = verb
			d.lastFile = detail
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
		// Every shell but cmd.exe echoes the part of the line that is meant for cmd.exe.
		noise, _, _ := bytes.Cut(line, []byte("&echo "+d.marker))
		_, _ = d.noise.Write(noise)
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return "", "", err
		}
	}
}

func (d *dialogue) upload(ctx context.Context, compressed bool) error {
	d.watchdog.Pause() // a worker may have to be built
	data, sum, err := d.load(ctx, compressed)
	if err != nil {
		return err
	}
	d.Log.Debug("uploading the worker", "platform", text.Escape(d.uname), "bytes", len(data))

	header := fmt.Appendf(nil, "%d %x\n", len(data), sum)
	payload := slices.Concat(header, data)
	sent := 0
	for chunk := range slices.Chunk(payload, uploadChunk) {
		d.watchdog.Expect(ForUpload, d.WaitLimit)
		if _, err := d.conn.Write(chunk); err != nil {
			return d.endedError(io.EOF)
		}
		sent += len(chunk)
		if d.Progress != nil {
			d.Progress(int64(sent), int64(len(payload)))
		}
	}
	d.uploaded = true
	// On a slow link, a whole SSH window is still on its way after the last write.
	d.watchdog.Expect(forInstall, 8*d.WaitLimit)
	return nil
}

// load returns the worker for the host's platform, and the hash of its unpacked form.
func (d *dialogue) load(ctx context.Context, compressed bool) (data []byte, sum [sha256.Size]byte, err error) {
	goos, goarch, err := platform(d.uname)
	if err != nil {
		return nil, sum, err
	}
	data, sum, err = d.workers.Load(ctx, goos, goarch)
	if err != nil || compressed {
		return data, sum, err
	}
	data, err = gunzip(data)
	return data, sum, err
}

func gunzip(data []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}
