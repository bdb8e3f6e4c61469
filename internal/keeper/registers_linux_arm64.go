//go:build !portable

package keeper

import (
	"encoding/binary"

	"golang.org/x/sys/unix"
)

const nativeArchitecture = unix.AUDIT_ARCH_AARCH64

// foreignSocketCalls is socket on 32-bit Arm.
var foreignSocketCalls = [...]uint32{281}

// callExec overwrites a stopped process's first instructions with an execve of
// path, whose other arguments lie at those offsets from its stack pointer.
func callExec(pid int, path, argvOffset, envpOffset uint64) error {
	const moveImmediate, systemCall = 0xd2800000, 0xd4000001
	code, err := binary.Append(nil, binary.LittleEndian, []uint32{
		0xaa0303e0, // mov x0, x3: the first execve still has its result to put in x0
		moveImmediate | unix.SYS_EXECVE<<5 | 8, systemCall,
		moveImmediate | 126<<5,
		moveImmediate | unix.SYS_EXIT_GROUP<<5 | 8, systemCall,
	})
	var registers unix.PtraceRegs
	if err == nil {
		err = unix.PtraceGetRegs(pid, &registers)
	}
	if err == nil {
		_, err = unix.PtracePokeText(pid, uintptr(registers.Pc), code)
	}
	if err != nil {
		return err
	}
	registers.Regs[3], registers.Regs[1], registers.Regs[2] = path, registers.Sp+argvOffset, registers.Sp+envpOffset
	return unix.PtraceSetRegs(pid, &registers)
}

// hideInterruption cannot act here: arm64 settles a call's restart before a tracer sees the signal.
func (*server) hideInterruption(int) {}
