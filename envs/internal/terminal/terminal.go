// Package terminal holds the defaults and checks of a command's terminal, which
// are the same for every implementation.
package terminal

import (
	"cmp"
	"context"
	"maps"
	"math"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/internal/termios"
)

// Variables returns a command's own variables with a default for TERM. An
// inherited TERM would describe some other terminal.
func Variables(own map[string]string) map[string]string {
	variables := map[string]string{"TERM": "xterm-256color"}
	maps.Copy(variables, own)
	return variables
}

// Dimensions returns a checked size as the kernel takes it.
func Dimensions(size envs.TerminalSize) (rows, cols uint16) {
	return uint16(cmp.Or(size.Rows, 24)), uint16(cmp.Or(size.Cols, 80))
}

// Check refuses a size or settings that no terminal can have.
func Check(size envs.TerminalSize, settings string) error {
	if err := termios.Check(settings); err != nil {
		return fault.New(envs.ErrInvalid, "%v", err)
	}
	return CheckSize(size)
}

// CheckSize refuses a size that no terminal can have.
func CheckSize(size envs.TerminalSize) error {
	if min(size.Rows, size.Cols) < 0 || max(size.Rows, size.Cols) > math.MaxUint16 {
		return fault.New(envs.ErrInvalid, "a terminal cannot have %d rows and %d columns: the range is 0 to %d",
			size.Rows, size.Cols, math.MaxUint16)
	}
	return nil
}

// CheckResize makes the checks of a resize that apply even after the command has ended.
func CheckResize(ctx context.Context, hasTerminal bool, size envs.TerminalSize) error {
	if err := fault.Done(ctx); err != nil {
		return err
	}
	if !hasTerminal {
		return fault.New(envs.ErrInvalid, "the command was started without a terminal")
	}
	return CheckSize(size)
}
