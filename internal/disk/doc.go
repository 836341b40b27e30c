// Package disk says where awf keeps its state, locks files and syncs directories.
//
// A lock is advisory, and lasts until every copy of its descriptor is closed, so it
// also proves that its owner is alive. There is no unlock, which would take the lock
// from those copies too.
package disk
