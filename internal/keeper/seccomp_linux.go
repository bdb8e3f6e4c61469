//go:build !portable

package keeper

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/procwit/procwit/capture"
)

// traps says which system calls the filter hands to the keeper, by what for.
type traps struct {
	debuggers bool // to step aside
	listens   bool // to see every port
	addresses bool // to guard a network that is shared with the machine
	paths     bool // to guard Unix sockets, where Landlock is too old to
}

// A filterRule gives one system call an action: always, or if the argument
// with that index has one of values.
type filterRule struct {
	call     uint32
	action   uint32
	argument uint32
	values   []uint32
}

const (
	allowCall  = unix.SECCOMP_RET_ALLOW
	notifyCall = unix.SECCOMP_RET_USER_NOTIF
	failCall   = unix.SECCOMP_RET_ERRNO
)

func (s *server) filterRules(wanted traps) []filterRule {
	rules := []filterRule{{call: unix.SYS_PRCTL, values: []uint32{enclosedOption}, action: failCall | (enclosedErrno + uint32(s.Network))}}
	always := func(action uint32, calls ...uint32) {
		for _, call := range calls {
			rules = append(rules, filterRule{call: call, action: action})
		}
	}
	if s.Confinement != capture.ConfinementNone { // no namespace holds these sockets, which reach the hypervisor
		rules = append(rules, filterRule{call: unix.SYS_SOCKET, values: []uint32{unix.AF_VSOCK}, action: failCall | uint32(unix.EAFNOSUPPORT)})
	}
	if wanted.debuggers {
		rules = append(rules, filterRule{call: unix.SYS_PTRACE, values: []uint32{unix.PTRACE_TRACEME, unix.PTRACE_ATTACH, unix.PTRACE_SEIZE}, action: notifyCall})
	}
	if wanted.listens {
		always(notifyCall, unix.SYS_BIND, unix.SYS_LISTEN)
	}
	if wanted.addresses || wanted.paths {
		always(notifyCall, unix.SYS_CONNECT)
		always(failCall|uint32(unix.ENOSYS), unix.SYS_IO_URING_SETUP) // its calls pass no filter
	}
	if wanted.addresses {
		const addressLength = 5
		rules = append(rules, filterRule{call: unix.SYS_SENDTO, argument: addressLength, values: []uint32{0}, action: allowCall})
		always(notifyCall, unix.SYS_SENDTO, unix.SYS_SENDMSG, unix.SYS_SENDMMSG)
	}
	return rules
}

// compile turns rules into a filter. The offsets are those of struct seccomp_data.
func compile(rules []filterRule) []bpf.Instruction {
	const callOffset, argumentOffset = 0, 16
	var program []bpf.Instruction
	for _, rule := range rules {
		var body []bpf.Instruction
		if len(rule.values) > 0 {
			body = append(body, bpf.LoadAbsolute{Off: argumentOffset + 8*rule.argument, Size: 4})
		}
		for i, value := range rule.values {
			jump := bpf.JumpIf{Cond: bpf.JumpEqual, Val: value, SkipTrue: uint8(len(rule.values) - 1 - i)}
			if jump.SkipTrue == 0 {
				jump.SkipFalse = 1
			}
			body = append(body, jump)
		}
		body = append(body, bpf.RetConstant{Val: rule.action})
		program = append(program, bpf.LoadAbsolute{Off: callOffset, Size: 4},
			bpf.JumpIf{Cond: bpf.JumpEqual, Val: rule.call, SkipFalse: uint8(len(body))})
		program = append(program, body...)
	}
	return append(program, bpf.RetConstant{Val: allowCall})
}

func (s *server) filter(wanted traps) ([]bpf.RawInstruction, error) {
	const architectureOffset = 4
	// 32-bit programs number their calls differently. The guard cannot read them, so they get no sockets.
	var foreignRules []filterRule
	if wanted.addresses {
		for _, call := range foreignSocketCalls {
			foreignRules = append(foreignRules, filterRule{call: call, action: failCall | uint32(unix.ENOSYS)})
		}
	}
	foreign := compile(foreignRules)
	program := []bpf.Instruction{
		bpf.LoadAbsolute{Off: architectureOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: nativeArchitecture, SkipTrue: uint8(len(foreign))},
	}
	return bpf.Assemble(append(append(program, foreign...), compile(s.filterRules(wanted))...))
}

// installFilter gives the calling thread the filter. It goes without the traps
// that are only for evidence if the kernel will not hand calls over.
func (s *server) installFilter(wanted traps) error {
	listener, err := s.loadFilter(wanted)
	switch {
	case err == nil && wanted != traps{}:
		s.traps = wanted
		go s.intercept(listener)
	case err != nil && (wanted.addresses || wanted.paths):
		return fmt.Errorf("install the network guard: %w", err)
	case err != nil && wanted != traps{}:
		return s.installFilter(traps{})
	case err != nil && s.Confinement != capture.ConfinementNone:
		return fmt.Errorf("install a seccomp filter: %w", err)
	}
	return nil
}

func (s *server) loadFilter(wanted traps) (listener int, err error) {
	instructions, err := s.filter(wanted)
	if err != nil {
		return 0, err
	}
	program := unix.SockFprog{Len: uint16(len(instructions)), Filter: (*unix.SockFilter)(unsafe.Pointer(&instructions[0]))}
	load := func(flags uintptr) (int, error) {
		fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags|unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&program)))
		if errno != 0 {
			return 0, errno
		}
		return int(fd), nil
	}
	if wanted == (traps{}) {
		return load(0)
	}
	if !hasNotifications() {
		return 0, errors.New("the kernel offers no seccomp notifications")
	}
	// With the second flag a signal cannot interrupt a call that the keeper is carrying out.
	listener, err = load(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if errors.Is(err, unix.EINVAL) { // before Linux 5.19
		return load(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	}
	return listener, err
}
