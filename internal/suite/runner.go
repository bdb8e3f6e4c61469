package suite

import (
	"cmp"
	"context"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/harness"
)

// Options say how a [Runner] works. Only Authorize is required.
type Options struct {
	// Authorize makes each scenario's permit.
	Authorize func(authority.Request) (*authority.Permit, error)
	// Harness gives each run its back ends and its caller's environment.
	Harness harness.Options
	// Update writes goldens in place of checking them.
	Update bool
	// Repeat is how often each scenario runs. The default is once; under Update
	// it is at least twice; and for [Runner.Versus] three times on each side.
	Repeat int
	// Jobs is how many runs go on at once. The default is three for each core,
	// since a run spends much of its time waiting.
	Jobs int
	// Artifacts is the folder for the captures that are kept. The default is a
	// new temporary folder, which is made only if it is needed.
	Artifacts string
	// Progress is told how many runs are over. Calls never overlap.
	Progress func(done, total int)
}

// A Runner runs tests. It is safe for concurrent use.
type Runner struct {
	options   Options
	artifacts artifacts
}

// NewRunner returns a runner.
func NewRunner(options Options) *Runner {
	if options.Progress == nil {
		options.Progress = func(int, int) {}
	}
	return &Runner{options: options, artifacts: artifacts{dir: options.Artifacts, taken: map[string]bool{}}}
}

// inParallel begins work for 0 to count-1 in order, at most jobs at a time.
func inParallel(count, jobs int, work func(i int)) {
	var group errgroup.Group
	group.SetLimit(cmp.Or(jobs, 3*runtime.GOMAXPROCS(0)))
	for i := range count {
		group.Go(func() error { work(i); return nil })
	}
	_ = group.Wait()
}

func (r *Runner) authorize(t *Test, options harness.Options) (*authority.Permit, error) {
	if t.err != nil {
		return nil, t.err
	}
	request, err := harness.Request(t.scenario, options)
	if err != nil {
		return nil, err
	}
	return r.options.Authorize(request)
}

// Test runs tests in parallel, and returns a result for each. It also gives the
// results to report as they come, in the order of tests. Once ctx has ended,
// tests that are not over are [Skipped].
func (r *Runner) Test(ctx context.Context, tests []*Test, report func(*Result)) []*Result {
	// Every question about permissions is asked before anything runs.
	trials := make([]*trial, len(tests))
	inParallel(len(tests), 0, func(i int) { trials[i] = r.newTrial(ctx, tests[i]) })
	var jobs []*trial // a trial comes once for each of its rounds
	results := make([]*Result, len(tests))
	for i, t := range trials {
		results[i] = &t.Result
		for range t.left {
			jobs = append(jobs, t)
		}
	}
	var mu sync.Mutex
	done, reported := 0, 0
	r.options.Progress(0, len(jobs))
	inParallel(len(jobs), r.options.Jobs, func(i int) {
		jobs[i].round(ctx)
		mu.Lock()
		defer mu.Unlock()
		if jobs[i].left--; jobs[i].left == 0 {
			jobs[i].conclude()
		}
		for ; reported < len(trials) && trials[reported].left == 0; reported++ {
			report(results[reported])
		}
		if done++; ctx.Err() == nil {
			r.options.Progress(done, len(jobs))
		}
	})
	return results
}
