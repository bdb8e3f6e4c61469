package report

import (
	"time"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/compare"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/suite"
)

// Tests is a suite's results, in the shape that `test --json` prints.
type Tests struct {
	OK         bool                 `json:"ok"`
	Counts     map[suite.Status]int `json:"counts"`
	Duration   Milliseconds         `json:"duration_ms"`
	Tests      []testJSON           `json:"tests"`
	Stale      []string             `json:"stale_goldens"`
	Unreadable []string             `json:"unreadable,omitempty"`
}

type testJSON struct {
	scenarioJSON
	Status     suite.Status      `json:"status"`
	Duration   Milliseconds      `json:"duration_ms"`
	Runs       int               `json:"runs"`
	BadRuns    int               `json:"bad_runs"`
	Golden     string            `json:"golden,omitempty"`
	Failures   []capture.Failure `json:"failures,omitempty"`
	Notices    []capture.Notice  `json:"notices,omitempty"`
	Cleanup    []string          `json:"cleanup_incomplete,omitempty"`
	Screen     []string          `json:"screen,omitempty"`
	Comparison *compare.Result   `json:"comparison,omitempty"`
}

// scenarioJSON is what `test` and `versus` both say of a scenario.
type scenarioJSON struct {
	Path     string             `json:"path"`
	Name     string             `json:"name"`
	Error    *fault.Description `json:"error,omitempty"`
	Notes    []string           `json:"notes,omitempty"`
	Captures []string           `json:"captures,omitempty"`
}

func newScenarioJSON(t *suite.Test, err error, remarks suite.Remarks) scenarioJSON {
	s := scenarioJSON{Path: t.Path, Name: t.Name(), Notes: remarks.Notes, Captures: remarks.Captures}
	if err != nil {
		s.Error = new(fault.Describe(err))
	}
	return s
}

// NewTests gathers a suite's results.
func NewTests(s *suite.Suite, results []*suite.Result, took time.Duration) Tests {
	all := Tests{OK: true, Counts: countStatuses(results), Duration: InMilliseconds(took), Tests: []testJSON{}, Stale: list(s.Stale), Unreadable: s.Unreadable}
	for _, r := range results {
		t := testJSON{
			scenarioJSON: newScenarioJSON(r.Test, r.Err, r.Remarks), Status: r.Status, Duration: InMilliseconds(r.Duration),
			Runs: r.Runs, BadRuns: r.BadRuns, Golden: r.Golden, Comparison: r.Comparison,
		}
		if r.Run != nil {
			t.Failures, t.Notices, t.Cleanup, t.Screen = r.Run.Facts.Failures, r.Run.Facts.Notices, r.Run.Facts.CleanupIncomplete, TrimRows(r.Run.Screen)
		}
		all.OK, all.Tests = all.OK && r.Status.OK(), append(all.Tests, t)
	}
	return all
}
