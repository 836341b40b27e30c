package proc

import "context"

// HelperPrefix starts the name of a helper command, which awf runs for its own
// purposes. It keeps those names apart from the commands that users type.
const HelperPrefix = "helper:"

// TurnCommand is the helper command that runs one turn of an agent. [Start] gives its
// session a guard in every program, so that no agent works on for an engine that has died.
const TurnCommand = HelperPrefix + "mind"

var isHelper bool

// DeclareHelper records that this program runs every helper command itself.
func DeclareHelper() { isHelper = true }

// IsHelper reports whether [DeclareHelper] has been called.
func IsHelper() bool { return isHelper }

// SelfAsHelper returns the path of this program, in the form of a local
// environment's Helper option.
func SelfAsHelper(context.Context) (string, error) { return Executable(), nil }
