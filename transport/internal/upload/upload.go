// Package upload writes one file to a host with the protocols of scp and sftp.
package upload

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/pkg/sftp"

	"github.com/awf/awf/internal/text"
)

// SCP sends size bytes of content to the "scp -t FILE" at the other end of peer.
func SCP(peer io.ReadWriter, content io.Reader, size int64) error {
	// The receiver acknowledges its own start, the file's header and the file's content.
	packets := []io.Reader{
		strings.NewReader(""),
		strings.NewReader(fmt.Sprintf("C0700 %d upload\n", size)),
		io.MultiReader(content, strings.NewReader("\x00")),
	}
	answers := bufio.NewReader(peer)
	for _, packet := range packets {
		if _, err := io.Copy(peer, packet); err != nil {
			return err
		}
		if err := awaitAck(answers); err != nil {
			return err
		}
	}
	return nil
}

func awaitAck(answers *bufio.Reader) error {
	code, err := answers.ReadByte()
	switch {
	case err != nil:
		return fmt.Errorf("it did not answer: %w", err)
	case code == 0:
		return nil
	case code <= 2: // a warning or an error, and its text
		reason, _ := answers.ReadSlice('\n')
		return errors.New(text.Escape(strings.TrimSpace(string(reason))))
	}
	return errors.New("something else, such as a start-up file, printed first")
}

// SFTP writes content over the file at path, through the SFTP server that reads
// toPeer and writes fromPeer. It closes toPeer.
func SFTP(fromPeer io.Reader, toPeer io.WriteCloser, path string, content io.Reader) error {
	client, err := sftp.NewClientPipe(fromPeer, toPeer)
	if err != nil {
		return err
	}
	defer client.Close()
	return writeFile(client, path, os.O_WRONLY, content)
}

// writeFile opens path with the given flags, and writes content to it.
func writeFile(client *sftp.Client, path string, flags int, content io.Reader) error {
	file, err := client.OpenFile(path, flags)
	if err != nil {
		return err
	}
	// Unless told otherwise, pkg/sftp waits a round trip for each 32 KiB.
	if _, err := file.ReadFromWithConcurrency(content, 64); err != nil {
		file.Close() // Windows cannot remove an open file.
		return err
	}
	return file.Close()
}
