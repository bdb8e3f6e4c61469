package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/lsp"
	"github.com/procwit/procwit/lsp/catalog"
	"github.com/procwit/procwit/lsp/internal/tail"
	"github.com/procwit/procwit/lsp/internal/wire"
)

const (
	defaultIdle = 15 * time.Minute
	// DefaultTimeout bounds the wait for one server's answer.
	DefaultTimeout = 2 * time.Minute
	// maxServers bounds the warm servers. One more evicts the one that has been idle longest.
	maxServers = 16
	logKept    = 256 << 10
)

// Options adjust a [Pool]. The zero value gives the defaults.
type Options struct {
	// Idle is how long a server stays warm without a query. The default is 15 minutes.
	Idle time.Duration
	// Limits and CrashDir are those of [lsp.Options].
	Limits   *lsp.Limits
	CrashDir string
	// OnEvent gets the events of all supervisors, from several goroutines. It must not block.
	OnEvent func(lsp.Event)
}

// A Pool keeps one warm server for each catalog id and root. It is safe for concurrent use.
type Pool struct {
	options Options
	closing sync.WaitGroup

	mu     sync.Mutex
	slots  map[slotKey]*slot
	closed bool
}

// A slotKey holds all that could make two servers answer differently.
type slotKey struct {
	catalog.Target
	command string
}

// A slot is a server's place in the pool.
type slot struct {
	key slotKey
	log *tail.Buffer

	// The pool's lock guards these.
	latest   *Server
	users    int
	lastUsed time.Time
	eviction *time.Timer

	mu      sync.Mutex
	session *session
	removed bool
}

// A Server is a handle on a server of a pool. If that has been evicted or
// stopped, the next query starts it again.
type Server struct {
	pool   *Pool
	key    slotKey
	launch *catalog.Launch
	permit *authority.Permit
}

// NewPool returns an empty pool.
func NewPool(options Options) *Pool {
	options.Idle = cmp.Or(options.Idle, defaultIdle)
	return &Pool{options: options, slots: map[slotKey]*slot{}}
}

// Start starts a server unless it is warm, and does not wait for it to be ready.
// Its later restarts use the newest permit.
func (p *Pool) Start(launch *catalog.Launch, permit *authority.Permit) (*Server, error) {
	if _, err := permit.Program(launch.Server.Path); err != nil { // a warm server needs a permit too
		return nil, err
	}
	settings := string(wire.Encode([]map[string]any{launch.Entry.InitializationOptions, launch.Entry.Settings}))
	command := strings.Join(slices.Concat(launch.Server.Argv, launch.Variables, []string{settings}), "\x00")
	server := &Server{p, slotKey{launch.Target, command}, launch, permit}
	place, err := p.acquire(server)
	if err != nil {
		return nil, err
	}
	defer p.release(place)
	if _, err := p.session(place, nil); err != nil {
		p.remove(place)
		return nil, err
	}
	return server, nil
}

// Asker returns an [Asker] that uses the pool in this process. authorize decides on each launch.
func (p *Pool) Asker(authorize func(*catalog.Launch) (*authority.Permit, error)) Asker {
	return func(ctx context.Context, target catalog.Target, set []string, request Request) (*Result, error) {
		servers, err := catalog.Load(target.Root)
		if err != nil {
			return nil, err
		}
		launch, err := servers.Resolve(target, set)
		if err != nil {
			return nil, err
		}
		permit, err := authorize(launch)
		if err != nil {
			return nil, err
		}
		server, err := p.Start(launch, permit)
		if err != nil {
			return nil, err
		}
		return server.Query(ctx, request)
	}
}

// Query answers a request whose paths are canonical, and all belong to this server.
func (s *Server) Query(ctx context.Context, request Request) (*Result, error) {
	if err := request.check(); err != nil {
		return nil, err
	}
	timeout := cmp.Or(time.Duration(request.TimeoutMS)*time.Millisecond, DefaultTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout,
		unavailable("timeout", 0, "Ask again, or allow more time.", "%s gave no answer in %s", s.key.ID, timeout))
	defer cancel()
	place, err := s.pool.acquire(s)
	if err != nil {
		return nil, err
	}
	defer s.pool.release(place)
	for stale := (*session)(nil); ; {
		current, err := s.pool.session(place, stale)
		if err != nil {
			return nil, err
		}
		result, err := current.answer(ctx, request)
		if !errors.Is(err, errStale) {
			return result, err
		}
		stale = current
	}
}

func (p *Pool) acquire(server *Server) (*slot, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, errStopped(server.key.ID)
	}
	place := p.slots[server.key]
	if place == nil {
		p.makeRoom()
		place = &slot{key: server.key, log: tail.New(logKept)}
		place.eviction = time.AfterFunc(p.options.Idle, func() { p.evict(place) })
		p.slots[server.key] = place
	}
	place.latest = server
	place.users++
	return place, nil
}

func (p *Pool) release(place *slot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	place.users, place.lastUsed = place.users-1, time.Now()
	if p.slots[place.key] == place {
		place.eviction.Reset(p.options.Idle)
	}
}

// session returns a slot's session, and first replaces it if it is stale.
func (p *Pool) session(place *slot, stale *session) (*session, error) {
	place.mu.Lock()
	defer place.mu.Unlock()
	if place.removed {
		return nil, errStopped(place.key.ID)
	}
	if place.session != nil && place.session != stale {
		return place.session, nil
	}
	if place.session != nil {
		place.session.close()
	}
	latest := func() *Server {
		p.mu.Lock()
		defer p.mu.Unlock()
		return place.latest
	}
	var err error
	server := latest()
	place.session, err = startSession(server.launch, server.permit, lsp.Options{
		Limits: p.options.Limits, CrashDir: p.options.CrashDir, OnEvent: p.options.OnEvent, Log: place.log,
		Renew: func() (*authority.Permit, error) { return latest().permit, nil },
	})
	return place.session, err
}

func (p *Pool) evict(place *slot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if place.users == 0 && time.Since(place.lastUsed) >= p.options.Idle {
		p.drop(place)
	}
}

func (p *Pool) makeRoom() {
	var oldest *slot
	for _, place := range p.slots {
		if place.users == 0 && (oldest == nil || place.lastUsed.Before(oldest.lastUsed)) {
			oldest = place
		}
	}
	if len(p.slots) >= maxServers && oldest != nil {
		p.drop(oldest)
	}
}

// drop takes a slot out of the pool, whose lock the caller holds. The channel is closed once its server is gone.
func (p *Pool) drop(place *slot) <-chan struct{} {
	gone := make(chan struct{})
	if p.slots[place.key] != place {
		close(gone)
		return gone
	}
	delete(p.slots, place.key)
	place.eviction.Stop()
	p.closing.Go(func() {
		defer close(gone)
		place.mu.Lock()
		defer place.mu.Unlock()
		if place.removed = true; place.session != nil {
			place.session.close()
		}
	})
	return gone
}

func (p *Pool) remove(place *slot) {
	p.mu.Lock()
	gone := p.drop(place)
	p.mu.Unlock()
	<-gone
}

// Close stops all servers, and returns when they are gone.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closed = true
	for _, place := range p.slots {
		p.drop(place)
	}
	p.mu.Unlock()
	p.closing.Wait()
}

func errStopped(id string) error {
	return unavailable("stopped", 0, "Ask again.", "%s was stopped before it could answer", id)
}

// unavailable is the error of a server that cannot answer now.
func unavailable(reason string, retry time.Duration, remedy, format string, args ...any) error {
	return fault.Description{
		Category: fault.Unavailable, Reason: reason, RetryInMS: retry.Milliseconds(), Remedy: remedy, Message: fmt.Sprintf(format, args...),
	}.Err()
}
