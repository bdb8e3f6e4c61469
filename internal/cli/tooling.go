package cli

import (
	"github.com/spf13/cobra"

	"github.com/procwit/procwit/scenarios"
)

func (a *app) toolingCommands() []*cobra.Command {
	return []*cobra.Command{a.mcpCommand(), a.schemaCommand()}
}

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of scenarios",
		Long: `Print the JSON Schema of scenarios, with which an editor completes and checks them.
For editors that use yaml-language-server, save it and begin each scenario with

  # yaml-language-server: $schema=procwit.schema.json`,
		Example: "  procwit schema > procwit.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := a.stdout.Write(scenarios.Schema())
			return err
		},
	}
}
