// Package cli is the command line: a thin door that reads flags, calls one
// operation, prints its result and picks the exit code.
package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/procwit/procwit/internal/version"
)

// app is what every command shares.
type app struct {
	stdin, stdout, stderr *os.File
	// json is the --json flag, which every command takes.
	json bool
	// started is set once cobra has accepted the command line.
	started bool
}

// Main runs procwit with the arguments after its name, and returns its exit code.
func Main(args []string) int {
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	root := a.root()
	root.SetArgs(args)
	command, err := root.ExecuteContextC(context.Background())
	if err != nil && !a.started {
		a.json = asksForJSON(args)
		err = usageError(command, err)
	}
	return a.finish(err)
}

// Root returns the command tree, from which the man page is made.
func Root() *cobra.Command { return new(app).root() }

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "procwit",
		Short: "Record what a program really did, and say whether two runs did the same",
		Long: `procwit runs a program in a terminal, records its screens, processes, ports and
files, and says whether two runs did the same. It also keeps language servers alive.

Exit codes: 0 passed or same, 1 failed or different, 2 bad usage or input,
3 inconclusive, 4 permission refused, 5 could not do the job, 128+N signal N.`,
		Version:       version.Number,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			// cobra checks these only after this hook, where they would not count as bad usage.
			if err := command.ValidateRequiredFlags(); err != nil {
				return err
			}
			err := command.ValidateFlagGroups()
			a.started = err == nil
			return err
		},
	}
	root.SetVersionTemplate("procwit {{.Version}}\n")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print the result, or the error, as JSON")
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Run programs:", a.runCommands()},
		{"Read captures:", a.evidenceCommands()},
		{"Compare and test:", a.compareCommands()},
		{"Language servers:", a.lspCommands()},
		{"Permissions and coordination:", a.authorityCommands()},
		{"Editors and agents:", a.toolingCommands()},
	} {
		addGroup(root, group.title, group.commands...)
	}
	root.AddCommand(a.versionCommand())
	return root
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print procwit's version",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if a.json {
				return a.printJSON(struct {
					Version string `json:"version"`
				}{version.Number})
			}
			_, err := a.stdout.WriteString("procwit " + version.Number + "\n")
			return err
		},
	}
}

// needSubcommand is the RunE of a command that only groups others. Without it
// cobra would answer a mistyped subcommand with help and exit code 0.
func needSubcommand(command *cobra.Command, args []string) error {
	if len(args) == 0 {
		return command.Help()
	}
	return usageError(command, cobra.NoArgs(command, args))
}
