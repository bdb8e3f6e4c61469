package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/harness"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/report"
	"github.com/procwit/procwit/scenarios"
)

// An explanation is what `policy explain --json` prints.
type explanation struct {
	Allowed bool   `json:"allowed"`
	Project string `json:"project"`
	// Needs is what the scenario asks beyond the default grant.
	Needs   []string           `json:"needs"`
	Grant   string             `json:"grant,omitempty"`
	Scope   *authority.Scope   `json:"scope,omitempty"`
	Refusal *fault.Description `json:"refusal,omitempty"`
}

func (a *app) policyExplainCommand() *cobra.Command {
	var options harness.Options
	command := &cobra.Command{
		Use:               "explain SCENARIO",
		Short:             "Say whether a scenario would be allowed, and why, without running it",
		Long:              "Make the decision that `run` would with the same flags, and run, ask and log nothing.\nExits with 4 if it is a refusal.",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeScenarioFiles,
	}
	addBackendFlags(command, &options)
	allow := addAllowFlag(command)
	command.RunE = func(_ *cobra.Command, args []string) error {
		decision, err := explain(args[0], options, *allow)
		if err != nil {
			return err
		}
		e := explanation{Allowed: true, Project: decision.Project, Needs: decision.Needs.Strings(), Grant: decision.Grant, Scope: &decision.Scope}
		if decision.Refusal != nil {
			e.Allowed, e.Scope, e.Refusal = false, nil, new(fault.Describe(decision.Refusal))
		}
		if a.json {
			err = a.printJSON(e)
		} else {
			a.printExplanation(e)
		}
		if err == nil && !e.Allowed {
			return exitRefused
		}
		return err
	}
	return command
}

func explain(path string, options harness.Options, allow []string) (none authority.Decision, err error) {
	s, err := scenarios.Load(path)
	if err != nil {
		return none, err
	}
	request, err := harness.Request(s, options)
	if err != nil {
		return none, err
	}
	auth, err := authority.Open(authority.Options{Allow: allow})
	if err != nil {
		return none, err
	}
	return auth.Explain(request)
}

func (a *app) printExplanation(e explanation) {
	switch e.Grant {
	case "":
		fmt.Fprintln(a.stdout, report.Safe(e.Refusal.Message))
	case authority.DefaultGrant:
		fmt.Fprintln(a.stdout, "allowed by the default grant")
	case authority.CommandLineGrant:
		fmt.Fprintln(a.stdout, "allowed by --allow")
	default:
		fmt.Fprintln(a.stdout, "allowed by grant", report.Safe(e.Grant))
	}
	printField(a.stdout, "project", e.Project)
	printField(a.stdout, "needs", e.Needs...)
	if !e.Allowed {
		fmt.Fprint(a.stdout, report.Indent("", e.Refusal.Remedy))
		return
	}
	printField(a.stdout, "runs", e.Scope.Executables...)
	printField(a.stdout, "reads", e.Scope.Read...)
	if e.Scope.Unconfined {
		printField(a.stdout, "confinement", "none: nothing holds it to this scope")
	}
	printField(a.stdout, "writes", slices.Concat([]string{"its own folders"}, e.Scope.Write)...)
	printField(a.stdout, "inherits", e.Scope.Env...)
	printField(a.stdout, "network", e.Scope.Network.String())
}
