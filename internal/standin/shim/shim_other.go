//go:build !linux

package shim

import (
	"os"
	"syscall"
	"time"
	"unsafe"
)

func executedPath() string { return arguments()[0] }

func arguments() []string { return os.Args } //nolint:forbidigo // a shim is a program of its own

func restoreDefault(signal syscall.Signal) {
	var action [4]uint64 // all zero is SIG_DFL
	_, _, _ = syscall.RawSyscall(syscall.SYS_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&action)), 0)
}

func pause() { time.Sleep(time.Millisecond) }
