package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/daemon"
	"github.com/procwit/procwit/lsp/query"
)

func (a *app) daemonCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "daemon",
		Short: "Run, inspect or stop the per-user daemon",
		Long: `The daemon holds warm language servers, approval cards, messages and events.
Commands that need it start it, and it leaves when it has been idle.`,
		RunE: needSubcommand,
	}
	command.AddCommand(a.daemonRunCommand(), a.daemonStatusCommand(), a.daemonStopCommand())
	return command
}

func (a *app) daemonRunCommand() *cobra.Command {
	var idle time.Duration
	command := &cobra.Command{
		Use:   "run",
		Short: "Run the daemon in the foreground; SIGHUP reloads the policy",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(command.Context(), syscall.SIGINT, syscall.SIGTERM)
			defer stop()
			reload := make(chan os.Signal, 1)
			signal.Notify(reload, syscall.SIGHUP)
			// Whoever started it may have gone before it could say that it is ready.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			return daemon.Serve(ctx, daemon.Options{
				Idle: idle, Reload: reload, Log: slog.New(slog.NewTextHandler(a.stderr, nil)),
				Ready: func(status daemon.Status) {
					_ = a.printResult(status, "The daemon listens at %s.", status.Socket)
				},
			})
		},
	}
	command.Flags().DurationVar(&idle, "idle", daemon.DefaultIdle, "leave after this long without a client or a language server; 0 stays")
	return command
}

func (a *app) daemonStatusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Say whether the daemon runs, and what it holds",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			status, err := daemon.Inspect(command.Context())
			if err != nil {
				return err
			}
			if a.json || !status.Running {
				return a.printResult(status, "The daemon is not running. It starts when a command needs it.")
			}
			fmt.Fprintf(a.stdout, "The daemon is running: process %d, procwit %s, up %s.\n", status.PID, status.Version, time.Since(status.Started).Round(time.Second))
			printField(a.stdout, "socket", status.Socket)
			printField(a.stdout, "clients", fmt.Sprint(status.Clients))
			printField(a.stdout, "servers", fmt.Sprint(status.Servers))
			printField(a.stdout, "cards", fmt.Sprint(status.Cards))
			printField(a.stdout, "monitors", fmt.Sprint(status.Monitors))
			printField(a.stdout, "subscribers", fmt.Sprint(status.Subscribers))
			return nil
		},
	}
}

func (a *app) daemonStopCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "stop",
		Short: "Stop the daemon and its language servers",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			stopped, err := daemon.Stop(command.Context())
			if err != nil {
				return err
			}
			text := "The daemon was not running."
			if stopped {
				text = "The daemon has stopped."
			}
			return a.printResult(struct {
				Stopped bool `json:"stopped"`
			}{stopped}, "%s", text)
		},
	}
}

// lspAsker returns the way to the daemon's language servers for one query. At a
// terminal it asks for a grant that a server lacks.
func (a *app) lspAsker() query.Asker {
	return daemon.Asker(daemon.CommandRole(), func(_ context.Context, request authority.Request) (*authority.Permit, error) {
		auth, err := a.openAuthority(nil)
		if err != nil {
			return nil, err
		}
		return auth.Authorize(request)
	})
}

// withDaemon calls use with a connection to the daemon, which it starts if need be, until a signal comes.
func withDaemon(command *cobra.Command, use func(context.Context, *daemon.Client) error) error {
	ctx, stop := interruptible(command.Context())
	defer stop()
	client, err := daemon.Dial(ctx, daemon.CommandRole())
	if err != nil {
		return err
	}
	defer client.Close()
	return use(ctx, client)
}
