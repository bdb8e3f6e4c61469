package keeper

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/capture"
)

const (
	// keeperName as argv[0], with keeperVariable set, makes the binary a keeper.
	keeperName     = "procwit-keeper"
	keeperVariable = "PROCWIT_KEEPER"

	raiseLimits = "Raise the limits on open files and processes (`ulimit -n`, `ulimit -u`), or run fewer jobs at once. `procwit doctor` checks the rest."
)

// A link is the caller's end of the lifeline to one keeper process.
type link struct {
	pid  int
	wire *wire
	sink func(time.Duration, capture.Event)

	mu        sync.Mutex
	seq       int
	calls     map[int]chan reply
	processes map[int]*Process // by the Seq that spawned them
	broken    error
	done      chan struct{}
}

func startLink(folder string, mode capture.Confinement, network authority.Network, sink func(time.Duration, capture.Event)) (*link, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer closeAll([]*os.File{ours, theirs})
	l := &link{sink: sink, calls: map[int]chan reply{}, processes: map[int]*Process{}, done: make(chan struct{})}
	if l.wire, err = newWire(ours); err != nil {
		return nil, err
	}
	// A keeper needs two processors: one is held while its spawner waits for a verdict.
	// The lifeline is all three standard files: it displaces none that the caller
	// inherited, and a keeper's panic arrives as text.
	l.pid, err = forkKeeper(&syscall.ProcAttr{
		Env:   []string{keeperVariable + "=:" + folder, "GOMAXPROCS=2"},
		Files: []uintptr{theirs.Fd(), theirs.Fd(), theirs.Fd()},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	}, mode, network)
	if err != nil {
		return nil, errors.Join(err, l.wire.conn.Close())
	}
	go l.listen()
	return l, nil
}

func socketPair() (a, b *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "lifeline"), os.NewFile(uintptr(fds[1]), "lifeline"), nil
}

// exhausted reports whether err says that the system is short of something, in
// which case a weaker mode is no answer.
func exhausted(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) ||
		errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.ENOMEM)
}

// post sends a request. Its channel is closed if the keeper dies first.
func (l *link) post(r request, files ...*os.File) <-chan reply {
	return l.postFor(nil, r, files...)
}

func (l *link) postFor(process *Process, r request, files ...*os.File) <-chan reply {
	answer := make(chan reply, 1)
	l.mu.Lock()
	if l.broken != nil {
		l.mu.Unlock()
		close(answer)
		return answer
	}
	l.seq++
	r.Seq, l.calls[l.seq] = l.seq, answer
	if process != nil {
		l.processes[r.Seq] = process
	}
	l.mu.Unlock()
	if send(l.wire, r, files...) != nil {
		l.hangUp()
	}
	return answer
}

func (l *link) tell(r request) { _ = send(l.wire, r) } // listen notices a broken lifeline

func (l *link) await(pending <-chan reply) (reply, error) {
	answer, ok := <-pending
	switch {
	case !ok:
		return answer, l.broken
	case answer.Error != "":
		return answer, keeperError{answer.Error, answer.Errno}
	}
	return answer, nil
}

// A keeperError is an error that happened in the keeper process.
type keeperError struct {
	text  string
	errno syscall.Errno
}

func (e keeperError) Error() string { return e.text }
func (e keeperError) Unwrap() error { return e.errno }

func (l *link) listen() {
	var err error
	for err == nil {
		var line []byte
		if line, err = l.wire.lines.ReadBytes('\n'); err == nil {
			err = l.receive(line)
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.broken = fmt.Errorf("procwit's keeper process ended unexpectedly: %w", err)
	for _, answer := range l.calls {
		close(answer)
	}
	for _, process := range l.processes {
		process.end(capture.Status{Signal: "KILL"}, l.broken)
	}
	close(l.done)
}

func (l *link) receive(line []byte) error {
	if isEvent(line) {
		at, event, err := capture.ParseLine(line, nil)
		if err == nil {
			l.sink(at, event)
		}
		return err
	}
	var message reply
	err := json.Unmarshal(line, &message)
	if err != nil {
		return errors.New(strings.TrimSpace(string(line)))
	}
	if message.files, err = l.wire.take(message.Files); err != nil {
		return err
	}
	if message.WantsAck {
		l.tell(request{Op: opAck})
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if answer, ok := l.calls[message.Seq]; ok {
		answer <- message
		delete(l.calls, message.Seq)
	}
	if process, ok := l.processes[message.Spawned]; ok && message.Status == nil {
		wake(process.suspended)
	} else if ok {
		process.end(*message.Status, nil)
		delete(l.processes, message.Spawned)
	}
	return nil
}

// hangUp breaks the lifeline, and returns once the sink has had its last event.
func (l *link) hangUp() {
	_ = l.wire.conn.Close()
	<-l.done
}

func reap(pid int) {
	for {
		if _, err := syscall.Wait4(pid, nil, 0, nil); !errors.Is(err, syscall.EINTR) {
			return
		}
	}
}

// abandon ends a keeper that has spawned nothing, without letting it remove the folder.
func (l *link) abandon() {
	if l != nil {
		_ = syscall.Kill(l.pid, syscall.SIGKILL)
		reap(l.pid)
		l.hangUp()
	}
}
