package keeper

import (
	"errors"
	"os"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/procwit/procwit/capture"
)

// usualSlack is how late Linux lets a timer fire by default.
const usualSlack = 50 * time.Microsecond

// startSpawner confines one thread, which then does all forking. Landlock,
// seccomp and capabilities belong to a thread and pass to its children, so no
// second program is needed between the fork and the exec.
func (s *server) startSpawner() error {
	s.spawner = make(chan func())
	confined := make(chan error)
	go func() {
		runtime.LockOSThread()
		setTimerSlack(usualSlack)
		confined <- s.confineThread()
		for job := range s.spawner {
			job()
		}
	}()
	return <-confined
}

func (s *server) onSpawner(job func()) {
	done := make(chan struct{})
	s.spawner <- func() {
		defer close(done)
		job()
	}
	<-done
}

// spawn runs on the reaper, which therefore cannot reap the child, and holds
// off sampling, which therefore cannot adopt it, before it is in the tree.
func (s *server) spawn(seq int, command *spawn, files []*os.File) (answer reply, err error) {
	s.reaper.do(func() {
		s.tree.sampling.Lock()
		defer s.tree.sampling.Unlock()
		if s.tree.isCut() {
			err = os.ErrClosed
			return
		}
		var traced bool
		if answer.PID, traced, err = s.start(command, files); err != nil {
			return
		}
		answer.Tracing = capture.TracingSampled
		if traced {
			answer.Tracing = capture.TracingEvents
		}
		s.tree.addRoot(answer.PID, seq, command, traced)
		s.resumeRoot(answer.PID, traced)
	})
	return answer, err
}

// forkExec runs on the spawner. With stopAtExec the child is left stopped, as
// the spawner's tracee, before its first instruction.
func (s *server) forkExec(command *spawn, files []*os.File, stopAtExec bool) (int, error) {
	path := string(command.Path)
	if !command.File.is(path) {
		return 0, errSwapped
	}
	attributes := &syscall.ProcAttr{
		Dir: string(command.Dir), Env: command.Env,
		Files: []uintptr{files[0].Fd(), files[1].Fd(), files[2].Fd()},
		Sys:   &syscall.SysProcAttr{Setsid: true, Ptrace: stopAtExec},
	}
	if command.OnTerminal {
		attributes.Sys = &syscall.SysProcAttr{Foreground: true, Ctty: int(s.terminal.Fd()), Ptrace: stopAtExec}
	}
	pid, err := syscall.ForkExec(path, command.Argv, attributes)
	if errors.Is(err, syscall.ENOEXEC) && formatOf(path) == textFile { // a shell runs a script that has no #! line
		pid, err = syscall.ForkExec("/bin/sh", slices.Concat([]string{"sh", path}, command.Argv[1:]), attributes)
	}
	return pid, err
}
