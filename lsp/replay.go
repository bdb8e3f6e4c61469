package lsp

import (
	"bytes"
	"strconv"
	"time"

	"go.lsp.dev/jsonrpc2"

	"github.com/procwit/procwit/lsp/internal/wire"
)

const (
	// BarrierMethod is a request that no server knows. The protocol demands an
	// error for it, which shows that the server has read all that came before.
	BarrierMethod = "$/procwit/barrier"
	// probation is how long after a replay a crash may be put down to it.
	probation = 5 * time.Second
	// A document on trial has passed when the server has been still for
	// trialCalm, or has lasted for trialLimit.
	trialCalm, trialLimit = 50 * time.Millisecond, 2 * time.Second
	// loadLimit is how long requests are kept from a hasty server that is still loading.
	loadLimit = 30 * time.Second
)

// A trial finds the document that kills a server. Documents are first replayed
// all at once. If that is not survived, they are replayed one by one.
type trial struct {
	replayed time.Time // when the last document was sent
	// disturbed says that the process was also sent something else, which may be the killer.
	disturbed bool
	// suspect is the document that was last opened on its own, and reading says
	// that the process has not yet got past it.
	suspect *document
	reading bool

	barriers int
	barrier  jsonrpc2.ID
	passed   chan struct{}
}

func (t *trial) disturb() { t.disturbed = true }

// answered says whether m is the reply to a barrier.
func (t *trial) answered(m *wire.Message) bool {
	if t.passed == nil || m.ID != t.barrier {
		return false
	}
	close(t.passed)
	t.passed, t.reading = nil, false
	return true
}

// sendBarrier returns a channel that the reply closes. The caller holds the supervisor's lock.
func (p *process) sendBarrier() <-chan struct{} {
	t := &p.trial
	t.barriers++
	id := wire.Encode("procwit-barrier-" + strconv.Itoa(t.barriers))
	t.barrier, t.passed = wire.ParseID(id), make(chan struct{})
	p.send(BarrierMethod, wire.Request(id, BarrierMethod, struct{}{}))
	return t.passed
}

// attend brings a process up to date, and watches it until it ends.
func (s *Supervisor) attend(p *process) *ending {
	if p.replaying {
		if end := s.await(p, p.initialized, 0); end != nil {
			return end
		}
		if end := s.replay(p); end != nil {
			return end
		}
		s.emit(Event{Kind: EventRecovered, PID: p.PID()})
	}
	return s.await(p, nil, 0)
}

func (s *Supervisor) replay(p *process) *ending {
	s.mu.Lock()
	if p.live { // its first reply to initialize was an error, and the editor has tried again
		s.unlock()
		return nil
	}
	s.prime(p)
	var suspects []*document
	for _, d := range s.mirror.unopened(p) {
		if d.strikes > 0 {
			suspects = append(suspects, d)
		}
	}
	if len(suspects) > 0 {
		s.unlock()
		if end := s.try(p, suspects); end != nil {
			return end
		}
		s.mu.Lock()
	}
	p.trial.replayed = time.Now()
	if p.hasty {
		s.mirror.openAll(p)
		s.unlock()
		if end := s.awaitCalm(p, loadLimit); end != nil {
			return end
		}
		s.mu.Lock()
	}
	s.goLive(p)
	if len(s.mirror.settings) > 0 { // the editor has said initialized
		s.refresh()
	}
	s.unlock()
	return nil
}

// try opens documents one at a time, and lets the process digest each.
func (s *Supervisor) try(p *process, suspects []*document) *ending {
	s.mu.Lock()
	passed := p.sendBarrier()
	s.unlock()
	if end := s.await(p, passed, trialLimit); end != nil {
		return end
	}
	for _, d := range suspects {
		s.mu.Lock()
		answers := p.trial.passed == nil // not every server does
		if s.mirror.documents[keyOf(d.uri)] != d {
			s.unlock()
			continue
		}
		d.open(p)
		p.trial.suspect, p.trial.reading, p.trial.replayed = d, answers, time.Now()
		if answers {
			passed = p.sendBarrier()
		}
		s.unlock()
		if answers {
			if end := s.await(p, passed, s.limits.InitTimeout); end != nil {
				return end
			}
		}
		if end := s.awaitCalm(p, trialLimit); end != nil {
			return end
		}
	}
	return nil
}

// awaitCalm waits for at most limit until a process has come to rest.
func (s *Supervisor) awaitCalm(p *process, limit time.Duration) *ending {
	for start := time.Now(); time.Since(start) < limit; {
		before := p.tree.sample()
		if end := s.await(p, nil, trialCalm); end != nil {
			return end
		}
		still := p.tree.sample().stillSince(before)
		s.mu.Lock()
		working, checking := len(s.traces.progress) > 0, s.traces.checking()
		s.mu.Unlock()
		if still && !working || checking {
			break
		}
	}
	return nil
}

// isHasty recognizes, by their result of initialize, the servers that answer
// wrongly while they load a project: rust-analyzer, and the wrappers of tsserver.
func isHasty(result wire.Value) bool {
	var about struct {
		Server struct {
			Name string `json:"name"`
		} `json:"serverInfo"`
	}
	wire.Decode(result, &about)
	return about.Server.Name == "rust-analyzer" || bytes.Contains(result, []byte(`"typescript.tsserverRequest"`))
}

// blame counts a process's end against the documents that were replayed to it.
// It returns the URI of one that is held back as a result.
func (s *Supervisor) blame(p *process, end *ending) (held string) {
	t := &p.trial
	recent := !t.replayed.IsZero() && (end.kind == hung || end.at.Sub(t.replayed) < probation)
	onTrial := t.suspect != nil && t.suspect.strikes > 0 // an edit gives it a new start
	// Somebody else's signal may land at any moment, so it proves less.
	external := end.kind == workerLost || end.kind == exited && isExternal(end.status.Signal)
	switch {
	case end.kind == recycled:
	case onTrial && (t.reading || recent && !external && !t.disturbed):
		t.suspect.strikes++
		if t.suspect.held = !external || t.suspect.strikes > 2; t.suspect.held {
			return t.suspect.uri
		}
	case t.replayed.IsZero():
	default:
		for _, d := range s.mirror.documents {
			if d.openIn == p && recent && !p.served {
				d.strikes = max(d.strikes, 1)
			} else if d.openIn == p {
				d.strikes = 0
			}
		}
	}
	return ""
}

func isExternal(signal string) bool {
	return signal == "KILL" || signal == "TERM" || signal == "INT" || signal == "HUP"
}
