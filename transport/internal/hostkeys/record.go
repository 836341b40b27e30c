package hostkeys

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/awf/awf/internal/disk"
)

// Accept records key in the user's first known_hosts file, and reports whether a later
// login will find it there. As with ssh, a failure to write is worth a warning and does
// not stop the login.
func (c *Checker) Accept(key ssh.PublicKey) bool {
	if len(c.host.UserKnownHostsFiles) == 0 {
		return false
	}
	file := c.host.UserKnownHostsFiles[0]
	if file == os.DevNull {
		return false
	}
	key = plainKey(key)
	if err := record(file, c.name, key, c.host.HashKnownHosts); err != nil {
		c.notify("warning: cannot record the host key: " + err.Error())
		return false
	}
	c.notify("recorded its key, " + describe(key) + ", in " + file)
	return true
}

// record appends a line, unless another login has just done so. It never
// rewrites the file, so links, modes and other writers' lines all survive.
func record(file, name string, key ssh.PublicKey, hashed bool) (err error) {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(file, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()

	lock(f)
	content, err := io.ReadAll(f)
	if err != nil {
		return err
	}
	if bytes.HasPrefix(content, []byte("\xff\xfe")) || bytes.HasPrefix(content, []byte("\xfe\xff")) {
		return fmt.Errorf("%s is in UTF-16, which SSH cannot read", file)
	}
	isRecorded := func(e entry) bool { return e.marker == "" && sameKey(e.key, key) }
	if slices.ContainsFunc(parse(file, content, name), isRecorded) {
		return nil
	}

	line := formatLine(name, key, hashed)
	if len(content) > 0 && content[len(content)-1] != '\n' {
		line = "\n" + line
	}
	n, err := f.WriteString(line)
	if err != nil && n > 0 {
		// A torn line would spoil the next one that ssh appends.
		err = errors.Join(err, f.Truncate(int64(len(content))))
	}
	return err
}

// lock tries for two seconds to keep other writers out until f is closed. Some NFS
// homes have no locks; writing without one risks no more than a repeated line.
func lock(f *os.File) {
	for range 400 {
		if locked, err := disk.TryLock(f); locked || err != nil {
			return
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// formatLine returns a known_hosts line. It hashes the name if asked to, and also
// if the name would be read back as a pattern or as several fields.
func formatLine(name string, key ssh.PublicKey, hashed bool) string {
	if hashed || strings.ContainsAny(name, " \t\r\n,*?!#@|") {
		var salt [20]byte
		_, _ = rand.Read(salt[:]) // never fails
		name = hashName(salt[:], name)
	}
	return name + " " + string(ssh.MarshalAuthorizedKey(key))
}
