package harness

import (
	"context"
	"hash/maphash"
	"regexp"
	"time"

	"github.com/procwit/procwit/internal/keeper"
)

// restPatience is how long a program that never rests is given to do so.
const restPatience = time.Second

// readiness also counts the time that it takes, by which waits pace themselves.
func (s *Session) readiness(want keeper.Readiness) (state keeper.Readiness, unread bool) {
	start := time.Now()
	state, unread = s.witness.readiness(want)
	s.inspecting += time.Since(start)
	return state, unread
}

// resting says whether the program has read its input and every thread is
// blocked. All that it wrote before is then in the stream.
func (s *Session) resting() bool {
	state, unread := s.readiness(keeper.Idle)
	switch state {
	case keeper.Idle:
		return true // it may never read its input
	case keeper.Ready:
		return !unread
	case keeper.Unknown:
		return !unread && s.silentFor() >= s.scenario.StableFor
	}
	return false
}

// silentFor returns the time since the last output or input.
func (s *Session) silentFor() (silence time.Duration) {
	s.look(func() {
		silence = min(time.Since(s.lastOutput), time.Since(s.started), time.Since(s.keyboard.lastSent))
	})
	return silence
}

// restProbe is met when the program rests and has been silent for quiet, or has
// had long enough since the probe was first used.
func (s *Session) restProbe(quiet time.Duration) probe {
	var first time.Time
	return func(now phase, _ time.Duration) outlook {
		if first.IsZero() {
			first = time.Now()
		}
		waited := time.Since(first)
		return outlook{met: now == over || waited >= restPatience || s.resting() && s.silentFor() >= quiet, again: lookAgainAfter(waited)}
	}
}

func (s *Session) awaitRest(ctx context.Context) error {
	_, err := s.await(ctx, s.restProbe(0))
	return err
}

// stillProbe is met once the screen has not changed for period. That counts from
// when the program came to rest, or else a busy machine would pass for a still screen.
func (s *Session) stillProbe(period time.Duration, mask *regexp.Regexp) probe {
	var (
		picture         uint64
		changed, rested time.Time
	)
	seed := maphash.MakeSeed()
	unchanged := func() bool {
		next, drawing := s.picture(seed, mask)
		if next == picture && !changed.IsZero() && (!drawing || time.Since(changed) >= restPatience) {
			return true
		}
		if next != picture || changed.IsZero() {
			picture, changed, rested = next, time.Now(), time.Time{}
		}
		return false
	}
	return func(now phase, _ time.Duration) outlook {
		if now == over {
			return outlook{met: true}
		}
		if !unchanged() {
			return outlook{again: time.Millisecond}
		}
		resting := s.resting()
		switch {
		case !unchanged():
			return outlook{again: time.Millisecond}
		case time.Since(changed) >= period+restPatience:
			return outlook{met: true}
		case !resting:
			return outlook{again: lookAgainAfter(time.Since(changed))}
		case rested.IsZero():
			rested = time.Now()
		}
		left := period - time.Since(rested)
		return outlook{met: left <= 0, again: left}
	}
}

// picture digests the screen without what mask matches. On pipes it is how much was written.
func (s *Session) picture(seed maphash.Seed, mask *regexp.Regexp) (digest uint64, drawing bool) {
	s.look(func() {
		drawing = s.screen.Synchronizing()
		switch {
		case s.terminal == nil:
			digest = uint64(s.facts.OutputBytes)
		case mask == nil:
			digest = s.screen.Fingerprint()
		default:
			for _, row := range s.screen.Text() {
				digest = maphash.Comparable(seed, [2]uint64{digest, maphash.String(seed, mask.ReplaceAllLiteralString(row, ""))})
			}
		}
	})
	return digest, drawing
}

// awaitReaction waits until the program has dealt with what was sent. With
// untilReady that is when it reads again. A full-screen program may paint on a
// timer, so it also gets the time for that.
func (s *Session) awaitReaction(ctx context.Context, untilReady bool) error {
	first := s.restProbe(0)
	if untilReady && s.terminal != nil {
		first = s.readyProbe()
	}
	if _, err := s.await(ctx, first, s.exitProbe()); err != nil || s.terminal != nil && s.terminal.modes().canonical() {
		return err
	}
	if err := s.outlastEscape(ctx); err != nil {
		return err
	}
	_, err := s.await(ctx, s.stillProbe(s.scenario.StableFor, nil), timeProbe(s.scenario.StableFor+quietEnough))
	return err
}

func timeProbe(d time.Duration) probe {
	return func(_ phase, waited time.Duration) outlook { return outlook{met: waited >= d, again: d - waited} }
}
