//go:build !portable

package keeper

import (
	"net/netip"
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/procwit/procwit/capture"
)

// sockets is what the keeper knows of its tree's sockets.
type sockets struct {
	mu sync.Mutex
	// owned holds the inodes of the tree's Internet sockets, where the guard needs them.
	owned map[uint64]bool
	// chosen holds the ports that the system chose. Programs often ask for one,
	// close it, and bind it again by number.
	chosen  map[uint16]bool
	denials []capture.Notice
	blind   sync.Once
}

func (s *server) own(inode uint64) {
	if !s.traps.addresses {
		return
	}
	s.sockets.mu.Lock()
	defer s.sockets.mu.Unlock()
	if s.sockets.owned == nil {
		s.sockets.owned = map[uint64]bool{}
	}
	s.sockets.owned[inode] = true
}

func (s *server) ownSocket(file *os.File) {
	if info, err := file.Stat(); err == nil {
		s.own(idOf(info).Inode)
	}
}

func localAddress(fd int) netip.AddrPort {
	switch local, _ := unix.Getsockname(fd); local := local.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(local.Addr), uint16(local.Port))
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(local.Addr).Unmap(), uint16(local.Port))
	}
	return netip.AddrPort{}
}

// markChosen needs no lock: only the intercepting goroutine uses chosen.
func (s *server) markChosen(fd int) {
	if s.sockets.chosen == nil {
		s.sockets.chosen = map[uint16]bool{}
	}
	s.sockets.chosen[localAddress(fd).Port()] = true
}

// bind carries out a bind to port 0 itself, to learn the port.
func (s *server) bind(call trappedCall, socket borrowedSocket) error {
	if !socket.isInternet() {
		return errProceed
	}
	s.own(socket.inode)
	wanted, _ := readAddress(int(call.tid), call.args[1], call.args[2])
	if place, ok := wanted.internet(socket.family); !ok || place.Port() != 0 {
		return errProceed
	}
	if _, _, errno := unix.Syscall(unix.SYS_BIND, uintptr(socket.fd), uintptr(unsafe.Pointer(&wanted[0])), uintptr(len(wanted))); errno != 0 {
		return errno
	}
	s.markChosen(socket.fd)
	return nil
}

// listen carries the call out itself, so that a port is reported only once it takes connections.
func (s *server) listen(call trappedCall, socket borrowedSocket) error {
	if already, _ := unix.GetsockoptInt(socket.fd, unix.SOL_SOCKET, unix.SO_ACCEPTCONN); already != 0 || !socket.isInternet() {
		return errProceed
	}
	s.own(socket.inode)
	unbound := localAddress(socket.fd).Port() == 0
	if err := unix.Listen(socket.fd, int(int32(call.args[1]))); err != nil {
		return err
	}
	if unbound {
		s.markChosen(socket.fd)
	}
	local := localAddress(socket.fd)
	s.emit(capture.Listen{
		Port: int(local.Port()), Address: local.Addr().String(),
		Process: s.tree.idOf(socket.pid), Ephemeral: s.sockets.chosen[local.Port()],
	})
	s.wire.sendBatch()
	s.inStep()
	return nil
}

// idOf returns the id of a live process, which sampling may not have met yet.
func (t *tree) idOf(pid int) int {
	for sampled := false; ; sampled = true {
		t.mu.Lock()
		m := t.members[pid]
		t.mu.Unlock()
		if m != nil {
			return m.id
		}
		if sampled {
			return 0
		}
		t.sample()
	}
}
