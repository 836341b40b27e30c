//go:build linux

package main

import (
	"fmt"
	"syscall"
)

// fleetCosts holds `exec` on a large fleet to a fixed memory, and to a time that grows only with the fleet.
func fleetCosts() []cost {
	return []cost{
		{name: "memory, `true` on 1,000 hosts", unit: "MiB", ceiling: 300, measure: fleetMemory},
		growthCost("time of `exec`, 1,000 hosts over 100", 100, execOnHosts),
	}
}

// fleetMemory returns awf's peak, which the kernel reports when it ends.
func fleetMemory() (mebibytes float64) {
	cmd := newCommand("awf", "exec", farHosts(1000), "--", "true")
	if output, err := cmd.CombinedOutput(); err != nil {
		check(fmt.Errorf("exec on 1,000 hosts: %w\n%s", err, output))
	}
	return float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
}
