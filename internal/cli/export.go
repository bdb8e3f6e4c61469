package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/export"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/report"
)

type exportOptions struct {
	format, output string
	castVersion    int
	moment         export.Moment
	comparison     comparisonFlags
}

func exportFormats() []string { return []string{"html", "cast", "svg", "perfetto"} }

func (a *app) exportCommand() *cobra.Command {
	var options exportOptions
	var at time.Duration
	command := &cobra.Command{
		Use:   "export CAPTURE [OTHER] [--format html|cast|svg|perfetto] -o FILE",
		Short: "Write an offline viewer, an asciicast, a picture or a trace",
		Long: `Write a capture in another form.

  html      one page that replays the run; with OTHER, both side by side
  cast      an asciicast, for asciinema
  svg       a picture of the final screen, or of a checkpoint
  perfetto  the process tree as Chrome trace events`,
		Example: `  procwit export build.pwcap -o build.html
  procwit export old.pwcap new.pwcap -o diff.html
  procwit export wizard.pwcap --checkpoint chosen -o wizard.svg`,
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: completeCaptures,
		RunE: func(command *cobra.Command, paths []string) error {
			if command.Flags().Changed("at") {
				options.moment.At = &at
			}
			if err := options.settle(command, len(paths)); err != nil {
				return usageError(command, err)
			}
			return a.export(command.Context(), paths, options)
		},
	}
	flags := command.Flags()
	flags.StringVarP(&options.output, "output", "o", "", "the `file` to write, or - for stdout")
	flags.StringVar(&options.format, "format", "", "html, cast, svg or perfetto (default: by the file's ending)")
	flags.IntVar(&options.castVersion, "cast-version", 2, "the asciicast's version, 2 or 3")
	flags.StringVar(&options.moment.Checkpoint, "checkpoint", "", "draw the checkpoint of this `name` as the svg")
	flags.DurationVar(&at, "at", 0, "draw the screen at this `time`, such as 1.5s, as the svg")
	options.comparison.add(command)
	command.MarkFlagsMutuallyExclusive("checkpoint", "at")
	_ = command.MarkFlagRequired("output")
	_ = command.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(exportFormats(), cobra.ShellCompDirectiveNoFileComp))
	return command
}

// settle picks the format, and refuses flags that do not go with it.
func (o *exportOptions) settle(command *cobra.Command, captures int) error {
	byEnding := map[string]string{".html": "html", ".htm": "html", ".cast": "cast", ".svg": "svg", ".json": "perfetto"}
	o.format = cmp.Or(o.format, byEnding[strings.ToLower(filepath.Ext(o.output))])
	switch {
	case o.format == "": // which also keeps a slip such as `-o scenario.yaml` from costing a file
		return fmt.Errorf("cannot tell the format from the name %q: add --format, or end the name in .html, .cast, .svg or .json", o.output)
	case !slices.Contains(exportFormats(), o.format):
		return fmt.Errorf("there is no format %q: choose from %s", o.format, strings.Join(exportFormats(), ", "))
	case captures > 1 && o.format != "html":
		return errors.New("only html takes two captures")
	case captures == 1 && len(o.comparison.ignore)+len(o.comparison.normalize) > 0:
		return errors.New("--ignore and --normalize go with two captures")
	case o.format != "svg" && o.moment != export.Moment{}:
		return errors.New("--checkpoint and --at go with --format svg")
	case o.format != "cast" && command.Flags().Changed("cast-version"):
		return errors.New("--cast-version goes with --format cast")
	case o.castVersion != 2 && o.castVersion != 3:
		return errors.New("--cast-version must be 2 or 3")
	}
	return nil
}

func (a *app) export(ctx context.Context, paths []string, options exportOptions) error {
	if err := checkNotAnInput(options.output, paths...); err != nil {
		return err
	}
	ctx, stop := interruptible(ctx)
	defer stop()
	progress := report.NewProgress(a.stderr)
	var inputs []export.Input
	for _, path := range paths {
		inputs = append(inputs, export.Input{Name: path, Source: report.Until(ctx, report.ProgressSource(path, progress))})
	}
	var integrities []capture.Integrity
	err := a.writeExport(options.output, func(w io.Writer) (err error) {
		integrities, err = options.write(w, inputs)
		return err
	})
	if progress.Finish(); err != nil {
		return err
	}
	complete := true
	for i, integrity := range integrities {
		a.warnIfIncomplete(paths[i], integrity)
		complete = complete && integrity.Complete
	}
	if !a.json || options.output == "-" {
		return nil
	}
	return a.printJSON(struct {
		Path     string `json:"path"`
		Format   string `json:"format"`
		Complete bool   `json:"complete"`
	}{options.output, options.format, complete})
}

func (o *exportOptions) write(w io.Writer, inputs []export.Input) ([]capture.Integrity, error) {
	var integrity capture.Integrity
	var err error
	switch source := inputs[0].Source; o.format {
	case "cast":
		integrity, err = export.Cast(w, source, o.castVersion)
	case "svg":
		integrity, err = export.SVG(w, source, o.moment)
	case "perfetto":
		integrity, err = export.Perfetto(w, source)
	default:
		return export.HTML(w, inputs, o.comparison.options())
	}
	return []capture.Integrity{integrity}, err
}

// writeExport leaves path as it was unless all goes well.
func (a *app) writeExport(path string, write func(io.Writer) error) error {
	file, finish := a.stdout, func() error { return nil }
	switch info, err := os.Stat(path); {
	case path == "-":
	case err == nil && !info.Mode().IsRegular():
		if file, err = os.OpenFile(path, os.O_WRONLY, 0); err != nil {
			return cannotWrite(fault.Input, path, err)
		}
		finish = file.Close
	case isCapture(path):
		return fault.New(fault.Input, "cannot write %s: it is a capture", path).Cure("Name another file with -o.")
	default:
		if target, err := filepath.EvalSymlinks(path); err == nil {
			path = target
		}
		pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
		if err != nil {
			return cannotWrite(fault.Input, path, err)
		}
		defer pending.Cleanup() //nolint:errcheck // the error that matters is already on its way
		file, finish = pending.File, pending.CloseAtomicallyReplace
	}
	buffered := bufio.NewWriterSize(file, 64<<10)
	err := write(buffered)
	writeErr := buffered.Flush() // which repeats any earlier failure to write
	if err == nil && writeErr == nil {
		writeErr = finish()
	}
	if writeErr != nil && path != "-" {
		return cannotWrite(fault.System, path, writeErr)
	}
	return cmp.Or(writeErr, err)
}

func isCapture(path string) bool {
	reader, err := capture.Open(path)
	return err == nil && reader.Close() == nil || errors.Is(err, capture.ErrDamaged)
}

func cannotWrite(category, path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fault.New(category, "cannot write %s: %w", path, err).Cure("Name a file in a folder that exists, that you can write, and that has room.")
}
