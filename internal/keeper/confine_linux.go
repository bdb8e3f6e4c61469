//go:build !portable

package keeper

import (
	"fmt"
	"math"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/capture"
)

const adoptsOrphans = true

// platform is the part of a server that only Linux has.
type platform struct {
	tracer    tracer
	sockets   sockets
	tempWatch *tempWatch
	// traps is what the seccomp filter hands to the keeper.
	traps traps
	// spawning is set while the spawner starts a tracee, and the reaper waits for that.
	spawning      atomic.Bool
	spawnerThread int
}

// parentThreads are the keeper's threads that have children: the spawner, and the first, which adopts orphans.
func (s *server) parentThreads() []int { return []int{s.spawnerThread, unix.Getpid()} }

func (s *server) landlockVersion() int {
	if s.MostLandlock > 0 {
		return min(s.MostLandlock, landlockVersion())
	}
	return landlockVersion()
}

func (s *server) seesListens() bool { return s.traps.listens }

func (s *server) takeOwnership() error {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("become a subreaper: %w", err)
	}
	if s.AsShell {
		s.watchTemp()
	} else {
		// A file that procwit's caller left open would be a way around the permit.
		_ = unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC) // any kernel with Landlock has it
	}
	if s.Confinement == capture.ConfinementIsolated {
		return s.isolate()
	}
	return nil
}

// confineThread restricts the calling thread and all that it will start.
func (s *server) confineThread() error {
	s.spawnerThread = unix.Gettid()
	outer, enclosed := enclosingNetwork()
	confined := s.Confinement != capture.ConfinementNone
	tracing := s.wantsTracing() && !s.AsShell
	if !confined && !tracing {
		return nil
	}
	// The spawner shares the tree's restrictions, so only this keeps the tree from debugging it.
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("give up new privileges: %w", err)
	}
	var wanted traps
	if confined {
		if err := s.restrictPaths(); err != nil {
			return err
		}
		if err := dropCapabilities(); err != nil {
			return fmt.Errorf("drop capabilities: %w", err)
		}
		ownNetwork := s.Confinement == capture.ConfinementIsolated && s.Network == authority.Private
		wanted.addresses = s.Network != authority.External && !ownNetwork
		wanted.paths = s.landlockVersion() < landlockPathSockets
	}
	if enclosed {
		if outer > s.Network {
			return fmt.Errorf("the enclosing run has a wider network (%s), and holds the only guard", outer)
		}
		return nil
	}
	wanted.debuggers, wanted.listens = tracing, tracing || wanted.addresses
	return s.installFilter(wanted)
}

// rootsOrdinaryCapabilities are its ways with files, users and low ports.
var rootsOrdinaryCapabilities = [...]uintptr{
	unix.CAP_CHOWN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_FSETID,
	unix.CAP_KILL, unix.CAP_SETGID, unix.CAP_SETUID, unix.CAP_NET_BIND_SERVICE,
}

// dropCapabilities leaves only those. Without new privileges an exec cannot bring the others back.
func dropCapabilities() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held, kept [2]unix.CapUserData
	if err := unix.Capget(&header, &held[0]); err != nil {
		return err
	}
	var ordinary uint32
	for _, capability := range rootsOrdinaryCapabilities {
		ordinary |= 1 << capability
	}
	kept[0].Permitted, kept[0].Effective = held[0].Permitted&ordinary, held[0].Permitted&ordinary
	return unix.Capset(&header, &kept[0])
}
