package suite

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/compare"
	"github.com/procwit/procwit/harness"
	"github.com/procwit/procwit/internal/fault"
)

// Unstable is the verdict when a side does not agree with itself.
const Unstable compare.Verdict = "unstable"

const versusRounds = 3

// A Duel is what came of running one scenario with two programs.
type Duel struct {
	*Test
	// Verdict is empty if Err is set.
	Verdict compare.Verdict
	Err     error
	// Sides are the old program's and the new one's.
	Sides [2]Side
	// Comparison is of the old side with the new. It is nil unless both are stable.
	Comparison *compare.Result
	Remarks
}

// A Side is one program's part in a [Duel].
type Side struct {
	Name    string // "old" or "new"
	Command []string
	// Run is its first run.
	Run  *harness.Result
	Runs int
	// Instability is how a later run failed to be the same as the first, or nil.
	Instability *compare.Result
	// Usage holds the medians of its runs.
	Usage
}

// Usage is what a run cost.
type Usage struct {
	Time, CPU time.Duration
	// Memory is the peak of the largest process, in bytes.
	Memory int64
}

// A contender is a side while it runs.
type contender struct {
	*Side
	options      harness.Options
	permit       *authority.Permit
	first, stray *recording
	usages       []Usage
}

// Versus runs each test with the old command and the new one, and gives the
// duels to report as they end. Runs take turns and never overlap, so that their
// times can be compared. It stops when ctx ends.
func (r *Runner) Versus(ctx context.Context, tests []*Test, commands [2][]string, options compare.Options, report func(*Duel)) {
	duels, contenders := make([]*Duel, len(tests)), make([][2]*contender, len(tests))
	for i, test := range tests {
		duels[i] = &Duel{Test: test, Sides: [2]Side{{Name: "old", Command: commands[0]}, {Name: "new", Command: commands[1]}}}
		contenders[i], duels[i].Err = r.enlist(duels[i])
	}
	rounds := cmp.Or(r.options.Repeat, versusRounds)
	for i, d := range duels {
		if d.Err == nil {
			d.Err = r.fight(ctx, d, contenders[i], rounds, options, func(round int) { r.options.Progress(2*(i*rounds+round), 2*rounds*len(duels)) })
		}
		if ctx.Err() != nil {
			return
		}
		report(d)
	}
}

func (r *Runner) enlist(d *Duel) (both [2]*contender, err error) {
	switch {
	case d.err != nil:
		return both, d.err
	case d.scenario.ProgramName() == "":
		return both, fault.New(fault.Input, "%s runs a shell string, so it must say which program to replace", d.Path).
			Cure("Add a key such as `program: mytool`.")
	case !repeatable(d.scenario):
		return both, fault.New(fault.Input, "%s writes a real folder, and would have to run more than once", d.Path).
			Cure("If every run starts from the same state, add `repeatable: true`. Otherwise use `copy` in place of `dir`.")
	}
	for i := range both {
		c := &contender{Side: &d.Sides[i], options: r.options.Harness}
		c.options.AnyExit, c.options.Bind = true, &harness.Binding{Name: d.scenario.ProgramName(), Argv: c.Command}
		if c.permit, err = r.authorize(d.Test, c.options); err != nil {
			return both, fmt.Errorf("--%s: %w", c.Name, err)
		}
		both[i] = c
	}
	return both, nil
}

func (r *Runner) fight(ctx context.Context, d *Duel, both [2]*contender, rounds int, options compare.Options, progress func(round int)) (err error) {
	defer claimFolders(d.scenario)()
	defer func() {
		for _, c := range both {
			c.first.close()
			c.stray.close()
		}
	}()
	for round := range rounds {
		for _, c := range both {
			if err := c.run(ctx, d.Test, options); err != nil {
				return err
			}
		}
		progress(round + 1)
	}
	for _, c := range both {
		c.Usage = medians(c.usages)
		if c.stray != nil && c.Instability.Verdict == compare.Different {
			d.Verdict = Unstable
			r.artifacts.keep(&d.Remarks, d.ID+"."+c.Name+".1", c.first)
			r.artifacts.keep(&d.Remarks, d.ID+"."+c.Name+".2", c.stray)
		}
	}
	if d.Verdict == Unstable {
		return nil
	}
	options.Names = [2]string{"old", "new"}
	if d.Comparison, err = compare.Captures(both[0].source(ctx, both[0].first), both[1].source(ctx, both[1].first), options); err != nil {
		return err
	}
	if d.judge(rounds); d.Verdict != compare.Same {
		for _, c := range both {
			r.artifacts.keep(&d.Remarks, d.ID+"."+c.Name, c.first)
		}
	}
	return nil
}

// run makes one more run, and holds it against the first.
func (c *contender) run(ctx context.Context, t *Test, options compare.Options) error {
	run, err := record(ctx, t.scenario, c.permit, c.options)
	if err != nil {
		return fmt.Errorf("--%s: %w", c.Name, err)
	}
	c.Runs, c.usages = c.Runs+1, append(c.usages, usageOf(run.Facts))
	if c.first == nil {
		if c.first, c.Run = run, run.Result; !run.BoundRan {
			return fault.New(fault.Input, "%s never ran %s, so --%s was not tried", t.Path, c.options.Bind.Name, c.Name).
				Cure("Have the scenario call it by that name through PATH, or name the program that it does call with `program`.")
		}
		return nil
	}
	if c.Instability == nil || c.Instability.Verdict != compare.Different {
		options.Names = [2]string{"first run", "later run"}
		var again *compare.Result
		if again, err = compare.Captures(c.source(ctx, c.first), c.source(ctx, run), options); err == nil && again.Verdict != compare.Same {
			c.Instability, c.stray, run = again, run, c.stray
		}
	}
	run.close()
	return err
}

// judge sets the verdict of two sides that were not seen to be unstable.
func (d *Duel) judge(rounds int) {
	d.Verdict = d.Comparison.Verdict
	before, after := d.Sides[0].Run, d.Sides[1].Run
	sameCheck := func(a, b capture.Failure) bool { return a.Line == b.Line && a.What == b.What }
	switch {
	case !slices.EqualFunc(before.Facts.Failures, after.Facts.Failures, sameCheck):
		d.Verdict = compare.Different
	case cutShort(before.Facts) && d.Verdict == compare.Same:
		d.Verdict = compare.Inconclusive
		d.Notes = append(d.Notes, "Neither side got to the end of the scenario, so the rest was not compared.")
	case d.Sides[0].Instability != nil || d.Sides[1].Instability != nil:
		d.Verdict = d.Verdict.And(compare.Inconclusive)
	}
	if rounds == 1 && d.Verdict == compare.Different {
		d.Notes = append(d.Notes, "Each side ran once, so a difference may be chance.")
	}
}

func usageOf(facts *capture.Facts) Usage {
	var u Usage
	for _, p := range facts.Processes {
		u.CPU, u.Memory = u.CPU+p.CPU, max(u.Memory, p.PeakMemory)
	}
	if u.Time = facts.Duration; len(facts.Processes) > 0 && facts.Processes[0].Exited {
		u.Time = facts.Processes[0].End - facts.Processes[0].Start
	}
	return u
}

func medians(usages []Usage) Usage {
	median := func(of func(Usage) int64) int64 {
		slices.SortFunc(usages, func(a, b Usage) int { return cmp.Compare(of(a), of(b)) })
		return of(usages[len(usages)/2])
	}
	return Usage{
		Time:   time.Duration(median(func(u Usage) int64 { return int64(u.Time) })),
		CPU:    time.Duration(median(func(u Usage) int64 { return int64(u.CPU) })),
		Memory: median(func(u Usage) int64 { return u.Memory }),
	}
}
