package keeper

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/sampler"
)

// An op is what a request asks of the keeper.
type op string

const (
	opSetUp     op = "set up"
	opSpawn     op = "spawn"
	opSignal    op = "signal"
	opListen    op = "listen"
	opSample    op = "sample"
	opReadiness op = "readiness"
	opSettle    op = "settle"
	opStop      op = "stop"
	opRelease   op = "release"
	opDenials   op = "denials"
	opAck       op = "ack"
)

// A request goes to the keeper. One with Seq 0 gets no reply.
type request struct {
	Seq    int               `json:",omitempty"`
	Op     op                `json:",omitempty"`
	SetUp  *setUp            `json:",omitempty"`
	Spawn  *spawn            `json:",omitempty"`
	PID    int               `json:",omitempty"`
	Signal syscall.Signal    `json:",omitempty"`
	Within time.Duration     `json:",omitempty"`
	Want   sampler.Readiness `json:",omitempty"`
}

// setUp is the first request.
type setUp struct {
	Observe      bool
	Tracing      capture.Tracing // empty for the best that works
	Epoch        int64           // when the run began, in Unix nanoseconds
	Lockstep     bool
	AsShell      bool
	Terminal     *capture.Size
	WatchedTemp  capture.Text
	Confinement  capture.Confinement
	Network      authority.Network
	Read, Write  capture.Argv
	Hidden       capture.Argv
	MostLandlock int
}

// spawn comes with three files: standard input, output and error.
type spawn struct {
	Path, Dir  capture.Text
	Argv, Env  capture.Argv
	File       fileID
	OnTerminal bool
	Number     int
}

// A fileID tells a file from any other that later takes its name.
type fileID struct{ Device, Inode uint64 }

func idOf(info os.FileInfo) fileID {
	stat, _ := info.Sys().(*syscall.Stat_t)
	return fileID{uint64(stat.Dev), stat.Ino} //nolint:unconvert // Dev is signed on macOS
}

func (id fileID) is(path string) bool {
	info, err := os.Stat(path)
	return err == nil && idOf(info) == id
}

// A reply comes from the keeper: the answer to request Seq, or else news.
type reply struct {
	Seq       int               `json:",omitempty"`
	Error     string            `json:",omitempty"`
	Errno     syscall.Errno     `json:",omitempty"`
	Files     int               `json:",omitempty"`
	PID       int               `json:",omitempty"`
	Tracing   capture.Tracing   `json:",omitempty"`
	Readiness sampler.Readiness `json:",omitempty"`
	Unread    bool              `json:",omitempty"`
	Survivors capture.Argv      `json:",omitempty"`

	// Spawned is the Seq that started the process which has ended with Status,
	// or else been suspended.
	Spawned  int             `json:",omitempty"`
	Status   *capture.Status `json:",omitempty"`
	WantsAck bool            `json:",omitempty"`

	files []*os.File
}

// A wire carries lines and open files. A line is a request, a reply, or an
// event in the capture's own format.
type wire struct {
	conn  *net.UnixConn
	lines *bufio.Reader
	// received holds the files that have arrived and not been taken.
	received []*os.File
	control  []byte

	mu      sync.Mutex
	pending []byte
	timer   *time.Timer
}

const (
	mostFiles = 4
	// batchFor is how long events wait for company: each write wakes the caller.
	batchFor = 5 * time.Millisecond
)

func newWire(socket *os.File) (*wire, error) {
	conn, err := net.FileConn(socket)
	if err != nil {
		return nil, err
	}
	unixConn, ok := conn.(*net.UnixConn)
	if !ok {
		return nil, syscall.ENOTSOCK
	}
	w := &wire{conn: unixConn, control: make([]byte, unix.CmsgSpace(4*mostFiles))}
	w.lines = bufio.NewReader(w)
	return w, nil
}

// Read implements [io.Reader], and sets arriving files aside.
func (w *wire) Read(p []byte) (int, error) {
	n, controlLength, _, _, err := w.conn.ReadMsgUnix(p, w.control)
	if err != nil {
		return 0, err
	}
	messages, err := unix.ParseSocketControlMessage(w.control[:controlLength])
	for i := range messages {
		fds, _ := unix.ParseUnixRights(&messages[i])
		for _, fd := range fds {
			w.received = append(w.received, os.NewFile(uintptr(fd), "keeper"))
		}
	}
	return n, err
}

// take returns the next n files. Fewer arrive if the receiver is out of descriptors.
func (w *wire) take(n int) ([]*os.File, error) {
	if n > len(w.received) {
		closeAll(w.received)
		w.received = nil
		return nil, fmt.Errorf("receive files: %w", syscall.EMFILE)
	}
	files := w.received[:n:n]
	w.received = w.received[n:]
	return files, nil
}

// send writes a request or a reply, after the events that wait.
func send[M request | reply](w *wire, message M, files ...*os.File) error {
	line, err := json.Marshal(message)
	if err != nil {
		return err
	}
	var rights []byte
	if len(files) > 0 {
		fds := make([]int, len(files))
		for i, file := range files {
			fds[i] = int(file.Fd())
		}
		rights = unix.UnixRights(fds...)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pending = append(append(w.pending, line...), '\n')
	return w.flush(rights)
}

func (w *wire) flush(rights []byte) error {
	lines := w.pending
	w.pending = lines[:0]
	if len(lines) == 0 {
		return nil
	}
	n, _, err := w.conn.WriteMsgUnix(lines, rights, nil)
	if err == nil && n < len(lines) {
		_, err = w.conn.Write(lines[n:])
	}
	return err
}

// queue adds an event to the next batch.
func (w *wire) queue(at time.Duration, event capture.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pending, _ = capture.AppendLine(w.pending, at, event) // the keeper's events always encode
	if w.timer == nil {
		w.timer = time.AfterFunc(batchFor, w.sendBatch)
	}
}

func (w *wire) sendBatch() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer = nil
	_ = w.flush(nil) // the reading side notices a broken lifeline
}

func isEvent(line []byte) bool { return bytes.HasPrefix(line, []byte("[")) }

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
