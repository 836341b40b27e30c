// Package owners decides the mode of a copied file whose owner changes in the copy.
package owners

import "io/fs"

// ModeUnderRoot returns the mode for root's copy of a file that uid owns: another
// user's set-id program must not become root's.
func ModeUnderRoot(mode fs.FileMode, uid uint32) fs.FileMode {
	if uid != 0 && mode.IsRegular() {
		mode &^= fs.ModeSetuid | fs.ModeSetgid
	}
	return mode
}
