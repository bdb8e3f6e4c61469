package cli

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/report"
	"github.com/procwit/procwit/lsp/query"
)

const queryHelp = `

The server starts when first needed, and stays warm in the daemon. It is told what
has changed on disk before it is asked. Lines and columns start at 1, and columns
count characters. An answer that may be stale or incomplete has exit code 3.`

func (a *app) queryCommands() (commands []*cobra.Command) {
	for _, q := range []struct {
		kind            query.Kind
		operands, short string
		args            cobra.PositionalArgs
	}{
		{query.Definition, "FILE:LINE:COL", "Say where a name is declared", cobra.ExactArgs(1)},
		{query.References, "FILE:LINE:COL", "List the declaration and the uses of a name", cobra.ExactArgs(1)},
		{query.Implementation, "FILE:LINE:COL", "List what implements an interface or a method", cobra.ExactArgs(1)},
		{query.Hover, "FILE:LINE:COL", "Print the type and the documentation of a name", cobra.ExactArgs(1)},
		{query.Callers, "FILE:LINE:COL", "List the calls of a function", cobra.ExactArgs(1)},
		{query.Symbols, "FILE", "List what a file declares", cobra.ExactArgs(1)},
		{query.Search, "NAME [PATH]", "Find the declarations whose name holds NAME", cobra.RangeArgs(1, 2)},
		{query.Diagnostics, "PATH…", "List the problems in files and folders; exit 1 if any is an error", cobra.MinimumNArgs(1)},
		{query.Rename, "FILE:LINE:COL NEW", "Print the diff that renames a name, and change no file", cobra.ExactArgs(2)},
	} {
		command := &cobra.Command{Use: string(q.kind) + " " + q.operands, Short: q.short, Long: q.short + "." + queryHelp, Args: q.args}
		timeout := command.Flags().Duration("timeout", query.DefaultTimeout, "how long to wait for each server")
		command.RunE = func(command *cobra.Command, args []string) error {
			request, err := queryRequest(q.kind, args, *timeout)
			if err != nil {
				return err
			}
			// A signal needs no handler: the daemon drops the query of a client that has gone.
			result, err := query.Run(command.Context(), a.lspAsker(), request)
			if err != nil {
				return err
			}
			return a.printAnswer(request, result)
		}
		commands = append(commands, command)
	}
	return commands
}

func queryRequest(kind query.Kind, args []string, timeout time.Duration) (request query.Request, err error) {
	request = query.Request{Kind: kind, TimeoutMS: timeout.Milliseconds()}
	if request.TimeoutMS <= 0 {
		return request, fault.New(fault.Usage, "the timeout is %s", timeout).Cure("Give it a length, such as 30s.")
	}
	if request.Dir, err = authority.Canonical("."); err != nil {
		return request, err
	}
	second := strings.Join(args[1:], "")
	switch kind {
	case query.Diagnostics:
		request.Paths = args
	case query.Symbols:
		request.Path = args[0]
	case query.Search:
		request.Name, request.Path = args[0], second
	default:
		request.Name = second
		request.Path, request.Line, request.Column, err = parsePosition(args[0])
	}
	return request, err
}

// parsePosition also takes the colon that follows a position in an answer, or in a compiler's message.
func parsePosition(text string) (path string, line, column int, err error) {
	parts := strings.Split(strings.TrimSuffix(text, ":"), ":")
	if last := len(parts) - 1; last >= 2 {
		line, lineErr := strconv.Atoi(parts[last-1])
		column, columnErr := strconv.Atoi(parts[last])
		if lineErr == nil && columnErr == nil {
			return strings.Join(parts[:last-1], ":"), line, column, nil
		}
	}
	return "", 0, 0, fault.New(fault.Usage, "%q is not a position", text).Cure("Write it as FILE:LINE:COL, such as main.go:12:5.")
}

func (a *app) printAnswer(request query.Request, result *query.Result) (err error) {
	if a.json {
		err = a.printJSON(result)
	} else {
		text := a.answerText(request.Dir, result)
		_, err = a.stdout.WriteString(text)
		if result.Unconfirmed != "" {
			fmt.Fprintf(a.stderr, "procwit: unconfirmed: %s\n", report.Safe(result.Unconfirmed))
		} else if text == "" && request.Kind != query.Diagnostics {
			fmt.Fprintln(a.stderr, "procwit: the server found nothing")
		}
	}
	switch {
	case err != nil:
		return err
	case result.Unconfirmed != "":
		return exitInconclusive
	case slices.ContainsFunc(result.Diagnostics, func(d query.Diagnostic) bool { return d.Severity == query.SeverityError }):
		return exitFailed
	}
	return nil
}

func (a *app) answerText(dir string, result *query.Result) string {
	var out strings.Builder
	line := func(at query.Location, text string) {
		if relative, err := filepath.Rel(dir, at.Path); err == nil && filepath.IsLocal(relative) {
			at.Path = relative
		}
		fmt.Fprintf(&out, "%s:%d:%d: %s\n", report.Safe(at.Path), at.Line, at.Column, safeSource(text))
	}
	for _, location := range result.Locations {
		line(location, affix("in ", location.Caller, ": ")+location.Text)
	}
	for _, symbol := range result.Symbols {
		line(symbol.Location, symbol.Kind+" "+symbol.Name+affix(" (in ", symbol.Container, ")"))
	}
	for _, d := range result.Diagnostics {
		line(d.Location, d.Severity+": "+strings.Join(strings.Fields(d.Message), " ")+affix(" [", strings.TrimSpace(d.Source+" "+d.Code), "]"))
	}
	if result.Hover != nil {
		out.WriteString(safeLines(*result.Hover))
	}
	for _, edit := range result.Edits {
		if term.IsTerminal(int(a.stdout.Fd())) {
			edit.Diff = safeLines(edit.Diff) // elsewhere it must stay exact, to be applied
		}
		out.WriteString(edit.Diff)
	}
	return out.String()
}

// affix puts text between two others, unless it is empty.
func affix(before, text, after string) string {
	if text == "" {
		return ""
	}
	return before + text + after
}

// safeSource makes a line of code safe to print, and keeps its tabs.
func safeSource(line string) string {
	fields := strings.Split(line, "\t")
	for i, field := range fields {
		fields[i] = report.Safe(field)
	}
	return strings.Join(fields, "\t")
}

func safeLines(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(safeSource(strings.TrimRight(line, "\r\n")) + "\n")
	}
	return out.String()
}
