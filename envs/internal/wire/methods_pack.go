package wire

import "github.com/awf/awf/envs/internal/partial"

// Assemble is Unpack with an Assembly. It sends a partial.Opened on Values, and there receives
// whether the file is whole.
var Assemble = Method[OnPath[AssembleRequest], None]{Name: "assemble", NeedsCleanup: true}

// AssembleRequest is envs.UnpackOptions with an Assembly, less the callback.
type AssembleRequest struct {
	File    partial.File
	NoPerms bool
}
