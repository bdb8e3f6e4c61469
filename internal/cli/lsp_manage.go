package cli

import (
	"context"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/daemon"
	"github.com/procwit/procwit/internal/report"
	"github.com/procwit/procwit/lsp/query"
)

const noneChosen = "No such server is running for this folder. --all looks at every project."

func (a *app) serverCommands() []*cobra.Command {
	return []*cobra.Command{
		{
			Use:   "status",
			Short: "List the warm servers, with their state, restarts, memory and last crash",
			Args:  cobra.NoArgs,
			RunE: func(command *cobra.Command, _ []string) error {
				servers, err := daemon.Servers(command.Context())
				if err != nil {
					return err
				}
				return a.printServers(servers, "No server is running. A query starts one.")
			},
		},
		forServers("restart", "Replace this folder's servers with fresh ones, and forget their crashes", daemon.RestartServers, a.printServers),
		forServers("stop", "Stop this folder's servers", daemon.StopServers, a.printServers),
		forServers("log", "Print what this folder's servers have logged", daemon.ServerLogs, a.printLogs),
	}
}

// forServers returns a command that acts on the servers of the current folder.
func forServers[T any](name, short string, act func(context.Context, query.Selector) ([]T, error), show func([]T, string) error) *cobra.Command {
	command := &cobra.Command{Use: name + " [SERVER]", Short: short, Args: cobra.MaximumNArgs(1)}
	all := command.Flags().Bool("all", false, "take the servers of every project")
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		which, none := query.Selector{ID: strings.Join(args, "")}, "No such server is running."
		if !*all {
			none = noneChosen
			if which.Dir, err = authority.Canonical("."); err != nil {
				return err
			}
		}
		results, err := act(command.Context(), which)
		if err != nil {
			return err
		}
		return show(results, none)
	}
	return command
}

func (a *app) printServers(servers []query.Status, none string) error {
	if a.json || len(servers) == 0 {
		return a.printResult(struct {
			Servers []query.Status `json:"servers"`
		}{servers}, "%s", none)
	}
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SERVER\tSTATE\tPID\tRESTARTS\tMEMORY\tROOT")
	for _, s := range servers {
		state, pid, memory := string(s.State), "-", "-"
		if s.RetryInMS > 0 {
			state += " for " + report.Duration(time.Duration(s.RetryInMS)*time.Millisecond)
		}
		if s.PID != 0 {
			pid, memory = fmt.Sprint(s.PID), report.Bytes(s.Memory)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%s\t%s\n", report.Safe(s.Server), state, pid, s.Restarts, memory, report.Safe(s.Root))
	}
	for _, s := range servers {
		if crash := s.LastCrash; crash != nil {
			fmt.Fprintf(table, "\n%s ago, in %s:\n  %s\n", time.Since(crash.Time).Round(time.Second), report.Safe(s.Root), report.Safe(crash.String()))
		}
	}
	return table.Flush()
}

func (a *app) printLogs(logs []query.Log, none string) error {
	if a.json || len(logs) == 0 {
		return a.printResult(struct {
			Logs []query.Log `json:"logs"`
		}{logs}, "%s", none)
	}
	for _, log := range logs {
		if _, err := fmt.Fprintf(a.stdout, "== %s in %s\n%s", report.Safe(log.Server), report.Safe(log.Root), safeLines(log.Text)); err != nil {
			return err
		}
	}
	return nil
}
