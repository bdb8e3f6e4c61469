package harness

import "golang.org/x/sys/unix"

// unreadBytes is FIONREAD.
const unreadBytes = unix.TIOCINQ
