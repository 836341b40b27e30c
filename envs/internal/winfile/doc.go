// Package winfile has the calls on files that package os lacks on Windows. It is empty elsewhere.
package winfile
