package cli

import (
	"github.com/spf13/cobra"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/report"
)

func (a *app) evidenceCommands() []*cobra.Command {
	return []*cobra.Command{a.showCommand(), a.verifyCommand()}
}

// replay gives sink the capture or asciicast at path, with progress if that takes a while.
func (a *app) replay(path string, sink capture.Sink) (capture.Integrity, error) {
	progress := report.NewProgress(a.stderr)
	defer progress.Finish()
	return capture.Replay(report.ProgressSource(path, progress), sink)
}

// warnIfIncomplete is for results that have no place of their own to say so.
func (a *app) warnIfIncomplete(path string, integrity capture.Integrity) {
	if !integrity.Complete {
		_, _ = a.stderr.WriteString("procwit: " + report.Safe(path+" is incomplete: "+integrity.Problem) + "\n")
	}
}

func completeCaptures(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return []cobra.Completion{"pwcap", "cast"}, cobra.ShellCompDirectiveFilterFileExt
}
