package cli

import (
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/compare"
	"github.com/procwit/procwit/internal/report"
	"github.com/procwit/procwit/normalize"
)

func (a *app) compareCommands() []*cobra.Command {
	return []*cobra.Command{a.testCommand(), a.compareCommand(), a.versusCommand()}
}

func (a *app) compareCommand() *cobra.Command {
	var flags comparisonFlags
	command := &cobra.Command{
		Use:   "compare A B",
		Short: "Say whether two captures show the same behaviour",
		Long: `Compare two captures: exit status, output, screens, input, files, processes,
ports, calls and leaks. Each run's own PIDs, ports and folders match the other's.

Exits with 0 if they are the same, 1 if different, and 3 if evidence is missing.`,
		Example: `  procwit compare before.pwcap after.pwcap
  procwit compare a.pwcap b.pwcap --ignore processes --normalize timestamps`,
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: completeCaptures,
		RunE: func(command *cobra.Command, args []string) error {
			ctx, stop := interruptible(command.Context())
			defer stop()
			options, progress := flags.options(), report.NewProgress(a.stderr)
			options.Names = [2]string(args)
			result, err := compare.Captures(report.Until(ctx, report.ProgressSource(args[0], progress)), report.Until(ctx, report.Source(args[1])), options)
			if progress.Finish(); err != nil {
				return err
			}
			if a.json {
				err = a.printJSON(result)
			} else {
				report.Comparison(a.stdout, report.NewStyle(a.stdout), result, options.Names)
			}
			return verdictError(result.Verdict, err)
		},
	}
	flags.add(command)
	return command
}

// verdictError returns err, or else the exit code of a verdict.
func verdictError(verdict compare.Verdict, err error) error {
	switch {
	case err != nil || verdict == compare.Same:
		return err
	case verdict == compare.Different:
		return exitFailed
	}
	return exitInconclusive
}

type comparisonFlags struct{ ignore, normalize []string }

func (f *comparisonFlags) add(command *cobra.Command) {
	var dimensions []string
	for _, dimension := range capture.Dimensions() {
		dimensions = append(dimensions, string(dimension))
	}
	command.Flags().StringSliceVar(&f.ignore, "ignore", nil, "leave out a `DIMENSION`: "+strings.Join(dimensions, ", "))
	command.Flags().StringArrayVar(&f.normalize, "normalize", nil,
		"let values of one form match, by a `RULE`: "+strings.Join(normalize.RuleNames(), ", ")+", or a regular expression")
	_ = command.RegisterFlagCompletionFunc("ignore", cobra.FixedCompletions(dimensions, cobra.ShellCompDirectiveNoFileComp))
	_ = command.RegisterFlagCompletionFunc("normalize", cobra.FixedCompletions(normalize.RuleNames(), cobra.ShellCompDirectiveNoFileComp))
}

func (f *comparisonFlags) options() compare.Options {
	var options compare.Options
	for _, name := range f.ignore {
		options.Ignore = append(options.Ignore, capture.Dimension(strings.TrimSpace(name)))
	}
	for _, list := range f.normalize {
		options.Rules = append(options.Rules, parseRules(list)...)
	}
	return options
}

// parseRules reads names up to the first item that is not a plain word. The
// rest, commas and all, is a regular expression.
func parseRules(list string) (rules []capture.Rule) {
	for list != "" {
		item, rest, _ := strings.Cut(list, ",")
		if item = strings.TrimSpace(item); item == "" || slices.ContainsFunc([]rune(item), func(r rune) bool { return !unicode.IsLetter(r) }) {
			return append(rules, capture.Rule{Match: list})
		}
		rules, list = append(rules, capture.Rule{Name: item}), rest
	}
	return rules
}
