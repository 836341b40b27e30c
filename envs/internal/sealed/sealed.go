// Package sealed keeps other modules from implementing the interfaces of package
// envs from scratch, so that those interfaces can gain methods.
package sealed

// Interface is embedded by each sealed interface.
type Interface interface{ sealed() }

// Marker is embedded by each implementation of a sealed interface.
type Marker struct{}

func (Marker) sealed() {}
