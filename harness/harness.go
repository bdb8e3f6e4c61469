package harness

import (
	"context"
	"os"
	"slices"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/scenarios"
)

// Options say how to make a run. The zero value keeps no capture, and traces
// and confines as well as the machine can.
type Options struct {
	// Capture is the path of the file to write.
	Capture string
	// Sink also gets the run's events, with secrets masked.
	Sink capture.Sink
	// Environ is the caller's environment. The default is [os.Environ].
	Environ []string

	// Tracing and Confinement force a mode. To run with
	// [capture.ConfinementNone] needs a grant.
	Tracing     capture.Tracing
	Confinement capture.Confinement

	// Bind puts a command first on PATH, under another name.
	Bind *Binding
	// AnyExit drops the default demand that the program exit with 0, for a
	// caller that judges the status itself. The scenario's own demand holds.
	AnyExit bool
}

func (o Options) environ() []string {
	if o.Environ == nil {
		return os.Environ()
	}
	return o.Environ
}

// A Result is what came of a run. Secrets are masked in all of it.
type Result struct {
	// ID is the capture's digest, if one was written.
	ID    string
	Facts *capture.Facts
	// Screen is the final screen, a row at a time.
	Screen []string
	// BoundRan says that the command of [Options.Bind] was started.
	BoundRan bool
	// BoundPath is the link or script that stood for that command on PATH.
	BoundPath string
}

// Passed says whether every step and expectation held, and nothing was left behind.
func (r *Result) Passed() bool {
	return len(r.Facts.Failures) == 0 && len(r.Facts.CleanupIncomplete) == 0
}

// Inconclusive says that the run did not pass, but only for lack of evidence.
func (r *Result) Inconclusive() bool {
	return !r.Passed() && len(r.Facts.CleanupIncomplete) == 0 &&
		!slices.ContainsFunc(r.Facts.Failures, func(f capture.Failure) bool { return !f.Inconclusive })
}

// Verdict is "passed", "failed" or "inconclusive".
func (r *Result) Verdict() string {
	switch {
	case r.Passed():
		return "passed"
	case r.Inconclusive():
		return "inconclusive"
	}
	return "failed"
}

// Run runs a scenario to its end. A step or an expectation that does not hold
// is part of the result, and no error. If ctx ends first, the capture is sealed
// as incomplete and the error is the context's cause.
func Run(ctx context.Context, s *scenarios.Scenario, permit *authority.Permit, options Options) (*Result, error) {
	session, err := open(ctx, s, permit, options, false)
	if err != nil {
		return nil, err
	}
	return session.conclude(session.play())
}
