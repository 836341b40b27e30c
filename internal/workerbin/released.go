//go:build awf_release

package workerbin

import "embed"

// scripts/build overlays these files on the package; they are never in the tree.
//
//go:embed awf-*
var released embed.FS
