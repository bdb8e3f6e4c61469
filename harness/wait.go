package harness

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/keeper"
)

const (
	// readinessWindow is how long the keeper watches for readiness at a time. It
	// looks far more often than a timer here could.
	readinessWindow = 2 * time.Millisecond
	// quietEnough is how long a program must be silent to pass for idle where
	// the system cannot say, and a screen unchanged to be stable.
	quietEnough = 250 * time.Millisecond
)

// lookAgainAfter paces a wait for what no event announces: eagerly at first,
// and then so that it takes next to no CPU.
func lookAgainAfter(waited time.Duration) time.Duration {
	return min(waited/8+100*time.Microsecond, 250*time.Millisecond)
}

// A failure is a step or a wait that did not hold. Unlike other errors, it is a result.
type failure struct {
	line          int
	what, message string
}

func (f *failure) Error() string { return f.message }

func fail(format string, args ...any) error { return &failure{message: fmt.Sprintf(format, args...)} }

func asFailure(err error) (*failure, bool) { return errors.AsType[*failure](err) }

func withTimeout(ctx context.Context, limit time.Duration, whose string) (context.Context, func()) {
	return context.WithTimeoutCause(ctx, limit, fail("timed out after %s (%s)", limit, whose))
}

// A phase is how far a run has come.
type phase int

const (
	running phase = iota
	// lingering: the program has ended, and its descendants may still write.
	lingering
	// silent: they have had their time, so output no longer counts.
	silent
	// over: no process is left.
	over
)

// An outlook is a wait's state: met, not met yet, or no longer possible.
type outlook struct {
	met bool
	// never says why it can no longer be met.
	never string
	// again, unless 0, is when to look again although no event has come.
	again time.Duration
}

// A probe looks at one condition, and consumes what met it. waited is how long
// the wait has lasted.
type probe func(now phase, waited time.Duration) outlook

// phase is read before the evidence, which is then final if the phase says so.
func (s *Session) phase() (now phase, changesIn time.Duration) {
	if !s.hasEnded() {
		return running, 0
	}
	s.catchUp()
	s.look(func() {
		changesIn = s.scenario.Settle - time.Since(s.endedAt)
		switch {
		case s.alive == 0:
			now, changesIn = over, 0
		case changesIn > 0:
			now = lingering
		default:
			now, changesIn = silent, 0
		}
	})
	s.pumps.drain()
	return now, changesIn
}

// glance returns the first of probes that is met, or else -1 and their joint outlook.
func (s *Session) glance(probes []probe, waited time.Duration) (int, outlook) {
	now, again := s.phase()
	var reasons []string
	for i, look := range probes {
		o := look(now, waited)
		switch {
		case o.met:
			return i, o
		case o.never != "":
			reasons = append(reasons, o.never)
		}
		again = sooner(again, o.again)
	}
	s.look(s.seen.makeRoom)
	if len(reasons) == len(probes) {
		return -1, outlook{never: reasons[0]}
	}
	return -1, outlook{again: again}
}

func sooner(a, b time.Duration) time.Duration {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}

// await returns the first of probes that is met. It fails as soon as none can be.
func (s *Session) await(ctx context.Context, probes ...probe) (int, error) {
	start, ended := time.Now(), s.ended
	for {
		s.inspecting = 0
		met, o := s.glance(probes, time.Since(start))
		if met >= 0 {
			return met, nil
		} else if o.never != "" {
			return 0, fail("%s", o.never)
		}
		if limit := s.scenario.IdleTimeout; limit > 0 {
			var idle time.Duration
			s.look(func() { idle = min(time.Since(s.lastOutput), time.Since(start)) })
			if idle >= limit {
				return 0, s.withState(fail("no output for %s (idle_timeout)", limit))
			}
			o.again = sooner(o.again, limit-idle)
		}
		var timer <-chan time.Time
		if o.again != 0 {
			timer = time.After(o.again)
		}
		// A busy tree has an event at every moment, and must not be inspected at each.
		if pause := min(20*s.inspecting, time.Since(start)/8); pause > time.Millisecond {
			sleep(ctx, pause)
		}
		select {
		case <-s.changed:
		case <-timer:
		case <-ended:
			ended = nil
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return 0, s.withState(context.Cause(ctx))
		}
	}
}

// withState adds to a timeout what the program is doing instead.
func (s *Session) withState(err error) error {
	if _, failed := asFailure(err); !failed {
		return err
	}
	doing := ""
	switch state, _ := s.readiness(keeper.Ready); {
	case s.hasEnded():
		doing = "; " + s.howItEnded()
	case state >= keeper.Listening:
		doing = "; the program is waiting for input"
	case state == keeper.Busy:
		doing = "; the program is busy"
	case state == keeper.Idle && s.terminal != nil:
		doing = "; the program is blocked, but not on the terminal"
	}
	return fail("%s%s", err, doing)
}

func (s *Session) howItEnded() string {
	return "the program has ended (" + s.program.Status().String() + ")"
}

// unless returns the outlook of a condition that is not met, and cannot be from phase last on.
func (s *Session) unless(now, last phase, again time.Duration) outlook {
	if now >= last {
		return outlook{never: s.howItEnded()}
	}
	return outlook{again: again}
}

// quote masks text, and only then cuts and escapes it, which could hide a secret from the masker.
func (s *Session) quote(text string) string {
	const most = 400
	if text = s.masker.String(text); len(text) > most {
		return fmt.Sprintf("…%q", strings.ToValidUTF8(text[len(text)-most:], ""))
	}
	return fmt.Sprintf("%q", text)
}

func (s *Session) commandLine(argv capture.Argv) string {
	return s.masker.String(strings.Join(argv, " "))
}
