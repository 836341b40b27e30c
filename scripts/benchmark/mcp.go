//go:build linux

package main

import (
	"context"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// toolInput holds the arguments of a call to an MCP tool.
type toolInput map[string]any

// toolCosts are the round trips that a client of "awf mcp" waits for.
func toolCosts() []cost {
	const oneTrip, file = 1.3, "project/notes"
	row := func(tool string, ceiling float64, in toolInput) cost {
		return latencyCost("MCP `"+tool+"`", ceiling, toolRoundTrips(tool, in, false))
	}
	return []cost{
		row("bash", oneTrip, toolInput{"command": "true"}),
		row("read", oneTrip, toolInput{"path": file}),
		row("edit", 1+oneTrip, toolInput{"path": file, "old": "text", "new": "text"}),
		row("write", oneTrip, toolInput{"path": file, "content": "text"}),
		row("ls", oneTrip, toolInput{"path": "project"}),
		row("glob", oneTrip, toolInput{"pattern": "project/**"}),
		row("grep", oneTrip, toolInput{"path": "project", "pattern": "text"}),
		latencyCost("MCP, an invalid argument", oneTrip-1, toolRoundTrips("read", toolInput{"path": 7}, true)),
	}
}

func toolRoundTrips(tool string, in toolInput, invalid bool) func() float64 {
	return func() float64 {
		ctx := context.Background()
		server := &mcp.CommandTransport{Command: newCommand("awf", "mcp", farHost)}
		session := must(mcp.NewClient(&mcp.Implementation{Name: "benchmark"}, nil).Connect(ctx, server, nil))
		defer session.Close()
		call := func(tool string, in toolInput, fails bool) {
			result := must(session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: in}))
			want(fmt.Sprintf("the failure of %s", tool), result.IsError, fails)
		}
		call("write", toolInput{"path": "project/notes", "content": "text"}, false)

		var times []time.Duration
		for range 21 {
			times = append(times, timed(func() { call(tool, in, invalid) }))
		}
		return float64(median(times)) / float64(roundTrip)
	}
}
