//go:build linux

package main

// manySmallFiles is bound by the work for each file, where Go's tree is bound by its bytes.
func manySmallFiles() comparison {
	create := func(dir string) { makeSmallFiles(dir, 30_000) }
	return copying("first sync of 30,000 small files, 50 ms", 5, clientTree, serverTree, create,
		awfCommand("sync", clientTree, serverTree),
		command("`rsync -az`", 1.5, "rsync", "-az", clientTree, serverTree))
}
