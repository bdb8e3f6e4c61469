package lsp

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/keeper"
	"github.com/procwit/procwit/lsp/internal/tail"
	"github.com/procwit/procwit/lsp/internal/wire"
)

const (
	stderrKept  = 64 << 10
	methodsKept = 32
)

// A process is one life of the server.
type process struct {
	*keeper.Process
	keeper                *keeper.Keeper
	started               time.Time
	stdin, stdout, stderr *os.File
	out                   *wire.Outbox
	tree                  *tree
	stderrTail            *tail.Buffer
	widen                 func()

	readers     sync.WaitGroup
	failed      chan *ending  // holds the first ending that a reader saw
	initialized chan struct{} // closed by the reply to initialize
	pulse       pulse

	// The supervisor's lock guards the rest.
	successor bool // it is not the first process
	replaying bool // it was sent an initialize that the editor had sent before it started
	// primed says that it takes the editor's notifications of state, and live that it takes everything.
	primed, live                  bool
	initializeSent, initializedAt time.Time
	hasty                         bool // see isHasty
	served                        bool // it has answered a request
	sentPartial                   bool // it has sent a partial result
	heard                         int  // frames from it
	methods                       [methodsKept]string
	sent                          int
	renewed                       map[resultKey]bool
	trial                         trial
}

// An ending is why a process is no longer the server.
type ending struct {
	kind   endingKind
	cause  string // empty until bury has the status, if it exited by itself
	at     time.Time
	status capture.Status
}

type endingKind int

const (
	exited     endingKind = iota
	silenced              // it closed its output
	hung                  // also in initialize
	workerLost            // see tree
	rejected              // it failed an initialize that had worked before
	recycled
	dismissed
)

func endNow(kind endingKind, cause string) *ending {
	return &ending{kind: kind, cause: cause, at: time.Now()}
}

// spawn starts a process under a keeper of its own.
func (s *Supervisor) spawn() (_ *process, err error) {
	p := &process{
		started: time.Now(), stderrTail: tail.New(stderrKept), renewed: map[resultKey]bool{},
		failed: make(chan *ending, 1), initialized: make(chan struct{}),
	}
	command := keeper.Command{Path: s.server.Path, Argv: s.server.Argv, Dir: s.server.Dir, Env: s.server.Env}
	defer func() {
		closeFiles(command.Stdin, command.Stdout, command.Stderr)
		if err != nil {
			closeFiles(p.stdin, p.stdout, p.stderr)
		}
	}()
	var errIn, errOut, errErr error
	command.Stdin, p.stdin, errIn = os.Pipe()
	p.stdout, command.Stdout, errOut = os.Pipe()
	p.stderr, command.Stderr, errErr = os.Pipe()
	if err := errors.Join(errIn, errOut, errErr); err != nil {
		return nil, err
	}
	for _, file := range []*os.File{command.Stdin, command.Stdout, command.Stderr} {
		if err := syscall.SetNonblock(int(file.Fd()), false); err != nil {
			return nil, err
		}
	}
	if p.keeper, err = keeper.Start(s.permit, keeper.Config{}); err != nil {
		return nil, err
	}
	if p.Process, err = p.keeper.Spawn(command); err != nil {
		_, _ = p.keeper.Close()
		return nil, err
	}
	p.out = wire.NewOutbox(p.stdin)
	p.tree = newTree(p.keeper.PID(), p.PID(), s.options.Workers)
	p.widen = sync.OnceFunc(func() { widenPipes(p.stdin, p.stdout) })
	return p, nil
}

func closeFiles(files ...*os.File) {
	for _, file := range files {
		_ = file.Close() // also harmless for nil
	}
}

// adopt makes p the server, and initializes it as the editor did its predecessor.
func (s *Supervisor) adopt(p *process) {
	s.emit(Event{Kind: EventStarted, PID: p.PID()})
	s.mu.Lock()
	s.process, p.successor = p, s.status.State != ""
	if p.successor {
		s.status.Restarts++
	}
	if s.status.State != StateStopped {
		s.status.State = StateStarting
	}
	if p.replaying = s.mirror.initialize != nil; p.replaying {
		p.initializeSent = time.Now()
		p.send(s.mirror.initialize.Method, s.mirror.initialize.Frame)
	} else {
		s.prime(p)
		s.goLive(p)
	}
	s.unlock()
	p.readers.Go(func() { s.readServer(p) })
	p.readers.Go(func() { _, _ = io.Copy(io.MultiWriter(p.stderrTail, s.log), p.stderr) })
}

// send queues a frame for the process. The caller holds the supervisor's lock.
func (p *process) send(method string, frame []byte) {
	if method != "" {
		p.methods[p.sent%methodsKept] = method
		p.sent++
	}
	p.out.Push(frame)
}

func (p *process) lastMethods() (methods []string) {
	for i := max(p.sent-methodsKept, 0); i < p.sent; i++ {
		methods = append(methods, p.methods[i%methodsKept])
	}
	return methods
}

func (p *process) fail(end *ending) {
	select {
	case p.failed <- end:
	default:
	}
}

// bury ends the whole tree, and lets the editor have what it wrote before it died.
func (s *Supervisor) bury(p *process, end *ending) {
	s.mu.Lock()
	mayFinish := p.live
	p.primed, p.live = false, false
	s.unlock()
	switch {
	case end.kind == dismissed && mayFinish:
		deadline := time.Now().Add(partingTime)
		p.out.Drain(partingTime)
		closeFiles(p.stdin)
		p.awaitExit(time.Until(deadline))
	case end.kind == silenced:
		// A dying process closes its output a moment before it has a status.
		if p.awaitExit(partingTime / 4) {
			end.kind, end.cause = exited, ""
		}
	}
	survivors, err := p.keeper.Close()
	if err != nil {
		s.log.remark(err.Error())
	}
	s.survivors = append(s.survivors, survivors...)
	if p.awaitExit(partingTime) {
		end.status = p.Status()
	}
	if end.kind == exited {
		end.cause = end.status.String()
	}
	p.out.Discard()
	// Only a survivor keeps the readers from their end.
	abandon := time.AfterFunc(partingTime, func() { closeFiles(p.stdout, p.stderr) })
	p.readers.Wait()
	abandon.Stop()
	closeFiles(p.stdin, p.stdout, p.stderr)
	p.tree.close()
	s.mu.Lock()
	s.process = nil
	s.unlock()
}

func (p *process) awaitExit(patience time.Duration) bool {
	select {
	case <-p.Done():
		return true
	case <-time.After(patience):
		return false
	}
}
