package tty

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"time"
	"unicode/utf16"
	"unsafe"

	"golang.org/x/sys/windows"
)

// cancelPoll bounds how long a read takes to notice the end of its context.
const cancelPoll = 50 * time.Millisecond

var (
	kernel32          = windows.NewLazySystemDLL("kernel32.dll")
	peekConsoleInput  = kernel32.NewProc("PeekConsoleInputW")
	readConsoleInput  = kernel32.NewProc("ReadConsoleInputW")
	writeConsoleInput = kernel32.NewProc("WriteConsoleInputW")
)

// typed holds what has been taken from the console, of which a process has one, and not yet been read.
var typed typedText

type typedText struct {
	sync.Mutex
	text []byte
	// half is the first half of a surrogate pair, or 0.
	half rune
}

// add appends a UTF-16 code unit.
func (t *typedText) add(unit uint16) {
	t.Lock()
	defer t.Unlock()
	char := rune(unit)
	if utf16.IsSurrogate(char) && t.half == 0 {
		t.half = char
		return
	}
	if utf16.IsSurrogate(char) {
		char = utf16.DecodeRune(t.half, char)
	}
	t.half = 0
	t.text = append(t.text, string(char)...)
}

func (t *typedText) take(p []byte) int {
	t.Lock()
	defer t.Unlock()
	n := copy(p, t.text)
	t.text = t.text[n:]
	return n
}

// inputRecord is Windows's INPUT_RECORD, laid out for an event of the keyboard.
type inputRecord struct {
	kind, _       uint16
	down          int32
	repeats       uint16
	key, scanCode uint16
	char          uint16
	modifiers     uint32
}

// isText reports whether the record types a character. Many do not, such as a release or a change of focus.
func (r inputRecord) isText() bool {
	// A character that is typed as Alt and its number comes with the release of Alt.
	return r.kind == windows.KEY_EVENT && r.char != 0 && (r.down != 0 || r.key == windows.VK_MENU)
}

// nextRecord calls PeekConsoleInputW or ReadConsoleInputW, and reports whether there was a record.
func nextRecord(call *windows.LazyProc, console windows.Handle) (record inputRecord, ok bool, err error) {
	var count uint32
	done, _, err := call.Call(uintptr(console), uintptr(unsafe.Pointer(&record)), 1, uintptr(unsafe.Pointer(&count)))
	if done == 0 {
		return record, false, os.NewSyscallError(call.Name, err)
	}
	return record, count > 0, nil
}

// hasText reports whether a character waits. It drops the other records that come first.
func hasText(console windows.Handle) (bool, error) {
	for {
		record, ok, err := nextRecord(peekConsoleInput, console)
		if !ok || record.isText() {
			return ok, err
		}
		if _, _, err := nextRecord(readConsoleInput, console); err != nil {
			return false, err
		}
	}
}

// takeKeys moves the characters that wait in the console to typed, and never blocks.
func takeKeys(console windows.Handle) error {
	for {
		if ok, err := hasText(console); !ok {
			return err
		}
		record, _, err := nextRecord(readConsoleInput, console)
		if err != nil {
			return err
		}
		for range max(record.repeats, 1) {
			typed.add(record.char)
		}
	}
}

// takeLine lets the user edit a line, and moves it to typed with a POSIX line end. A line
// that starts with Ctrl-Z is the end of the input. If ctx ends first, takeLine moves what is there so far.
func takeLine(ctx context.Context, console windows.Handle) error {
	// After CancelIoEx the console would go on editing, and would show and swallow the next line,
	// which may be a password. Only Enter ends its read.
	pressed := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(pressed)
		pressEnter()
	})
	units := make([]uint16, 8192)
	var count uint32
	err := windows.ReadConsole(console, &units[0], uint32(len(units)), &count, nil)
	line := string(utf16.Decode(units[:count]))
	if !stop() {
		<-pressed
		line = strings.TrimSuffix(line, "\r\n") // If that was the user's Enter, ours is read in its place.
	}

	if err != nil && !errors.Is(err, windows.ERROR_OPERATION_ABORTED) { // Ctrl-C aborts a read.
		return os.NewSyscallError("ReadConsole", err)
	}
	if strings.HasPrefix(line, "\x1a") {
		return io.EOF
	}
	typed.Lock()
	defer typed.Unlock()
	typed.text = append(typed.text, strings.ReplaceAll(line, "\r\n", "\n")...)
	return nil
}

// pressEnter types Enter at this process's console. It fails only if that has gone, which also ends a read.
func pressEnter() {
	keyboard, err := Open() // Standard input may not be open for writing.
	if err != nil {
		return
	}
	defer keyboard.Close()
	enter := inputRecord{kind: windows.KEY_EVENT, down: 1, repeats: 1, key: windows.VK_RETURN, char: '\r'}
	var count uint32
	_, _, _ = writeConsoleInput.Call(keyboard.Fd(), uintptr(unsafe.Pointer(&enter)), 1, uintptr(unsafe.Pointer(&count)))
}

// Reader returns a reader of a console whose Read gives up when ctx is done. It leaves no read
// pending, which would take keys from the next reader.
func Reader(ctx context.Context, file *os.File) io.Reader { return reader{ctx: ctx, file: file} }

type reader struct {
	ctx  context.Context
	file *os.File
}

func (r reader) Read(p []byte) (int, error) {
	for r.ctx.Err() == nil {
		if n := typed.take(p); n > 0 || len(p) == 0 {
			return n, nil
		}
		if err := r.fill(); err != nil {
			return 0, err
		}
	}
	return 0, context.Cause(r.ctx)
}

// fill moves input to typed, or waits a moment for some.
func (r reader) fill() error {
	console := windows.Handle(r.file.Fd())
	ready, err := hasText(console)
	if err != nil {
		return err
	}
	if !ready {
		_, err := windows.WaitForSingleObject(console, uint32(cancelPoll.Milliseconds()))
		return os.NewSyscallError("WaitForSingleObject", err)
	}

	var mode uint32
	if err := windows.GetConsoleMode(console, &mode); err != nil {
		return os.NewSyscallError("GetConsoleMode", err)
	}
	if mode&windows.ENABLE_LINE_INPUT != 0 {
		return takeLine(r.ctx, console)
	}
	return takeKeys(console)
}

// Drain removes the input that waits in a raw console, and returns it.
func Drain(terminal *os.File) (input []byte) {
	_ = takeKeys(windows.Handle(terminal.Fd())) // The next read reports a console that has gone.
	typed.Lock()
	defer typed.Unlock()
	input = typed.text
	typed.text = nil
	return input
}
