package harness

import (
	"cmp"
	"context"
	"errors"
	"os"
	"regexp"
	"time"

	"golang.org/x/sys/unix"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/scenarios"
)

func (s *Session) doAll(ctx context.Context, steps []scenarios.Step) error {
	for _, step := range steps {
		if _, err := s.do(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

// do runs a step, and records how that went.
func (s *Session) do(ctx context.Context, step scenarios.Step) (capture.Step, error) {
	start := time.Now()
	s.seen.hold(readsOutput(step) && step.At == nil)
	t := &typist{Session: s, timed: step.At != nil}
	var err error
	if t.timed {
		sleep(ctx, *step.At-time.Since(s.started))
	}
	if step.Timeout > 0 {
		var cancel func()
		ctx, cancel = withTimeout(ctx, step.Timeout, "the step's timeout")
		defer cancel()
	}
	if t.ctx, err = ctx, context.Cause(ctx); err == nil {
		err = s.perform(t, step)
	}
	if t.hidden && !t.secret {
		s.concealed = append(s.concealed, step)
	}
	event := capture.Step{Line: step.Line, Text: s.describe(step, t.hidden), Took: time.Since(start)}
	if f, failed := asFailure(err); failed {
		event.Failure = f.message
		// The innermost step is the one to blame.
		err = &failure{line: cmp.Or(f.line, step.Line), what: cmp.Or(f.what, event.Text), message: f.message}
	} else if err != nil {
		return event, err
	}
	s.add(event)
	return event, err
}

func (s *Session) perform(t *typist, step scenarios.Step) error {
	ctx := t.ctx
	switch action := step.Action.(type) {
	case scenarios.Checkpoint:
		return s.checkpoint(ctx, action, t.timed)
	case scenarios.Choose:
		return s.choose(ctx, action)
	case scenarios.Click:
		return t.click(s.expand(action.Text))
	case scenarios.EOF:
		return t.eof()
	case scenarios.Exec:
		return s.exec(ctx, action)
	case scenarios.Line:
		return t.text(s.expand(action.Text)+"\n", false)
	case scenarios.Paste:
		return t.paste(s.expand(action.Text))
	case scenarios.Press:
		return t.press(action.Keys)
	case scenarios.Repeat:
		return s.repeat(ctx, action)
	case scenarios.Resize:
		return t.control(func() error { return s.terminal.resize(capture.Size(action.Size)) })
	case scenarios.Secret:
		t.secret = true
		return t.text(s.inherited.get(action.Name)+"\n", false)
	case scenarios.Signal:
		return t.control(func() error { return s.signal(action.Name) })
	case scenarios.Sleep:
		sleep(ctx, action.For)
		return context.Cause(ctx)
	case scenarios.Stop:
		return t.control(func() error { return s.stop(ctx, cmp.Or(action.Grace, scenarios.DefaultGrace)) })
	case scenarios.Type:
		return t.text(s.expand(action.Text), true)
	case scenarios.Wait:
		_, err := s.await(ctx, s.probeFor(action.For))
		return err
	}
	return fail("the step has no action")
}

// control acts once the program rests, and so has set up its signal handlers.
func (t *typist) control(act func() error) error {
	if !t.timed {
		if err := t.awaitRest(t.ctx); err != nil {
			return err
		}
	}
	return act()
}

func (s *Session) signal(name string) error {
	s.addAfterOutput(capture.Signal{Name: name})
	send := s.program.Signal
	if name == "CONT" {
		send = s.program.SignalGroup // as fg does, since Ctrl+Z stopped all of it
	}
	err := send(unix.SignalNum("SIG" + name))
	if errors.Is(err, os.ErrProcessDone) {
		<-s.ended
		return fail("%s", s.howItEnded())
	}
	return err
}

func (s *Session) stop(ctx context.Context, grace time.Duration) error {
	select {
	case <-s.program.Done():
	default:
		s.stopped.Store(true)
	}
	stopped := make(chan error, 1)
	s.helpers.Go(func() {
		_, err := s.keeper.Stop(grace) // the run's end names any survivor
		stopped <- err
	})
	select {
	case err := <-stopped:
		if err == nil {
			_, err = s.await(ctx, s.exitProbe())
		}
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *Session) checkpoint(ctx context.Context, c scenarios.Checkpoint, timed bool) (err error) {
	if c.When != nil {
		if _, err := s.await(ctx, s.probeFor(c.When)); err != nil {
			return err
		}
		s.seen.hold(false)
	}
	if !timed {
		if err := s.awaitStill(ctx, c.Mask); err != nil {
			return err
		}
	}
	s.catchUp()
	s.pumps.drain()
	// The screen that was still is the one that is stored, however long the files take.
	s.pumps.paused(func() {
		err = s.addFileChanges(ctx)
		event := capture.Checkpoint{Name: c.Name, Mask: c.Mask}
		s.look(func() {
			for _, p := range s.facts.Processes {
				if !p.Exited {
					event.Live = append(event.Live, p.ID)
				}
			}
		})
		s.add(event)
	})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (s *Session) awaitStill(ctx context.Context, mask string) (err error) {
	var masked *regexp.Regexp
	if mask != "" {
		if masked, err = scenarios.CompileRegex(mask, nil); err != nil {
			return err
		}
	}
	if err := s.outlastEscape(ctx); err != nil {
		return err
	}
	_, err = s.await(ctx, s.stillProbe(s.scenario.StableFor, masked))
	if _, failed := asFailure(err); failed {
		return fail("%s\nThe screen was never still. `mask` leaves out a clock or a spinner.", err)
	}
	return err
}

func (s *Session) choose(ctx context.Context, c scenarios.Choose) error {
	probes := make([]probe, len(c.Branches))
	for i, branch := range c.Branches {
		probes[i] = s.probeFor(branch.When)
	}
	chosen, err := s.await(ctx, probes...)
	if err != nil {
		return err
	}
	return s.doAll(ctx, c.Branches[chosen].Steps)
}

func (s *Session) repeat(ctx context.Context, r scenarios.Repeat) error {
	for round := 0; ; round++ {
		if r.Until != nil {
			if met, err := s.isMet(ctx, r.Until, len(r.Steps) > 0 && sendsInput(r.Steps[0])); met || err != nil {
				return err
			}
		}
		switch {
		case round < r.Max:
		case r.Until == nil:
			return nil
		default:
			return fail("still not met after %d rounds", r.Max)
		}
		if err := cmp.Or(context.Cause(ctx), s.doAll(ctx, r.Steps)); err != nil {
			return err
		}
	}
}

// isMet looks at a condition once the program has reacted to the last round.
func (s *Session) isMet(ctx context.Context, condition scenarios.Condition, untilReady bool) (bool, error) {
	if err := s.awaitReaction(ctx, untilReady); err != nil {
		return false, err
	}
	look := s.probeFor(condition)
	met, o := s.glance([]probe{look}, 0)
	switch condition.(type) {
	case scenarios.ForStable, scenarios.ForRegex, scenarios.ForPort:
		// These may need a moment to be sure, and then ask to be looked at again.
		if met != 0 && o.again != 0 {
			met, err := s.await(ctx, look, timeProbe(2*quietEnough))
			return met == 0 && err == nil, err
		}
	}
	return met == 0, nil
}

func sendsInput(step scenarios.Step) bool {
	return (&scenarios.Scenario{Steps: []scenarios.Step{step}}).SendsInput()
}
