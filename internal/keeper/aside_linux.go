//go:build !portable

package keeper

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/procwit/procwit/capture"
)

// A thread has one tracer at most, and a traced program gains no privileges.
// Where that would change what a program does, the keeper steps aside.
const (
	becauseDebugged   = "a debugger or sanitizer needs to trace it"
	becauseDebugger   = "it is a debugger, or has a sanitizer"
	becausePrivileged = "it is setuid"

	// restartAlways makes the kernel repeat a call, whatever signal comes between.
	restartAlways = syscall.Errno(513) // ERESTARTNOINTR
)

func asideGap(argv []string, because string) capture.Gap {
	name := "a process"
	if len(argv) > 0 {
		name = filepath.Base(argv[0])
	}
	return capture.Gap{Dimension: capture.DimensionProcesses, Reason: "procwit only sampled " + name + " and what it started: " + because}
}

// letGo marks a thread to be detached at its next stop, and returns nil if it is not traced.
func (s *server) letGo(tid int, because string) (gone chan struct{}) {
	thread := s.tracer.tracees[tid]
	if thread == nil {
		return nil
	}
	if thread.leaving == nil {
		thread.leaving = make(chan struct{})
		s.tree.with(thread.pid, func(m *member) {
			s.tree.partial = true
			if tid == thread.pid {
				s.emit(asideGap(m.argv, because))
			}
		})
		wake(s.tree.nudges)
	}
	return thread.leaving
}

// stepAsideFor frees the thread that a trapped ptrace call wants to trace.
func (s *server) stepAsideFor(call trappedCall, respond func(verdict error)) {
	itself := call.args[0] == unix.PTRACE_TRACEME
	target := int(call.args[1])
	if itself {
		target = int(call.tid)
		if s.spawning.Load() && isChild(target) {
			respond(errProceed)
			return
		}
	}
	var gone chan struct{}
	s.reaper.do(func() {
		if gone = s.letGo(target, becauseDebugged); gone != nil {
			_ = ptrace(unix.PTRACE_INTERRUPT, target, 0)
		}
	})
	switch {
	case gone == nil:
		respond(errProceed)
	case itself: // it cannot stop while it waits for this verdict
		respond(restartAlways)
	default:
		<-gone
		respond(errProceed)
	}
}

// isChild needs no descriptor, so it works when the keeper has none left.
func isChild(pid int) bool {
	return unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil) == nil
}

// considerProgram looks at what a process that is stopped after its exec now runs.
func (s *server) considerProgram(pid int, argv []string) {
	running := "/proc/" + strconv.Itoa(pid) + "/exe"
	switch privileged := isPrivileged(running); {
	case privileged && s.AsShell && repeatExec(pid, len(argv)):
		s.letGo(pid, becausePrivileged)
	case privileged:
		if path, _ := os.Readlink(running); !s.tracer.noticed[path] {
			s.tracer.noticed[path] = true
			s.emit(capture.Notice{
				Message: path + " is setuid, and ran without those privileges",
				Remedy:  "`procwit record` lets it have them; so does `--tracing sampled --confinement none`.",
			})
		}
	case !s.traps.debuggers && s.tracer.isDebugger(running):
		s.letGo(pid, becauseDebugger)
	}
}

// isPrivileged reports whether running a file changes the caller's ids or capabilities.
func isPrivileged(path string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return false
	}
	stat, _ := info.Sys().(*syscall.Stat_t)
	if info.Mode()&fs.ModeSetuid != 0 && int(stat.Uid) != os.Geteuid() || info.Mode()&fs.ModeSetgid != 0 && int(stat.Gid) != os.Getegid() {
		return true
	}
	if os.Geteuid() == 0 {
		return false
	}
	_, err = unix.Getxattr(path, "security.capability", nil)
	return err == nil
}

// isDebugger goes by a program's dynamic symbols, where no filter can catch its call to ptrace.
func (t *tracer) isDebugger(path string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return false
	}
	verdict, known := t.debuggers[idOf(info)]
	if !known {
		name, _ := os.Readlink(path)
		symbols := dynamicNames(path)
		verdict = filepath.Base(name) == "dlv" || // Go's debugger is linked statically
			slices.ContainsFunc([]string{"\x00ptrace\x00", "__asan_init\x00", "__lsan_init\x00", "liblsan.so", "liblldb"},
				func(sign string) bool { return bytes.Contains(symbols, []byte(sign)) })
		t.debuggers[idOf(info)] = verdict
	}
	return verdict
}

func dynamicNames(path string) []byte {
	file, err := elf.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	const largest = 64 << 20
	section := file.Section(".dynstr")
	if section == nil || section.Size > largest {
		return nil
	}
	names, _ := section.Data()
	return names
}

// repeatExec makes a process that is stopped after its exec call it again as
// its first act, by which time it is no longer traced. The arguments are still
// on its new stack: their count, their pointers, and then the environment's.
func repeatExec(pid, argc int) bool {
	const word, executedName = 8, 31 // AT_EXECFN
	vector, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/auxv")
	for entry := range slices.Chunk(vector, 2*word) {
		if len(entry) == 2*word && binary.NativeEndian.Uint64(entry) == executedName {
			return callExec(pid, binary.NativeEndian.Uint64(entry[word:]), word, uint64(argc+2)*word) == nil
		}
	}
	return false
}
