// Package heldview lists and ends held connections for the user of the command line.
package heldview

import (
	"time"

	"github.com/awf/awf/cmd/awf/internal/held"
)

type Report struct {
	Target  string    `json:"target"`
	Flags   []string  `json:"flags"`
	State   string    `json:"state"`
	PID     *int      `json:"pid"`
	Since   time.Time `json:"since"`
	IdleMS  int64     `json:"idle_ms"`
	Clients int       `json:"clients"`
}

func Describe(c held.Connection) Report {
	report := Report{Target: c.Target, Flags: c.Flags.Words(), State: "lost", Since: c.Since, IdleMS: c.Idle.Milliseconds()}
	if c.Live {
		report.State, report.PID, report.Clients = "connected", &c.PID, c.Clients
	}
	return report
}
