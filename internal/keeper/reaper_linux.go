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

// A signalAction is struct sigaction, as the kernel has it. The zero value is the default action.
type signalAction struct{ handler, flags, restorer, mask uint64 }

// swapAction sets a signal's action unless next is nil, and returns the one before.
func swapAction(signal syscall.Signal, next *signalAction) (before signalAction) {
	const sizeofMask = 8
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(next)), uintptr(unsafe.Pointer(&before)), sizeofMask, 0, 0)
	return before
}

func newReaper() *reaper {
	const restart, ignore = 0x10000000, 1 // SA_RESTART, SIG_IGN
	ring := swapAction(doorbell, nil)
	ring.flags &^= restart
	swapAction(doorbell, &ring)

	// Go would run a handler at each stop of each tracee, for nothing.
	swapAction(syscall.SIGCHLD, &signalAction{})

	// Go leaves the C library's own signals as it found them, and make leaves them ignored.
	for signal := syscall.Signal(32); signal <= 34; signal++ {
		if swapAction(signal, nil).handler == ignore {
			swapAction(signal, &signalAction{})
		}
	}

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
