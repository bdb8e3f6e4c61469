//go:build !portable

package keeper

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/procwit/procwit/sampler"
)

// tracer is the state of event tracing. Only the reaper uses it. Errors from
// ptrace are dropped throughout: each means that the tracee has just been
// killed, which wait4 reports next.
type tracer struct {
	procfs  sampler.Procfs
	tracees map[int]*tracee // by thread id
	// early holds the first stop of each thread whose parent is yet to report it.
	early map[int]syscall.WaitStatus
	// debuggers remembers which executables are.
	debuggers map[fileID]bool
	// noticed holds the privileged programs that have had their notice.
	noticed map[string]bool
}

// A tracee is one traced thread.
type tracee struct {
	pid int
	// leaving is set when the thread is to be let go at its next stop, and closed then.
	leaving chan struct{}
}

func (t *tracer) follow(tid, pid int) *tracee {
	if t.tracees == nil {
		t.tracees, t.early = map[int]*tracee{}, map[int]syscall.WaitStatus{}
		t.debuggers, t.noticed = map[fileID]bool{}, map[string]bool{}
	}
	t.tracees[tid] = &tracee{pid: pid}
	return t.tracees[tid]
}

func (s *server) handleStop(tid int, status syscall.WaitStatus) {
	event, signal := int(status>>16), status.StopSignal()
	thread := s.tracer.tracees[tid]
	if thread == nil {
		if event == 0 { // a child of the keeper that is not traced
			s.tree.stopped(tid, signal)
			return
		}
		if _, waiting := s.tracer.early[tid]; !waiting && event == unix.PTRACE_EVENT_STOP {
			s.tracer.early[tid] = status
			return
		}
		thread = s.adopt(tid) // it has been killed
	}
	resume, deliver := unix.PTRACE_CONT, syscall.Signal(0)
	switch event {
	case 0:
		deliver = signal
		s.hideInterruption(tid)
	case unix.PTRACE_EVENT_FORK, unix.PTRACE_EVENT_VFORK, unix.PTRACE_EVENT_CLONE:
		s.forked(tid, thread.pid, event)
	case unix.PTRACE_EVENT_EXEC:
		// Whichever thread called exec goes on as the first.
		if former, err := unix.PtraceGetEventMsg(tid); err == nil && int(former) != tid {
			s.forget(int(former))
			s.adoptEarly(int(former))
		}
		s.executed(tid)
	case unix.PTRACE_EVENT_EXIT:
		s.exiting(tid, thread.pid)
	case unix.PTRACE_EVENT_STOP:
		if signal != syscall.SIGTRAP { // job control has stopped it; it stays so until it is continued
			resume = unix.PTRACE_LISTEN
			s.tree.stopped(tid, signal)
		}
	}
	if thread.leaving != nil {
		_ = ptrace(unix.PTRACE_DETACH, tid, uintptr(deliver))
		s.forget(tid)
		return
	}
	_ = ptrace(resume, tid, uintptr(deliver))
}

func (s *server) forked(tid, pid, event int) {
	message, err := unix.PtraceGetEventMsg(tid)
	switch child := int(message); {
	case err != nil:
	case s.tracer.tracees[child] != nil: // it was adopted
	case event == unix.PTRACE_EVENT_CLONE && unix.Tgkill(pid, child, 0) == nil:
		s.born(child, pid, 0)
	case unix.Kill(child, 0) != unix.ESRCH:
		s.born(child, child, pid)
	}
	if status, waiting := s.tracer.early[int(message)]; waiting && err == nil {
		delete(s.tracer.early, int(message))
		s.handleStop(int(message), status)
	}
}

// adopt follows a thread without its parent's report, which is slower.
func (s *server) adopt(tid int) *tracee {
	delete(s.tracer.early, tid)
	facts := s.tracer.procfs.Thread(tid)
	return s.born(tid, facts.PID, facts.Parent)
}

// adoptEarly is for when a thread has died, since one that is killed in a fork reports nothing.
func (s *server) adoptEarly(dead int) {
	delete(s.tracer.early, dead)
	for tid, status := range s.tracer.early {
		s.adopt(tid)
		s.handleStop(tid, status)
	}
}

// born records a new thread of the process pid, or that process itself.
func (s *server) born(tid, pid, parent int) *tracee {
	t := s.tree
	t.mu.Lock()
	defer t.mu.Unlock()
	m := t.members[pid]
	if tid == pid {
		if m == nil { // else sampling met it first
			m = t.add(pid, t.members[parent], 0)
		}
		m.traced = true
		if t.killing {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	} else if m != nil {
		m.threads++
		m.use(0, 0, m.threads)
	}
	return s.tracer.follow(tid, pid)
}

// forget drops a thread that has ended or been let go.
func (s *server) forget(tid int) {
	thread := s.tracer.tracees[tid]
	if thread == nil {
		return
	}
	delete(s.tracer.tracees, tid)
	if thread.leaving != nil {
		close(thread.leaving)
	}
	s.tree.with(thread.pid, func(m *member) {
		m.threads--
		if tid == thread.pid && thread.leaving != nil {
			m.traced = false
		}
	})
}

func (s *server) executed(pid int) {
	argv, dir := s.tracer.procfs.Command(pid)
	s.tree.with(pid, func(m *member) {
		if len(argv) > 0 { // else it is dead already
			s.tree.exec(m, argv, dir)
		}
	})
	s.considerProgram(pid, argv)
	s.inStep()
}

// exiting takes the last look at a process, while it still has its memory and its sockets.
func (s *server) exiting(tid, pid int) {
	if tid != pid {
		return
	}
	memory, cpu := s.tracer.procfs.Thread(pid).PeakMemory, sampler.CPU(pid)
	t := s.tree
	t.with(pid, func(m *member) {
		m.use(cpu, memory, 0)
		// Anything briefer can hardly have served, and a build has thousands of those.
		const briefestServer = 5 * time.Millisecond
		if !s.seesListens() && time.Since(m.born) > briefestServer && t.sampling.TryLock() {
			defer t.sampling.Unlock()
			if time.Now().After(t.portsRested) {
				t.samplePorts()
			}
		}
	})
}

// with calls use under the tree's lock, if pid is a member.
func (t *tree) with(pid int, use func(*member)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if m := t.members[pid]; m != nil {
		use(m)
	}
}
