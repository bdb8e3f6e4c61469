package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"regexp/syntax"

	"github.com/spf13/cobra"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/report"
	"github.com/procwit/procwit/normalize"
)

func (a *app) redactCommand() *cobra.Command {
	var patterns, names []string
	var output string
	command := &cobra.Command{
		Use:   "redact CAPTURE (--match REGEX | --secret NAME)... -o FILE",
		Short: "Write a copy of a capture with more masked",
		Long: `Write a new, sealed capture in which every match is masked: in output, input,
arguments, file names and content, calls and the scenario. The original stays as it is.`,
		Example:           `  procwit redact run.pwcap --match 'ghp_\w+' --secret DB_URL -o public.pwcap`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeCaptures,
		RunE: func(command *cobra.Command, paths []string) error {
			secrets, err := secretsToRedact(patterns, names)
			if err != nil {
				return err
			}
			return a.redact(command.Context(), paths[0], output, secrets)
		},
	}
	command.Flags().StringArrayVar(&patterns, "match", nil, "mask what this `regex` matches within a line")
	command.Flags().StringArrayVar(&names, "secret", nil, "mask the value of the environment variable of this `name`")
	command.Flags().StringVarP(&output, "output", "o", "", "the capture `file` to write")
	command.MarkFlagsOneRequired("match", "secret")
	_ = command.MarkFlagRequired("output")
	return command
}

// secretsToRedact does not quote a bad pattern, which may well spell a secret.
func secretsToRedact(patterns, names []string) (secrets normalize.Secrets, err error) {
	for i, pattern := range patterns {
		compiled, err := regexp.Compile(pattern)
		if bad, ok := errors.AsType[*syntax.Error](err); ok {
			return secrets, fault.New(fault.Usage, "--match number %d is not a regular expression: %s", i+1, bad.Code).
				Cure(`Use Go's syntax. Between \Q and \E text is literal.`)
		}
		secrets.Patterns = append(secrets.Patterns, compiled)
	}
	for _, name := range names {
		value, set := os.LookupEnv(name)
		if !set {
			return secrets, fault.New(fault.Usage, "--secret names a variable that is not set").Cure("Give the variable's name, not its value, and export it first.")
		}
		secrets.Values = append(secrets.Values, value)
	}
	return secrets, nil
}

func (a *app) redact(ctx context.Context, path, output string, secrets normalize.Secrets) error {
	if err := checkNotAnInput(output, path); err != nil {
		return err
	}
	ctx, stop := interruptible(ctx)
	defer stop()
	writer, err := capture.Create(output)
	if err != nil {
		return err
	}
	masker := normalize.NewMasker(writer, secrets)
	integrity, err := a.replay(ctx, path, masker)
	if err == nil && integrity.Altered { // a new seal would hide that
		err = fault.New(fault.Input, "cannot redact %s: %s", path, integrity.Problem).Cure("Get an unchanged copy of the capture.")
	}
	if err = cmp.Or(err, masker.Flush()); err != nil {
		writer.Discard()
		return err
	}
	id, err := writer.Close(integrity.Complete)
	if err != nil {
		return err
	}
	a.warnIfIncomplete(path, integrity)
	if id == integrity.ID {
		fmt.Fprintln(a.stderr, "procwit: nothing matched, so the copy equals the original")
	}
	if a.json {
		return a.printJSON(struct {
			Path     string `json:"path"`
			ID       string `json:"id"`
			Complete bool   `json:"complete"`
		}{output, id, integrity.Complete})
	}
	_, err = fmt.Fprintln(a.stdout, report.Safe(output), id)
	return err
}
