//go:build !portable

package keeper

import (
	"errors"
	"fmt"
	"os"
	"strings"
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

// selfPath stays right when the binary is replaced or deleted.
func selfPath() (string, error) { return "/proc/self/exe", nil }

func addNamespaces(attributes *syscall.SysProcAttr, network authority.Network) {
	attributes.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID
	if network == authority.Private {
		attributes.Cloneflags |= unix.CLONE_NEWNET
	}
	if os.Geteuid() == 0 { // root keeps its way with the files of other users
		attributes.UidMappings, attributes.GidMappings = everyID("/proc/self/uid_map"), everyID("/proc/self/gid_map")
		attributes.GidMappingsEnableSetgroups = true
		return
	}
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
	attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
	attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SYS_PTRACE}
}

// everyID maps each id of the caller's user namespace to itself.
func everyID(path string) []syscall.SysProcIDMap {
	content, _ := os.ReadFile(path) // without it the keeper cannot mount, and the next mode is tried
	var ranges []syscall.SysProcIDMap
	for line := range strings.Lines(string(content)) {
		var first, outside, count int
		if _, err := fmt.Sscan(line, &first, &outside, &count); err == nil {
			ranges = append(ranges, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: count})
		}
	}
	return ranges
}
