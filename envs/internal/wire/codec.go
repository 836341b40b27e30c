package wire

import (
	"cmp"
	"errors"

	"github.com/fxamacker/cbor/v2"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/internal/hint"
)

// maxElements is more than the longest argv that a kernel takes.
const maxElements = 1 << 18

var (
	// Strings travel as bytes, since CBOR text must be UTF-8 and paths need not
	// be. Times travel as text, the only form that keeps nanoseconds.
	encoding = must(cbor.EncOptions{
		String: cbor.StringToByteString,
		Time:   cbor.TimeRFC3339NanoUTC,
	}.EncMode())

	// Headers are read leniently, so that any version's hello can be understood, and
	// so that a body with too many elements fails only its call.
	lenientDecoding = decodeMode(cbor.ExtraDecErrorNone, maxHeader)
	strictDecoding  = decodeMode(cbor.ExtraDecErrorUnknownField, maxElements)
)

func decodeMode(extra cbor.ExtraDecErrorCond, elements int) cbor.DecMode {
	return must(cbor.DecOptions{
		ByteStringToString: cbor.ByteStringToStringAllowed,
		ByteStringToTime:   cbor.ByteStringToTimeAllowed,
		MaxArrayElements:   elements,
		MaxMapPairs:        elements,
		ExtraReturnErrors:  extra,
	}.DecMode())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func decode[T any](body cbor.RawMessage) (value T, err error) {
	err = strictDecoding.Unmarshal(body, &value)
	if errors.As(err, new(*cbor.MaxArrayElementsError)) {
		return value, fault.New(envs.ErrTooLarge, "a list in a message holds at most %d items", maxElements)
	}
	if err != nil {
		return value, fault.New(envs.ErrInvalid, "unreadable message: %s", err.Error())
	}
	return value, nil
}

// failure is an error on the wire.
type failure struct {
	Kind    envs.ErrorKind `cbor:"1,keyasint"`
	Op      string         `cbor:"2,keyasint,omitempty"`
	Path    string         `cbor:"3,keyasint,omitempty"`
	Message string         `cbor:"4,keyasint,omitempty"`
	Cause   envs.ErrorKind `cbor:"5,keyasint,omitempty"`
	Hint    string         `cbor:"6,keyasint,omitempty"`
}

func toFailure(err error) *failure {
	if err == nil {
		return nil
	}
	e, _ := errors.AsType[*envs.Error](fault.Wrap("", "", err))
	cause := cmp.Or(e.Err, error(e.Kind))
	return &failure{
		Kind:    e.Kind,
		Op:      e.Op,
		Path:    clip(e.Path),
		Message: clip(cause.Error()),
		Cause:   envs.KindOf(cause),
		Hint:    clip(hint.Of(err)),
	}
}

// clip shortens a text of a failure, so that the failure always fits in a header.
func clip(s string) string { return s[:min(len(s), maxHeader/8)] }

func (f *failure) toError() error {
	if f == nil {
		return nil
	}
	kind := cmp.Or(f.Kind, envs.ErrUnknown)
	var cause error = &remoteCause{message: cmp.Or(f.Message, kind.Error()), kind: cmp.Or(f.Cause, envs.ErrUnknown)}
	if f.Hint != "" {
		cause = hint.With(cause, "%s", f.Hint)
	}
	return &envs.Error{Kind: kind, Op: f.Op, Path: f.Path, Err: cause}
}

// remoteCause is the cause of an error at the other end: only its text and kind travel.
type remoteCause struct {
	message string
	kind    envs.ErrorKind
}

func (c *remoteCause) Error() string { return c.message }

func (c *remoteCause) Unwrap() error {
	if c.kind == envs.ErrUnknown {
		return nil
	}
	return c.kind
}
