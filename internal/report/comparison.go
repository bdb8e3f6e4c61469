package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/compare"
)

// Comparison writes the verdict on two runs, where they first part, and how
// they differ. names are what to call them.
func Comparison(w io.Writer, style Style, result *compare.Result, names [2]string) {
	fmt.Fprintln(w, verdictLine(style, result))
	differences(w, style, result, names)
	suggest(w, style, result, "--normalize "+strings.Join(result.Suggest, ","))
	if same := dimensionsThatAre(compare.Same, result); same != "" && result.Verdict != compare.Same {
		fmt.Fprintln(w, style.Dim("same: "+same))
	}
}

// suggest says what to add, if rules would cover every difference.
func suggest(w io.Writer, style Style, result *compare.Result, addition string) {
	if len(result.Suggest) > 0 {
		fmt.Fprintf(w, "%s they differ only in %s. To let that pass, add %s\n", style.Yellow("hint:"), strings.Join(result.Suggest, " and "), addition)
	}
}

func paintVerdict(style Style, verdict compare.Verdict) string {
	paint := style.Yellow
	switch verdict {
	case compare.Same:
		paint = style.Green
	case compare.Different:
		paint = style.Red
	}
	return style.Bold(paint(string(verdict)))
}

func verdictLine(style Style, result *compare.Result) string {
	return paintVerdict(style, result.Verdict) + ": " + dimensionsThatAre(result.Verdict, result)
}

func dimensionsThatAre(verdict compare.Verdict, result *compare.Result) string {
	var names []string
	for _, dimension := range capture.Dimensions() {
		if result.Dimensions[dimension] == verdict {
			names = append(names, string(dimension))
		}
	}
	return strings.Join(names, ", ")
}

// differences writes all of a result but its verdict and its suggestion.
func differences(w io.Writer, style Style, result *compare.Result, names [2]string) {
	if result.First != nil {
		fmt.Fprintf(w, "first difference: %s\n%s\n%s\n", divergence(style, result.First), style.Red("- "+Safe(names[0])), style.Green("+ "+Safe(names[1])))
	}
	for _, diff := range result.Diffs {
		writeDiff(w, style, diff)
	}
	if len(result.Diffs) > 0 {
		fmt.Fprintln(w)
	}
	// A torn capture is one reason for a gap in every dimension.
	var reasons []string
	dimensions := map[string][]string{}
	for _, gap := range result.Gaps {
		if dimensions[gap.Reason] == nil {
			reasons = append(reasons, gap.Reason)
		}
		dimensions[gap.Reason] = append(dimensions[gap.Reason], string(gap.Dimension))
	}
	for _, reason := range reasons {
		fmt.Fprintf(w, "%s %s %s\n", style.Yellow("gap:"), Safe(reason), style.Dim("("+strings.Join(slices.Compact(dimensions[reason]), ", ")+")"))
	}
	for _, note := range result.Notes {
		fmt.Fprintln(w, style.Yellow("note:"), Safe(note))
	}
}

func divergence(style Style, d *compare.Divergence) string {
	place, spot := d.Section, d.B
	if spot.Missing && !d.A.Missing {
		spot = d.A
	}
	if d.Within != "" {
		place += ", " + d.Within
	}
	if spot.Line > 0 && d.Dimension != capture.DimensionExit {
		place += fmt.Sprintf(", line %d, column %d", spot.Line, spot.Column)
	}
	times := "at " + Duration(d.B.At)
	if d.A.At > 0 {
		times = "at " + Duration(d.A.At) + " and " + Duration(d.B.At)
	}
	return style.Cyan(Safe(place)) + " " + style.Dim("("+times+")")
}

func writeDiff(w io.Writer, style Style, diff compare.Diff) {
	fmt.Fprintf(w, "\n%s\n", style.Bold(Safe(diff.Section)))
	digits := 1
	for _, hunk := range diff.Hunks {
		for _, line := range hunk.Lines {
			digits = max(digits, len(fmt.Sprint(line.Number)))
		}
	}
	for i, hunk := range diff.Hunks {
		if hunk.Within != "" && hunk.Lines[0].Number > 0 {
			fmt.Fprintf(w, "  %*s   %s\n", digits, "", style.Cyan(Safe(hunk.Within)))
		} else if i > 0 {
			fmt.Fprintf(w, "  %s\n", style.Dim(fmt.Sprintf("%*s", digits, "⋮")))
		}
		writeHunk(w, style, hunk.Lines, digits)
	}
	if diff.Truncated {
		fmt.Fprintln(w, style.Dim("  … and more differences"))
	}
}

func writeHunk(w io.Writer, style Style, lines []compare.DiffLine, digits int) {
	write := func(line compare.DiffLine, text string) {
		number := fmt.Sprintf("%*d", digits, line.Number)
		if line.Number == 0 {
			number, text = strings.Repeat(" ", digits), style.Bold(text)
		}
		text = strings.TrimRight(string(line.Op)+" "+text, " ")
		switch line.Op {
		case compare.OnlyA:
			text = style.Red(text)
		case compare.OnlyB:
			text = style.Green(text)
		}
		fmt.Fprintln(w, strings.TrimRight("  "+style.Dim(number)+" "+text, " "))
	}
	for len(lines) > 0 {
		if lines[0].Op == compare.Both {
			write(lines[0], reveal(lines[0].Text))
			lines = lines[1:]
			continue
		}
		removed := leading(lines, compare.OnlyA)
		added := leading(lines[len(removed):], compare.OnlyB)
		lines = lines[len(removed)+len(added):]
		for _, sides := range [][2][]compare.DiffLine{{removed, added}, {added, removed}} {
			for i, line := range sides[0] {
				text := reveal(line.Text)
				if len(removed) == len(added) {
					before, change, after := changedPart(text, reveal(sides[1][i].Text))
					text = before + style.Inverse(change) + after
				}
				write(line, text)
			}
		}
		if len(removed) == 1 && len(added) == 1 {
			fmt.Fprint(w, style.Dim(codePoints(removed[0].Text, added[0].Text, digits)))
		}
	}
}

func leading(lines []compare.DiffLine, op compare.Op) []compare.DiffLine {
	if end := slices.IndexFunc(lines, func(line compare.DiffLine) bool { return line.Op != op }); end >= 0 {
		return lines[:end]
	}
	return lines
}

// reveal shows tabs, and blanks at the end. A comparison has marked all else that cannot be seen.
func reveal(text string) string {
	trimmed := strings.TrimRight(text, " ")
	switch blanks := len(text) - len(trimmed); {
	case blanks == 1:
		trimmed += "‹space›"
	case blanks > 1:
		trimmed += fmt.Sprintf("‹%d spaces›", blanks)
	}
	return Safe(strings.ReplaceAll(trimmed, "\t", "‹tab›"))
}

// changedPart splits text around what it does not share with other.
func changedPart(text, other string) (before, change, after string) {
	a, b := []rune(text), []rune(other)
	start, end := 0, 0
	for start < min(len(a), len(b)) && a[start] == b[start] {
		start++
	}
	for end < min(len(a), len(b))-start && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	return string(a[:start]), string(a[start : len(a)-end]), string(a[len(a)-end:])
}

// codePoints spells out a small change among characters that may look alike.
func codePoints(a, b string, indent int) string {
	const few = 3
	_, first, _ := changedPart(a, b)
	_, second, _ := changedPart(b, a)
	both := first + second
	if first == "" || second == "" || utf8.RuneCountInString(both) == len(both) || strings.ContainsAny(both, "‹›") ||
		max(utf8.RuneCountInString(first), utf8.RuneCountInString(second)) > few {
		return ""
	}
	return fmt.Sprintf("  %*s   %U against %U\n", indent, "", []rune(first), []rune(second))
}
