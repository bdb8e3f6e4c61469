package wire

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"
)

// directTo returns the descriptor of a stream that never blocks, and otherwise nil.
func directTo(stream any) (direct syscall.RawConn) {
	// Only a file in non-blocking mode takes a deadline.
	if file, ok := stream.(*os.File); ok && file.SetDeadline(time.Time{}) == nil {
		direct, _ = file.SyscallConn()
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
