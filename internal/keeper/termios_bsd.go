//go:build !linux

package keeper

import "golang.org/x/sys/unix"

// The requests that read and write a terminal's modes.
const (
	GetTermios = unix.TIOCGETA
	SetTermios = unix.TIOCSETA
)
