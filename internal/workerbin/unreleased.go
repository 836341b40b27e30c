//go:build !awf_release

package workerbin

import "embed"

// released holds the programs that a release embeds: in this build, none.
var released embed.FS
