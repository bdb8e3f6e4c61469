package report

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/screen"
)

const (
	// maxRows is how long a section of the summary may be.
	maxRows = 40
	// plainColumns is the width of a summary that is not for a terminal.
	plainColumns = 120
)

// Show writes a run for a person to read: what is wrong first, then the evidence.
func Show(w io.Writer, style Style, s *Summary) error {
	sections := []string{
		heading(style, s),
		warnings(style, s),
		failureLines(style, string(s.Scenario), s.Failures) + noticeLines(style, s.Notices),
		section(style, "Steps", stepRows(style, s.Steps)),
		screens(style, s),
		section(style, "Checkpoints", checkpointRows(style, s.Checkpoints)),
		section(style, Count(len(s.Processes), "process"), processRows(style, s.Processes)),
		section(style, "Ports", portRows(style, s)),
		section(style, Count(len(s.Files), "file change"), fileRows(style, s.Files)),
		section(style, Count(len(s.Calls), "call"), callRows(style, s.Calls)),
	}
	for _, command := range s.Commands[:min(len(s.Commands), maxRows)] {
		sections = append(sections, fmt.Sprintf("%s %s  %s\n%s", style.Bold(fmt.Sprintf("Side command %d:", command.Number)),
			CommandLine(command.Argv...), status(style, command.Exit), tails(style, command.Pipes)))
	}
	if more := len(s.Commands) - maxRows; more > 0 {
		sections = append(sections, leftOut(style, more))
	}
	_, err := io.WriteString(w, strings.Join(slices.DeleteFunc(sections, func(text string) bool { return text == "" }), "\n"))
	return err
}

// Title names a run by its scenario or else its command.
func (s *Summary) Title() string {
	return cmp.Or(Safe(s.Name), CommandLine(s.Argv...), "untitled")
}

func heading(style Style, s *Summary) string {
	text := style.Bold(s.Title()) + "\n"
	if s.Name != "" && len(s.Argv) > 0 {
		text += "$ " + CommandLine(s.Argv...) + "\n"
	}
	outcome := status(style, s.Exit) + " after " + s.Duration.String()
	if s.Stopped {
		outcome += ", stopped by procwit"
	}
	where := "pipes"
	if s.Terminal != nil {
		where = fmt.Sprintf("a terminal of %dx%d", s.Terminal.Cols, s.Terminal.Rows)
	}
	text += fmt.Sprintf("%s · %s of output on %s\n", outcome, Bytes(s.OutputBytes), where)

	details := []string{string(s.Mode)}
	if !s.Started.IsZero() {
		details[0] += s.Started.Local().Format(" 2006-01-02 15:04:05 MST")
	}
	if s.Tracing != "" {
		details = append(details, "tracing "+string(s.Tracing), "confinement "+string(s.Confinement))
	}
	return text + style.Dim(Safe(strings.Join(details, " · "))) + "\n" + style.Dim(s.ID) + "\n"
}

func status(style Style, exit *capture.Status) string {
	switch {
	case exit == nil:
		return style.Dim("no status")
	case *exit == capture.Status{}:
		return style.Green(exit.String())
	}
	return style.Red(Safe(exit.String()))
}

// A Warning is something that a reader of a run must not miss.
type Warning struct {
	Kind string `json:"kind"` // incomplete, altered, crash, gap, leak or cleanup_incomplete
	Text string `json:"text"`
}

// Flaw names what is wrong with a capture that is not whole.
func Flaw(altered bool) string {
	if altered {
		return "altered"
	}
	return "incomplete"
}

// Warnings lists what is missing from the evidence, and what the run left behind.
func (s *Summary) Warnings() []Warning {
	var all []Warning
	add := func(kind, format string, args ...any) {
		all = append(all, Warning{kind, Safe(fmt.Sprintf(format, args...))})
	}
	if !s.Complete {
		add(Flaw(s.Altered), "%s", s.Problem)
	}
	if s.Crash != nil {
		add("crash", "%s", s.Crash.Cause)
		if len(s.Crash.Methods) > 0 {
			add("crash", "the last methods were %s", strings.Join(s.Crash.Methods, ", "))
		}
	}
	for _, what := range s.CleanupIncomplete {
		add("cleanup_incomplete", "%s", what)
	}
	for _, gap := range s.Gaps {
		add("gap", "%s: %s", gap.Dimension, gap.Reason)
	}
	for _, p := range s.Processes {
		if p.Leaked {
			add("leak", "%s (pid %d) outlived the program", Truncate(CommandLine(p.Argv...), 200), p.PID)
		}
	}
	return all
}

func warnings(style Style, s *Summary) string {
	var out strings.Builder
	all := s.Warnings()
	for _, warning := range all[:min(len(all), maxRows)] {
		paint := style.Red
		if warning.Kind == "gap" {
			paint = style.Yellow
		}
		fmt.Fprintln(&out, paint(warning.Kind+":"), warning.Text)
	}
	return out.String() + leftOut(style, len(all)-maxRows)
}

func screens(style Style, s *Summary) string {
	if s.Terminal == nil {
		return tails(style, s.Pipes)
	}
	return picture(style, "last full screen", s.lastFrame) + picture(style, "final screen", s.picture)
}

func picture(style Style, title string, lines []screen.Line) string {
	rows := make([]string, len(lines))
	for i, line := range lines {
		rows[i] = strings.TrimRight(style.line(line), " ")
	}
	if rows = TrimRows(rows); len(rows) == 0 {
		return ""
	}
	return frame(style, title, rows)
}

func tails(style Style, pipes Pipes) string {
	return tail(style, "stdout", pipes.Stdout) + tail(style, "stderr", pipes.Stderr)
}

func tail(style Style, name string, stream Tail) string {
	const lines, borders = 20, 4
	if stream.Bytes == 0 {
		return ""
	}
	terminal := screen.New(cmp.Or(style.Columns, plainColumns)-borders, lines)
	partial := stream.Bytes > int64(len(stream.Tail))
	terminal.OnLine = func(screen.Line) { partial = true }
	_, _ = terminal.Write(TerminalBytes(capture.Output{Data: stream.Tail}))
	if partial {
		name = "end of " + name
	}
	return picture(style, name+", "+Bytes(stream.Bytes), terminal.Lines())
}

func stepRows(style Style, steps []capture.Step) []row {
	rows := make([]row, len(steps))
	for i, step := range steps {
		rows[i] = row{lead: style.Green("✓ "), text: Safe(step.Text), columns: []string{style.Dim(Duration(step.Took))}}
		if step.Failure != "" {
			rows[i].lead = style.Red("✗ ")
		}
	}
	return rows
}

func checkpointRows(style Style, checkpoints []Checkpoint) []row {
	rows := make([]row, len(checkpoints))
	for i, c := range checkpoints {
		rows[i] = row{text: Safe(c.Name), columns: []string{
			style.Dim("at " + c.At.String()), style.Dim(Count(len(c.Live), "live process")), style.Dim(Count(len(c.Files), "file change")),
		}}
	}
	return rows
}

// Owners returns, for each port, the command that listened on it.
func (s *Summary) Owners() []string {
	byID := make(map[int]capture.Argv, len(s.Processes))
	for _, p := range s.Processes {
		byID[p.ID] = p.Argv
	}
	owners := make([]string, len(s.Ports))
	for i, port := range s.Ports {
		if owners[i] = CommandLine(byID[port.Process]...); port.StandIn != "" {
			owners[i] = Safe(port.StandIn) + " stand-in"
		}
	}
	return owners
}

func portRows(style Style, s *Summary) []row {
	rows := make([]row, len(s.Ports))
	for i, owner := range s.Owners() {
		port := s.Ports[i]
		rows[i] = row{lead: style.Cyan(fmt.Sprintf("%-7d", port.Port)), text: owner, columns: []string{style.Dim(Safe(port.Address))}}
		if port.Ephemeral {
			rows[i].columns = append(rows[i].columns, style.Dim("ephemeral"))
		}
	}
	return rows
}

// DescribeCall returns what was asked of a stand-in, made safe.
func DescribeCall(call capture.Call) string {
	if call.StandIn == capture.Shim {
		return CommandLine(call.Argv...)
	}
	target := url.URL{Opaque: string(call.Path), RawQuery: string(call.Query)}
	return Safe(strings.TrimSpace(call.Method + " " + target.String() + " " + string(call.Body)))
}

// callRows joins calls that repeat the one before.
func callRows(style Style, calls []capture.Call) []row {
	var rows []row
	for len(calls) > 0 {
		call, text, n := calls[0], DescribeCall(calls[0]), 1
		for n < len(calls) && calls[n].Reply == call.Reply && calls[n].Route == call.Route && DescribeCall(calls[n]) == text {
			n++
		}
		reply := Safe(call.Reply)
		if call.Route == 0 {
			reply = style.Red(strings.TrimSpace("no route " + reply))
		}
		rows = append(rows, row{lead: style.Dim(Safe(string(call.StandIn))+" ") + times(style, n), text: text, columns: []string{reply}})
		calls = calls[n:]
	}
	return rows
}
