package keeper

import (
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/sampler"
)

// Readiness is what a tree is doing about its terminal.
type Readiness = sampler.Readiness

// The degrees of readiness, as [sampler.Readiness] defines them.
const (
	Unknown   = sampler.Unknown
	Busy      = sampler.Busy
	Idle      = sampler.Idle
	Listening = sampler.Listening
	Ready     = sampler.Ready
)

// openTerminal makes the keeper the leader of a terminal's session, as a shell
// is. Were the program the leader, its exit would hang up on what it left
// running, and hide those leaks; and the suspend key would do nothing.
func (s *server) openTerminal(size capture.Size) ([]*os.File, error) {
	master, slave, err := pty.Open()
	if err != nil {
		return nil, err
	}
	defer master.Close()
	s.terminal = slave
	fd := int(slave.Fd())
	modes, err := unix.IoctlGetTermios(fd, GetTermios)
	if err != nil {
		return nil, err
	}
	modes.Iflag |= unix.IUTF8
	err = errors.Join(
		unix.IoctlSetTermios(fd, SetTermios, modes),
		pty.Setsize(slave, &pty.Winsize{Cols: uint16(size.Cols), Rows: uint16(size.Rows)}),
		unix.IoctlSetInt(fd, unix.TIOCSCTTY, 0))
	if err != nil {
		return nil, err
	}
	// These are copies because Go would make the original master block again when it is sent.
	var ends []*os.File
	for _, end := range []*os.File{master, slave} {
		copied, err := unix.FcntlInt(end.Fd(), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return nil, err
		}
		ends = append(ends, os.NewFile(uintptr(copied), end.Name()))
	}
	return ends, unix.SetNonblock(int(ends[0].Fd()), true)
}

// leaveTerminal takes the foreground back, so that the keeper's exit hangs up on nobody.
func (s *server) leaveTerminal() {
	if s.terminal != nil {
		signal.Ignore(syscall.SIGTTOU)
		_ = unix.IoctlSetPointerInt(int(s.terminal.Fd()), unix.TIOCSPGRP, os.Getpid()) // then it was hung up already
	}
}

// awaitReadiness polls here, inside the namespaces, with pauses far shorter
// than Go's timers give: most programs are ready within a fraction of a millisecond.
func (s *server) awaitReadiness(want sampler.Readiness, within time.Duration) (state sampler.Readiness, unread bool) {
	var terminal os.FileInfo
	if s.terminal != nil {
		terminal, _ = s.terminal.Stat()
	}
	start := time.Now()
	for {
		// Input is looked at first: a thread that is blocked after it was read has dealt with it.
		unread = s.hasUnreadInput()
		state = s.inspector.Readiness(os.Getpid(), terminal, s.parentThreads()...)
		settled := state >= want && !unread || state == sampler.Idle
		elapsed := time.Since(start)
		if settled || elapsed >= within {
			return state, unread
		}
		pause(elapsed / 4)
	}
}

// hasUnreadInput polls, because that also delivers what is still on its way
// from the master, which FIONREAD does not.
func (s *server) hasUnreadInput() bool {
	if s.terminal == nil {
		return false
	}
	watched := []unix.PollFd{{Fd: int32(s.terminal.Fd()), Events: unix.POLLIN}}
	_, err := unix.Poll(watched, 0)
	return err != nil || watched[0].Revents&unix.POLLIN != 0
}

func pause(d time.Duration) {
	setTimerSlack(usualSlack)
	timeout := unix.NsecToTimeval(d.Nanoseconds())
	_, _ = unix.Select(0, nil, nil, nil, &timeout) // a shorter pause does no harm
}
