package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/procwit/procwit/compare"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/suite"
)

// Test writes a line for a test's result, and below it all that there is to say.
func Test(w io.Writer, style Style, r *suite.Result) {
	word, paint := string(r.Status), style.Red
	switch r.Status {
	case suite.Skipped:
		return
	case suite.Passed:
		word, paint = "ok", style.Green
	case suite.Updated:
		paint = style.Cyan
	case suite.Inconclusive:
		paint = style.Yellow
	default:
		word = strings.ToUpper(word)
	}
	detail := Duration(r.Duration)
	switch {
	case r.Runs == 0:
		detail = "not run"
	case r.Runs > 1 && r.BadRuns > 0:
		detail = fmt.Sprintf("%d of %s did not pass, %s", r.BadRuns, Count(r.Runs, "run"), detail)
	case r.Runs > 1:
		detail = Count(r.Runs, "run") + ", " + detail
	}
	fmt.Fprintf(w, "%s %s %s\n", paint(fmt.Sprintf("%-7s", word)), testTitle(r.Test), style.Dim("("+detail+")"))
	writeIndented(w, TestDetails(style.indented(), r, updateCommand(r)), !r.Status.OK())
}

func testTitle(t *suite.Test) string {
	if t.Name() == filepath.Base(t.ID) {
		return Safe(t.Path)
	}
	return Safe(t.Path + ": " + t.Name())
}

const detailIndent = "    "

func (s Style) indented() Style {
	s.Columns = max(s.Columns-len(detailIndent), 0)
	return s
}

// writeIndented takes text that is already safe. apart puts a blank line after it.
func writeIndented(w io.Writer, text string, apart bool) {
	for line := range strings.Lines(text) {
		if line != "\n" {
			line = detailIndent + line
		}
		fmt.Fprint(w, line)
	}
	if apart {
		fmt.Fprintln(w)
	}
}

// TestDetails says why a test did not pass: the step with its file and line,
// the screen, the diff, and where the capture is. update is the command that
// would write its golden.
func TestDetails(style Style, r *suite.Result, update string) string {
	var out strings.Builder
	if r.Run != nil {
		Failures(&out, style, r.Path, r.Run.Facts, r.Run.Screen)
	}
	if c := r.Comparison; c != nil && c.Verdict != compare.Same {
		names, mark := [2]string{r.Golden, "this run"}, style.Red("✗")
		if r.Unstable {
			names = [2]string{"first run", "later run"}
		}
		if c.Verdict == compare.Inconclusive {
			mark = style.Yellow("?")
		}
		fmt.Fprintln(&out, mark, style.Bold(Safe(comparisonHeadline(r))))
		differences(&out, style, c, names)
		suggest(&out, style, c, "`normalize: ["+strings.Join(c.Suggest, ", ")+"]` to the scenario")
		if len(c.Suggest) == 0 && c.Verdict == compare.Different {
			fmt.Fprintln(&out, style.Yellow("hint:"), comparisonHint(r, update))
		}
	}
	if errors.Is(r.Err, suite.ErrNoGolden) {
		writeError(&out, style, fault.New(fault.Input, "%w", r.Err).Cure("Write it with `%s`, or give the scenario an `expect`.", update))
	} else {
		writeError(&out, style, r.Err)
	}
	writeRemarks(&out, style, r.Remarks)
	return out.String()
}

func comparisonHeadline(r *suite.Result) string {
	dimensions := dimensionsThatAre(r.Comparison.Verdict, r.Comparison)
	switch different := r.Comparison.Verdict == compare.Different; {
	case r.Unstable && different:
		return "no golden was written: it would flake in " + dimensions
	case r.Unstable:
		return "no golden was written: evidence is missing in " + cmp.Or(dimensions, "all that it pins")
	case different:
		return "the run differs from its golden in " + dimensions
	}
	return "evidence is missing in " + cmp.Or(dimensions, "all that the golden pins")
}

func updateCommand(r *suite.Result) string { return CommandLine("procwit", "test", "--update", r.Path) }

func comparisonHint(r *suite.Result, update string) string {
	if r.Unstable || r.Status == suite.Flaky {
		return "cover what varies with `normalize` or `ignore`, or pin less with a list such as `golden: [exit, files]`"
	}
	return "if the change is meant, run `" + update + "`"
}

func writeError(w io.Writer, style Style, err error) {
	if err != nil {
		description := fault.Describe(err)
		fmt.Fprint(w, style.Red("✗"), strings.TrimPrefix(Indent("  ", description.Message), " "), Indent("  ", description.Remedy))
	}
}

func writeRemarks(w io.Writer, style Style, remarks suite.Remarks) {
	for _, note := range remarks.Notes {
		fmt.Fprintln(w, style.Yellow("note:"), Safe(note))
	}
	for _, path := range remarks.Captures {
		fmt.Fprintln(w, "capture:", Safe(path))
	}
	if n := len(remarks.Captures); n > 0 {
		fmt.Fprintln(w, style.Dim("view: "+CommandLine(slices.Concat([]string{"procwit", "export"}, remarks.Captures[max(n-2, 0):], []string{"-o", "failure.html"})...)))
	}
}

// testHeadline is why a test did not pass, in one line.
func testHeadline(r *suite.Result) string {
	var text string
	switch {
	case r.Run != nil && len(r.Run.Facts.Failures) > 0:
		text = r.Run.Facts.Failures[0].What + ": " + r.Run.Facts.Failures[0].Message
	case r.Err != nil:
		text = r.Err.Error()
	case r.Comparison != nil && r.Comparison.Verdict != compare.Same:
		text = comparisonHeadline(r)
	default:
		text = string(r.Status)
	}
	text, _, _ = strings.Cut(text, "\n")
	return Safe(text)
}

// Leftovers says what a search for scenarios found amiss.
func Leftovers(s *suite.Suite) (notes []string) {
	for _, path := range s.Stale {
		notes = append(notes, "stale golden: no scenario uses "+Safe(path))
	}
	for _, path := range s.Unreadable {
		notes = append(notes, "not searched: cannot read the folder "+Safe(path))
	}
	return notes
}

// TestSummary writes the end of a suite's report.
func TestSummary(w io.Writer, style Style, s *suite.Suite, results []*suite.Result, took time.Duration) {
	for _, note := range Leftovers(s) {
		fmt.Fprintln(w, style.Yellow("note:"), note)
	}
	counts, paint := countStatuses(results), style.Green
	var parts []string
	for _, status := range []suite.Status{suite.Passed, suite.Updated, suite.Failed, suite.Flaky, suite.Inconclusive, suite.Broken, suite.Skipped} {
		switch n := counts[status]; {
		case n == 0:
			continue
		case status == suite.Broken:
			parts = append(parts, Count(n, "error"))
		default:
			parts = append(parts, number(n)+" "+string(status))
		}
		if !status.OK() {
			paint = style.Red
		}
	}
	fmt.Fprintln(w, style.Bold(paint(cmp.Or(strings.Join(parts, ", "), "no scenario is in this shard"))), style.Dim("("+Duration(took)+")"))
}

func countStatuses(results []*suite.Result) map[suite.Status]int {
	counts := map[suite.Status]int{}
	for _, r := range results {
		counts[r.Status]++
	}
	return counts
}
