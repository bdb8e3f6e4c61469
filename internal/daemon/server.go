package daemon

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/daemon/events"
	"github.com/procwit/procwit/internal/daemon/messages"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/version"
	"github.com/procwit/procwit/lsp/query"
)

const (
	// DefaultIdle is how long a daemon stays once it has no client and no language server.
	DefaultIdle = 10 * time.Minute

	maxClients = 1024
	// startPatience bounds the wait for a daemon to make way, or to come up.
	startPatience = 30 * time.Second
	lockPoll      = 5 * time.Millisecond

	reasonAlreadyRunning = "already_running"
)

// Options configure [Serve].
type Options struct {
	// Idle is how long to stay with nothing to do. With 0 the daemon stays until it is stopped.
	Idle time.Duration
	// Reload makes the daemon read the policy again for each value.
	Reload <-chan os.Signal
	// Ready is called once clients can connect.
	Ready func(Status)
	// Log gets what the daemon does of its own accord. The default discards it.
	Log *slog.Logger
}

// A Status describes the daemon.
type Status struct {
	Running bool      `json:"running"`
	PID     int       `json:"pid,omitempty"`
	Version string    `json:"version,omitempty"`
	Socket  string    `json:"socket"`
	Started time.Time `json:"started,omitzero"`
	// Clients does not count the one that asks.
	Clients     int `json:"clients"`
	Servers     int `json:"servers"`
	Cards       int `json:"cards"`
	Monitors    int `json:"monitors"`
	Subscribers int `json:"subscribers"`
}

type server struct {
	Options
	dir       string
	version   string
	uid       int    // the only user who may connect
	instance  string // makes generations differ from those of every other daemon
	started   time.Time
	routes    map[string]route
	authority *authority.Authority
	hub       *messages.Hub
	bus       *events.Bus
	pool      *query.Pool
	desk      desk

	stop context.CancelFunc
	// wound is closed when a stopping daemon has nothing left but its connections.
	wound chan struct{}
	busy  sync.WaitGroup

	mu         sync.Mutex
	sessions   map[*session]struct{}
	generation uint64
	lastUsed   time.Time
}

func newServer(options Options) (*server, error) {
	auth, err := authority.Open(authority.Options{})
	if err != nil {
		return nil, err
	}
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	s := &server{
		Options: options, dir: authority.RuntimeDir(), version: version.Number, uid: os.Geteuid(), instance: rand.Text(), started: time.Now(),
		routes: routes(), authority: auth, hub: messages.NewHub(filepath.Join(authority.StateDir(), "capabilities")), bus: events.NewBus(),
		wound: make(chan struct{}), sessions: map[*session]struct{}{}, lastUsed: time.Now(),
	}
	s.pool = query.NewPool(query.Options{OnEvent: s.publishSupervised})
	return s, nil
}

// Serve is the daemon. It returns when ctx ends, a client stops it, or it has
// been idle for long enough. By then every language server has ended.
func Serve(ctx context.Context, options Options) error {
	s, err := newServer(options)
	if err != nil {
		return err
	}
	return s.serve(ctx)
}

func (s *server) serve(ctx context.Context) error {
	ctx, s.stop = context.WithCancel(ctx)
	defer s.stop()
	lock, err := s.takeLock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	listener, err := listen(s.dir)
	if err != nil {
		return err
	}
	socket, _ := os.Stat(s.socketPath())
	accepting := make(chan struct{})
	go func() {
		defer close(accepting)
		s.accept(ctx, listener)
	}()
	if s.Ready != nil {
		s.Ready(s.status())
	}
	s.supervise(ctx, socket)

	s.stop()
	if s.owns(socket) {
		_ = os.Remove(s.socketPath())
	}
	_ = listener.Close()
	<-accepting
	s.pool.Close()
	_ = lock.Close()
	close(s.wound)
	s.busy.Wait()
	return nil
}

func (s *server) socketPath() string { return filepath.Join(s.dir, socketName) }

// takeLock waits for a daemon that is on its way out, but not for one that answers.
func (s *server) takeLock(ctx context.Context) (*flock.Flock, error) {
	if err := makeFolder(s.dir); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(s.dir, aliveLockName))
	for deadline := time.Now().Add(startPatience); time.Now().Before(deadline) && ctx.Err() == nil; time.Sleep(lockPoll) {
		if locked, err := lock.TryLock(); locked || err != nil {
			return lock, err
		}
		if conn, err := dialSocket(s.dir); err == nil {
			_ = conn.Close()
			return nil, fault.Description{
				Category: fault.Unavailable, Reason: reasonAlreadyRunning,
				Message: "a daemon is running already", Remedy: "Use that one, or end it with `procwit daemon stop`.",
			}.Err()
		}
	}
	return nil, fault.New(fault.Unavailable, "another daemon holds %s, but does not listen", lock.Path()).Cure("End that process, and try again.")
}

func (s *server) accept(ctx context.Context, listener *net.UnixListener) {
	for {
		conn, err := listener.AcceptUnix()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // out of descriptors, until some client leaves
			time.Sleep(20 * lockPoll)
			continue
		}
		s.busy.Go(func() { s.converse(ctx, conn) })
	}
}

// admit returns a generation that no connection has had, or nothing if the daemon takes no more.
func (s *server) admit(ctx context.Context, client *session) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.sessions) >= maxClients || ctx.Err() != nil {
		return ""
	}
	s.sessions[client] = struct{}{}
	s.generation++
	return s.instance + "-" + strconv.FormatUint(s.generation, 10)
}

func (s *server) dismiss(client *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.sessions, client)
	s.lastUsed = time.Now()
}

// supervise returns when the daemon should end.
func (s *server) supervise(ctx context.Context, socket os.FileInfo) {
	period := 5 * time.Second
	if s.Idle > 0 {
		period = min(period, s.Idle/4+time.Millisecond)
	}
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.Reload:
			s.reload()
		case <-ticker.C:
			if !s.owns(socket) { // as after a logout: no client could find this daemon again
				s.Log.Info("stopping: the socket was removed")
				return
			}
			if s.stopIfIdle(s.Idle) {
				s.Log.Info("stopping: idle")
				return
			}
		}
	}
}

func (s *server) owns(socket os.FileInfo) bool {
	current, err := os.Stat(s.socketPath())
	return err == nil && os.SameFile(current, socket)
}

// stopIfIdle decides under the lock that admits clients, so none is admitted only to be dropped.
func (s *server) stopIfIdle(after time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pool.Len() > 0 {
		s.lastUsed = time.Now()
	}
	if after <= 0 || len(s.sessions) > 0 || time.Since(s.lastUsed) < after {
		return false
	}
	s.stop()
	return true
}

func (s *server) reload() {
	if err := s.authority.Reload(); err != nil {
		s.Log.Error("keeping the old policy", "error", err)
		s.authority.Record(authority.Entry{Event: "reload_failed", Detail: err.Error()})
		return
	}
	s.reapplyCeiling()
	s.authority.Record(authority.Entry{Event: "reloaded"})
	s.Log.Info("reloaded the policy")
}

func (s *server) status() Status {
	status := Status{
		Running: true, PID: os.Getpid(), Version: s.version, Socket: s.socketPath(), Started: s.started,
		Servers: s.pool.Len(), Cards: len(s.desk.waiting()), Subscribers: s.bus.Subscribers(),
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	status.Clients = max(0, len(s.sessions)-1)
	for client := range s.sessions {
		if client.monitors.Load() {
			status.Monitors++
		}
	}
	return status
}
