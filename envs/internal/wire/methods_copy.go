package wire

import (
	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/chunk"
	"github.com/awf/awf/envs/internal/copying"
	"github.com/awf/awf/envs/internal/partial"
)

// The methods of [copying.Calls].
var (
	Identify      = Method[OnPath[None], copying.Identity]{Name: "identify"}
	CheckWritable = Method[OnPath[None], None]{Name: "access"}
	FileVersion   = Method[OnPath[*partial.Version], partial.Version]{Name: "version"}

	Cut   = Method[OnPath[partial.Cut], chunk.List]{Name: "cut"}
	Reuse = Method[OnPath[partial.Reuse], None]{Name: partial.OpReuse, NeedsCleanup: true}

	// ReadSpans and WriteSpans carry extents on Data.
	ReadSpans  = Method[OnPath[partial.Query], None]{Name: "read spans"}
	WriteSpans = Method[OnPath[[]partial.Span], None]{Name: "write spans", NeedsCleanup: true}

	// Assemble sends a partial.Opened on Values, and there receives a partial.Filled.
	Assemble = Method[OnPath[Assembly], *envs.Stored]{Name: "assemble", NeedsCleanup: true}
)

// Assembly holds the options of [Assemble].
type Assembly struct {
	File partial.File
	If   map[string]envs.Condition `cbor:",omitempty"`
}
