package lsp

import (
	"slices"
	"time"

	"github.com/procwit/procwit/internal/fault"
)

// Limits say when a server counts as crashed, and when it starts again.
type Limits struct {
	// The wait after the Nth recent crash is BackoffBase·2^(N−1), at most
	// BackoffMax. A base of 0 turns it off.
	BackoffBase, BackoffMax time.Duration
	// MaxRestarts crashes within RestartWindow mean quarantine, until the first
	// of them ages out. So do that many in a row, however slow, for one window.
	MaxRestarts   int
	RestartWindow time.Duration
	// InitTimeout bounds the wait for the reply to initialize. 0 turns it off.
	InitTimeout time.Duration
	// HangTimeout bounds how long requests may wait while the server neither
	// reads, writes nor uses CPU. 0 turns it off.
	HangTimeout time.Duration
	// MaxMemory is the size in bytes of the whole process tree at which the
	// server is replaced. That is no crash. 0 turns it off.
	MaxMemory int64
}

// DefaultLimits returns the limits that apply unless others are given.
func DefaultLimits() Limits {
	return Limits{
		BackoffBase: 100 * time.Millisecond, BackoffMax: 8 * time.Second,
		MaxRestarts: 5, RestartWindow: time.Minute,
		InitTimeout: 30 * time.Second, HangTimeout: time.Minute,
	}
}

// Validate refuses limits that make no sense.
func (l Limits) Validate() error {
	switch {
	case min(l.BackoffBase, l.BackoffMax, l.InitTimeout, l.HangTimeout) < 0 || l.MaxMemory < 0:
		return fault.New(fault.Usage, "a backoff, timeout or memory limit is negative").Cure("Use 0 to turn one off.")
	case l.MaxRestarts < 1:
		return fault.New(fault.Usage, "the limit on restarts is %d", l.MaxRestarts).Cure("Use 1 or more: it is the number of crashes that means quarantine.")
	case l.RestartWindow <= 0:
		return fault.New(fault.Usage, "the restart window is %s", l.RestartWindow).Cure("Give it a length, such as 60s.")
	}
	return nil
}

// A History is one server's record of crashes, from which its restarts follow.
type History struct {
	Limits Limits
	// Now is the clock. The default is [time.Now].
	Now func() time.Time

	recent []time.Time
	inARow int
}

// A Verdict says when a crashed server starts again.
type Verdict struct {
	Wait        time.Duration
	Quarantined bool
}

// Crashed records a crash.
func (h *History) Crashed() Verdict {
	now := time.Now()
	if h.Now != nil {
		now = h.Now()
	}
	window := h.Limits.RestartWindow
	h.recent = append(slices.DeleteFunc(h.recent, func(at time.Time) bool { return now.Sub(at) >= window }), now)
	h.inARow++
	switch limit := max(h.Limits.MaxRestarts, 1); {
	case len(h.recent) >= limit:
		h.inARow = 0
		return Verdict{window - now.Sub(h.recent[len(h.recent)-limit]), true}
	case h.inARow >= limit:
		h.inARow = 0
		return Verdict{window, true}
	}
	if doublings := len(h.recent) - 1; h.Limits.BackoffBase <= h.Limits.BackoffMax>>doublings {
		return Verdict{Wait: h.Limits.BackoffBase << doublings}
	}
	return Verdict{Wait: h.Limits.BackoffMax}
}

// Healthy records a healthy spell, which ends a row of failures.
func (h *History) Healthy() { h.inARow = 0 }
