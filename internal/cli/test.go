package cli

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/report"
	"github.com/procwit/procwit/internal/suite"
)

const (
	mostRepeats = 100_000
	mostJobs    = 1024
)

// suiteFlags are those that `test` and `versus` share.
type suiteFlags struct {
	options suite.Options
	allow   *[]string
	only    *regexp.Regexp
}

func (f *suiteFlags) add(command *cobra.Command, repeatUsage string) {
	addCountFlag(command, "repeat", "", repeatUsage, &f.options.Repeat, mostRepeats)
	command.Flags().Func("run", "run only the scenarios whose name or path matches `REGEX`", func(text string) (err error) {
		f.only, err = regexp.Compile(text)
		return err
	})
	command.Flags().StringVar(&f.options.Artifacts, "artifacts", "", "keep the captures of failures in `DIR` (default: a new temporary folder)")
	_ = command.MarkFlagDirname("artifacts")
	addBackendFlags(command, &f.options.Harness)
	f.allow = addAllowFlag(command)
}

func addCountFlag(command *cobra.Command, name, short, usage string, value *int, most int) {
	command.Flags().FuncP(name, short, usage, func(text string) (err error) {
		if *value, err = strconv.Atoi(text); err != nil || *value < 1 || *value > most {
			return fault.New(fault.Usage, "it must be a number from 1 to %d", most)
		}
		return nil
	})
}

// openSuite finds the scenarios, and returns a runner that shows its progress.
func (a *app) openSuite(f *suiteFlags, paths []string, progress *report.Progress) (*suite.Suite, *suite.Runner, error) {
	found, err := suite.Find(paths...)
	if err == nil && f.only != nil {
		err = found.Select(f.only)
	}
	if err != nil {
		return nil, nil, err
	}
	if info, err := os.Stat(f.options.Artifacts); err == nil && !info.IsDir() {
		return nil, nil, fault.New(fault.Usage, "--artifacts names %s, which is not a folder", f.options.Artifacts).Cure("Name a folder. It is made if it is missing.")
	}
	permits, err := a.openAuthority(*f.allow)
	if err != nil {
		return nil, nil, err
	}
	f.options.Authorize = permits.Authorize
	f.options.Progress = func(done, total int) {
		if total > 1 {
			progress.Update(int64(done), fmt.Sprintf("%d of %d done", done, total))
		}
	}
	return found, suite.NewRunner(f.options), nil
}

// printAbove writes one piece of a report at once, clear of the progress line.
func (a *app) printAbove(progress *report.Progress, write func(*bytes.Buffer, report.Style)) {
	if !a.json {
		var out bytes.Buffer
		write(&out, report.NewStyle(a.stdout))
		progress.Interrupt(func() { _, _ = out.WriteTo(a.stdout) })
	}
}

type testFlags struct {
	suiteFlags
	junit         string
	shard, shards int
}

func (a *app) testCommand() *cobra.Command {
	var flags testFlags
	command := &cobra.Command{
		Use:   "test [PATH...]",
		Short: "Run every scenario against its expectations and its golden",
		Long: `Run the scenarios that PATH names, and every *.procwit.yaml below the folders that
it names, in parallel. The default is the current folder. A scenario without
` + "`expect`" + ` is judged against NAME.golden, which --update writes.`,
		Example: `  procwit test examples
  procwit test --update --run wizard
  procwit test --repeat 100 tests/login.procwit.yaml
  procwit test --shard 2/4 --junit report.xml --artifacts captures`,
		ValidArgsFunction: completeScenarioFiles,
		RunE: func(command *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				paths = []string{"."}
			}
			return a.test(command.Context(), &flags, paths)
		},
	}
	flags.add(command, "run each scenario `N` times, to find flakes")
	addCountFlag(command, "jobs", "j", "make `N` runs at a time (default: three for each core)", &flags.options.Jobs, mostJobs)
	command.Flags().BoolVarP(&flags.options.Update, "update", "u", false, "write each golden from two runs that agree")
	command.Flags().StringVar(&flags.junit, "junit", "", "also write the results to `FILE` as JUnit XML")
	command.Flags().Func("shard", "run only part `I/N` of the scenarios, counted from 1", func(text string) error {
		number, count, _ := strings.Cut(text, "/")
		flags.shard, _ = strconv.Atoi(number)
		if flags.shards, _ = strconv.Atoi(count); flags.shard < 1 || flags.shard > flags.shards {
			return fault.New(fault.Usage, "it must be I/N with I from 1 to N, such as 2/4")
		}
		return nil
	})
	return command
}

func (a *app) test(ctx context.Context, flags *testFlags, paths []string) error {
	started, progress, title := time.Now(), report.NewProgress(a.stderr), "procwit"
	found, runner, err := a.openSuite(&flags.suiteFlags, paths, progress)
	if err != nil {
		return err
	}
	if flags.shards > 0 {
		found.Shard(flags.shard, flags.shards)
		title += fmt.Sprintf(" %d/%d", flags.shard, flags.shards)
	}
	if err := checkJUnit(flags.junit); err != nil {
		return err
	}
	ctx, stop := interruptible(ctx)
	defer stop()
	results := runner.Test(ctx, found.Tests, func(result *suite.Result) {
		a.printAbove(progress, func(out *bytes.Buffer, style report.Style) { report.Test(out, style, result) })
	})
	progress.Finish()
	took := time.Since(started)
	a.printAbove(nil, func(out *bytes.Buffer, style report.Style) { report.TestSummary(out, style, found, results, took) })
	if flags.junit != "" {
		text, err := report.JUnit(title, results, started, took)
		if err == nil {
			err = writeJUnit(flags.junit, text)
		}
		if err != nil {
			return err
		}
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if a.json {
		if err := a.printJSON(report.NewTests(found, results, took)); err != nil {
			return err
		}
	}
	return exitOfTests(results)
}

// exitOfTests puts a failure before all else. A scenario that is wrong in itself fails.
func exitOfTests(results []*suite.Result) error {
	var worst exitCode
	for _, r := range results {
		code := exitFailed
		switch {
		case r.Status.OK():
			continue
		case r.Status == suite.Inconclusive:
			code = exitInconclusive
		case r.Status == suite.Broken:
			code = exitCodeFor(fault.Describe(r.Err).Category)
		}
		if code <= exitUsage {
			return exitFailed
		}
		worst = max(worst, code)
	}
	if worst == 0 {
		return nil
	}
	return worst
}
