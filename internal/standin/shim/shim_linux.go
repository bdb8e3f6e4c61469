package shim

import (
	"syscall"
	"unsafe"
)

// auxiliaryVector is what the runtime keeps reachable for golang.org/x/sys.
//
//go:linkname auxiliaryVector runtime.getAuxv
func auxiliaryVector() []uintptr

// executedPath returns the path that was given to execve, before links were followed.
func executedPath() string {
	const atExecFn = 31
	vector := auxiliaryVector()
	for i := 0; i+1 < len(vector); i += 2 {
		if vector[i] == atExecFn {
			start := *(*unsafe.Pointer)(unsafe.Pointer(&vector[i+1]))
			length := 0
			for *(*byte)(unsafe.Add(start, length)) != 0 {
				length++
			}
			return unsafe.String((*byte)(start), length)
		}
	}
	return ""
}

func arguments() []string {
	fd, err := syscall.Open("/proc/self/cmdline", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer syscall.Close(fd)
	var line []byte
	var buffer [4096]byte
	for {
		n, _ := retry(func() (int, error) { return syscall.Read(fd, buffer[:]) })
		if n <= 0 {
			return fields(string(line), 0)
		}
		line = append(line, buffer[:n]...)
	}
}

func restoreDefault(signal syscall.Signal) {
	const maskSize = 8
	var action [4]uint64 // all zero is SIG_DFL
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&action)), 0, maskSize, 0, 0)
}

func pause() { _ = syscall.Nanosleep(&syscall.Timespec{Nsec: 1e6}, nil) }
