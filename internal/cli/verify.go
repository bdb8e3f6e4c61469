package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/report"
)

// A verification is what verify found out about one file.
type verification struct {
	Path string `json:"path"`
	capture.Integrity
	Error *fault.Description `json:"error,omitempty"`
}

func (a *app) verifyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "verify CAPTURE...",
		Short: "Check that captures are whole and unchanged",
		Long: `Check each capture against the digest that seals it.

Exits 0 if all are whole, 1 if one is torn, altered or from a run that was cut
short, and 2 if one is not a capture.`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeCaptures,
		RunE:              func(command *cobra.Command, paths []string) error { return a.verify(command.Context(), paths) },
	}
}

func (a *app) verify(ctx context.Context, paths []string) error {
	var results []verification
	var worst exitCode
	for _, path := range paths {
		result := verification{Path: path}
		var err error
		result.Integrity, err = a.integrity(ctx, path)
		switch {
		case err != nil && len(paths) == 1:
			return err
		case err != nil:
			result.Error, worst = new(fault.Describe(err)), exitUsage
		case !result.Complete:
			worst = max(worst, exitFailed)
		}
		results = append(results, result)
		if err := a.printVerification(result); err != nil {
			return err
		}
	}
	if a.json {
		if err := a.printJSON(struct {
			Whole    bool           `json:"whole"`
			Captures []verification `json:"captures"`
		}{worst == 0, results}); err != nil {
			return err
		}
	}
	if worst != 0 {
		return worst
	}
	return nil
}

func (a *app) integrity(ctx context.Context, path string) (capture.Integrity, error) {
	var mode capture.Mode
	integrity, err := a.replay(ctx, path, capture.SinkFunc(func(_ time.Duration, event capture.Event) error {
		if header, ok := event.(capture.Header); ok {
			mode = header.Mode
		}
		return nil
	}))
	if errors.Is(err, capture.ErrDamaged) {
		return capture.Integrity{Problem: capture.ErrDamaged.Error()}, nil
	}
	if err == nil && mode == capture.ModeCast && !integrity.Sealed {
		err = fault.New(fault.Input, "cannot verify %s: it is an asciicast, which has no digest", path).Cure("Give a .pwcap file.")
	}
	return integrity, err
}

func (a *app) printVerification(v verification) (err error) {
	style, path := report.NewStyle(a.stdout), report.Safe(v.Path)
	switch {
	case a.json:
	case v.Error != nil:
		a.printError(*v.Error)
	case v.Complete:
		_, err = fmt.Fprintf(a.stdout, "%s: %s %s\n", path, style.Green("whole"), style.Dim(v.ID))
	default:
		_, err = fmt.Fprintf(a.stdout, "%s: %s: %s\n  Copy it again from where it came, or record the run again.\n",
			path, style.Red(report.Flaw(v.Altered)), report.Safe(v.Problem))
	}
	return err
}
