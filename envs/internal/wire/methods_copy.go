package wire

import (
	"github.com/awf/awf/envs/internal/copying"
	"github.com/awf/awf/envs/internal/partial"
)

// The methods of [copying.Calls].
var (
	Identify      = Method[OnPath[None], copying.Identity]{Name: "identify"}
	CheckWritable = Method[OnPath[None], None]{Name: "access"}
	FileVersion   = Method[OnPath[*partial.Version], partial.Version]{Name: "version"}

	// ReadSpan and WriteSpan carry extents on Data.
	ReadSpan  = Method[OnPath[partial.Query], None]{Name: "read span"}
	WriteSpan = Method[OnPath[partial.Patch], None]{Name: "write span", NeedsCleanup: true}

	// Assemble sends a partial.Opened on Values, and there receives whether the file is whole.
	Assemble = Method[OnPath[partial.File], None]{Name: "assemble", NeedsCleanup: true}
)
