package daemon

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"go.lsp.dev/jsonrpc2"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/daemon/events"
	"github.com/procwit/procwit/internal/daemon/messages"
	"github.com/procwit/procwit/internal/daemon/wire"
	"github.com/procwit/procwit/internal/fault"
)

const (
	// maxWaiting bounds the requests that wait on one connection.
	maxWaiting = 64

	reasonBusy       = "busy"
	reasonNotAPerson = "not_a_person"
)

// A session is one client's connection, and all that ends with it.
type session struct {
	server *server
	stream *wire.Server
	pid    int
	ctx    context.Context // ends when the client hangs up, is poisoned, or the daemon stops

	member     atomic.Pointer[messages.Member]
	subscriber atomic.Pointer[events.Subscriber]
	monitors   atomic.Bool // it has published an event
	stopping   atomic.Bool // it has asked the daemon to stop, and waits to hear that it has
	lease      lease
	mail       cursor[[]messages.Message]
	feed       cursor[events.Batch]

	mu      sync.Mutex
	waiting map[int64]context.CancelFunc // by request id
}

// converse serves one connection to its end.
func (s *server) converse(daemonCtx context.Context, conn *net.UnixConn) {
	defer conn.Close()
	pid, err := wire.CheckPeer(conn, s.uid)
	if err != nil {
		s.authority.Record(authority.Entry{Event: "rejected", Detail: err.Error()})
		return
	}
	s.converseWith(daemonCtx, conn, pid)
}

func (s *server) converseWith(daemonCtx context.Context, conn net.Conn, pid int) {
	ctx, end := context.WithCancelCause(daemonCtx)
	defer end(nil)
	client := &session{server: s, pid: pid, ctx: ctx, waiting: map[int64]context.CancelFunc{}}
	generation := s.admit(ctx, client)
	if generation == "" {
		return
	}
	defer s.dismiss(client)
	context.AfterFunc(ctx, func() {
		if !client.stopping.Load() {
			_ = conn.Close()
		}
	})
	limitOf := func(method string) int { return s.routes[method].traits.limit() }
	var err error
	if client.stream, err = wire.Accept(conn, s.version, generation, limitOf, end); err == nil {
		rpc := jsonrpc2.NewConn(client.stream, jsonrpc2.WithCodec(wire.Codec{}))
		rpc.Go(context.WithoutCancel(ctx), client.handle)
		<-rpc.Done()
		client.release()
	}
	if violation, ok := errors.AsType[wire.Violation](context.Cause(ctx)); ok {
		s.authority.Record(authority.Entry{Event: "poisoned", Detail: fmt.Sprintf("process %d: %v", pid, violation)})
	}
}

func (s *session) release() {
	if member := s.member.Load(); member != nil {
		member.Leave()
	}
	if subscriber := s.subscriber.Load(); subscriber != nil {
		subscriber.Close()
	}
	s.server.desk.clear(s)
}

// handle runs on the connection's reader, so requests take effect in their
// order, and a client that does not read its replies is not read either.
func (s *session) handle(rpcCtx context.Context, request *jsonrpc2.Request) (any, error) {
	id, numbered := request.ID().Number()
	if request.Method() == methodCancel && !request.IsCall() && wire.Decode(request.Params(), &id) == nil {
		s.finish(id)
		return nil, nil
	}
	route, known := s.server.routes[request.Method()]
	if !known || !numbered {
		return nil, s.stream.Poison(errors.New("the request has an unknown method, or no number as its id"))
	}
	call, err := route.bind(s, request.Params())
	if err != nil {
		return nil, s.stream.Poison(fmt.Errorf("the body of %s is malformed", route.name))
	}
	if err := s.mayUse(route); err != nil {
		return nil, toWire(err)
	}
	ctx := s.ctx
	if route.traits&waits != 0 {
		if ctx, err = s.begin(id); err != nil {
			return nil, toWire(err)
		}
		defer s.finish(id)
		jsonrpc2.Async(rpcCtx)
	}
	result, err := call(ctx)
	if err != nil {
		if s.ctx.Err() != nil {
			err = lost(errors.New("it was stopped"))
		}
		return nil, toWire(err)
	}
	return result, nil
}

func (s *session) mayUse(r route) error {
	hello := s.stream.Hello
	switch {
	case r.traits&anyVersion == 0 && hello.Version != s.server.version:
		return otherVersion(s.server.version, hello.Version)
	case r.traits&personOnly != 0 && hello.Role != wire.Person:
		s.server.authority.Record(authority.Entry{Event: "refused", Reason: reasonNotAPerson, Detail: fmt.Sprintf("process %d: %s", s.pid, r.name)})
		return NotAPerson()
	}
	return nil
}

// NotAPerson is the error for an agent that tries what only a person may do.
func NotAPerson() error {
	return fault.Description{
		Category: fault.Permission, Reason: reasonNotAPerson,
		Message: "an agent or a delegated child cannot do this", Remedy: "Ask the user to do it at their own terminal.",
	}.Err()
}

func (s *session) begin(id int64) (context.Context, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.waiting) >= maxWaiting || s.waiting[id] != nil {
		return nil, fault.Description{
			Category: fault.Unavailable, Reason: reasonBusy,
			Message: "too many requests wait on this connection", Remedy: "Wait until one is answered.",
		}.Err()
	}
	ctx, cancel := context.WithCancel(s.ctx)
	s.waiting[id] = cancel
	return ctx, nil
}

func (s *session) finish(id int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cancel := s.waiting[id]; cancel != nil {
		cancel()
		delete(s.waiting, id)
	}
}

func (s *session) status(context.Context, none) (Status, error) { return s.server.status(), nil }

// stop answers once the language servers have ended and another daemon may start.
func (s *session) stop(context.Context, none) (none, error) {
	s.stopping.Store(true)
	s.server.stop()
	<-s.server.wound
	const timeToHangUp = time.Second
	time.AfterFunc(timeToHangUp, func() { _ = s.stream.Close() })
	return none{}, nil
}
