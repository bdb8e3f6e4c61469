package wire

import (
	"syscall"
	"unsafe"
)

// These calls cannot block, so the runtime need not hear of them. It would wake
// its monitor thread for each frame, which costs more than relaying it.

func readNow(fd uintptr, p []byte) (int, error) { return transfer(syscall.SYS_READ, fd, p) }

func writeNow(fd uintptr, p []byte) (int, error) { return transfer(syscall.SYS_WRITE, fd, p) }

func transfer(call, fd uintptr, p []byte) (int, error) {
	n, _, errno := syscall.RawSyscall(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)))
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
