package wire

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// directTo returns the descriptor of a stream that never blocks, and otherwise nil.
func directTo(stream any) syscall.RawConn {
	// Only a file that the runtime polls takes a deadline. Its owner may have made it block since.
	file, ok := stream.(*os.File)
	if !ok || file.SetDeadline(time.Time{}) != nil {
		return nil
	}
	direct, _ := file.SyscallConn() // fails only for nil, as the deadline would have
	flags := 0
	_ = direct.Control(func(fd uintptr) { flags, _ = unix.FcntlInt(fd, unix.F_GETFL, 0) })
	if flags&unix.O_NONBLOCK == 0 {
		return nil
	}
	return direct
}

// A directReader reads a descriptor that never blocks.
type directReader struct{ syscall.RawConn }

func (r directReader) Read(p []byte) (n int, _ error) {
	closed := r.RawConn.Read(func(fd uintptr) bool {
		var err error
		n, err = readNow(fd, p)
		return !errors.Is(err, syscall.EAGAIN)
	})
	if closed != nil || n <= 0 {
		return 0, io.EOF // to a relay, all failures are the end
	}
	return n, nil
}
