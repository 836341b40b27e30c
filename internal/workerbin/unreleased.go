//go:build !awf_release

package workerbin

import "embed"

// released holds the workers that a release embeds: in this build, none.
var released embed.FS
