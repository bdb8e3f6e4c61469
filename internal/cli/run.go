package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/harness"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/report"
	"github.com/procwit/procwit/internal/suite"
	"github.com/procwit/procwit/scenarios"
)

func (a *app) runCommands() []*cobra.Command {
	return []*cobra.Command{a.recordCommand(), a.runCommand(), a.doctorCommand()}
}

func (a *app) runCommand() *cobra.Command {
	var options harness.Options
	command := &cobra.Command{
		Use:   "run SCENARIO",
		Short: "Run one scenario, judge it, and write its capture",
		Long: `Run one scenario in a fresh workspace, judge its steps and expectations, and write
its capture whether it passed or not.`,
		Example:           "  procwit run examples/python-repl.procwit.yaml -o repl.pwcap",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeScenarioFiles,
	}
	addOutputFlag(command, &options)
	addBackendFlags(command, &options)
	allow := addAllowFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		s, err := scenarios.Load(args[0])
		if err == nil {
			err = suite.AdoptGoldenExit(s)
		}
		if err != nil {
			return err
		}
		request, err := harness.Request(s, options)
		if err != nil {
			return err
		}
		permits, err := a.openAuthority(*allow)
		if err != nil {
			return err
		}
		permit, err := permits.Authorize(request)
		if err != nil {
			return err
		}
		if options.Capture == "" {
			options.Capture = newCaptureName(s.Name)
		}
		ctx, stop := interruptible(command.Context())
		defer stop()
		result, err := harness.Run(ctx, s, permit, options)
		if err != nil {
			if ctx.Err() != nil && !a.json {
				a.noteCapture(options.Capture, "incomplete capture")
			}
			return err
		}
		return a.printRun(s, options.Capture, result)
	}
	return command
}

func (a *app) printRun(s *scenarios.Scenario, path string, result *harness.Result) error {
	style, facts := report.NewStyle(a.stdout), result.Facts
	verdict, paint, code := result.Verdict(), style.Red, error(exitFailed)
	if result.Passed() {
		paint, code = style.Green, nil
	} else if result.Inconclusive() {
		paint, code = style.Yellow, exitInconclusive
	}
	if a.json {
		if err := a.printJSON(newRunReport(verdict, path, result)); err != nil {
			return err
		}
		return code
	}
	var out strings.Builder
	if code != nil {
		report.Failures(&out, style, s.Path, facts, result.Screen)
	} else {
		report.Failures(&out, style, s.Path, facts, nil)
	}
	fmt.Fprintf(&out, "%s %s %s\ncapture: %s\n", paint(verdict), report.Safe(facts.Header.Name), style.Dim("("+report.Duration(facts.Duration)+")"), report.Safe(path))
	if _, err := a.stdout.WriteString(out.String()); err != nil {
		return err
	}
	return code
}

// A runReport is what `run --json` and `record --json` print.
type runReport struct {
	Verdict           string              `json:"verdict,omitempty"`
	Capture           string              `json:"capture"`
	ID                string              `json:"id"`
	Exit              *capture.Status     `json:"exit"`
	Duration          report.Milliseconds `json:"duration_ms"`
	Screen            []string            `json:"screen"`
	Failures          []capture.Failure   `json:"failures"`
	Notices           []capture.Notice    `json:"notices"`
	CleanupIncomplete []string            `json:"cleanup_incomplete"`
}

func newRunReport(verdict, path string, result *harness.Result) runReport {
	facts := result.Facts
	r := runReport{
		Verdict: verdict, Capture: path, ID: result.ID, Duration: report.InMilliseconds(facts.Duration), Screen: report.TrimRows(result.Screen),
		Failures: append([]capture.Failure{}, facts.Failures...), Notices: append([]capture.Notice{}, facts.Notices...),
		CleanupIncomplete: append([]string{}, facts.CleanupIncomplete...),
	}
	if facts.Ended != nil {
		r.Exit = &facts.Ended.Status
	}
	return r
}

func (a *app) noteCapture(path, what string) {
	if _, err := os.Stat(path); err == nil {
		fmt.Fprintf(a.stderr, "procwit: %s: %s\n", what, report.Safe(path))
	}
}

// newCaptureName returns the name of a file that does not exist, in the current folder.
func newCaptureName(title string) string {
	const longest = 40
	words := strings.FieldsFunc(filepath.Base(title), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	stem := []rune(strings.Join(words, "-"))
	// The PID keeps apart two runs that start in the same second.
	return strings.TrimPrefix(string(stem[:min(len(stem), longest)])+time.Now().Format("-20060102-150405-"), "-") + strconv.Itoa(os.Getpid()) + ".pwcap"
}

func addOutputFlag(command *cobra.Command, options *harness.Options) {
	command.Flags().StringVarP(&options.Capture, "output", "o", "", "write the capture to `FILE` (default: a new name, which is printed)")
}

// addBackendFlags adds --tracing and --confinement.
func addBackendFlags(command *cobra.Command, options *harness.Options) {
	addTracingFlag(command, options)
	addChoiceFlag(command, "confinement", "confine by `MODE`: isolated, guarded or none (default: the strongest that works)",
		&options.Confinement, capture.ConfinementIsolated, capture.ConfinementGuarded, capture.ConfinementNone)
}

func addTracingFlag(command *cobra.Command, options *harness.Options) {
	addChoiceFlag(command, "tracing", "observe processes by `MODE`: events or sampled (default: the best that works)",
		&options.Tracing, capture.TracingEvents, capture.TracingSampled)
}

func addChoiceFlag[T ~string](command *cobra.Command, name, usage string, value *T, choices ...T) {
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = string(choice)
	}
	command.Flags().Func(name, usage, func(text string) error {
		if *value = T(text); !slices.Contains(choices, *value) {
			return fault.New(fault.Usage, "it must be %s", strings.Join(words, " or "))
		}
		return nil
	})
	_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}

func completeScenarioFiles(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return []cobra.Completion{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt
}
