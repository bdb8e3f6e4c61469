package lsp

import (
	"fmt"
	"time"
)

const (
	checkEvery = 500 * time.Millisecond
	// shutdownTime is how long a server may take over shutdown before it is answered in its place.
	shutdownTime = 3 * time.Second
	// Old diagnostics go when a new process has come to rest, between these times after its replay.
	staleAtLeast, staleAtMost = time.Second, 30 * time.Second
)

// A pulse is a process's signs of life when they last changed. It belongs to
// the goroutine that runs supervise.
type pulse struct {
	at       time.Time
	cpu      time.Duration
	heard    int
	consumed int64
	// checked and last are the time and the result of the last check.
	checked time.Time
	last    usage
}

// await watches a process until done is closed or limit has passed, and then
// returns nil, or until the process ends. A limit of 0 is none.
func (s *Supervisor) await(p *process, done <-chan struct{}, limit time.Duration) *ending {
	var expired <-chan time.Time
	if limit > 0 {
		expired = time.After(limit)
	}
	for {
		select {
		case <-done:
			return nil
		case <-expired:
			return nil
		case <-s.retired.Done():
			return endNow(dismissed, "")
		case <-p.Done():
			return endNow(exited, "")
		case end := <-p.failed:
			return end
		case <-time.After(time.Until(s.nextCheck(p))):
			if end := s.check(p); end != nil {
				return end
			}
		}
	}
}

func (s *Supervisor) nextCheck(p *process) time.Time {
	if p.pulse.checked.IsZero() {
		p.pulse.checked, p.pulse.at = p.started, p.started
	}
	interval := checkEvery
	for _, timeout := range []time.Duration{s.limits.InitTimeout, s.limits.HangTimeout} {
		if timeout > 0 {
			interval = min(interval, max(timeout/8, 5*time.Millisecond))
		}
	}
	return p.pulse.checked.Add(interval)
}

// check returns an ending if a process that is still there should not be.
func (s *Supervisor) check(p *process) *ending {
	now, used := time.Now(), p.tree.sample()
	resting := used.stillSince(p.pulse.last)
	p.pulse.checked, p.pulse.last = now, used
	s.mu.Lock()
	defer s.unlock()
	if age := now.Sub(p.trial.replayed); p.live && (age > staleAtMost || age > staleAtLeast && resting && len(s.traces.progress) == 0) {
		s.clearStaleDiagnostics()
	}
	initializing := !p.initializeSent.IsZero() && p.initializedAt.IsZero()
	switch limits := s.limits; {
	case used.lostWorker != "":
		return endNow(workerLost, used.lostWorker)
	case !s.ledger.shutdownSent.IsZero() && now.Sub(s.ledger.shutdownSent) > shutdownTime:
		return endNow(hung, "no reply to shutdown")
	case initializing && limits.InitTimeout > 0 && now.Sub(p.initializeSent) >= limits.InitTimeout:
		return endNow(hung, "no reply to initialize in "+limits.InitTimeout.String())
	case limits.HangTimeout > 0 && s.silence(p, now, used.cpu, initializing) >= limits.HangTimeout:
		return endNow(hung, "it hung: requests waited for "+limits.HangTimeout.String()+" while it did nothing")
	case limits.MaxMemory > 0 && used.memory > limits.MaxMemory && p.live && !initializing && now.Sub(p.started) >= s.reprieve:
		return endNow(recycled, fmt.Sprintf("it used %d MiB, over the limit of %d MiB", used.memory>>20, limits.MaxMemory>>20))
	}
	return nil
}

// silence returns for how long a process has owed something and done nothing.
func (s *Supervisor) silence(p *process, now time.Time, cpu time.Duration, initializing bool) time.Duration {
	queued, written := p.out.Backlog()
	backlog, _ := s.toEditor.Backlog()
	consumed, last := written-unread(p.stdin), &p.pulse
	owes := (queued > 0 || p.trial.reading || s.ledger.awaitsServer()) && !initializing && backlog <= maxBacklog && !s.ledger.awaitsUser(p)
	// The timers and collectors of an idle runtime use a little CPU too.
	worked := (cpu - last.cpu).Abs() > max(s.limits.HangTimeout/100, 5*time.Millisecond)
	if !owes || worked || p.heard != last.heard || consumed != last.consumed {
		last.at, last.cpu, last.heard, last.consumed = now, cpu, p.heard, consumed
	}
	return now.Sub(last.at)
}
