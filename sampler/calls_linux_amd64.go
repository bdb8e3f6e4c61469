//go:build !portable

package sampler

import "golang.org/x/sys/unix"

// The older waiting calls, which newer architectures lack.
const (
	sysSelect    = unix.SYS_SELECT
	sysPoll      = unix.SYS_POLL
	sysEpollWait = unix.SYS_EPOLL_WAIT
)
