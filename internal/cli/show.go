package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/report"
)

func (a *app) showCommand() *cobra.Command {
	var screen, raw bool
	command := &cobra.Command{
		Use:   "show CAPTURE [--screen | --raw | --json]",
		Short: "Print what a capture holds",
		Long: `Print a summary of a capture: how it ended, its screen, processes, ports and file
changes, and any evidence that is missing. Also reads asciicast v2 and v3.`,
		Example: `  procwit show build.pwcap
  procwit show build.pwcap --json | jq '.processes[].argv'`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeCaptures,
		RunE: func(command *cobra.Command, args []string) error {
			switch {
			case a.json && (screen || raw):
				return usageError(command, errors.New("--json cannot go with --screen or --raw"))
			case raw:
				return a.showRaw(args[0])
			}
			return a.show(command.Context(), args[0], screen)
		},
	}
	command.Flags().BoolVar(&screen, "screen", false, "print the final screen as text")
	command.Flags().BoolVar(&raw, "raw", false, "print the output's exact bytes; a run on pipes has its stderr on stderr")
	command.MarkFlagsMutuallyExclusive("screen", "raw")
	return command
}

func (a *app) show(ctx context.Context, path string, onlyScreen bool) error {
	loader := report.NewLoader()
	integrity, err := a.replay(ctx, path, loader)
	if err != nil {
		return err
	}
	summary := loader.Summary(integrity)
	if a.json {
		return a.printJSON(summary)
	}
	if !onlyScreen {
		return report.Show(a.stdout, report.NewStyle(a.stdout), summary)
	}
	for _, row := range summary.Screen {
		if _, err := fmt.Fprintln(a.stdout, row); err != nil {
			return err
		}
	}
	a.warnIfIncomplete(path, integrity)
	return nil
}

func (a *app) showRaw(path string) error {
	integrity, err := capture.Replay(report.Source(path), capture.SinkFunc(func(_ time.Duration, event capture.Event) (err error) {
		switch output, ok := event.(capture.Output); {
		case !ok || output.Command != 0:
		case output.Stream == capture.Stderr:
			_, err = a.stderr.Write(output.Data)
		default:
			_, err = a.stdout.Write(output.Data)
		}
		return err
	}))
	if err == nil {
		a.warnIfIncomplete(path, integrity)
	}
	return err
}
