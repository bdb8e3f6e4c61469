package cli

import (
	"bytes"
	"cmp"
	"context"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/report"
	"github.com/procwit/procwit/internal/suite"
)

type versusFlags struct {
	suiteFlags
	comparison comparisonFlags
	commands   [2][]string
	processes  bool
}

func (a *app) versusCommand() *cobra.Command {
	var flags versusFlags
	command := &cobra.Command{
		Use:   "versus SCENARIO... --old COMMAND --new COMMAND",
		Short: "Say whether a new program behaves like an old one",
		Long: `Run each scenario with two commands in turn, each on PATH under the name of the
scenario's program. First see that each side agrees with itself, then compare the
two, and report their time and memory. A folder stands for the scenarios in it.

Exits with 0 if they are the same, 1 if different, and 3 if a side is unstable
or evidence is missing.`,
		Example: `  procwit versus examples/versus --old gawk --new mawk
  procwit versus list.procwit.yaml --old ls --new 'busybox ls'`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeScenarioFiles,
		RunE:              func(command *cobra.Command, paths []string) error { return a.versus(command.Context(), &flags, paths) },
	}
	for i, side := range []string{"old", "new"} {
		command.Flags().Func(side, "the "+side+" program's `COMMAND`, which may have arguments", func(text string) (err error) {
			if flags.commands[i], err = shellquote.Split(text); err == nil && len(flags.commands[i]) == 0 {
				return fault.New(fault.Usage, "it is empty")
			}
			return err
		})
		_ = command.MarkFlagRequired(side)
	}
	flags.add(command, "run each side `N` times (default 3)")
	flags.comparison.add(command)
	command.Flags().BoolVar(&flags.processes, "processes", false, "also compare the processes that the two start")
	return command
}

func (a *app) versus(ctx context.Context, flags *versusFlags, paths []string) error {
	options := flags.comparison.options()
	if !flags.processes {
		options.Ignore = append(options.Ignore, capture.DimensionProcesses)
	}
	if err := options.Check(); err != nil {
		return err
	}
	progress := report.NewProgress(a.stderr)
	found, runner, err := a.openSuite(&flags.suiteFlags, paths, progress)
	if err != nil {
		return err
	}
	ctx, stop := interruptible(ctx)
	defer stop()
	var all report.Duels
	var firstErr error
	// The error of a lone scenario is the command's own.
	alone := len(found.Tests) == 1
	runner.Versus(ctx, found.Tests, flags.commands, options, func(d *suite.Duel) {
		all.Add(d)
		if firstErr = cmp.Or(firstErr, d.Err); d.Err == nil || !alone {
			a.printAbove(progress, func(out *bytes.Buffer, style report.Style) { report.Duel(out, style, d) })
		}
	})
	progress.Finish()
	if err := context.Cause(ctx); err != nil || alone && firstErr != nil {
		return cmp.Or(err, firstErr)
	}
	if a.json {
		err = a.printJSON(all)
	} else {
		all.Summary(a.stdout, report.NewStyle(a.stdout))
	}
	if err == nil && all.Verdict == report.NoVerdict {
		return exitCodeFor(fault.Describe(firstErr).Category)
	}
	return verdictError(all.Verdict, err)
}
