package suite

import (
	"context"
	"fmt"
	"os"

	"github.com/google/renameio/v2"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/compare"
	"github.com/procwit/procwit/internal/fault"
)

// update writes the golden, if every run passes its own checks and fills it.
func (t *trial) update(ctx context.Context) {
	first, err := t.record(ctx)
	defer first.close()
	if !t.tally(ctx, first, nil, err) {
		return
	}
	checkout, _ := authority.ProjectRoot(t.scenario.Here) // without one, paths above the scenario stay as they are
	options := goldenOptions(t.scenario)
	options.Names = [2]string{"first run", "second run"}

	var second *recording
	var again capture.Source
	if repeatable(t.scenario) {
		second, err = t.record(ctx)
		defer second.close()
		if !t.tally(ctx, second, nil, err) {
			return
		}
		again = second.source(ctx)
	} else {
		t.Notes = append(t.Notes, notRepeatable+" So nothing shows that the golden is stable.")
	}
	text, comparison, err := compare.MakeGolden(first.source(ctx), again, checkout, options)
	if err == nil && text == nil {
		t.refuse(comparison, first, second)
		return
	}
	var golden *compare.Golden
	if err == nil {
		golden, err = compare.ParseGolden(t.Golden, text)
	}
	if err == nil && (second == nil || t.confirm(ctx, golden, first)) {
		err = t.write(ctx, golden, text)
	}
	if err != nil && ctx.Err() == nil {
		t.Status, t.Err = Broken, err
	}
}

// refuse gives the reason why runs make no golden.
func (t *trial) refuse(comparison *compare.Result, first, later *recording) {
	t.Status, t.Comparison, t.Unstable = Flaky, comparison, true
	if comparison.Verdict == compare.Inconclusive {
		t.Status = Inconclusive
	}
	t.runner.artifacts.keep(&t.Remarks, t.ID+".1", first)
	if later != nil {
		t.runner.artifacts.keep(&t.Remarks, t.ID+".2", later)
	}
}

// confirm holds the runs that Repeat asks for, beyond the first two, against a new golden.
func (t *trial) confirm(ctx context.Context, golden *compare.Golden, first *recording) bool {
	options := goldenOptions(t.scenario)
	for t.Runs < t.runner.options.Repeat && t.Status == Passed && ctx.Err() == nil {
		run, err := t.record(ctx)
		var comparison *compare.Result
		if err == nil && run.Passed() {
			comparison, err = golden.Check(run.source(ctx), options)
		}
		if t.tally(ctx, run, nil, err) && comparison.Verdict != compare.Same {
			t.refuse(comparison, first, run)
		}
		run.close()
	}
	return t.Status == Passed
}

func (t *trial) write(ctx context.Context, golden *compare.Golden, text []byte) error {
	old, err := t.golden()
	if old != nil && old.Equal(golden) {
		return nil // its comments and line ends stay
	}
	if info, statErr := os.Stat(t.Golden); err != nil && statErr == nil && info.Size() > 0 && !isGolden(t.Golden) {
		return fault.New(fault.Input, "%s is not a procwit golden, so it was not replaced", t.Golden).Cure("Remove it, or rename the scenario.")
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := renameio.WriteFile(t.Golden, text, 0o644); err != nil {
		return fault.New(fault.System, "cannot write the golden: %w", err).Cure("Make the scenario's folder writable, on a disk with room.")
	}
	t.Status = Updated
	before, had := old.Exit()
	switch now, has := golden.Exit(); {
	case !has:
	case had && before != now:
		t.Notes = append(t.Notes, fmt.Sprintf("The exit status has changed from %s to %s.", before, now))
	case !had && now != capture.Status{} && t.scenario.Expect == nil:
		t.Notes = append(t.Notes, fmt.Sprintf("The golden expects a failure: the program ended with %s.", now))
	}
	return nil
}
