package query

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	"go.lsp.dev/jsonrpc2"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/lsp"
	"github.com/procwit/procwit/lsp/catalog"
	"github.com/procwit/procwit/lsp/internal/disk"
	"github.com/procwit/procwit/lsp/internal/wire"
)

const (
	// backoffWaited is the longest backoff that a query sits out.
	backoffWaited = time.Second
	// maxRounds bounds how often a query is put again because files change under it.
	maxRounds = 4
)

var (
	// errStale says that only a fresh server can answer.
	errStale = errors.New("the server must be replaced")
	// errCrashed says that the process ended during an attempt.
	errCrashed = errors.New("the server crashed")
	// errOvertaken says that the server dropped a request because its state had moved on.
	errOvertaken = errors.New("the server's state changed")
)

// A session is the editor of one supervised server. Its queries take turns, so
// that none sees the files half synced by another.
type session struct {
	launch     *catalog.Launch
	dialect    dialect
	supervisor *lsp.Supervisor
	transport  net.Conn
	conn       jsonrpc2.Conn
	log        io.Writer
	// open ends with the session.
	open  context.Context
	end   context.CancelCauseFunc
	heard *hearing

	// Whoever holds the turn owns the rest.
	turn      chan struct{}
	handshake *handshake
	index     *disk.Index
	pending   []disk.Change
	documents map[string]*document
	version   int // the last one given to any document
	// changes counts the syncs that had something to tell.
	changes  int
	caughtUp mark
	checked  mark
	stale    bool
}

// A mark is a state of the files, as one process saw it.
type mark struct {
	process *process
	changes int
}

func startSession(launch *catalog.Launch, permit *authority.Permit, options lsp.Options) (*session, error) {
	ours, theirs := net.Pipe()
	s := &session{
		launch: launch, dialect: dialectOf(launch.ID), transport: ours, log: options.Log,
		conn: jsonrpc2.NewConn(jsonrpc2.NewHeaderStream(ours)), heard: newHearing(),
		turn: make(chan struct{}, 1), documents: map[string]*document{},
	}
	s.open, s.end = context.WithCancelCause(context.Background())
	// The index must be older than the server, or a change could fall between the two.
	s.index = disk.New(launch.Root, disk.Filter{Folder: disk.IsSourceFolder, File: s.matters}, false)
	s.followOutside()
	options.Announce = true
	var err error
	if s.supervisor, err = lsp.Start(s.open, permit, launch.Server, theirs, theirs, options); err != nil {
		s.end(nil)
		s.index.Close()
		return nil, errors.Join(err, ours.Close())
	}
	s.conn.Go(context.Background(), s.handle)
	s.handshake = s.shakeHands()
	return s, nil
}

// close ends the session and its server. Queries under way get errStale.
func (s *session) close() {
	s.end(errStale)
	_ = s.transport.Close() // first, because Conn waits for its calls
	_ = s.conn.Close()
	if err := s.supervisor.Wait(); err != nil && !errors.Is(err, lsp.ErrNoShutdown) {
		s.remark(err.Error())
	}
	s.turn <- struct{}{}
	s.index.Close()
	<-s.turn
}

func (s *session) remark(line string) { _, _ = io.WriteString(s.log, line+"\n") }

// answer puts a request until one process has answered it for one state of the files.
func (s *session) answer(ctx context.Context, request Request) (*Result, error) {
	ctx, cancel := within(ctx, s.open)
	defer cancel()
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	for crashes, rounds := 0, 0; ; {
		p, err := s.awaitProcess(ctx, crashes)
		if err != nil {
			return nil, err
		}
		result, err := s.attempt(ctx, p, request)
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case errors.Is(err, errCrashed):
			crashes++
			if err := s.heard.await(ctx, func() bool { return s.heard.process != p }); err != nil {
				return nil, err
			}
		case errors.Is(err, errOvertaken):
			s.supervisor.Idle(ctx, calmSpan)
		case errors.Is(err, errStale), !s.filesMoved():
			return result, err
		case rounds < maxRounds:
			rounds++
		default:
			if result != nil {
				result.doubt("files kept changing during the query")
			}
			return result, err
		}
	}
}

// awaitProcess sits out a short backoff. A request that two processes have not survived is not put to a third.
func (s *session) awaitProcess(ctx context.Context, crashes int) (*process, error) {
	var p *process
	var outage lsp.Event
	err := s.heard.await(ctx, func() bool {
		p, outage = s.heard.process, s.heard.outage
		return p != nil || outage.Kind == lsp.EventQuarantined || outage.Kind == lsp.EventBackingOff && (crashes > 1 || remaining(outage) > backoffWaited)
	})
	const remedy = "`procwit lsp log` shows why. `procwit lsp restart` starts it afresh."
	switch {
	case err != nil || p != nil && crashes <= 1:
		return p, err
	case outage.Kind == lsp.EventQuarantined:
		return nil, unavailable("quarantined", remaining(outage), remedy, "%s keeps crashing (%s) and is quarantined for %s",
			s.launch.ID, outage.Cause, remaining(outage))
	}
	return nil, unavailable("backoff", remaining(outage), remedy, "%s crashed (%s) and is being restarted", s.launch.ID, outage.Cause)
}

func remaining(outage lsp.Event) time.Duration {
	return max(time.Until(outage.Time.Add(time.Duration(outage.RetryInMS)*time.Millisecond)), 0).Truncate(time.Millisecond) + time.Millisecond
}

// attempt puts a request to one process.
func (s *session) attempt(ctx context.Context, p *process, request Request) (*Result, error) {
	ctx, cancel := within(ctx, p.alive)
	defer cancel()
	if err := s.awaitHandshake(ctx); err != nil {
		return nil, err
	}
	q := &inquiry{session: s, process: p, request: request, files: map[string]*file{}, result: &Result{}}
	err := q.run(ctx)
	if p.alive.Err() != nil {
		return nil, errCrashed
	}
	if err != nil {
		return nil, err
	}
	return q.result, nil
}

// within returns a context that also ends with other, and for its cause.
func within(ctx, other context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(other, func() { cancel(context.Cause(other)) })
	if other.Err() != nil {
		cancel(context.Cause(other))
	}
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// notify fails only when the session has ended, which the next call reports.
func (s *session) notify(method string, params any) {
	_ = s.conn.Notify(s.open, method, jsonrpc2.RawMessage(wire.Encode(params)))
}

// call makes a request, and decodes its result.
func call[T any](ctx context.Context, s *session, method string, params any) (result T, err error) {
	var raw jsonrpc2.RawMessage
	id, err := s.conn.Call(ctx, method, jsonrpc2.RawMessage(wire.Encode(params)), &raw)
	switch {
	case ctx.Err() != nil:
		s.cancel(id)
		return result, context.Cause(ctx)
	case err != nil:
		return result, s.explain(method, err)
	case len(raw) > 0 && !wire.Decode(wire.Value(raw), &result):
		return result, fault.New(fault.System, "%s's answer to %s does not follow the protocol", s.launch.ID, method).Cure("Upgrade the server.")
	}
	return result, nil
}

func (s *session) cancel(id jsonrpc2.ID) {
	if number, sent := id.Number(); sent {
		s.notify("$/cancelRequest", object{"id": number})
	}
}

// explain turns the error of a call into one that the loop of attempts, or the user, can act on.
func (s *session) explain(method string, err error) error {
	failure, answered := errors.AsType[*jsonrpc2.Error](err)
	if !answered {
		return unavailable("stopped", 0, "Ask again.", "the connection to %s failed: %v", s.launch.ID, err)
	}
	var outage lsp.Outage
	wire.Decode(wire.Value(failure.Data), &outage)
	message := s.launch.Server.Mask(failure.Message)
	switch {
	case outage.Reason == "held_back":
		return unavailable(outage.Reason, 0, "Edit the file, or run `procwit lsp restart`.", "%s", message)
	case failure.Code == wire.ContentModified || failure.Code == wire.ServerCancelled || failure.Code == wire.RequestCancelled:
		return errOvertaken
	case outage.Reason != "":
		return errCrashed
	case failure.Code == jsonrpc2.MethodNotFound:
		return unavailable("unsupported", 0, "Use a server that has it.", "%s does not offer %s", s.launch.ID, method)
	case failure.Code == jsonrpc2.InternalError:
		return fault.New(fault.System, "%s: %s", s.launch.ID, message).Cure("`procwit lsp log` may say more.")
	}
	return fault.New(fault.Input, "%s: %s", s.launch.ID, message).Cure("Check that the position is on a name, in a file that the project builds. `procwit lsp log` shows errors in its build files.")
}
