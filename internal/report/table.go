package report

import (
	"cmp"
	"strings"
)

// A row is one line of a section.
type row struct {
	lead    string   // styled, and never cut
	text    string   // plain, and cut to fit
	columns []string // styled, and aligned to the right
}

// section writes a title and its rows, or nothing if there are none.
func section(style Style, title string, rows []row) string {
	const indent, gap, leastText = "  ", 2, 24
	if len(rows) == 0 {
		return ""
	}
	more := len(rows) - maxRows
	rows = rows[:min(len(rows), maxRows)]

	var widths []int
	first := 0
	for _, r := range rows {
		first = max(first, Width(r.lead)+Width(r.text))
		for i, column := range r.columns {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			if column != "" {
				widths[i] = max(widths[i], gap+Width(column))
			}
		}
	}
	room := cmp.Or(style.Columns, plainColumns) - len(indent)
	for _, width := range widths {
		room -= width
	}
	first = min(first, max(room, leastText))

	var out strings.Builder
	out.WriteString(style.Bold(title) + "\n")
	for _, r := range rows {
		line := r.lead + Truncate(r.text, max(first-Width(r.lead), leastText))
		line += strings.Repeat(" ", max(first-Width(line), 0))
		for i, column := range r.columns {
			line += strings.Repeat(" ", widths[i]-Width(column)) + column
		}
		out.WriteString(strings.TrimRight(indent+line, " ") + "\n")
	}
	return out.String() + leftOut(style, more)
}

func leftOut(style Style, n int) string {
	if n <= 0 {
		return ""
	}
	return style.Dim("  … and "+number(n)+" more, which --json lists") + "\n"
}

// times returns "200 × " for a row that stands for many things.
func times(style Style, n int) string {
	if n == 1 {
		return ""
	}
	return style.Cyan(number(n) + " × ")
}
