//go:build !portable

package keeper

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/sampler"
)

const (
	allowExternal = "`network: external` in the scenario allows that."
	allowLoopback = "If that is a server outside the run, `network: loopback` in the scenario allows it."
)

// guard fails a call as a network of the run's own would, so that a scenario
// behaves the same in both modes. A program can change an address after the
// guard has read it: this stops accidents, and is not a boundary.
func (s *server) guard(socket borrowedSocket, destinations []address) error {
	for _, destination := range destinations {
		var err error
		if place, ok := destination.internet(socket.family); ok && socket.isInternet() && s.traps.addresses {
			s.own(socket.inode)
			err = s.guardPlace(socket, place)
		} else if path := destination.path(); path != "" && s.traps.paths {
			err = s.guardPath(socket.pid, path)
		}
		if err != nil {
			return err
		}
	}
	return errProceed
}

func (s *server) guardPlace(socket borrowedSocket, place netip.AddrPort) error {
	if !place.Addr().IsLoopback() && !place.Addr().IsUnspecified() {
		s.deny("the run was kept from reaching "+place.String(), allowExternal)
		return unix.ENETUNREACH
	}
	if s.Network == authority.Loopback {
		return nil
	}
	protocol := unix.IPPROTO_UDP
	if kind, _ := unix.GetsockoptInt(socket.fd, unix.SOL_SOCKET, unix.SO_TYPE); kind == unix.SOCK_STREAM {
		protocol = unix.IPPROTO_TCP // MPTCP listens as TCP too
	}
	bound, err := sampler.Sockets(protocol)
	if err != nil {
		return unix.ENETUNREACH
	}
	s.sockets.mu.Lock()
	foreign := slices.ContainsFunc(bound, func(other sampler.Socket) bool {
		return mayReceive(other.Address, place) && !s.sockets.owned[other.Inode]
	})
	s.sockets.mu.Unlock()
	if foreign {
		s.deny("the run was kept from reaching "+place.String(), allowLoopback)
		return unix.ECONNREFUSED
	}
	return nil
}

func mayReceive(bound, destination netip.AddrPort) bool {
	return bound.Port() == destination.Port() &&
		(bound.Addr() == destination.Addr() || bound.Addr().IsUnspecified() || destination.Addr().IsUnspecified())
}

func (s *server) guardPath(pid int, path string) error {
	if !filepath.IsAbs(path) {
		path = "/proc/" + strconv.Itoa(pid) + "/cwd/" + path
	}
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return unix.ENOENT
	}
	holds := func(root string) bool { return authority.Contains(root, path) }
	if (holds(sharedMemory) || slices.ContainsFunc(s.Write, holds)) && !slices.ContainsFunc(s.Hidden, holds) {
		return nil
	}
	s.deny("the run was kept from the socket "+path, "`write: ["+filepath.Dir(path)+"]` in the scenario allows that.")
	return unix.EACCES
}

// judgeUninspectable handles a process that has made itself undumpable, as key agents do.
func (s *server) judgeUninspectable(call trappedCall) error {
	switch call.number {
	case unix.SYS_CONNECT, unix.SYS_SENDTO:
		s.deny("a process that may not be inspected was kept from connecting", "`--confinement isolated` needs no such inspection.")
		return unix.EACCES
	case unix.SYS_LISTEN:
		s.sockets.blind.Do(func() {
			s.emit(capture.Gap{Dimension: capture.DimensionPorts, Reason: "a process that may not be inspected listened on a socket"})
		})
	}
	return errProceed
}

func (s *server) deny(message, remedy string) {
	const mostDenials = 8
	s.sockets.mu.Lock()
	defer s.sockets.mu.Unlock()
	if denial := (capture.Notice{Message: message, Remedy: remedy}); len(s.sockets.denials) < mostDenials && !slices.Contains(s.sockets.denials, denial) {
		s.sockets.denials = append(s.sockets.denials, denial)
	}
}

func (s *server) reportDenials() {
	if s.Confinement == capture.ConfinementIsolated && s.Network == authority.Private {
		// Nothing was trapped, but a network of the run's own has counters of its own.
		counters, _ := os.ReadFile("/proc/net/snmp")
		if n := counter(string(counters), "Ip:", "OutNoRoutes"); n > 0 {
			s.deny("the run tried to reach an address outside its private network", allowExternal)
		}
		if n := counter(string(counters), "Tcp:", "AttemptFails"); n > 0 {
			s.deny(fmt.Sprintf("connections to a port on which nothing in the run listened were refused (%d)", n), allowLoopback)
		}
	}
	s.sockets.mu.Lock()
	defer s.sockets.mu.Unlock()
	for _, denial := range s.sockets.denials {
		s.emit(denial)
	}
}

// counter reads a table in which a row of names precedes each row of values.
func counter(table, row, name string) int {
	column := -1
	for line := range strings.Lines(table) {
		switch words := strings.Fields(line); {
		case !strings.HasPrefix(line, row):
		case column < 0:
			column = slices.Index(words, name)
		case column < len(words):
			n, _ := strconv.Atoi(words[column])
			return n
		}
	}
	return 0
}
