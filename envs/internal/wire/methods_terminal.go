package wire

import "github.com/awf/awf/envs"

// Resize names the handle of a Start whose options asked for a terminal.
var Resize = Method[OnHandle[envs.TerminalSize], None]{Name: "resize"}
