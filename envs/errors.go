package envs

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/awf/awf/internal/hint"
)

// ErrorKind says what went wrong, in the same words on every machine. It is an
// error itself, so that errors.Is(err, envs.ErrNotFound) works.
type ErrorKind string

// The kinds of error. The list only grows.
const (
	ErrNotFound         ErrorKind = "not_found"
	ErrExists           ErrorKind = "exists"
	ErrPermissionDenied ErrorKind = "permission_denied"
	ErrNotDirectory     ErrorKind = "not_directory"
	ErrIsDirectory      ErrorKind = "is_directory"
	ErrNotEmpty         ErrorKind = "not_empty"
	ErrNoSpace          ErrorKind = "no_space"
	ErrInvalid          ErrorKind = "invalid"
	ErrTooLarge         ErrorKind = "too_large"
	ErrUnsupported      ErrorKind = "unsupported"
	ErrAborted          ErrorKind = "aborted" // cancelled, or its scope was closed
	ErrTimeout          ErrorKind = "timeout"
	ErrSpawn            ErrorKind = "spawn_error" // also ErrNotFound if the program is missing
	ErrShellUnavailable ErrorKind = "shell_unavailable"
	ErrCallback         ErrorKind = "callback_error" // the caller's reader, writer or function failed
	ErrConnectionLost   ErrorKind = "connection_lost"
	ErrChanged          ErrorKind = "changed" // a Condition did not hold
	ErrUnknown          ErrorKind = "unknown"
)

// counterparts pairs kinds with the standard library's errors of the same meaning.
var counterparts = []struct {
	kind ErrorKind
	err  error
}{
	{ErrNotFound, fs.ErrNotExist},
	{ErrExists, fs.ErrExist},
	{ErrNotEmpty, fs.ErrExist}, // as syscall.ENOTEMPTY is
	{ErrPermissionDenied, fs.ErrPermission},
	{ErrInvalid, fs.ErrInvalid},
	{ErrUnsupported, errors.ErrUnsupported},
	{ErrAborted, context.Canceled},
	{ErrTimeout, context.DeadlineExceeded},
}

func (k ErrorKind) Error() string { return strings.ReplaceAll(string(k), "_", " ") }

// Is reports whether target is the standard library's error for k.
func (k ErrorKind) Is(target error) bool {
	for _, c := range counterparts {
		if c.kind == k {
			return c.err == target
		}
	}
	return false
}

// Error is the failure of one operation.
type Error struct {
	Kind ErrorKind
	// Op names the operation, and Path the file, program or address it was given.
	// Either may be empty.
	Op, Path string
	// Err is the cause. Only its text, its kind and its hint cross a connection.
	Err error
}

func (e *Error) Error() string {
	cause := e.Err
	if cause == nil {
		cause = e.Kind
	}
	if subject := strings.TrimSpace(e.Op + " " + e.Path); subject != "" {
		return subject + ": " + cause.Error()
	}
	return cause.Error()
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// Is reports whether target is the kind of e or of its cause, or the standard
// library's error for either.
func (e *Error) Is(target error) bool {
	if errors.Is(e.Kind, target) {
		return true
	}
	// Most causes have no kind of their own, which must not make e match ErrUnknown.
	return e.Err != nil && target != ErrUnknown && errors.Is(KindOf(e.Err), target)
}

// Timeout reports whether the kind is [ErrTimeout], as net.Error asks.
func (e *Error) Timeout() bool { return e.Kind == ErrTimeout }

// KindOf returns the kind of any error, or "" for nil.
func KindOf(err error) ErrorKind {
	if err == nil {
		return ""
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	if kind, ok := errors.AsType[ErrorKind](err); ok {
		return kind
	}
	if kind, ok := errnoKind(err); ok {
		return kind
	}
	for _, c := range counterparts {
		if errors.Is(err, c.err) {
			return c.kind
		}
	}
	return ErrUnknown
}

// HintOf returns advice on how to fix an error of any of awf's packages, or "". Like
// the error's text it may come from the machine, and is not escaped.
func HintOf(err error) string { return hint.Of(err) }

func tooLarge(op, path string, err error) error {
	return &Error{Kind: ErrTooLarge, Op: op, Path: path, Err: err}
}
