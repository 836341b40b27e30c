package proc

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
)

// createSuspended creates the process that spec describes, and leaves its thread to be resumed.
// Package syscall can neither attach a pseudo-console nor return that thread.
func createSuspended(spec Spec) (*windows.ProcessInformation, error) {
	program, programErr := windows.UTF16PtrFromString(filepath.FromSlash(spec.Path))
	line, lineErr := windows.UTF16PtrFromString(spec.CommandLine)
	dir, dirErr := windows.UTF16PtrFromString(filepath.Clean(spec.Dir))
	variables, variablesErr := environmentBlock(spec.Env)
	if err := errors.Join(programErr, lineErr, dirErr, variablesErr); err != nil {
		return nil, err
	}
	attributes, err := windows.NewProcThreadAttributeList(1)
	if err != nil {
		return nil, err
	}
	defer attributes.Delete()

	startup := &windows.StartupInfoEx{ProcThreadAttributeList: attributes.List()}
	startup.Cb = uint32(unsafe.Sizeof(*startup))
	// With a terminal the handles stay empty, or the process would get this one's own streams.
	startup.Flags = windows.STARTF_USESTDHANDLES
	flags := uint32(windows.CREATE_SUSPENDED | windows.CREATE_UNICODE_ENVIRONMENT |
		windows.EXTENDED_STARTUPINFO_PRESENT)
	if spec.Terminal != nil {
		err = spec.Terminal.attach(attributes)
	} else {
		// A console of its own keeps the command from this process's keyboard and screen.
		flags |= windows.CREATE_NO_WINDOW
		var release func()
		release, err = passFiles(spec.Files, startup, attributes)
		defer release()
	}
	if err != nil {
		return nil, err
	}

	started := new(windows.ProcessInformation)
	inherit := spec.Terminal == nil
	err = windows.CreateProcess(program, line, nil, nil, inherit, flags, &variables[0], dir,
		&startup.StartupInfo, started)
	return started, err
}

// passFiles makes three files the standard streams of a new process, and the only handles that
// it inherits. The caller must call release once the process exists, also after an error.
func passFiles(
	files []*os.File, startup *windows.StartupInfoEx, attributes *windows.ProcThreadAttributeListContainer,
) (release func(), err error) {
	var handles []windows.Handle
	release = func() {
		for _, handle := range handles {
			closeHandle(handle)
		}
	}
	self := windows.CurrentProcess()
	for i, stream := range []*windows.Handle{&startup.StdInput, &startup.StdOutput, &startup.StdErr} {
		original := windows.Handle(files[i].Fd())
		err := windows.DuplicateHandle(self, original, self, stream, 0, true, windows.DUPLICATE_SAME_ACCESS)
		if err != nil {
			return release, err
		}
		handles = append(handles, *stream)
	}
	size := uintptr(len(handles)) * unsafe.Sizeof(handles[0])
	return release, attributes.Update(windows.PROC_THREAD_ATTRIBUTE_HANDLE_LIST, unsafe.Pointer(&handles[0]), size)
}

// environmentBlock returns variables in the form that Windows takes, which is sorted without regard to case.
func environmentBlock(variables []string) ([]uint16, error) {
	nameOf := func(entry string) string {
		name, _, _ := strings.Cut(entry, "=")
		return strings.ToUpper(name)
	}
	byName := func(a, b string) int { return strings.Compare(nameOf(a), nameOf(b)) }
	var block []uint16
	for _, entry := range slices.SortedFunc(slices.Values(variables), byName) {
		encoded, err := windows.UTF16FromString(entry)
		if err != nil {
			return nil, err
		}
		block = append(block, encoded...)
	}
	return append(block, 0, 0), nil
}
