package cli

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/procwit/procwit/internal/daemon/agent"
	"github.com/procwit/procwit/internal/mcp"
)

func (a *app) mcpCommand() *cobra.Command {
	var options agent.Options
	command := &cobra.Command{
		Use:   "mcp",
		Short: "Serve an agent over the Model Context Protocol, on standard input and output",
		Long: `Serve one agent: scenarios, captures, live terminals, language queries, messages
and events. The agent may name paths inside the current folder. For anything beyond
the default grant it asks you, through its client or by a card for ` + "`procwit approve`.",
		Example: "  procwit mcp --allow lsp",
		Args:    cobra.NoArgs,
	}
	allow := addAllowFlag(command)
	command.Flags().StringVar(&options.Name, "name", "", "the agent's name in messages (default: the name in the capability, or agent-PID)")
	command.Flags().StringVar(&options.Group, "group", "", "its group (default: the project of the current folder)")
	command.RunE = func(command *cobra.Command, _ []string) error {
		ctx, stop := interruptible(command.Context())
		defer stop()
		// A client that vanishes must leave time to seal the captures of its terminals.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		options.Allow = *allow
		return mcp.Serve(ctx, a.stdin, a.stdout, options)
	}
	return command
}
