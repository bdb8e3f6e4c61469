package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/procwit/procwit/capture"
)

// Failures writes why a scenario did not pass: each step or check with its
// place and reason, the run's notices, and the screen unless that is blank.
func Failures(w io.Writer, style Style, scenarioPath string, facts *capture.Facts, screen []string) {
	fmt.Fprint(w, failureLines(style, scenarioPath, facts.Failures), noticeLines(style, facts.Notices))
	for _, what := range facts.CleanupIncomplete {
		fmt.Fprintln(w, style.Red("cleanup_incomplete:"), Safe(what))
	}
	if rows := TrimRows(screen); len(rows) > 0 {
		Frame(w, style, "screen", rows)
	}
}

func failureLines(style Style, scenarioPath string, failures []capture.Failure) string {
	var out strings.Builder
	for _, failure := range failures {
		mark, place := style.Red("✗"), Safe(scenarioPath)
		if failure.Inconclusive {
			mark = style.Yellow("?")
		}
		if place != "" && failure.Line > 0 {
			place += fmt.Sprintf(":%d", failure.Line)
		}
		if place != "" {
			place = style.Cyan(place) + ": "
		}
		fmt.Fprintf(&out, "%s %s%s\n%s", mark, place, style.Bold(Safe(failure.What)), Indent("  ", failure.Message))
	}
	return out.String()
}

func noticeLines(style Style, notices []capture.Notice) string {
	var out strings.Builder
	for _, notice := range notices {
		fmt.Fprintf(&out, "%s %s\n%s", style.Yellow("note:"), Safe(notice.Message), Indent("  ", notice.Remedy))
	}
	return out.String()
}

// TrimRows drops the blank rows at the end of a screen. It never returns nil.
func TrimRows(rows []string) []string {
	for len(rows) > 0 && rows[len(rows)-1] == "" {
		rows = rows[:len(rows)-1]
	}
	return append([]string{}, rows...)
}

// Frame writes rows of plain text in a box.
func Frame(w io.Writer, style Style, title string, rows []string) {
	safe := make([]string, len(rows))
	for i, row := range rows {
		safe[i] = Safe(row)
	}
	fmt.Fprint(w, frame(style, Safe(title), safe))
}

// frame leaves its right side open if that would not fit in the terminal.
func frame(style Style, title string, rows []string) string {
	const borders = len("|  |")
	width := max(Width(title)+2, 30)
	for _, row := range rows {
		width = max(width, Width(row))
	}
	open := style.Columns > 0 && width+borders > style.Columns
	if open {
		width = max(style.Columns-borders, Width(title)+2)
	}
	var out strings.Builder
	out.WriteString(style.Dim("╭─ "+title+" "+strings.Repeat("─", width-Width(title)-1)+"╮") + "\n")
	for _, row := range rows {
		if !open {
			row = style.Dim("│ ") + row + strings.Repeat(" ", width-Width(row)) + style.Dim(" │")
		}
		out.WriteString(row + "\n")
	}
	out.WriteString(style.Dim("╰"+strings.Repeat("─", width+2)+"╯") + "\n")
	return out.String()
}
