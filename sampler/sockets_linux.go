//go:build !portable

package sampler

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// A Socket is a listening TCP socket or a bound UDP one.
type Socket struct {
	Address netip.AddrPort
	Inode   uint64
}

// Sockets lists the sockets of the caller's network that take connections
// (unix.IPPROTO_TCP) or datagrams (unix.IPPROTO_UDP); see sock_diag(7).
func Sockets(protocol int) ([]Socket, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, fmt.Errorf("list sockets: %w", err)
	}
	defer unix.Close(fd)
	var sockets []Socket
	for _, family := range []byte{unix.AF_INET, unix.AF_INET6} {
		if err = unix.Send(fd, dumpRequest(family, protocol), 0); err == nil {
			sockets, err = appendDump(sockets, fd)
		}
		if err != nil {
			return nil, fmt.Errorf("list sockets: %w", err)
		}
	}
	return sockets, nil
}

func dumpRequest(family byte, protocol int) []byte {
	const sizeofRequest = 56 // struct inet_diag_req_v2
	states := ^uint32(0)
	if protocol == unix.IPPROTO_TCP {
		states = 1 << unix.BPF_TCP_LISTEN
	}
	message := make([]byte, unix.SizeofNlMsghdr+sizeofRequest)
	binary.NativeEndian.PutUint32(message, uint32(len(message)))
	binary.NativeEndian.PutUint16(message[4:], unix.SOCK_DIAG_BY_FAMILY)
	binary.NativeEndian.PutUint16(message[6:], unix.NLM_F_REQUEST|unix.NLM_F_DUMP)
	request := message[unix.SizeofNlMsghdr:]
	request[0], request[1] = family, byte(protocol)
	binary.NativeEndian.PutUint32(request[4:], states)
	return message
}

func appendDump(sockets []Socket, fd int) ([]Socket, error) {
	const port, address, inode, sizeofAnswer = 4, 8, 68, 72 // struct inet_diag_msg
	buffer := make([]byte, 8<<10)
	for {
		n, err := unix.Read(fd, buffer)
		if err != nil {
			return nil, err
		}
		messages, err := syscall.ParseNetlinkMessage(buffer[:n])
		if err != nil {
			return nil, err
		}
		for _, message := range messages {
			if len(message.Data) < sizeofAnswer || message.Header.Type != unix.SOCK_DIAG_BY_FAMILY {
				if code := int32(binary.NativeEndian.Uint32(message.Data)); code < 0 {
					return nil, syscall.Errno(-code)
				}
				return sockets, nil
			}
			ip := netip.AddrFrom16([16]byte(message.Data[address:])).Unmap()
			if message.Data[0] == unix.AF_INET {
				ip = netip.AddrFrom4([4]byte(message.Data[address:]))
			}
			sockets = append(sockets, Socket{
				Address: netip.AddrPortFrom(ip, binary.BigEndian.Uint16(message.Data[port:])),
				Inode:   uint64(binary.NativeEndian.Uint32(message.Data[inode:])),
			})
		}
	}
}

const stranger = -1

// Listeners implements [Sampler].
func (s *Procfs) Listeners(processes []Process) ([]Listener, error) {
	sockets, err := Sockets(unix.IPPROTO_TCP)
	if err != nil {
		return nil, err
	}
	var held map[uint64]int
	var listeners []Listener
	holders := make(map[uint64]int, len(sockets))
	for _, socket := range sockets {
		pid, seen := s.holders[socket.Inode]
		if pid == 0 {
			if held == nil {
				held = s.heldSockets(processes)
			}
			// Its holder may be younger than processes, so a socket gets a second look.
			if pid = held[socket.Inode]; pid == 0 && seen {
				pid = stranger
			}
		}
		if holders[socket.Inode] = pid; pid > 0 {
			port := socket.Address.Port()
			listeners = append(listeners, Listener{socket.Address, pid, s.wouldChoose(port) && !namesPort(processes, port)})
		}
	}
	s.holders = holders
	return listeners, nil
}

// heldSockets maps the inode of each socket to its eldest holder.
func (s *Procfs) heldSockets(processes []Process) map[uint64]int {
	held := map[uint64]int{}
	for _, p := range processes {
		for _, fd := range s.numbers(procPath(p.PID, "fd")) {
			if file, ok := descriptor(p.PID, fd); ok && file.Mode&unix.S_IFMT == unix.S_IFSOCK && held[file.Ino] == 0 {
				held[file.Ino] = p.PID
			}
		}
	}
	return held
}

func descriptor(pid, fd int) (file unix.Stat_t, ok bool) {
	err := unix.Stat(procPath(pid, "fd/"+strconv.Itoa(fd)), &file)
	return file, err == nil
}

// wouldChoose reports whether a bind to port 0 could give port. The kernel
// keeps the even offsets of its range for outgoing connections.
func (s *Procfs) wouldChoose(port uint16) bool {
	var low, high uint16
	_, err := fmt.Sscan(string(s.read("/proc/sys/net/ipv4/ip_local_port_range")), &low, &high)
	return err == nil && port >= low && port <= high && (port-low)%2 == 1
}
