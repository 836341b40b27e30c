package unixsock

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"net"
)

// Conn is a connection that carries lines of JSON. Read returns whatever follows the
// lines that have been received, so another protocol can take over after them.
type Conn struct {
	net.Conn
	reader *bufio.Reader
}

// NewConn wraps conn, which must not be read directly afterwards.
func NewConn(conn net.Conn) *Conn {
	return &Conn{Conn: conn, reader: bufio.NewReader(conn)}
}

func (c *Conn) Read(p []byte) (int, error) { return c.reader.Read(p) }

// Encode returns the line, with its newline, that [Conn.Send] writes for value.
func Encode(value any) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return line.Bytes(), err
}

// Send writes value as one line.
func (c *Conn) Send(value any) error {
	line, err := Encode(value)
	if err != nil {
		return err
	}
	_, err = c.Write(line)
	return err
}

// Receive reads one line into value.
func (c *Conn) Receive(value any) error {
	line, err := c.reader.ReadBytes('\n')
	if err != nil {
		return err
	}
	return json.Unmarshal(line, value)
}

// Call sends request and reads the answer into response. It closes the connection if
// ctx ends first. Sent reports whether the whole request was written, in which case
// the server may have acted on it even though err is not nil.
func (c *Conn) Call(ctx context.Context, request, response any) (sent bool, err error) {
	defer context.AfterFunc(ctx, func() { c.Close() })()

	// The answer is read even if the write fails, because a server may refuse a
	// request and hang up before all of it has arrived.
	sent = c.Send(request) == nil
	return sent, c.Receive(response)
}
