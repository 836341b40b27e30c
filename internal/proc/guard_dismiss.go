//go:build unix

package proc

// BeginDismissal is like [Guard.Dismiss], but returns as soon as the guard can no longer end a
// session. The caller must call wait, which returns once the guard has exited.
func (g *Guard) BeginDismissal() (wait func()) {
	_, _ = g.pipe.Write([]byte{dismissal}) // This fails only if the guard is already gone.
	g.pipe.Close()
	return func() {
		_, _ = reap(g.pid) // A guard's exit status says nothing.
	}
}
