package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/harness"
	"github.com/procwit/procwit/internal/report"
	"github.com/procwit/procwit/lsp/catalog"
)

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Say what this machine can trace and enforce, and how to mend the rest",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, stop := interruptible(command.Context())
			defer stop()
			return a.doctor(ctx)
		},
	}
}

func (a *app) doctor(ctx context.Context) error {
	permits, err := authority.Open(authority.Options{})
	if err != nil {
		return err
	}
	var result struct {
		harness.Diagnosis
		Servers []catalog.Availability `json:"language_servers"`
	}
	if result.Diagnosis, err = harness.Diagnose(ctx, permits); err != nil {
		return err
	}
	if result.Servers, err = catalog.Survey("."); err != nil {
		return err
	}
	if a.json {
		return a.printJSON(result)
	}
	var out strings.Builder
	style := report.NewStyle(a.stdout)
	line := func(present bool, name, detail, remedy string) {
		mark := style.Yellow("✗")
		if present {
			mark, remedy = style.Green("✓"), ""
		}
		fmt.Fprintf(&out, "  %s %s  %s\n%s", mark, report.Safe(name), style.Dim(report.Safe(detail)), report.Indent("      ", remedy))
	}
	fmt.Fprintf(&out, "%s tracing %s, confinement %s\n", style.Bold("Runs:"), result.Tracing, result.Confinement)
	for _, f := range result.Facilities {
		line(f.Present, f.Name, f.Detail, f.Remedy)
	}
	fmt.Fprintln(&out, style.Bold("Language servers:"))
	for _, server := range result.Servers {
		line(server.Path != "", server.ID, server.Path, server.Install)
	}
	_, err = a.stdout.WriteString(out.String())
	return err
}
