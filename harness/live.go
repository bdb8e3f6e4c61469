package harness

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/scenarios"
)

// Open starts a scenario's program, and leaves the steps to the caller, who must
// call [Session.Close]. The scenario's own steps and expectations are not used,
// and its timeout bounds each step. If ctx ends, only Close still works.
func Open(ctx context.Context, s *scenarios.Scenario, permit *authority.Permit, options Options) (*Session, error) {
	bare := *s
	bare.Steps, bare.Expect = nil, nil
	options.AnyExit = true
	session, err := open(ctx, &bare, permit, options, true)
	if err == nil {
		session.seen.hold(false)
	}
	return session, err
}

// Do runs one step. One that fails says why in the result, and the session goes on.
func (s *Session) Do(ctx context.Context, step scenarios.Step) (capture.Step, error) {
	if err := s.scenario.CheckStep(step); err != nil {
		return capture.Step{}, err
	}
	ctx, release := s.within(ctx)
	defer release()
	if step.Timeout == 0 {
		var cancel func()
		ctx, cancel = withTimeout(ctx, s.scenario.Timeout, "the default timeout")
		defer cancel()
	}
	concealed := len(s.concealed)
	event, err := s.do(ctx, step)
	s.seen.hold(false)
	if _, failed := asFailure(err); err != nil && !failed {
		return capture.Step{}, s.masked(err)
	}
	if err == nil {
		if len(s.concealed) > concealed {
			step.Action = scenarios.Secret{}
		}
		s.done = append(s.done, step)
	}
	event.Failure = s.masker.String(event.Failure)
	return event, nil
}

// within returns a context that ends with ctx or with the session.
func (s *Session) within(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(s.ctx, func() { cancel(context.Cause(s.ctx)) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// Settle waits, for patience at most, until the program has dealt with its
// input and has finished drawing.
func (s *Session) Settle(ctx context.Context, patience time.Duration) {
	ctx, release := s.within(ctx)
	defer release()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_ = s.awaitReaction(ctx, false) // the screen is then shown as it is
}

// Screen returns the screen as it is now, a row at a time, with secrets masked.
func (s *Session) Screen() []string {
	s.pumps.drain()
	return s.rows()
}

// Cursor returns the cursor's column and row, counted from 0.
func (s *Session) Cursor() (col, row int) {
	s.look(func() { col, row = s.screen.Cursor() })
	return col, row
}

// Status returns how the program ended, or nil if it has not.
func (s *Session) Status() *capture.Status {
	if !s.hasEnded() {
		return nil
	}
	return new(s.program.Status())
}

// Close stops the program if it still runs, and seals the capture.
func (s *Session) Close() (*Result, error) {
	if s.ctx.Err() == nil && s.awaitRest(s.ctx) == nil && !s.hasEnded() {
		_, _ = s.Do(s.ctx, scenarios.Step{Action: scenarios.Stop{}}) // conclude kills what that did not end
	}
	return s.conclude(context.Cause(s.ctx))
}

// Scenario returns a scenario that replays the steps that succeeded. Input at a
// password prompt becomes a secret step. Call it after Close.
func (s *Session) Scenario() *scenarios.Scenario {
	replay := *s.scenario
	replay.Source, replay.Steps, replay.Secrets = nil, slices.Clone(s.done), slices.Clone(replay.Secrets)
	for i := range replay.Steps {
		if secret, ok := replay.Steps[i].Action.(scenarios.Secret); ok && secret.Name == "" {
			name := "PASSWORD"
			if len(replay.Secrets) > 0 {
				name += strconv.Itoa(len(replay.Secrets) + 1)
			}
			replay.Steps[i].Action, replay.Secrets = scenarios.Secret{Name: name}, append(replay.Secrets, name)
		}
	}
	var expect scenarios.Expect
	if ended := s.maskedFacts.Ended; ended != nil && !ended.Stopped && ended.Status != (capture.Status{}) {
		expect.Exit = &scenarios.Exit{Code: ended.Status.Code, Signal: ended.Status.Signal}
	}
	expect.AllowLeaks = len(leaked(&s.maskedFacts)) > 0
	if expect.Exit != nil || expect.AllowLeaks {
		replay.Expect, replay.Golden.Wanted = &expect, true
	}
	return &replay
}
