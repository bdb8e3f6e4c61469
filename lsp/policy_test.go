package lsp_test

import (
	"testing"
	"time"

	"github.com/procwit/procwit/lsp"
)

func TestHistory(t *testing.T) {
	const s = time.Second
	type crash struct {
		at, wait             time.Duration
		healthy, quarantined bool
	}
	for name, test := range map[string]struct {
		limits  lsp.Limits
		crashes []crash
	}{
		"waits double up to the cap": {
			lsp.Limits{BackoffBase: s, BackoffMax: 8 * s, MaxRestarts: 9, RestartWindow: time.Minute},
			[]crash{{at: 0, wait: s}, {at: s, wait: 2 * s}, {at: 3 * s, wait: 4 * s}, {at: 7 * s, wait: 8 * s}, {at: 15 * s, wait: 8 * s}, {at: 99 * s, wait: s}},
		},
		"base 0 never waits": {
			lsp.Limits{BackoffMax: 8 * s, MaxRestarts: 9, RestartWindow: time.Minute},
			[]crash{{}, {}, {}},
		},
		"quarantine lasts until the oldest crash ages out": {
			lsp.Limits{MaxRestarts: 3, RestartWindow: 30 * s},
			[]crash{{at: 0}, {at: 10 * s}, {at: 12 * s, wait: 18 * s, quarantined: true}, {at: 31 * s, wait: 9 * s, quarantined: true}, {at: 45 * s}},
		},
		"a slow row of failures is quarantined for one window": {
			lsp.Limits{MaxRestarts: 3, RestartWindow: 30 * s},
			[]crash{{at: 0}, {at: 40 * s}, {at: 80 * s, wait: 30 * s, quarantined: true}, {at: 150 * s}},
		},
		"a healthy spell ends the row": {
			lsp.Limits{MaxRestarts: 3, RestartWindow: 30 * s},
			[]crash{{at: 0}, {at: 40 * s}, {at: 80 * s, healthy: true}, {at: 120 * s}},
		},
	} {
		var now time.Time
		history := lsp.History{Limits: test.limits, Now: func() time.Time { return now }}
		for i, c := range test.crashes {
			if now = (time.Time{}).Add(c.at); c.healthy {
				history.Healthy()
			}
			if got := history.Crashed(); got != (lsp.Verdict{Wait: c.wait, Quarantined: c.quarantined}) {
				t.Errorf("%s: crash %d gives %+v, want %+v", name, i+1, got, c)
			}
		}
	}
}

func TestBackoffDoesNotOverflow(t *testing.T) {
	history := lsp.History{Limits: lsp.Limits{BackoffBase: time.Second, BackoffMax: time.Hour, MaxRestarts: 1000, RestartWindow: time.Hour}}
	for i, last := 0, time.Duration(0); i < 200; i++ {
		wait := history.Crashed().Wait
		if wait < last || wait > time.Hour {
			t.Fatalf("wait %d is %s, after %s", i+1, wait, last)
		}
		last = wait
	}
}
