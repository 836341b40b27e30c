//go:build unix && !linux

package helper

// widenPipe has nothing to do where pipes grow by themselves.
func widenPipe(int) {}
