//go:build !portable

package keeper

import (
	"bytes"
	"encoding/binary"

	"golang.org/x/sys/unix"

	"github.com/procwit/procwit/capture"
)

// A tempWatch learns the names that appear in a shared temp folder, also those
// that are gone again by the end. The kernel queues them, 16,384 by default,
// so nothing reads them until then.
type tempWatch struct{ fd int }

func (s *server) watchTemp() {
	if s.WatchedTemp == "" {
		return
	}
	// Without the watch such names just stay significant in a comparison.
	if fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK); err == nil {
		s.tempWatch = &tempWatch{fd}
		_, _ = unix.InotifyAddWatch(fd, string(s.WatchedTemp), unix.IN_CREATE|unix.IN_MOVED_TO)
	}
}

func (s *server) reportTempNames() {
	if s.tempWatch == nil {
		return
	}
	var names capture.Argv
	buffer := make([]byte, 16<<10)
	for {
		n, _ := unix.Read(s.tempWatch.fd, buffer)
		if n <= 0 {
			break
		}
		for events := buffer[:n]; len(events) > 0; {
			const lengthOffset = 12 // in struct inotify_event
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(events[lengthOffset:])
			if name := bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00"); len(name) > 0 {
				names = append(names, string(name))
			}
			events = events[end:]
		}
	}
	if len(names) > 0 {
		s.emit(capture.TempNames{Names: names})
	}
}
