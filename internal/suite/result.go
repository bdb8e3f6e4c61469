package suite

import (
	"time"

	"github.com/procwit/procwit/compare"
	"github.com/procwit/procwit/harness"
)

// A Status is how a test ended.
type Status string

// The statuses.
const (
	Passed       Status = "passed"
	Updated      Status = "updated" // its golden was written
	Failed       Status = "failed"
	Flaky        Status = "flaky"        // some runs failed and some did not, or runs disagreed under Update
	Inconclusive Status = "inconclusive" // nothing was seen to be wrong, but evidence is missing
	Broken       Status = "error"        // it did not load, was refused, or could not be run
	Skipped      Status = "skipped"      // the suite was interrupted first
)

// OK says whether the status lets a suite pass.
func (s Status) OK() bool { return s == Passed || s == Updated }

// A Result is what came of a test. Of several runs it describes the first that went wrong.
type Result struct {
	*Test
	Status Status
	// Duration is the time of all its runs together.
	Duration time.Duration
	// Runs counts its runs, and BadRuns those that did not pass.
	Runs, BadRuns int
	// Golden is the path of its golden, if it needs one.
	Golden string

	// Err says why the test could not be judged.
	Err error
	// Run is the run that went wrong.
	Run *harness.Result
	// Comparison is how that run differs from the golden or, if Unstable is set,
	// from an earlier run.
	Comparison *compare.Result
	Unstable   bool
	Remarks
}

// statusOf judges one run, and its comparison if it had one.
func statusOf(run *harness.Result, comparison *compare.Result) Status {
	switch {
	case !run.Passed() && !run.Inconclusive(), comparison != nil && comparison.Verdict == compare.Different:
		return Failed
	case !run.Passed(), comparison != nil && comparison.Verdict == compare.Inconclusive:
		return Inconclusive
	}
	return Passed
}
