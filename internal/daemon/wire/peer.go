package wire

import (
	"errors"
	"fmt"
	"net"
)

// ErrStranger says that the other end of a socket is another user's.
var ErrStranger = errors.New("the other end belongs to another user")

// CheckPeer asks the kernel who is at the other end of conn. It returns that
// process's id if it belongs to uid.
func CheckPeer(conn *net.UnixConn, uid int) (pid int, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	peerUID := -1
	if controlErr := raw.Control(func(fd uintptr) { peerUID, pid, err = peerCredentials(int(fd)) }); controlErr != nil || err != nil {
		return 0, errors.Join(controlErr, err)
	}
	if peerUID != uid {
		return 0, fmt.Errorf("%w (uid %d)", ErrStranger, peerUID)
	}
	return pid, nil
}
