package harness

import (
	"context"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/keeper"
)

// mostReplies bounds the answers that wait for a program that asks and never reads.
const mostReplies = 64 << 10

// A terminal is procwit's side of the program's pseudo-terminal.
type terminal struct {
	w             *witness
	master, slave *os.File
	// echoed is told what the terminal will echo of input that is about to be written.
	echoed func([]byte)

	writing sync.Mutex
	// The stream's lock guards the rest.
	replies []byte
	// asked and answered count bytes of replies.
	asked, answered int
	queued          chan struct{}
}

// openTerminal waits for the keeper's terminal.
func (w *witness) openTerminal() error {
	if err := w.keeper.Ready(); err != nil {
		return err
	}
	if master, slave := w.keeper.Terminal(); master != nil {
		w.terminal = &terminal{w: w, master: master, slave: slave, queued: make(chan struct{}, 1), echoed: func([]byte) {}}
	}
	return nil
}

// modes are a terminal's settings.
type modes struct{ *unix.Termios }

func modesOf(file *os.File) (m modes, err error) {
	err = withDescriptor(file, func(fd int) (err error) {
		m.Termios, err = unix.IoctlGetTermios(fd, keeper.GetTermios)
		return err
	})
	return m, err
}

func (m modes) applyTo(file *os.File) error {
	return withDescriptor(file, func(fd int) error { return unix.IoctlSetTermios(fd, keeper.SetTermios, m.Termios) })
}

// withDescriptor stands in for File.Fd, which would make the file block.
func withDescriptor(file *os.File, use func(fd int) error) (err error) {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	if closed := raw.Control(func(fd uintptr) { err = use(int(fd)) }); closed != nil {
		return closed
	}
	return err
}

func (m modes) canonical() bool { return m.Lflag&unix.ICANON != 0 }
func (m modes) echoes() bool    { return m.Lflag&unix.ECHO != 0 }

// askingPassword is how getpass and its kin set a terminal.
func (m modes) askingPassword() bool { return m.canonical() && !m.echoes() }

// signals says whether a byte of input becomes a signal.
func (m modes) signals(b byte) bool {
	return m.Lflag&unix.ISIG != 0 && b != 0 && (b == m.Cc[unix.VINTR] || b == m.Cc[unix.VQUIT] || b == m.Cc[unix.VSUSP])
}

// modes returns the settings now, or those of a raw terminal if it was hung up.
func (t *terminal) modes() modes {
	m, err := modesOf(t.master)
	if err != nil {
		return modes{new(unix.Termios)}
	}
	return m
}

// write sends input, and blocks while the terminal is full.
func (t *terminal) write(ctx context.Context, input []byte) error {
	t.writing.Lock()
	defer t.writing.Unlock()
	if echo := t.modes().echoOf(input); len(echo) > 0 {
		t.w.look(func() { t.echoed(echo) })
	}
	return writeUntil(ctx, t.master, input)
}

// writeUntil writes to a file that has deadlines, and gives up when ctx ends.
func writeUntil(ctx context.Context, file *os.File, data []byte) error {
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(interrupted)
		_ = file.SetWriteDeadline(time.Now())
	})
	_, err := file.Write(data)
	if stop() {
		return err
	}
	<-interrupted
	_ = file.SetWriteDeadline(time.Time{})
	return context.Cause(ctx)
}

// resize puts the event before the redrawing that it causes.
func (t *terminal) resize(size capture.Size) error {
	t.w.addAfterOutput(capture.Resize{Size: size})
	return withDescriptor(t.master, func(fd int) error {
		return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(size.Cols), Row: uint16(size.Rows)})
	})
}

// answerQueries makes the terminal reply as xterm would. The replies have a
// goroutine of their own, so that a full terminal never holds up reading.
func (t *terminal) answerQueries() {
	t.w.screen.Reply = func(reply []byte) {
		if t.asked-t.answered+len(reply) <= mostReplies {
			t.replies, t.asked = append(t.replies, reply...), t.asked+len(reply)
			wake(t.queued)
		}
	}
	t.w.helpers.Go(func() {
		for {
			select {
			case <-t.w.ctx.Done():
				return
			case <-t.queued:
				t.sendReplies(t.w.ctx)
			}
		}
	})
}

// sendReplies first lets the program turn echo off or begin to read. Otherwise
// a race would decide whether a reply shows on the screen.
func (t *terminal) sendReplies(ctx context.Context) {
	for start := time.Now(); t.modes().echoes(); {
		state, _ := t.w.readiness(keeper.Listening)
		waited := time.Since(start)
		if state >= keeper.Listening || state == keeper.Unknown && waited > quietEnough {
			break
		}
		if !sleep(ctx, lookAgainAfter(waited)) {
			return
		}
	}
	var replies []byte
	t.w.look(func() { replies, t.replies = t.replies, nil })
	_ = t.write(ctx, replies) // a terminal that is gone needs no answer
	t.w.look(func() { t.answered += len(replies) })
	wake(t.w.changed)
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
