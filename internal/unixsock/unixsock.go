// Package unixsock makes and reaches Unix sockets at paths of any length, and
// carries requests and responses over them as lines of JSON.
package unixsock

// MaxPath is the longest address that every supported system takes.
const MaxPath = 103
