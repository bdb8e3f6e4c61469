package lsp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/lsp/internal/wire"
)

// partingTime is how long a server may take to exit, and an editor to read its last replies.
const partingTime = 2 * time.Second

// Options adjust a [Supervisor]. The zero value gives the defaults.
type Options struct {
	// Limits default to [DefaultLimits].
	Limits *Limits
	// Workers names the programs or scripts whose end, as descendants of the
	// server, is a crash. By default that is tsserver, and any child that was
	// there when initialize was answered and ends abnormally.
	Workers []string
	// CrashDir takes the captures of crashes. The default is "crashes" in procwit's state folder.
	CrashDir string
	// Log takes the server's standard error, and the supervisor's own remarks.
	Log io.Writer
	// OnEvent is called with each event in turn. It must not block.
	OnEvent func(Event)
	// Announce also sends each event to the editor as an [EventMethod]
	// notification, in order with the server's messages.
	Announce bool
	// Renew, if set, gives the permit for each restart. The first permit does
	// not cover a program that has been upgraded since.
	Renew func() (*authority.Permit, error)
}

// A Supervisor stands between one editor and a succession of server processes.
type Supervisor struct {
	server   Server
	options  Options
	limits   Limits
	toEditor *wire.Outbox
	log      *journal
	widen    func() // makes room for large frames in the editor's pipes

	// leaving is done once the editor has left, and retired once no server is wanted any more.
	leaving, retired context.Context
	leave, retire    context.CancelFunc
	done             chan struct{}

	// These belong to the goroutine that runs supervise.
	permit    *authority.Permit
	history   History
	warned    bool          // the user has heard of this spell of quarantines
	reprieve  time.Duration // how long the next process is spared the memory limit
	survivors []string

	mu       sync.Mutex
	process  *process // nil between processes
	status   Status
	retryAt  time.Time
	shutDown bool // the editor has sent shutdown
	mirror   mirror
	ledger   ledger
	traces   traces
}

// Start starts server, and relays between it and an editor whose messages come
// from in and go to out. The supervisor ends when the editor sends exit, when
// in ends, or with ctx. It does not close in, and one read of it may be left waiting.
func Start(ctx context.Context, permit *authority.Permit, server Server, in io.Reader, out io.Writer, options Options) (*Supervisor, error) {
	limits := DefaultLimits()
	if options.Limits != nil {
		limits = *options.Limits
	}
	if err := limits.Validate(); err != nil {
		return nil, err
	}
	server.Name = cmp.Or(server.Name, filepath.Base(server.Path))
	s := &Supervisor{
		server: server, options: options, limits: limits, permit: permit,
		toEditor: wire.NewOutbox(out), log: newJournal(options.Log), widen: sync.OnceFunc(func() { widenPipes(in, out) }),
		done:    make(chan struct{}),
		history: History{Limits: limits},
		status:  Status{Server: server.Name, Root: server.Dir},
		mirror:  newMirror(), ledger: newLedger(), traces: newTraces(),
	}
	first, err := s.spawn()
	if err != nil {
		return nil, err
	}
	s.leaving, s.leave = context.WithCancel(ctx)
	s.retired, s.retire = context.WithCancel(s.leaving)
	s.adopt(first)
	go s.readEditor(in)
	go s.supervise(first)
	return s, nil
}

// ErrNoShutdown says that the editor left without asking for a shutdown first.
// The protocol wants exit code 1 for that.
var ErrNoShutdown = errors.New("the editor left without a shutdown request")

// Wait returns once the supervisor has ended and the server's whole tree is gone.
func (s *Supervisor) Wait() error {
	<-s.done
	if len(s.survivors) > 0 {
		return fault.New(fault.System, "cleanup_incomplete: could not end %s", strings.Join(s.survivors, ", ")).Cure("End them by hand.")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.shutDown {
		return ErrNoShutdown
	}
	return nil
}

// Status describes the server.
func (s *Supervisor) Status() Status {
	s.mu.Lock()
	status, p := s.status, s.process
	if status.State == StateBackoff || status.State == StateQuarantined {
		status.RetryInMS = max(milliseconds(time.Until(s.retryAt)), 1)
	}
	s.mu.Unlock()
	if p != nil {
		status.PID, status.Memory = p.PID(), p.tree.sample().memory
	}
	return status
}

// Idle watches the server's whole tree for a span of time, and says whether it used next to no CPU.
func (s *Supervisor) Idle(ctx context.Context, span time.Duration) bool {
	s.mu.Lock()
	p := s.process
	s.mu.Unlock()
	var before usage
	if p != nil {
		before = p.tree.sample()
	}
	select {
	case <-ctx.Done():
		return false
	case <-time.After(span):
		return p != nil && p.tree.sample().stillSince(before)
	}
}

// unlock sends what was queued under the lock. Writing outside it keeps the two directions apart.
func (s *Supervisor) unlock() {
	p := s.process
	s.mu.Unlock()
	if p != nil {
		p.out.Flush()
	}
	s.toEditor.Flush()
}

// supervise runs one process after another.
func (s *Supervisor) supervise(p *process) {
	for p != nil {
		end := s.attend(p)
		s.bury(p, end)
		if s.wanted() {
			p = s.restart(s.judge(p, end))
		} else {
			p = nil
		}
	}
	s.mu.Lock()
	s.stop()
	s.unlock()
	<-s.leaving.Done()
	s.emit(Event{Kind: EventStopped})
	s.toEditor.Drain(partingTime)
	s.log.close()
	close(s.done)
}

func (s *Supervisor) wanted() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.shutDown && s.retired.Err() == nil
}

// restart starts the next process at a given time. It returns nil if none is wanted by then.
func (s *Supervisor) restart(at time.Time) *process {
	for {
		select {
		case <-s.retired.Done():
			return nil
		case <-time.After(time.Until(at)):
		}
		p, err := s.respawn()
		if err == nil {
			s.adopt(p)
			return p
		}
		at = s.penalize(Event{Cause: s.server.Mask("could not start: " + err.Error())}, time.Now())
	}
}

func (s *Supervisor) respawn() (*process, error) {
	if s.options.Renew != nil {
		permit, err := s.options.Renew()
		if err != nil {
			return nil, err
		}
		s.permit = permit
	}
	return s.spawn()
}

// judge settles what a dead process leaves behind, and returns when the next one starts.
func (s *Supervisor) judge(p *process, end *ending) time.Time {
	s.mu.Lock()
	s.endTraces()
	s.reclaim(p, end)
	held := s.blame(p, end)
	s.unlock()
	if p.served || end.kind != hung && !p.initializedAt.IsZero() && end.at.Sub(p.initializedAt) >= min(s.limits.RestartWindow, healthySpell) {
		s.history.Healthy()
		s.warned = false
	}
	if end.kind == recycled {
		s.extendReprieve(p, end)
		s.emit(Event{Kind: EventRecycled, PID: p.PID(), Cause: end.cause})
		return end.at
	}
	path, cause := s.recordCrash(p, end)
	at := s.penalize(Event{PID: p.PID(), Cause: cause, Capture: path}, end.at)
	if held != "" {
		s.alert(Event{Kind: EventHeldBack, Document: held})
	}
	return at
}

// healthySpell is how long a server that was asked nothing must last to count as healthy.
const healthySpell = 10 * time.Second

// penalize applies the restart policy to a crash at a given time.
func (s *Supervisor) penalize(crash Event, at time.Time) time.Time {
	crash.Kind = EventCrashed
	verdict := s.history.Crashed()
	next := Event{Kind: EventBackingOff, Cause: crash.Cause, RetryInMS: milliseconds(verdict.Wait)}
	s.mu.Lock()
	s.status.LastCrash = new(s.stamp(crash))
	s.retryAt = at.Add(verdict.Wait)
	if verdict.Quarantined {
		// The window counts from the history's own, later, reading of the clock.
		s.retryAt, next.Kind = time.Now().Add(verdict.Wait), EventQuarantined
	}
	at = s.retryAt
	if s.status.State != StateStopped {
		s.status.State = StateBackoff
		if verdict.Quarantined {
			s.status.State = StateQuarantined
			s.quarantine(s.stamp(next))
		}
	}
	s.unlock()
	s.emit(crash)
	s.emit(next)
	return at
}

// quarantine tells the user, once for a whole spell, and fails all that waits.
func (s *Supervisor) quarantine(event Event) {
	if !s.warned {
		s.tell(event.String())
	}
	s.warned = true
	s.failWaiting()
}

// extendReprieve keeps a limit below a fresh server's needs from replacing it without end.
func (s *Supervisor) extendReprieve(p *process, end *ending) {
	if end.at.Sub(p.started) > s.reprieve+healthySpell {
		s.reprieve = 0
		return
	}
	s.reprieve = min(max(2*s.reprieve, time.Second), time.Hour)
}

func (s *Supervisor) stamp(event Event) Event {
	event.Server, event.Root, event.Time = s.server.Name, s.server.Dir, time.Now()
	return event
}

func (s *Supervisor) emit(event Event) {
	event = s.stamp(event)
	s.log.remark(event.String())
	if s.options.Announce {
		s.toEditor.Push(wire.Notification(EventMethod, event))
		s.toEditor.Flush()
	}
	if s.options.OnEvent != nil {
		s.options.OnEvent(event)
	}
}

// alert emits an event that the user must see.
func (s *Supervisor) alert(event Event) {
	s.tell(s.stamp(event).String())
	s.toEditor.Flush()
	s.emit(event)
}

// tell shows the user a warning.
func (s *Supervisor) tell(message string) {
	const warning = 2
	s.toEditor.Push(wire.Notification("window/showMessage", struct {
		Type    int    `json:"type"`
		Message string `json:"message"`
	}{warning, fmt.Sprintf("procwit: %s.", message)}))
}
