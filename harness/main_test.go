package harness_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/harness"
	"github.com/procwit/procwit/internal/keeper"
	"github.com/procwit/procwit/internal/report"
	"github.com/procwit/procwit/internal/testkit"
	"github.com/procwit/procwit/scenarios"
)

// A trial runs scenarios from a folder of its own.
type trial struct {
	t       *testing.T
	dir     string
	options harness.Options
	allow   []string
}

// portable says that this build, or this machine, can neither confine nor trace.
func portable() bool { return len(keeper.Confinements(authority.Private)) == 0 }

func newTrial(t *testing.T) *trial {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	r := &trial{t: t, dir: dir, options: harness.Options{Environ: os.Environ()}}
	if portable() {
		r.allow = []string{"unconfined"}
	}
	return r
}

// parallel is newTrial for a test that runs beside others.
func parallel(t *testing.T) *trial {
	t.Helper()
	t.Parallel()
	return newTrial(t)
}

// needKernel is for tests of what only Linux's own back end does.
func needKernel(t *testing.T) {
	t.Helper()
	if portableBuild {
		t.Skip("the portable back end neither traces nor confines")
	}
	if portable() {
		testkit.Lacking(t, "needs Landlock")
	}
}

// inBothModes runs test under each kind of confinement.
func inBothModes(t *testing.T, test func(t *testing.T, r *trial)) {
	t.Helper()
	needKernel(t)
	for _, mode := range []capture.Confinement{capture.ConfinementIsolated, capture.ConfinementGuarded} {
		t.Run(string(mode), func(t *testing.T) {
			r := newTrial(t)
			r.options.Confinement = mode
			if _, err := r.try(`run: ["true"]`); err != nil {
				testkit.Lacking(t, err.Error())
			}
			test(t, r)
		})
	}
}

// in returns the same trial for a subtest.
func (r *trial) in(t *testing.T) *trial {
	sub := *r
	sub.t = t
	return &sub
}

func (r *trial) write(name, content string) string {
	r.t.Helper()
	return testkit.WriteFile(r.t, r.dir, name, content)
}

func (r *trial) setenv(entries ...string) {
	r.options.Environ = slices.Concat(entries, r.options.Environ)
}

// An outcome is a result, with its capture.
type outcome struct {
	*harness.Result
	t    *testing.T
	path string
}

func (r *trial) permit(source string) (*scenarios.Scenario, *authority.Permit, error) {
	s, err := scenarios.Parse(filepath.Join(r.dir, "test.procwit.yaml"), []byte(source))
	if err != nil {
		r.t.Fatal(err)
	}
	request, err := harness.Request(s, r.options)
	if err != nil {
		return nil, nil, err
	}
	permit, err := r.authority().Authorize(request)
	return s, permit, err
}

func (r *trial) authority() *authority.Authority {
	state := r.t.TempDir()
	permits, err := authority.Open(authority.Options{Allow: r.allow, ConfigDir: state, StateDir: state})
	if err != nil {
		r.t.Fatal(err)
	}
	return permits
}

func (r *trial) try(source string) (outcome, error) { return r.tryUntil(r.t.Context(), source) }

func (r *trial) tryUntil(ctx context.Context, source string) (outcome, error) {
	o := outcome{t: r.t, path: filepath.Join(r.t.TempDir(), "run.pwcap")}
	s, permit, err := r.permit(source)
	if err == nil {
		options := r.options
		options.Capture = o.path
		o.Result, err = harness.Run(ctx, s, permit, options)
	}
	return o, err
}

func (r *trial) run(source string) outcome {
	r.t.Helper()
	o, err := r.try(source)
	if err != nil {
		r.t.Fatal(err)
	}
	return o
}

func (r *trial) pass(source string) outcome {
	r.t.Helper()
	o := r.run(source)
	if !o.Passed() {
		r.t.Fatalf("the scenario failed:\n%s", o.report())
	}
	return o
}

// fail runs a scenario that must fail, with each of reasons in its report.
func (r *trial) fail(source string, reasons ...string) outcome {
	r.t.Helper()
	o := r.run(source)
	if o.Passed() {
		r.t.Fatalf("the scenario passed:\n%s", strings.Join(o.Screen, "\n"))
	}
	testkit.Contains(r.t, o.report(), reasons...)
	return o
}

func (o outcome) report() string {
	var text strings.Builder
	report.Failures(&text, report.Style{}, "test", o.Facts, o.Screen)
	return text.String()
}

// stored returns the capture's output, and all of its events as text.
func stored(t *testing.T, path string) (output []byte, everything string) {
	t.Helper()
	var lines []byte
	integrity, err := capture.Replay(capture.File(path), capture.SinkFunc(func(at time.Duration, event capture.Event) (err error) {
		if e, ok := event.(capture.Output); ok && e.Command == 0 {
			output = append(output, e.Data...)
		}
		lines, err = capture.AppendLine(lines, at, event)
		return err
	}))
	if err != nil || !integrity.Complete {
		t.Fatalf("the capture is not whole: %v %s", err, integrity.Problem)
	}
	return output, string(lines)
}

func (o outcome) output() string {
	o.t.Helper()
	output, _ := stored(o.t, o.path)
	return string(bytes.ReplaceAll(output, []byte("\r\n"), []byte("\n")))
}

func (o outcome) count(program string) (n int) {
	for _, p := range o.Facts.Processes {
		if len(p.Programs) > 0 && filepath.Base(p.Argv[0]) == program {
			n++
		}
	}
	return n
}

// python returns the start of a scenario that runs a script, which follows as
// the scenario's last key. The system's own Python is quicker than a version manager's.
func python(t *testing.T, keys, script string) string {
	t.Helper()
	return fmt.Sprintf("run: [%s, main.py]\n%s\nfiles:\n  main.py: |\n    %s\n",
		systemPython(t), keys, strings.ReplaceAll(strings.TrimSpace(script), "\n", "\n    "))
}

func systemPython(t *testing.T) string {
	t.Helper()
	if _, err := os.Stat("/usr/bin/python3"); err == nil {
		return "/usr/bin/python3"
	}
	return testkit.Need(t, "python3")
}

func summarize(t *testing.T, path string) *report.Summary {
	t.Helper()
	summary, err := report.Load(capture.File(path))
	if err != nil {
		t.Fatal(err)
	}
	return summary
}
