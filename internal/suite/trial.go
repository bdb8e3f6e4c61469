package suite

import (
	"context"
	"sync"
	"time"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/compare"
	"github.com/procwit/procwit/internal/fault"
)

// A trial is a test on its way to a result. Its rounds may run side by side.
type trial struct {
	runner *Runner
	permit *authority.Permit
	golden func() (*compare.Golden, error)
	// left counts the rounds that are not over.
	left int

	mu sync.Mutex
	Result
	cutShort bool
}

const notRepeatable = "It ran once: it writes a real folder, and does not say `repeatable: true`."

func (r *Runner) newTrial(ctx context.Context, test *Test) *trial {
	t := &trial{runner: r, left: 1, Result: Result{Test: test, Status: Passed}}
	if ctx.Err() != nil {
		return t
	}
	if t.permit, t.Err = r.authorize(test, r.options.Harness); t.Err != nil {
		t.Status = Broken
		return t
	}
	if test.scenario.NeedsGolden() {
		t.Golden = goldenPath(test.Path)
		t.golden = sync.OnceValues(func() (*compare.Golden, error) { return readGolden(test.Path) })
	}
	switch {
	case t.updates():
	case repeatable(test.scenario):
		t.left = max(r.options.Repeat, 1)
	case r.options.Repeat > 1:
		t.Notes = append(t.Notes, notRepeatable)
	}
	return t
}

func (t *trial) updates() bool { return t.runner.options.Update && t.Golden != "" }

// round does one run, or a whole update.
func (t *trial) round(ctx context.Context) {
	if t.permit != nil && ctx.Err() == nil {
		defer claimFolders(t.scenario)()
		start := time.Now()
		if t.updates() {
			t.update(ctx)
		} else {
			t.check(ctx)
		}
		defer t.locked(func() { t.Duration += time.Since(start) })
	}
	t.locked(func() { t.cutShort = t.cutShort || ctx.Err() != nil })
}

func (t *trial) locked(do func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	do()
}

func (t *trial) record(ctx context.Context) (*recording, error) {
	options := t.runner.options.Harness
	options.AnyExit = pins(t.scenario, capture.DimensionExit)
	return record(ctx, t.scenario, t.permit, options)
}

func (t *trial) check(ctx context.Context) {
	run, err := t.record(ctx)
	defer run.close()
	var comparison *compare.Result
	if err == nil && t.Golden != "" {
		comparison, err = t.checkGolden(ctx, run)
	}
	t.tally(ctx, run, comparison, err)
}

func (t *trial) checkGolden(ctx context.Context, run *recording) (*compare.Result, error) {
	golden, err := t.golden()
	switch {
	case err != nil:
		return nil, err
	case golden == nil:
		return nil, fault.New(fault.Input, "%w %s", ErrNoGolden, t.Golden).
			Cure("Write it with `procwit test --update`, or give the scenario an `expect`.")
	case cutShort(run.Facts):
		return nil, nil // all that should have followed the failed step would be a difference
	}
	return golden.Check(run.source(ctx), goldenOptions(t.scenario))
}

// cutShort says that a run failed before the scenario's end.
func cutShort(facts *capture.Facts) bool {
	if last := len(facts.Steps) - 1; last >= 0 && facts.Steps[last].Failure != "" {
		return true
	}
	return len(facts.Failures) > 0 && (facts.Ended == nil || facts.Ended.Stopped)
}

// tally counts a run, which is nil if err kept it from happening, and says whether it passed.
func (t *trial) tally(ctx context.Context, run *recording, comparison *compare.Result, err error) bool {
	if ctx.Err() != nil {
		return false
	}
	status := Broken
	if run != nil {
		if status = statusOf(run.Result, comparison); err != nil && fault.Describe(err).Category == fault.Input {
			status = Failed
		} else if err != nil {
			status = Broken
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.Runs++; status == Passed {
		return true
	}
	// A failure that was seen outranks a gap.
	if t.BadRuns++; t.Status == Passed || t.Status == Inconclusive && status != Inconclusive {
		t.Status, t.Comparison, t.Err, t.Run, t.Captures = status, comparison, err, nil, nil
		if run != nil {
			t.Run = run.Result
			t.runner.artifacts.keep(&t.Remarks, t.ID, run)
		}
	}
	return false
}

func (t *trial) conclude() {
	switch t.golden = nil; {
	case t.cutShort && t.Status == Passed:
		t.Status = Skipped
	case t.Status == Failed && t.BadRuns < t.Runs:
		t.Status = Flaky
	}
}
