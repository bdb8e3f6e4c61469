//go:build !portable

package keeper

import (
	"errors"

	"golang.org/x/sys/unix"
)

const nativeArchitecture = unix.AUDIT_ARCH_X86_64

// foreignSocketCalls are socketcall and socket on i386.
var foreignSocketCalls = [...]uint32{102, 359}

// callExec overwrites a stopped process's first instructions with an execve of
// path, whose other arguments lie at those offsets from its stack pointer.
func callExec(pid int, path, argvOffset, envpOffset uint64) error {
	code := []byte{
		0xb8, unix.SYS_EXECVE, 0, 0, 0, 0x0f, 0x05, // mov eax, execve; syscall
		0xbf, 126, 0, 0, 0, // mov edi, 126
		0xb8, unix.SYS_EXIT_GROUP, 0, 0, 0, 0x0f, 0x05, // mov eax, exit_group; syscall
	}
	const longMode = 0x33
	var registers unix.PtraceRegs
	if err := unix.PtraceGetRegs(pid, &registers); err != nil || registers.Cs != longMode {
		return errors.Join(err, errors.ErrUnsupported)
	}
	if _, err := unix.PtracePokeText(pid, uintptr(registers.Rip), code); err != nil {
		return err
	}
	registers.Rdi, registers.Rsi, registers.Rdx = path, registers.Rsp+argvOffset, registers.Rsp+envpOffset
	return unix.PtraceSetRegs(pid, &registers)
}

// hideInterruption repeats a trapped call that a signal interrupted before the
// keeper had taken it up. Outside procwit these calls would not have waited, so
// programs do not expect EINTR from them.
func (s *server) hideInterruption(tid int) {
	const restartUnlessHandled = 512 // ERESTARTSYS
	var registers unix.PtraceRegs
	if !s.traps.listens || unix.PtraceGetRegs(tid, &registers) != nil || -registers.Rax != restartUnlessHandled {
		return
	}
	switch call := registers.Orig_rax; {
	case call == unix.SYS_BIND, call == unix.SYS_LISTEN, call == unix.SYS_PTRACE, call == unix.SYS_CONNECT && s.traps.addresses:
		registers.Rax--
		_ = unix.PtraceSetRegs(tid, &registers)
	}
}
