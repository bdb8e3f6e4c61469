package lsp

import (
	"bytes"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// widenPipes gives those of ends that are pipes the largest buffer that a user may have.
func widenPipes(ends ...any) {
	for _, end := range ends {
		if file, ok := end.(*os.File); ok {
			control(file, func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 1<<20) })
		}
	}
}

// unread returns how many bytes lie in a pipe.
func unread(pipe *os.File) (count int64) {
	control(pipe, func(fd uintptr) {
		n, _ := unix.IoctlGetUint32(int(fd), unix.TIOCINQ)
		count = int64(n)
	})
	return count
}

func control(file *os.File, use func(fd uintptr)) {
	if conn, err := file.SyscallConn(); err == nil {
		_ = conn.Control(use)
	}
}

// hasMemory is a quick sign that a process has not begun to die.
func hasMemory(pid int) bool {
	var link [1]byte
	_, err := unix.Readlink("/proc/"+strconv.Itoa(pid)+"/exe", link[:])
	return err == nil
}

// An exitWatch learns how a process ended that is not our child.
type exitWatch struct{ pid, pidfd int }

func watchExit(pid int) *exitWatch {
	pidfd, _ := unix.PidfdOpen(pid, 0) // -1 fails each later call
	return &exitWatch{pid, pidfd}
}

// status is known until the process is reaped, and from Linux 6.15 also afterwards.
func (w *exitWatch) status() (status syscall.WaitStatus, known bool) {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(w.pid) + "/stat")
	info := unix.PidfdInfo{Mask: unix.PIDFD_INFO_EXIT}
	if unix.IoctlPidfdInfo(w.pidfd, &info) == nil && info.Mask&unix.PIDFD_INFO_EXIT != 0 {
		return syscall.WaitStatus(info.Exit_code), true
	}
	const exitCodeField = 52 - 3 // counted from the state, after the name
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if err != nil || len(fields) <= exitCodeField {
		return 0, false
	}
	code, err := strconv.Atoi(string(fields[exitCodeField]))
	return syscall.WaitStatus(code), err == nil
}

func (w *exitWatch) close() { _ = unix.Close(w.pidfd) }
