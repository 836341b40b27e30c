package mcpserver

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/awf/awf/internal/lazy"
)

const (
	// maxLine is the most bytes that a line of input may have.
	maxLine = 16 << 20
	// maxDepth is how deep the SDK lets a message nest.
	maxDepth = 1000
	// idWindow is how much of each end of a bad line is searched for its id.
	idWindow = 512
)

// These find the id of a request that cannot be decoded. Clients put it before the params, or last.
var (
	leadingID  = lazy.Regexp(`^\s*\{(?:\s*"\w+"\s*:\s*"[^"\\]*"\s*,)*\s*"id"\s*:\s*` + idPattern + `\s*,`)
	trailingID = lazy.Regexp(`,\s*"id"\s*:\s*` + idPattern + `(?:\s*,\s*"\w+"\s*:\s*"[^"\\]*")*\s*\}\s*$`)
)

const idPattern = `(0|-?[1-9]\d*|"[ !#-\[\]-~]*")`

// lineConn carries JSON-RPC messages, one on each line. Unlike the SDK's transport, it answers a bad
// line with an error and goes on.
type lineConn struct {
	in       io.Reader
	messages chan jsonrpc.Message
	// readErr is why the input has ended. It is set before messages is closed.
	readErr   error
	closed    chan struct{}
	closeOnce sync.Once

	mu  sync.Mutex // protects out and batches
	out io.Writer
	// batches maps each unanswered request that came in a batch to that batch.
	batches map[jsonrpc.ID]*batch
}

// batch gathers the answers to requests that came on one line.
type batch struct {
	unanswered int
	answers    [][]byte
}

func newLineConn(in io.Reader, out io.Writer) *lineConn {
	return &lineConn{
		in:       in,
		out:      out,
		messages: make(chan jsonrpc.Message),
		closed:   make(chan struct{}),
		batches:  map[jsonrpc.ID]*batch{},
	}
}

// Connect implements [mcp.Transport].
func (c *lineConn) Connect(context.Context) (mcp.Connection, error) {
	go func() {
		c.readErr = c.readLines()
		close(c.messages)
	}()
	return c, nil
}

func (c *lineConn) SessionID() string { return "" }

func (c *lineConn) Close() error {
	c.closeOnce.Do(func() { close(c.closed) })
	return nil
}

func (c *lineConn) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case message, ok := <-c.messages:
		if !ok {
			return nil, c.readErr
		}
		return message, nil
	case <-c.closed:
		return nil, io.EOF
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *lineConn) Write(_ context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if response, ok := message.(*jsonrpc.Response); ok && c.batches[response.ID] != nil {
		b := c.batches[response.ID]
		delete(c.batches, response.ID)
		b.answers = append(b.answers, line)
		b.unanswered--
		if b.unanswered > 0 {
			return nil
		}
		line = fmt.Appendf(nil, "[%s]", bytes.Join(b.answers, []byte(",")))
	}
	_, err = c.out.Write(append(line, '\n'))
	return err
}

// readLines passes on the messages of the input until it ends, and returns why.
func (c *lineConn) readLines() error {
	lines := bufio.NewReaderSize(c.in, 64<<10)
	for {
		line, tooLong, readErr := nextLine(lines)
		messages, refusal := c.decode(line, tooLong)
		if refusal != nil {
			if err := c.refuse(line, refusal); err != nil {
				return err
			}
		}
		for _, message := range messages {
			select {
			case c.messages <- message:
			case <-c.closed:
				return io.EOF
			}
		}
		if readErr != nil {
			return readErr
		}
	}
}

// nextLine reads a line. Of one that is too long it returns only the two ends.
func nextLine(r *bufio.Reader) (line []byte, tooLong bool, err error) {
	for {
		var piece []byte
		piece, err = r.ReadSlice('\n')
		line = append(line, bytes.TrimSuffix(piece, []byte("\n"))...)
		tooLong = tooLong || len(line) > maxLine
		if tooLong {
			line = slices.Delete(line, idWindow, len(line)-idWindow)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return bytes.TrimPrefix(line, []byte(byteOrderMark)), tooLong, err
		}
	}
}

// decode returns the messages on a line, or the error to answer it with.
func (c *lineConn) decode(line []byte, tooLong bool) ([]jsonrpc.Message, *jsonrpc.Error) {
	if tooLong {
		return nil, invalidRequest("the line is longer than the limit of %d MiB; write a large file in parts",
			maxLine>>20)
	}
	line = bytes.TrimSpace(line)
	if len(line) == 0 {
		return nil, nil
	}
	if !json.Valid(line) {
		message := fmt.Sprintf("the line is not one JSON value in UTF-8, nested at most %d deep", maxDepth)
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeParseError, Message: message}
	}

	var parts []json.RawMessage
	isBatch := line[0] == '[' && json.Unmarshal(line, &parts) == nil && len(parts) > 0
	if !isBatch {
		parts = []json.RawMessage{line}
	}
	var messages []jsonrpc.Message
	for _, part := range parts {
		message, err := jsonrpc.DecodeMessage(part)
		if err != nil {
			return nil, invalidRequest("the line is not a JSON-RPC message: %s", clip(err.Error(), idWindow, 1))
		}
		messages = append(messages, message)
	}
	if isBatch && !c.expectBatch(messages) {
		return nil, invalidRequest("the batch uses an id twice")
	}
	return messages, nil
}

// expectBatch arranges for the requests among messages to be answered on one line. It reports whether
// their ids are free.
func (c *lineConn) expectBatch(messages []jsonrpc.Message) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	ids := map[jsonrpc.ID]bool{}
	for _, message := range messages {
		request, ok := message.(*jsonrpc.Request)
		if !ok || !request.IsCall() {
			continue
		}
		if ids[request.ID] || c.batches[request.ID] != nil {
			return false
		}
		ids[request.ID] = true
	}
	b := &batch{unanswered: len(ids)}
	for id := range ids {
		c.batches[id] = b
	}
	return true
}

func invalidRequest(format string, args ...any) *jsonrpc.Error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: fmt.Sprintf(format, args...)}
}

// refuse answers a bad line. The answer has the line's id if that can be found, since a client would
// otherwise go on waiting.
func (c *lineConn) refuse(line []byte, refusal *jsonrpc.Error) error {
	id := []byte("null")
	if match := leadingID().FindSubmatch(line[:min(len(line), idWindow)]); match != nil {
		id = match[1]
	} else if match := trailingID().FindSubmatch(line[max(len(line)-idWindow, 0):]); match != nil {
		id = match[1]
	}
	encoded, err := json.Marshal(refusal)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	_, err = fmt.Fprintf(c.out, `{"jsonrpc":"2.0","id":%s,"error":%s}`+"\n", id, encoded)
	return err
}
