//go:build !portable

package keeper

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/procwit/procwit/sampler"
)

// An address is a struct sockaddr from a trapped call.
type address []byte

func readAddress(tid int, pointer, length uint64) (address, bool) {
	const longest = 128 // struct sockaddr_storage
	a := make(address, min(uint32(length), longest))
	return a, sampler.ReadMemory(tid, pointer, a)
}

func (a address) family() int {
	if len(a) < 2 {
		return unix.AF_UNSPEC
	}
	return int(binary.NativeEndian.Uint16(a))
}

// internet reads the address as the kernel would for a socket of that family.
func (a address) internet(socketFamily int) (netip.AddrPort, bool) {
	const port, ip4, ip6 = 2, 4, 8
	family := a.family()
	if family == unix.AF_UNSPEC {
		family = socketFamily
	}
	switch {
	case family == unix.AF_INET && len(a) >= ip4+4:
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(a[ip4:])), binary.BigEndian.Uint16(a[port:])), true
	case family == unix.AF_INET6 && len(a) >= ip6+16:
		return netip.AddrPortFrom(netip.AddrFrom16([16]byte(a[ip6:])).Unmap(), binary.BigEndian.Uint16(a[port:])), true
	}
	return netip.AddrPort{}, false
}

// path returns the file that a Unix address names, or "" for an abstract one.
func (a address) path() string {
	if a.family() != unix.AF_UNIX {
		return ""
	}
	name, _, _ := bytes.Cut(a[2:], []byte{0})
	return string(name)
}

// destinationsOf returns the addresses that a connect or a send names.
func destinationsOf(call trappedCall) (destinations []address, readable bool) {
	tid, count := int(call.tid), uint32(1)
	switch call.number {
	case unix.SYS_CONNECT:
		a, readable := readAddress(tid, call.args[1], call.args[2])
		if readable && a.family() == unix.AF_UNSPEC { // this only disconnects
			return nil, true
		}
		return []address{a}, readable
	case unix.SYS_SENDTO:
		a, readable := readAddress(tid, call.args[4], call.args[5])
		return []address{a}, readable
	case unix.SYS_SENDMMSG:
		const mostMessages = 1024 // UIO_MAXIOV
		count = min(uint32(call.args[2]), mostMessages)
	}
	if count == 0 {
		return nil, true
	}
	const sizeofEntry = unix.SizeofMsghdr + 8 // struct mmsghdr
	headers := make([]byte, (count-1)*sizeofEntry+unix.SizeofMsghdr)
	if !sampler.ReadMemory(tid, call.args[1], headers) {
		return nil, false
	}
	for header := range slices.Chunk(headers, sizeofEntry) {
		if name, length := binary.NativeEndian.Uint64(header), binary.NativeEndian.Uint32(header[8:]); name != 0 && length != 0 {
			a, readable := readAddress(tid, name, uint64(length))
			if !readable {
				return nil, false
			}
			destinations = append(destinations, a)
		}
	}
	return destinations, true
}
