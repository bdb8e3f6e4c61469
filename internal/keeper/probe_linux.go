//go:build !portable

package keeper

import (
	"errors"
	"fmt"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/capture"
)

// The versions of Landlock that added something that confinement uses.
const (
	landlockTruncate    = 3 // before it, a file outside the roots could be emptied
	landlockScopes      = 6
	landlockPathSockets = 9
)

var landlockVersion = sync.OnceValue(func() int {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(version)
})

func hasNotifications() bool {
	action := uint32(unix.SECCOMP_RET_USER_NOTIF)
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_GET_ACTION_AVAIL, 0, uintptr(unsafe.Pointer(&action)))
	_, _, getfd := unix.Syscall(unix.SYS_PIDFD_GETFD, ^uintptr(0), 0, 0)
	return errno == 0 && getfd == unix.EBADF
}

// A run's filter answers this made-up prctl with enclosedErrno plus its
// network. That is how a procwit inside a run learns of it: the kernel allows
// one notification listener per process, so the inner one must lean on the outer.
const (
	enclosedOption = 0x70776974 // "pwit"
	enclosedErrno  = 0x700
)

// enclosingNetwork returns the network of the run that this process is part of, if any.
func enclosingNetwork() (network authority.Network, enclosed bool) {
	errno, _ := errors.AsType[syscall.Errno](unix.Prctl(enclosedOption, 0, 0, 0, 0))
	if errno < enclosedErrno {
		return authority.External, false
	}
	return authority.Network(errno - enclosedErrno), true
}

// Confinements lists the modes worth trying for a run with that network, strongest first.
func Confinements(network authority.Network) []capture.Confinement {
	outer, enclosed := enclosingNetwork()
	switch {
	case landlockVersion() == 0 || enclosed && outer > network:
		return nil
	case enclosed:
		return []capture.Confinement{capture.ConfinementGuarded}
	case landlockVersion() < landlockTruncate || network != authority.External && !hasNotifications():
		// Namespaces make up for both: a read-only view, and a network of its own.
		return []capture.Confinement{capture.ConfinementIsolated}
	}
	return []capture.Confinement{capture.ConfinementIsolated, capture.ConfinementGuarded}
}

// Facilities describes what this system offers.
func Facilities() []Facility {
	version := landlockVersion()
	landlock := func(name string, needed int, kernel string) Facility {
		return facility(name, version >= needed, fmt.Sprintf("needs Landlock %d; the kernel has %d", needed, version),
			"Use Linux "+kernel+" or later, with landlock in its lsm= boot option.")
	}
	return []Facility{
		landlock("confinement of files", landlockTruncate, "6.2"),
		landlock("confinement of signals and abstract sockets", landlockScopes, "6.12"),
		facility("seccomp notifications", hasNotifications(), "for brief ports, debuggers and the network guard",
			"Use Linux 5.6 or later. In a container, allow pidfd_getfd (--cap-add SYS_PTRACE)."),
	}
}

func facility(name string, present bool, detail, remedy string) Facility {
	if present {
		remedy = ""
	}
	return Facility{name, present, detail, remedy}
}
