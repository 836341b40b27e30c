package proc

import "os"

// Spec says what to start.
type Spec struct {
	Path string
	Argv []string
	// CommandLine is what a program gets on Windows in place of Argv, and splits itself.
	CommandLine string
	Env         []string
	Dir         string
	// Terminal, unless nil, becomes the controlling terminal or the console, and descriptors 0 to 2.
	Terminal *Pty
	// Files become the next descriptors: without a Terminal, 0, 1, 2 and so on. Windows passes none beyond 2.
	Files []*os.File
}
