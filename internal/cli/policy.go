package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/daemon"
	"github.com/procwit/procwit/internal/daemon/wire"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/report"
)

func (a *app) policyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "policy",
		Short: "See, grant and revoke permissions",
		Long: `By default a scenario may read your files but for credential stores, write only
its own folders, and use only its own network. More needs a grant, and no grant
can exceed the ceiling that the policy files set.`,
		RunE: needSubcommand,
	}
	command.AddCommand(a.policyStatusCommand(), a.policyListCommand(), a.policyLogCommand(),
		a.policyExplainCommand(), a.policyGrantCommand(), a.policyRevokeCommand())
	return command
}

// withAuthority makes the RunE of a command that manages permissions, and so never asks for one.
func withAuthority(run func(*authority.Authority, []string) error) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) error {
		auth, err := authority.Open(authority.Options{})
		if err != nil {
			return err
		}
		return run(auth, args)
	}
}

func (a *app) policyStatusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Show the ceiling, and this project's grants",
		Args:  cobra.NoArgs,
		RunE: withAuthority(func(auth *authority.Authority, _ []string) error {
			status, err := auth.Status(".")
			if err != nil {
				return err
			}
			status.Grants = liveGrants(status.Grants)
			if a.json {
				return a.printJSON(status)
			}
			fmt.Fprintf(a.stdout, "Project: %s\nStore:   %s\nLog:     %s\n\n", report.Safe(status.Project), report.Safe(status.Store), report.Safe(status.AuditLog))
			if len(status.Ceilings) == 0 {
				fmt.Fprintf(a.stdout, "No ceiling: anything can be granted. One can be set in\n  %s\n\n", strings.Join(status.PolicyFiles, "\n  "))
			}
			for _, ceiling := range status.Ceilings {
				a.printCeiling(ceiling)
			}
			return a.printGrants(status.Grants)
		}),
	}
}

func (a *app) printCeiling(ceiling authority.Ceiling) {
	fmt.Fprintf(a.stdout, "Ceiling from %s:\n", report.Safe(ceiling.File))
	printField(a.stdout, "capabilities", limitText(ceiling.Capabilities))
	printField(a.stdout, "executables", limitText(ceiling.Executables))
	printField(a.stdout, "read", limitText(ceiling.Read))
	printField(a.stdout, "write", limitText(ceiling.Write))
	printField(a.stdout, "env", limitText(ceiling.Env))
	printField(a.stdout, "network", ceiling.Network.String())
	printField(a.stdout, "unconfined", fmt.Sprint(ceiling.Unconfined))
	fmt.Fprintln(a.stdout)
}

func limitText[T ~string](allowed []T) string {
	if allowed == nil {
		return "any"
	}
	var names []string
	for _, name := range allowed {
		names = append(names, string(name))
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}

func liveGrants(grants []authority.Grant) []authority.Grant {
	return slices.DeleteFunc(grants, func(grant authority.Grant) bool { return grant.Lapse(time.Now()) != "" })
}

func (a *app) policyListCommand() *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use:   "list",
		Short: "List the grants of every project",
		Args:  cobra.NoArgs,
		RunE: withAuthority(func(auth *authority.Authority, _ []string) error {
			grants, err := auth.Grants()
			if err != nil {
				return err
			}
			if !all {
				grants = liveGrants(grants)
			}
			if a.json {
				return a.printJSON(struct {
					Grants []authority.Grant `json:"grants"`
				}{append([]authority.Grant{}, grants...)})
			}
			return a.printGrants(grants)
		}),
	}
	command.Flags().BoolVar(&all, "all", false, "include grants that expired or were revoked in the last 30 days")
	return command
}

func (a *app) printGrants(grants []authority.Grant) error {
	if len(grants) == 0 {
		_, err := fmt.Fprintln(a.stdout, "No grants beyond the default.")
		return err
	}
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tPROJECT\tLASTS\tALLOWS")
	for _, grant := range grants {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", report.Safe(grant.ID), report.Safe(cmp.Or(grant.Project, "every project")), lastsText(grant), allowText(grant.Allow))
	}
	return table.Flush()
}

func allowText(extras authority.Extras) string {
	return report.Safe(strings.Join(extras.Strings(), ", "))
}

func lastsText(grant authority.Grant) string {
	switch lapse := grant.Lapse(time.Now()); {
	case lapse == authority.GrantExpired:
		return "expired"
	case lapse != "":
		return "revoked"
	case grant.Expires.IsZero():
		return "until revoked"
	}
	return "until " + grant.Expires.Local().Format(time.DateTime)
}

func (a *app) policyLogCommand() *cobra.Command {
	var last uint
	command := &cobra.Command{
		Use:   "log",
		Short: "Show the audit log: every decision beyond the default grant",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			entries, err := authority.ReadLog(authority.StateDir())
			if err != nil {
				return err
			}
			if last > 0 && uint(len(entries)) > last {
				entries = entries[uint(len(entries))-last:]
			}
			if a.json {
				return a.printJSON(struct {
					Entries []authority.Entry `json:"entries"`
				}{entries})
			}
			table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
			for _, e := range entries {
				what := slices.Concat([]string{string(e.Capability)}, e.Executables, e.Scope, []string{e.Detail})
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", e.Time.Local().Format(time.DateTime), report.Safe(e.Event),
					report.Safe(cmp.Or(e.Card, e.Grant, e.Reason)), report.Safe(e.Project), report.Safe(strings.TrimSpace(strings.Join(what, " "))))
			}
			return table.Flush()
		},
	}
	command.Flags().UintVarP(&last, "last", "n", 100, "show the last `N` entries, or with 0 all")
	return command
}

func (a *app) policyGrantCommand() *cobra.Command {
	var (
		project string
		expires time.Duration
	)
	command := &cobra.Command{
		Use:     "grant --allow WHAT…",
		Short:   "Allow more for the project of the current folder",
		Long:    "Allow more for the project of the current folder.\n\nGrants do not add up: one grant must cover all that a scenario asks for.",
		Example: "  procwit policy grant --allow network=external --allow env=API_TOKEN --expires 1h",
		Args:    cobra.NoArgs,
	}
	allow, yes := addAllowFlag(command), addYesFlag(command)
	_ = command.MarkFlagRequired("allow")
	command.Flags().StringVar(&project, "project", ".", "grant to the project that holds `DIR`")
	command.Flags().DurationVar(&expires, "expires", 0, "end the grant after this long, such as 1h (default: never)")
	command.RunE = withAuthority(func(auth *authority.Authority, _ []string) error {
		if daemon.CommandRole() != wire.Person {
			return daemon.NotAPerson()
		}
		if command.Flags().Changed("expires") && expires <= 0 {
			return fault.New(fault.Usage, "--expires %s is not in the future", expires).Cure("Give a duration such as 1h, or leave the flag out.")
		}
		extras, err := authority.ParseAllow(*allow)
		if err != nil {
			return err
		}
		grant, err := auth.Propose(project, extras, expires)
		if err == nil && !*yes {
			err = a.confirm("Grant this?", func() {
				printField(a.stderr, "project", grant.Project)
				printField(a.stderr, "allows", grant.Allow.Strings()...)
				printField(a.stderr, "lasts", lastsText(grant))
			})
		}
		if err == nil {
			grant, err = auth.Grant(grant.Project, grant.Allow, expires)
		}
		if err != nil {
			return err
		}
		return a.printResult(grant, "Granted %s: %s for %s, %s.", grant.ID, allowText(grant.Allow), report.Safe(grant.Project), lastsText(grant))
	})
	return command
}

func (a *app) policyRevokeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "revoke ID",
		Short: "End a project's grant",
		Args:  cobra.ExactArgs(1),
		RunE: withAuthority(func(auth *authority.Authority, args []string) error {
			grant, err := auth.Revoke(args[0])
			if err != nil {
				return err
			}
			return a.printResult(grant, "Revoked %s: %s for %s.", grant.ID, allowText(grant.Allow), report.Safe(grant.Project))
		}),
	}
}
