//go:build !linux || portable

package sampler

import (
	"net/netip"
	"os"
	"slices"
	"time"

	"github.com/shirou/gopsutil/v4/net"
	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"
)

// New returns the sampler for this system.
func New() Sampler { return portable{} }

type portable struct{}

// firstEphemeralPort is the lowest port that common systems choose by themselves.
const firstEphemeralPort = 32768

// Tree lists every process once: gopsutil's own Children does so per process.
// With no subreaper an orphan leaves the tree, so the members of a root's
// process group or session count as its children.
func (portable) Tree(roots ...int) ([]Process, error) {
	pids, err := process.Pids()
	if err != nil {
		return nil, err
	}
	all, children := map[int]Process{}, map[int][]int{}
	for _, pid := range pids {
		parent, err := (&process.Process{Pid: pid}).Ppid()
		if err != nil {
			continue // it has just ended
		}
		p := Process{PID: int(pid), Parent: int(parent)}
		p.Group, _ = unix.Getpgid(p.PID)
		p.Session, _ = unix.Getsid(p.PID)
		all[p.PID], children[p.Parent] = p, append(children[p.Parent], p.PID)
	}
	starts := slices.Clone(roots)
	for _, pid := range pids {
		if p := all[int(pid)]; slices.Contains(roots, p.Group) || slices.Contains(roots, p.Session) {
			starts = append(starts, p.PID)
		}
	}
	var tree []Process
	descend(starts, func(pid int) []int {
		if p, ok := all[pid]; ok && describe(&p) {
			tree = append(tree, p)
		}
		return children[pid]
	})
	if len(tree) == 0 {
		return nil, os.ErrProcessDone
	}
	return tree, nil
}

// describe fills in what the system will tell, and reports whether p still exists.
func describe(p *Process) bool {
	handle := &process.Process{Pid: int32(p.PID)}
	created, err := handle.CreateTime()
	if err != nil {
		return false
	}
	p.Start = uint64(created)
	p.Name, _ = handle.Name()
	p.Argv, _ = handle.CmdlineSlice()
	p.Dir, _ = handle.Cwd()
	threads, _ := handle.NumThreads()
	p.Threads = int(threads)
	if times, err := handle.Times(); err == nil {
		p.CPU = time.Duration((times.User + times.System) * float64(time.Second))
	}
	if memory, err := handle.MemoryInfo(); err == nil {
		p.Memory = int64(memory.RSS)
	}
	switch status, _ := handle.Status(); {
	case slices.Contains(status, process.Zombie):
		p.State = Zombie
	case slices.Contains(status, process.Stop):
		p.State = Stopped
	case slices.Contains(status, process.Sleep), slices.Contains(status, process.Idle):
		p.State = Sleeping
	}
	return true
}

func (portable) Listeners(processes []Process) ([]Listener, error) {
	var listeners []Listener
	for _, p := range processes {
		connections, err := net.ConnectionsPid("tcp", int32(p.PID))
		if err != nil {
			continue // it has ended, or is not ours to read
		}
		for _, connection := range connections {
			ip, _ := netip.ParseAddr(connection.Laddr.IP)
			address := netip.AddrPortFrom(ip, uint16(connection.Laddr.Port))
			inherited := slices.ContainsFunc(listeners, func(l Listener) bool { return l.Address == address })
			if connection.Status == "LISTEN" && !inherited {
				ephemeral := address.Port() >= firstEphemeralPort && !namesPort(processes, address.Port())
				listeners = append(listeners, Listener{Address: address, PID: p.PID, Ephemeral: ephemeral})
			}
		}
	}
	return listeners, nil
}

func (portable) Readiness(int, os.FileInfo, ...int) Readiness { return Unknown }
