//go:build !portable

package keeper

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/procwit/procwit/capture"
)

// TriesTracing says whether a keeper with that [Config.Tracing] traces if the
// system lets it. Unless told otherwise it leaves that to an enclosing run:
// taking over would punch a gap in that run's evidence.
func TriesTracing(mode capture.Tracing) bool {
	_, enclosed := enclosingNetwork()
	return mode == capture.TracingEvents || mode == "" && !enclosed
}

func (s *server) wantsTracing() bool { return s.Observe && TriesTracing(s.Tracing) }

// start runs on the reaper. A traced child is left stopped, for resumeRoot.
func (s *server) start(command *spawn, files []*os.File) (pid int, traced bool, err error) {
	traced = s.wantsTracing()
	if traced && s.AsShell && isPrivileged(string(command.Path)) {
		traced = false
		s.emit(asideGap(command.Argv, becausePrivileged))
	}
	if traced {
		s.onSpawner(func() { pid, err = s.forkStopped(command, files) })
		if err == nil {
			return pid, true, s.seize(pid)
		}
		if !errors.Is(err, syscall.EPERM) && !errors.Is(err, syscall.ENOSYS) {
			return 0, false, err
		}
		if s.Tracing == capture.TracingEvents {
			return 0, false, fmt.Errorf("event tracing is not allowed here: %w", err)
		}
		s.Tracing = capture.TracingSampled
	}
	s.onSpawner(func() { pid, err = s.forkExec(command, files, false) })
	return pid, false, err
}

// forkStopped leaves a child stopped before its first instruction, with no
// tracer. Go can start a tracee only by PTRACE_TRACEME, under which job control
// does not work; the reaper takes it over with PTRACE_SEIZE.
func (s *server) forkStopped(command *spawn, files []*os.File) (int, error) {
	// The child's PTRACE_TRACEME is trapped while this thread cannot be preempted.
	// A collection would wait for this thread, and hold up the verdict.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	s.spawning.Store(true)
	pid, err := s.forkExec(command, files, true)
	s.spawning.Store(false)
	if err != nil {
		return 0, err
	}
	if err = awaitStop(pid); err == nil {
		if !runsCheckedFile(pid, command) {
			err = errSwapped
		} else if err = ptrace(unix.PTRACE_DETACH, pid, uintptr(syscall.SIGSTOP)); err == nil {
			err = awaitStop(pid)
		}
	}
	if err != nil {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	return pid, err
}

// runsCheckedFile closes the window between the check of a path and its exec.
// A script is opened by its interpreter, so there the path is all there is to check.
func runsCheckedFile(pid int, command *spawn) bool {
	running, path := "/proc/"+strconv.Itoa(pid)+"/exe", string(command.Path)
	return command.File.is(running) || command.File.is(path) && formatOf(path) != nativeELF
}

func awaitStop(pid int) error {
	for {
		var status syscall.WaitStatus
		_, err := syscall.Wait4(pid, &status, syscall.WUNTRACED, nil)
		if err == nil && !status.Stopped() {
			return errors.New("it was killed as it started")
		}
		if !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}

func (s *server) seize(pid int) error {
	options := unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACEEXEC | unix.PTRACE_O_TRACEEXIT
	if !s.AsShell { // there, daemons may outlive the keeper
		options |= unix.PTRACE_O_EXITKILL
	}
	if err := ptrace(unix.PTRACE_SEIZE, pid, uintptr(options)); err != nil {
		_ = syscall.Kill(pid, syscall.SIGKILL)
		return fmt.Errorf("attach to it: %w", err)
	}
	return nil
}

// resumeRoot reports the exec that a traced child is stopped after, and lets it go.
func (s *server) resumeRoot(pid int, traced bool) {
	if traced {
		s.tracer.follow(pid, pid)
		s.executed(pid)
		_ = syscall.Kill(pid, syscall.SIGCONT) // wait4 reports it if it has died
	}
}

func ptrace(request, tid int, data uintptr) error {
	if _, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, uintptr(request), uintptr(tid), 0, data, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
