// Package sampler reads live processes: their tree, their resources, the ports
// they listen on, and whether they wait for terminal input.
//
// On Linux it reads procfs. Other systems, and Linux under the build tag
// "portable", use gopsutil, which cannot tell what a process waits for.
package sampler

import (
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Sampler reads processes as they are now. It misses any that start and end
// between two calls. It is not safe for concurrent use.
type Sampler interface {
	// Tree returns the roots that exist and their descendants, each parent
	// before its children. It fails with [os.ErrProcessDone] if there are none.
	Tree(roots ...int) ([]Process, error)
	// Listeners returns the TCP ports on which processes listen.
	Listeners(processes []Process) ([]Listener, error)
	// Readiness says what the descendants of root are doing about the terminal.
	// To name the only threads of root that can have children halves its cost.
	Readiness(root int, terminal os.FileInfo, parents ...int) Readiness
}

// A Process is one live or unreaped process.
type Process struct {
	PID, Parent, Group, Session int
	// Start tells the process from a later one with the same PID. Its unit
	// depends on the system.
	Start   uint64
	Name    string
	Argv    []string
	Dir     string
	State   State
	Threads int
	// CPU is the time that it has used itself, without its children.
	CPU time.Duration
	// Memory is its resident size in bytes.
	Memory int64
}

// State is whether a process can run.
type State int

// The states.
const (
	Running State = iota // or waiting for a disk
	Sleeping
	Stopped
	Traced // held by a debugger or a tracer
	Zombie
)

// A Listener is a listening TCP socket.
type Listener struct {
	Address netip.AddrPort
	// PID is the eldest process that holds the socket.
	PID int
	// Ephemeral is a guess that the system chose the port: it is one that the
	// system would choose, and no command line in the tree names it.
	Ephemeral bool
}

// Readiness is what a process tree is doing about its terminal.
type Readiness int

// The degrees of readiness.
const (
	// Unknown means that the system does not say.
	Unknown Readiness = iota
	// Busy means that something runs, and nothing waits for input.
	Busy
	// Idle means that every thread is blocked, but none on the terminal.
	Idle
	// Listening means that a thread waits for input while others run.
	Listening
	// Ready means that every thread is blocked, and one waits for input.
	Ready
)

// descend orders processes from the roots down, parents first.
func descend(roots []int, visit func(pid int) (children []int)) {
	seen := map[int]bool{}
	for _, root := range roots {
		for queue := []int{root}; len(queue) > 0; queue = queue[1:] {
			if pid := queue[0]; !seen[pid] {
				seen[pid] = true
				queue = append(queue, visit(pid)...)
			}
		}
	}
}

// namesPort reports whether a command line holds the port's number.
func namesPort(processes []Process, port uint16) bool {
	number := strconv.Itoa(int(port))
	return slices.ContainsFunc(processes, func(p Process) bool {
		words := strings.FieldsFunc(strings.Join(p.Argv, " "), func(r rune) bool { return r < '0' || r > '9' })
		return slices.Contains(words, number)
	})
}
