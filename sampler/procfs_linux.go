//go:build !portable

package sampler

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// New returns the sampler for this system.
func New() Sampler { return new(Procfs) }

// Procfs is the [Sampler] for Linux. The zero value is ready.
type Procfs struct {
	buffer []byte
	// holders remembers who holds each listening socket, by inode, so that
	// descriptors are scanned only for a new one.
	holders map[uint64]int
}

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// read returns a file's content, valid until the next read, or nil. It spares
// the poller registration and stat of os.ReadFile, which cost as much as the read.
func (s *Procfs) read(path string) []byte {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	content := s.buffer[:0]
	for {
		content = slices.Grow(content, 4096)
		n, _ := unix.Read(fd, content[len(content):cap(content)])
		content = content[:len(content)+max(n, 0)]
		// procfs fills about a page at a time, so a much shorter read was the last.
		if n < 2048 {
			s.buffer = content
			return content
		}
	}
}

// numbers lists the numeric entries of a folder: threads, or descriptors.
func (s *Procfs) numbers(path string) []int {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	s.buffer = slices.Grow(s.buffer[:0], 4096)
	var names []string
	for {
		n, _ := unix.ReadDirent(fd, s.buffer[:cap(s.buffer)])
		if n <= 0 {
			return integers(names)
		}
		_, _, names = unix.ParseDirent(s.buffer[:n], -1, names)
	}
}

func integers(words []string) []int {
	numbers := make([]int, len(words))
	for i, word := range words {
		numbers[i], _ = strconv.Atoi(word)
	}
	return numbers
}

func threadPath(pid, tid int, name string) string {
	return procPath(pid, "task/"+strconv.Itoa(tid)+"/"+name)
}

// children asks every thread: each lists only the children that it started.
func (s *Procfs) children(pid int, threads []int) []int {
	var children []int
	for _, tid := range threads {
		children = append(children, integers(strings.Fields(string(s.read(threadPath(pid, tid, "children")))))...)
	}
	return children
}

// Tree implements [Sampler].
func (s *Procfs) Tree(roots ...int) ([]Process, error) {
	var tree []Process
	descend(roots, func(pid int) []int {
		p, ok := s.stat(procPath(pid, "stat"))
		if !ok {
			return nil
		}
		p.PID, p.CPU = pid, CPU(pid)
		p.Argv, p.Dir = s.Command(pid)
		threads := []int{pid}
		if p.Threads > 1 {
			threads = s.numbers(procPath(pid, "task"))
			if p.State == Zombie { // only its first thread has ended
				p.State = Sleeping
			}
		}
		tree = append(tree, p)
		return s.children(pid, threads)
	})
	if len(tree) == 0 {
		return nil, os.ErrProcessDone
	}
	return tree, nil
}

// stat parses the stat file of a process or thread; see proc_pid_stat(5).
func (s *Procfs) stat(path string) (Process, bool) {
	content := s.read(path)
	// The name is in brackets, and may hold any byte.
	opening, closing := bytes.IndexByte(content, '('), bytes.LastIndexByte(content, ')')
	if opening < 0 || closing < opening {
		return Process{}, false
	}
	const state, parent, group, session, threads, start, resident = 0, 1, 2, 3, 17, 19, 21
	words := strings.SplitN(string(content[closing+2:]), " ", resident+2)
	if len(words) <= resident {
		return Process{}, false
	}
	number := func(field int) int {
		n, _ := strconv.Atoi(words[field])
		return n
	}
	p := Process{
		Name:   string(content[opening+1 : closing]),
		Parent: number(parent), Group: number(group), Session: number(session), Threads: number(threads),
		Start: uint64(number(start)), Memory: int64(number(resident)) * int64(os.Getpagesize()),
	}
	switch words[state] {
	case "S", "I":
		p.State = Sleeping
	case "T":
		p.State = Stopped
	case "t":
		p.State = Traced
	case "Z", "X":
		p.State = Zombie
	}
	return p, true
}

// Command returns a process's arguments and working folder.
func (s *Procfs) Command(pid int) (argv []string, dir string) {
	if line := s.read(procPath(pid, "cmdline")); len(line) > 0 {
		argv = strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")
	}
	dir, _ = os.Readlink(procPath(pid, "cwd"))
	return argv, dir
}

// A Thread is what the kernel says of one thread.
type Thread struct {
	// PID and Parent are its process and that process's parent.
	PID, Parent int
	// Tracer is the thread that traces it, or 0.
	Tracer int
	// PeakMemory is the most that the process has had resident since its last exec.
	PeakMemory int64
}

// Thread describes the thread tid. The result is zero if it is gone.
func (s *Procfs) Thread(tid int) Thread {
	status := s.read(procPath(tid, "status"))
	field := func(name string) int {
		_, rest, _ := bytes.Cut(status, []byte(name))
		line, _, _ := bytes.Cut(rest, []byte("\n"))
		n, _ := strconv.Atoi(string(bytes.Trim(line, " \tkB")))
		return n
	}
	return Thread{PID: field("\nTgid:"), Parent: field("\nPPid:"), Tracer: field("\nTracerPid:"), PeakMemory: int64(field("\nVmHWM:")) << 10}
}

// CPU returns the time that a process's threads have used. Its CPU clock is
// exact, where procfs counts in hundredths of a second.
func CPU(pid int) time.Duration {
	const schedulerClock = 2
	var now unix.Timespec
	if unix.ClockGettime(int32(^pid<<3|schedulerClock), &now) != nil {
		return 0
	}
	return time.Duration(now.Nano())
}

// ReadMemory fills into from an address in the process of the thread tid.
func ReadMemory(tid int, address uint64, into []byte) bool {
	if len(into) == 0 {
		return true
	}
	n, err := unix.ProcessVMReadv(tid, []unix.Iovec{{Base: &into[0], Len: uint64(len(into))}},
		[]unix.RemoteIovec{{Base: uintptr(address), Len: len(into)}}, 0)
	return err == nil && n == len(into)
}
