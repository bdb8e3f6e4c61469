//go:build !portable

package keeper

import (
	"errors"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/procwit/procwit/sampler"
)

// A trappedCall is a system call that waits for the keeper's verdict. It has the
// layout of struct seccomp_notif; see seccomp_unotify(2).
type trappedCall struct {
	id     uint64
	tid    int32
	_      uint32
	number int32
	_      uint32
	_      uint64
	args   [6]uint64
}

// errProceed is the verdict that lets the kernel carry a call out as usual. Any
// other verdict, nil included, is the call's result.
var errProceed = errors.New("proceed")

func (s *server) intercept(listener int) {
	// The trapped thread and this one then share a core, which halves the cost of a trap.
	_ = unix.IoctlSetInt(listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	var procfs sampler.Procfs
	for {
		var call trappedCall
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&call))); errno != 0 {
			continue // the caller was interrupted or killed first
		}
		if call.number == unix.SYS_PTRACE {
			// This waits for the reaper, which may itself wait for the next verdict.
			go s.stepAsideFor(call, func(verdict error) { respond(listener, call, verdict) })
		} else {
			respond(listener, call, s.judgeSocketCall(call, &procfs))
		}
	}
}

func respond(listener int, call trappedCall, verdict error) {
	response := struct { // struct seccomp_notif_resp
		id    uint64
		_     int64
		errno int32
		flags uint32
	}{id: call.id}
	if errno, failed := errors.AsType[syscall.Errno](verdict); failed {
		response.errno = -int32(errno)
	} else if verdict != nil {
		response.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	}
	// This fails only if the caller has been killed.
	_, _, _ = unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&response)))
}

// A borrowedSocket is the keeper's copy of the socket that a trapped call names.
type borrowedSocket struct {
	fd, pid int
	family  int
	inode   uint64
}

func borrowSocket(call trappedCall, procfs *sampler.Procfs) (borrowedSocket, error) {
	socket := borrowedSocket{pid: procfs.Thread(int(call.tid)).PID}
	process, err := unix.PidfdOpen(socket.pid, 0)
	if err != nil {
		return socket, err
	}
	defer unix.Close(process)
	if socket.fd, err = unix.PidfdGetfd(process, int(int32(call.args[0])), 0); err != nil {
		return socket, err
	}
	var file unix.Stat_t
	socket.family, err = unix.GetsockoptInt(socket.fd, unix.SOL_SOCKET, unix.SO_DOMAIN)
	if err = errors.Join(err, unix.Fstat(socket.fd, &file)); err != nil {
		return socket, errors.Join(err, unix.Close(socket.fd))
	}
	socket.inode = file.Ino
	return socket, nil
}

func (b borrowedSocket) isInternet() bool {
	return b.family == unix.AF_INET || b.family == unix.AF_INET6
}

func (s *server) judgeSocketCall(call trappedCall, procfs *sampler.Procfs) error {
	serving := call.number == unix.SYS_BIND || call.number == unix.SYS_LISTEN
	var destinations []address
	if !serving {
		var readable bool
		if destinations, readable = destinationsOf(call); readable && len(destinations) == 0 {
			return errProceed
		}
	}
	socket, err := borrowSocket(call, procfs)
	switch {
	case err == nil:
		defer unix.Close(socket.fd)
	case errors.Is(err, unix.EPERM) || serving && exhausted(err):
		return s.judgeUninspectable(call)
	case serving:
		return errProceed
	default:
		return err
	}
	switch call.number {
	case unix.SYS_BIND:
		return s.bind(call, socket)
	case unix.SYS_LISTEN:
		return s.listen(call, socket)
	}
	return s.guard(socket, destinations)
}
