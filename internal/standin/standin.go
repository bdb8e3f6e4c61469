// Package standin serves a scenario's fake commands, HTTP routes and WebSocket
// routes, and reports every call as evidence.
package standin

import (
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/scenarios"
)

// Config is what the stand-ins need from the run.
//
// Lookup, Save and Sink are called from any goroutine, sometimes under a lock of
// the set's, and until [Set.Close] has returned.
type Config struct {
	Shims     []scenarios.Shim
	HTTP      []scenarios.HTTPRoute
	WebSocket []scenarios.WebSocketRoute

	// Dir is a folder of the run's, for the shims' links and socket. It is made
	// if need be, and left for the caller to remove.
	Dir string
	// Listen returns a TCP listener on loopback, in the run's network.
	Listen func() (net.Listener, error)
	Lookup scenarios.Lookup
	// Save is told each value that a route takes with `as`, before the call's event.
	Save func(name, value string)
	// Sink gets Listen, Call, Gap and Failure events, unmasked. A call's events
	// come before its reply is sent.
	Sink func(capture.Event)
}

// A Set is the running stand-ins of one run.
type Set struct {
	config Config
	env    []string
	binDir string
	doors  []*door
	// closing ends the pauses in replies.
	closing context.Context
	close   context.CancelFunc

	// mu makes choosing a route, using it up and reporting the call one step.
	mu       sync.Mutex
	state    string
	failures int
	kept     int // bytes of bodies
	gapped   bool
}

// Start starts the stand-ins that config has routes for. With none it does nothing.
func Start(config Config) (*Set, error) {
	s := &Set{config: config, state: scenarios.StartState}
	s.closing, s.close = context.WithCancel(context.Background())
	for _, start := range []func() error{s.startShims, s.startHTTP, s.startWebSocket} {
		if err := start(); err != nil {
			_ = s.Close()
			return nil, fault.New(fault.System, "cannot start the stand-ins: %w", err).Cure("Check that the temp folder can be written, and run `procwit doctor`.")
		}
	}
	return s, nil
}

// Env returns HTTP_URL and WS_URL, for the servers that run, as NAME=VALUE.
func (s *Set) Env() []string { return s.env }

// BinDir returns the folder to put first on PATH, or "" if there are no shims.
// Its links lead to this executable, which the run must be allowed to read.
func (s *Set) BinDir() string { return s.binDir }

// Close reports the calls that have already been sent, ends all replies, and
// returns once nothing runs any more.
func (s *Set) Close() error {
	s.close()
	for _, door := range s.doors {
		door.drain()
	}
	s.doors = nil
	return nil
}

// listen opens a server's port, and announces it under the name of a variable.
func (s *Set) listen(kind capture.StandIn, variable, scheme string) (net.Listener, error) {
	listener, err := s.config.Listen()
	if err != nil {
		return nil, err
	}
	address, ok := listener.Addr().(*net.TCPAddr)
	if !ok {
		listener.Close()
		return nil, fmt.Errorf("%v is not a TCP address", listener.Addr())
	}
	s.env = append(s.env, variable+"="+scheme+"://"+address.String())
	s.config.Sink(capture.Listen{Port: address.Port, Address: address.IP.String(), Ephemeral: true, StandIn: string(kind)})
	return listener, nil
}

// pause lets time pass, and says whether the reply should go on.
func (s *Set) pause(d time.Duration) bool {
	if d <= 0 {
		return true
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-s.closing.Done():
		return false
	}
}
