package keeper

import (
	"errors"
	"math"
	"syscall"
	"time"

	"github.com/procwit/procwit/capture"
)

// killPatience is how long to wait when no killed process dies. Only one that
// is stuck in the kernel needs more.
const killPatience = 10 * time.Second

// awaitEmpty reports whether the tree became empty in time. Between looks it
// calls each, which may give up by returning false.
func (t *tree) awaitEmpty(patience time.Duration, each func() bool) bool {
	deadline := time.Now().Add(patience)
	for interval := time.Millisecond; ; interval = min(2*interval, 20*time.Millisecond) {
		start := time.Now()
		if t.needsSampling() {
			t.sample()
		}
		if empty := t.size() == 0; empty || !each() || !time.Now().Before(deadline) {
			return empty
		}
		// A look at a large tree holds up the reaper, which is what empties it.
		select {
		case <-t.emptied:
		case <-time.After(min(interval+10*time.Since(start), time.Until(deadline))):
		}
	}
}

func (t *tree) needsSampling() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.partial || t.childless
}

// size counts the members, and one more until the kernel says that no child is left.
func (t *tree) size() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.childless {
		return len(t.members)
	}
	return len(t.members) + 1
}

// signalAll reports whether waiting can help: false if every member refused the signal.
func (t *tree) signalAll(signal syscall.Signal) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.killing = signal == syscall.SIGKILL
	refused := 0
	for _, m := range t.eldestFirst() {
		if errors.Is(syscall.Kill(m.pid, signal), syscall.EPERM) {
			refused++
		}
	}
	return refused == 0 || refused < len(t.members)
}

func (s *server) settle(patience time.Duration) {
	if s.tree.awaitEmpty(patience, func() bool { return true }) {
		return
	}
	s.tree.mu.Lock()
	defer s.tree.mu.Unlock()
	for _, m := range s.tree.eldestFirst() {
		if !m.leaked {
			m.leaked = true
			s.emit(capture.Leak{ID: m.id})
		}
	}
}

func (s *server) stop(grace time.Duration) (survivors []string) {
	defer s.reportTempNames()
	if grace > 0 {
		s.tree.sample()
		s.tree.signalAll(syscall.SIGTERM)
		s.tree.signalAll(syscall.SIGCONT) // a stopped process cannot act on TERM
		s.tree.awaitEmpty(grace, func() bool { return true })
	}
	for before := math.MaxInt; s.tree.size() < before; {
		if before = s.tree.size(); s.tree.awaitEmpty(killPatience, s.killAll) {
			return nil
		}
	}
	s.tree.mu.Lock()
	defer s.tree.mu.Unlock()
	for _, m := range s.tree.eldestFirst() {
		survivors = append(survivors, m.String())
	}
	return survivors
}

func (s *server) killAll() bool {
	if s.Confinement == capture.ConfinementIsolated && syscall.Getpid() == 1 {
		// This reaches the keeper's whole PID namespace at once, so no fork can outrun it.
		_ = syscall.Kill(-1, syscall.SIGKILL)
	}
	return s.tree.signalAll(syscall.SIGKILL)
}

func (s *server) release() {
	s.released = true
	s.leaveTerminal()
	s.reportTempNames()
}
