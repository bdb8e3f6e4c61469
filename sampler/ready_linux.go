//go:build !portable

package sampler

import (
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Readiness implements [Sampler]. Threads are read one after another, and one
// may wake another that was already read. So a tree counts as blocked only if
// a second pass shows that no thread has run since the first began.
func (s *Procfs) Readiness(root int, terminal os.FileInfo, parents ...int) Readiness {
	type schedule struct{ path, counts string }
	var (
		schedules                []schedule
		busy, listening, unknown bool
		lives                    bool
	)
	descend([]int{root}, func(pid int) []int {
		if pid == root && len(parents) > 0 {
			return s.children(pid, parents)
		}
		threads := s.numbers(procPath(pid, "task"))
		if pid == root {
			return s.children(pid, threads)
		}
		for _, tid := range threads {
			path := threadPath(pid, tid, "schedstat")
			schedules = append(schedules, schedule{path, string(s.read(path))})
			thread, exists := s.stat(threadPath(pid, tid, "stat"))
			lives = lives || thread.State != Zombie
			switch {
			case !exists || thread.State == Running:
				busy = true
			case thread.State == Traced:
				busy = busy || !s.staysHeld(pid, tid, root)
			case thread.State == Sleeping && !listening && terminal != nil:
				call, readable := s.blockedIn(pid, tid)
				unknown = unknown || !readable
				listening = readable && waiter{s, pid, tid, terminal}.awaitsInput(call)
			}
		}
		return s.children(pid, threads)
	})
	busy = busy || slices.ContainsFunc(schedules, func(before schedule) bool { return string(s.read(before.path)) != before.counts })
	switch {
	case listening && busy:
		return Listening
	case listening:
		return Ready
	case busy || !lives: // a tree that has ended is not at rest: its end is still to be reported
		return Busy
	case unknown:
		return Unknown
	}
	return Idle
}

// staysHeld says whether a thread's tracer has dealt with its stop and left it
// so, as for a suspended job. A debugger inside the tree is judged with the rest.
func (s *Procfs) staysHeld(pid, tid, root int) bool {
	s.blockedIn(pid, tid) // this returns only once the thread is off its CPU, and so has told its tracer
	tracer := s.Thread(tid).Tracer
	for ancestor := s.Thread(tracer).Parent; ancestor != 0; ancestor = s.Thread(ancestor).Parent {
		if ancestor == root {
			return true
		}
	}
	if !strings.Contains(string(s.read(procPath(tracer, "wchan"))), "do_wait") {
		return false
	}
	thread, _ := s.stat(threadPath(pid, tid, "stat"))
	return thread.State == Traced
}

// A systemCall is what a thread is blocked in.
type systemCall struct {
	number int
	args   [3]uint64
}

// blockedIn fails for a process that may not be inspected, such as a setuid one.
func (s *Procfs) blockedIn(pid, tid int) (call systemCall, readable bool) {
	words := strings.Fields(string(s.read(threadPath(pid, tid, "syscall"))))
	if len(words) <= len(call.args) { // "running", or not in a call
		return systemCall{number: -1}, len(words) > 0
	}
	call.number, _ = strconv.Atoi(words[0])
	for i := range call.args {
		call.args[i], _ = strconv.ParseUint(words[i+1], 0, 64)
	}
	return call, true
}

// A waiter is a blocked thread that may be waiting for the terminal.
type waiter struct {
	*Procfs
	pid, tid int
	terminal os.FileInfo
}

// maxWatched bounds how many of a call's descriptors are looked at.
const maxWatched = 4096

func (w waiter) awaitsInput(call systemCall) bool {
	switch call.number {
	case unix.SYS_READ, unix.SYS_READV, unix.SYS_PREADV2, unix.SYS_SPLICE,
		unix.SYS_EPOLL_PWAIT, unix.SYS_EPOLL_PWAIT2, sysEpollWait:
		return w.leadsToTerminal(int(call.args[0]), 0)
	case unix.SYS_SENDFILE:
		return w.leadsToTerminal(int(call.args[1]), 0)
	case unix.SYS_PSELECT6, sysSelect:
		return w.selects(call.args[1], min(call.args[0], maxWatched))
	case unix.SYS_RESTART_SYSCALL:
		// A poll that a signal interrupted goes on under this number, with its old arguments.
		place := string(w.read(threadPath(w.pid, w.tid, "wchan")))
		return strings.Contains(place, "poll") && w.polls(call.args[0], min(call.args[1], maxWatched))
	case unix.SYS_PPOLL, sysPoll:
		return w.polls(call.args[0], min(call.args[1], maxWatched))
	}
	return false
}

func (w waiter) selects(address, count uint64) bool {
	set := make([]byte, (count+7)/8)
	if !ReadMemory(w.tid, address, set) {
		return false
	}
	for fd := range int(count) {
		if set[fd/8]&(1<<(fd%8)) != 0 && w.leadsToTerminal(fd, 0) {
			return true
		}
	}
	return false
}

func (w waiter) polls(address, count uint64) bool {
	const sizeofEntry = 8 // struct pollfd
	entries := make([]byte, count*sizeofEntry)
	if !ReadMemory(w.tid, address, entries) {
		return false
	}
	for entry := range slices.Chunk(entries, sizeofEntry) {
		fd, events := int32(binary.NativeEndian.Uint32(entry)), binary.NativeEndian.Uint16(entry[4:])
		if events&(unix.POLLIN|unix.EPOLLRDNORM) != 0 && w.leadsToTerminal(int(fd), 0) {
			return true
		}
	}
	return false
}

// leadsToTerminal reports whether fd is the terminal, or an epoll set that watches it.
func (w waiter) leadsToTerminal(fd, depth int) bool {
	const deepestEpoll = 4 // the kernel's limit
	file, ok := descriptor(w.tid, fd)
	switch kind := file.Mode & unix.S_IFMT; {
	case !ok || depth > deepestEpoll || kind == unix.S_IFSOCK || kind == unix.S_IFIFO:
		return false
	case kind == unix.S_IFCHR:
		terminal, _ := w.terminal.Sys().(*syscall.Stat_t)
		devTTY := unix.Mkdev(5, 0)
		return file.Rdev == devTTY || file.Rdev == terminal.Rdev && file.Dev == terminal.Dev
	}
	for line := range strings.Lines(string(w.read(procPath(w.tid, "fdinfo/"+strconv.Itoa(fd))))) {
		var watched, events int
		if _, err := fmt.Sscanf(line, "tfd: %d events: %x", &watched, &events); err == nil &&
			events&(unix.EPOLLIN|unix.EPOLLRDNORM) != 0 && w.leadsToTerminal(watched, depth+1) {
			return true
		}
	}
	return false
}
