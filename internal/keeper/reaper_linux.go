//go:build !portable

package keeper

import (
	"errors"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A reaper is the keeper's main thread. It blocks in wait4, which is the
// quickest way to hear from a tracee, and runs the jobs that only the tracing
// thread may.
type reaper struct{ jobs chan func() }

// doorbell interrupts the reaper's wait4. Go catches this signal and does nothing.
const doorbell = syscall.SIGUSR2

func newReaper() *reaper {
	var action struct { // struct sigaction, as the kernel has it
		handler, flags, restorer, mask uint64
	}
	const restart, sizeofMask = 0x10000000, 8 // SA_RESTART
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(doorbell), 0, uintptr(unsafe.Pointer(&action)), sizeofMask, 0, 0)
	action.flags &^= restart
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(doorbell), uintptr(unsafe.Pointer(&action)), 0, sizeofMask, 0, 0)

	// Go would run a handler at each stop of each tracee, for nothing.
	action.handler, action.flags = 0, 0 // SIG_DFL
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(syscall.SIGCHLD), uintptr(unsafe.Pointer(&action)), 0, sizeofMask, 0, 0)

	// ps would call the keeper "exe".
	name := []byte(keeperName + "\x00")
	_ = unix.Prctl(unix.PR_SET_NAME, uintptr(unsafe.Pointer(&name[0])), 0, 0, 0)
	return &reaper{jobs: make(chan func(), 1)}
}

func (r *reaper) do(job func()) {
	begun, done := make(chan struct{}), make(chan struct{})
	r.jobs <- func() {
		defer close(done)
		close(begun)
		job()
	}
	// A ring is lost if it comes just before the wait begins.
	for {
		_ = unix.Tgkill(os.Getpid(), os.Getpid(), doorbell)
		select {
		case <-begun:
			<-done
			return
		case <-time.After(time.Millisecond):
		}
	}
}

func (s *server) reap() {
	var status syscall.WaitStatus
	var usage syscall.Rusage
	for {
		select {
		case job := <-s.reaper.jobs:
			job()
		default:
		}
		tid, err := syscall.Wait4(-1, &status, syscall.WALL|syscall.WUNTRACED, &usage)
		switch {
		case errors.Is(err, syscall.ECHILD):
			s.tree.becameChildless()
			(<-s.reaper.jobs)()
		case err != nil:
		case status.Stopped():
			s.handleStop(tid, status)
		default:
			s.adoptEarly(tid)
			s.forget(tid)
			s.tree.reaped(tid, status, &usage)
		}
	}
}
