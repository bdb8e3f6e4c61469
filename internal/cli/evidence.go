package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/report"
)

func (a *app) evidenceCommands() []*cobra.Command {
	return []*cobra.Command{a.showCommand(), a.verifyCommand(), a.exportCommand(), a.redactCommand()}
}

// replay gives sink the capture or asciicast at path, with progress if that takes a while.
func (a *app) replay(ctx context.Context, path string, sink capture.Sink) (capture.Integrity, error) {
	progress := report.NewProgress(a.stderr)
	defer progress.Finish()
	return capture.Replay(report.Until(ctx, report.ProgressSource(path, progress)), sink)
}

func checkNotAnInput(output string, inputs ...string) error {
	target, _ := os.Stat(output) // nil, and so the same as no file, if there is none
	for _, input := range inputs {
		if source, err := os.Stat(input); err == nil && os.SameFile(source, target) {
			return fault.New(fault.Usage, "cannot write %s: it is the file being read", output).Cure("Name another file with -o.")
		}
	}
	return nil
}

// warnIfIncomplete is for results that have no place of their own to say so.
func (a *app) warnIfIncomplete(path string, integrity capture.Integrity) {
	if !integrity.Complete {
		_, _ = a.stderr.WriteString("procwit: " + report.Safe(path+" is "+report.Flaw(integrity.Altered)+": "+integrity.Problem) + "\n")
	}
}

func completeCaptures(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return []cobra.Completion{"pwcap", "cast"}, cobra.ShellCompDirectiveFilterFileExt
}
