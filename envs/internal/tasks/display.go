//go:build unix

package tasks

import (
	"sync"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/internal/screen"
)

// maxDrawing keeps a drawing within one reply of the protocol.
const maxDrawing = 3 << 20

// display is what a task's terminal shows.
type display struct {
	mu     sync.Mutex
	screen *screen.Screen
	// shown is how much output the screen has taken.
	shown int64
}

// Write takes output that is in the log already. It never fails.
func (d *display) Write(output []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.shown += int64(len(output))
	return d.screen.Write(output)
}

func (d *display) resize(rows, cols uint16) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.screen.Resize(int(rows), int(cols))
}

// draw returns the screen for a terminal of that size.
func (d *display) draw(rows, cols uint16) (reply, error) {
	if rows > screen.MaxRows || cols > screen.MaxCols {
		return reply{}, fault.New(envs.ErrTooLarge,
			"its screen is kept only up to %d rows and %d columns", screen.MaxRows, screen.MaxCols)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.screen.Resize(int(rows), int(cols))
	drawing := d.screen.Draw()
	if d.screen.Broken() {
		return reply{}, fault.New(envs.ErrUnsupported, "awf could not follow its screen")
	}
	if len(drawing) > maxDrawing {
		return reply{}, fault.New(envs.ErrTooLarge, "its screen takes over %d MiB to draw", maxDrawing>>20)
	}
	return reply{Drawing: drawing, Next: d.shown}, nil
}
