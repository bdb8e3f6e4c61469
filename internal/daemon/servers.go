package daemon

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/daemon/events"
	"github.com/procwit/procwit/internal/daemon/wire"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/lsp"
	"github.com/procwit/procwit/lsp/catalog"
	"github.com/procwit/procwit/lsp/query"
)

// maxStartTime is as far ahead as a start's deadline can be.
const maxStartTime = 30 * time.Second

// A startRequest names a server by its catalog id, never by a path.
type startRequest struct {
	catalog.Target
	Arguments []string `json:"arguments,omitempty"`
	Variables []string `json:"variables,omitempty"` // NAME=VALUE
	// Deadline is a reading of the monotonic clock, which both processes share.
	Deadline time.Duration `json:"deadline_ns"`
	// Grant names a grant that lives in the client's process: its command line's,
	// or an approval. The daemon still holds the start beneath its own ceiling.
	Grant string `json:"grant,omitempty"`
}

// The outcomes of a start that gave no handle, with reasonBusy.
const (
	outcomeDenied          = "denied"
	outcomeDeadlineExpired = "deadline_expired"
	outcomeLaunchFailed    = "launch_failed"
)

// A startResult has a handle, or an outcome and the reference of the audit entry that says why.
type startResult struct {
	Handle    string `json:"handle,omitempty"`
	Outcome   string `json:"outcome,omitempty"`
	Reference string `json:"reference,omitempty"`
}

type queryRequest struct {
	Handle  string        `json:"handle"`
	Request query.Request `json:"request"`
}

// A lease is a connection's one language server.
type lease struct {
	mu       sync.Mutex
	deadline time.Duration // of the earliest start that was tried
	handle   string
	server   *query.Server
}

func monotonicNow() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // every system has this clock
	return time.Duration(now.Nano())
}

func (s *session) start(_ context.Context, request startRequest) (startResult, error) {
	s.lease.mu.Lock()
	defer s.lease.mu.Unlock()
	outcome, err := s.launch(request)
	if err == nil {
		s.lease.handle = rand.Text()
		return startResult{Handle: s.lease.handle}, nil
	}
	why, result := fault.Describe(err), startResult{Outcome: outcome, Reference: rand.Text()}
	s.server.authority.Record(authority.Entry{
		Event: outcome, Capability: authority.LSP, Project: events.Cut(request.Root, maxValueBytes), Reference: result.Reference,
		Category: why.Category, Reason: why.Reason, Detail: why.Message, Remedy: why.Remedy, Scope: why.Missing,
	})
	return result, nil
}

// launch makes every check before anything starts. It needs lease.mu.
func (s *session) launch(request startRequest) (outcome string, err error) {
	if s.lease.server != nil {
		return reasonBusy, fault.New(fault.Unavailable, "a connection starts one server").Cure("Open another connection.")
	}
	if s.lease.deadline == 0 {
		s.lease.deadline = monotonicNow() + maxStartTime
	}
	s.lease.deadline = min(s.lease.deadline, max(request.Deadline, 1))
	if err := request.check(); err != nil {
		return outcomeDenied, err
	}
	known, err := catalog.Load(request.Root)
	if err != nil {
		return outcomeLaunchFailed, err
	}
	launch, err := known.Resolve(request.Target, request.Variables)
	if err != nil && fault.Describe(err).Category == fault.Unavailable {
		return outcomeLaunchFailed, err
	}
	if err != nil {
		return outcomeDenied, err
	}
	auth := s.server.authority
	_ = auth.Reload() // a narrower ceiling holds at once; an unusable one leaves the last good one
	authorize := auth.AuthorizeOwn
	if request.Grant == "" && (launch.NeedsGrant || s.stream.Hello.Role != wire.Person) {
		authorize = auth.Authorize
	}
	permit, err := authorize(launch.Request())
	if err != nil {
		return outcomeDenied, err
	}
	if monotonicNow() >= s.lease.deadline {
		return outcomeDeadlineExpired, fault.New(fault.Unavailable, "the deadline to start %s had passed", request.ID).Cure("Try again.")
	}
	s.lease.server, err = s.server.pool.Start(launch, permit)
	return outcomeLaunchFailed, err
}

func (r startRequest) check() error {
	tooLong := func(value string) bool { return len(value) > maxValueBytes }
	switch {
	case !wire.ValidID(r.ID):
		return fault.New(fault.Usage, "%.140q is not a catalog id", r.ID).Cure("Name a server by its id; `procwit doctor` lists them.")
	case len(r.Arguments) > maxListItems || len(r.Variables) > maxListItems || slices.ContainsFunc(slices.Concat(r.Arguments, r.Variables, []string{r.Root}), tooLong):
		return fault.New(fault.Usage, "a start takes %d arguments and %[1]d variables, of %d bytes each", maxListItems, maxValueBytes).Cure("Send fewer, or shorter ones.")
	case len(r.Arguments) > catalog.MaxArguments:
		return fault.New(fault.Usage, "the catalog lets a client add %d arguments to %s", catalog.MaxArguments, r.ID).Cure("Put them in its command in %s.", catalog.UserFile)
	}
	return nil
}

func (s *session) query(ctx context.Context, request queryRequest) (*query.Result, error) {
	s.lease.mu.Lock()
	server, handle := s.lease.server, s.lease.handle
	s.lease.mu.Unlock()
	if server == nil || request.Handle != handle {
		return nil, fault.Description{
			Category: fault.Permission, Reason: outcomeDenied,
			Message: "the handle is not this connection's", Remedy: "Start a server on the connection first.",
		}.Err()
	}
	return server.Query(ctx, request.Request)
}

func (s *session) servers(context.Context, none) ([]query.Status, error) {
	return s.server.pool.Status(), nil
}

func (s *session) restartServers(_ context.Context, which query.Selector) ([]query.Status, error) {
	_ = s.server.authority.Reload() // as for a start
	s.server.reapplyCeiling()
	return s.server.pool.Restart(which), nil
}

func (s *session) stopServers(_ context.Context, which query.Selector) ([]query.Status, error) {
	return s.server.pool.Stop(which), nil
}

func (s *session) serverLogs(_ context.Context, which query.Selector) ([]query.Log, error) {
	return s.server.pool.Log(which), nil
}

// reapplyCeiling stops the servers that the ceiling no longer allows.
func (s *server) reapplyCeiling() {
	for _, running := range s.pool.Status() {
		server := lsp.Server{Name: running.Server, Path: running.Program, Argv: []string{running.Program}, Dir: running.Root}
		if decision, _ := s.authority.Explain(server.Request()); decision.Refusal != nil && decision.Refusal.Reason == authority.OutsideCeiling {
			s.Log.Info("stopping a server", "server", running.Server, "root", running.Root, "why", decision.Refusal)
			s.pool.Stop(query.Selector{ID: running.Server, Dir: running.Root})
		}
	}
}

func (s *server) publishSupervised(event lsp.Event) {
	payload, _ := json.Marshal(struct { // it holds only text, numbers and a time
		lsp.Event
		Text string `json:"text"`
	}{event, event.String()})
	_, _ = s.bus.Publish(events.Supervisor, events.Observation{Monitor: "lsp:" + event.Server, Project: event.Root, Kind: string(event.Kind), Payload: payload})
}
