package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/compare"
	"github.com/procwit/procwit/internal/suite"
)

// Duel writes whether each side is stable, where the two first part, and what each cost.
func Duel(w io.Writer, style Style, d *suite.Duel) {
	var out strings.Builder
	if d.Err != nil {
		fmt.Fprintln(w, style.Bold(style.Red("error")), testTitle(d.Test))
		writeError(&out, style, d.Err)
		writeIndented(w, out.String(), true)
		return
	}
	fmt.Fprintln(w, paintVerdict(style, d.Verdict), testTitle(d.Test))
	for _, side := range d.Sides {
		writeSide(&out, style.indented(), d, side)
	}
	if d.Comparison != nil && (d.Comparison.Verdict != compare.Same || len(d.Comparison.Notes) > 0) {
		Comparison(&out, style, d.Comparison, [2]string{"old", "new"})
	}
	writeUsage(&out, d.Sides[0].Usage, d.Sides[1].Usage)
	writeRemarks(&out, style, d.Remarks)
	writeIndented(w, out.String(), true)
}

func writeSide(w io.Writer, style Style, d *suite.Duel, side suite.Side) {
	state := "stable in " + Count(side.Runs, "run")
	switch {
	case side.Runs == 1:
		state = "ran once"
	case side.Instability == nil:
	case side.Instability.Verdict == compare.Different:
		state = style.Yellow("unstable in " + dimensionsThatAre(compare.Different, side.Instability))
	default:
		state = style.Yellow("not shown to be stable")
	}
	fmt.Fprintf(w, "%s %s: %s\n", style.Bold(side.Name), CommandLine(side.Command...), state)
	var out strings.Builder
	if !side.Run.Passed() {
		Failures(&out, style.indented(), d.Path, side.Run.Facts, side.Run.Screen)
	}
	if c := side.Instability; c != nil {
		differences(&out, style, c, [2]string{"first run", "later run"})
		suggest(&out, style, c, "--normalize "+strings.Join(c.Suggest, ","))
	}
	writeIndented(w, out.String(), false)
}

func writeUsage(w io.Writer, before, after suite.Usage) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	line := func(label, a, b string, x, y int64) {
		ratio := "-"
		if x > 0 {
			ratio = fmt.Sprintf("%.2f×", float64(y)/float64(x))
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t\n", label, a, b, ratio)
	}
	fmt.Fprintln(table, "\told\tnew\tnew/old\t")
	line("time", Duration(before.Time), Duration(after.Time), int64(before.Time), int64(after.Time))
	line("CPU", Duration(before.CPU), Duration(after.CPU), int64(before.CPU), int64(after.CPU))
	line("memory", Bytes(before.Memory), Bytes(after.Memory), before.Memory, after.Memory)
	_ = table.Flush()
}

// Duels is the outcome of `versus`, in the shape that --json prints.
type Duels struct {
	// Verdict is the gravest among the scenarios: different, error, unstable, inconclusive or same.
	Verdict   compare.Verdict `json:"verdict"`
	Scenarios []duelJSON      `json:"scenarios"`
}

// NoVerdict stands for the verdict of a scenario that could not be run.
const NoVerdict compare.Verdict = "error"

type duelJSON struct {
	scenarioJSON
	Verdict    compare.Verdict `json:"verdict"`
	Old        *sideJSON       `json:"old,omitempty"`
	New        *sideJSON       `json:"new,omitempty"`
	Comparison *compare.Result `json:"comparison,omitempty"`
}

type sideJSON struct {
	Command     []string          `json:"command"`
	Runs        int               `json:"runs"`
	Stable      bool              `json:"stable"`
	Instability *compare.Result   `json:"instability,omitempty"`
	Failures    []capture.Failure `json:"failures,omitempty"`
	Time        Milliseconds      `json:"time_ms"`
	CPU         Milliseconds      `json:"cpu_ms"`
	Memory      int64             `json:"peak_memory"`
}

func newSideJSON(s suite.Side) *sideJSON {
	return &sideJSON{s.Command, s.Runs, s.Instability == nil, s.Instability, s.Run.Facts.Failures, InMilliseconds(s.Time), InMilliseconds(s.CPU), s.Memory}
}

func verdictsByGravity() []compare.Verdict {
	return []compare.Verdict{compare.Same, compare.Inconclusive, suite.Unstable, NoVerdict, compare.Different}
}

// Add counts one more scenario.
func (all *Duels) Add(d *suite.Duel) {
	duel := duelJSON{scenarioJSON: newScenarioJSON(d.Test, d.Err, d.Remarks), Verdict: NoVerdict}
	if d.Err == nil {
		duel.Verdict, duel.Comparison, duel.Old, duel.New = d.Verdict, d.Comparison, newSideJSON(d.Sides[0]), newSideJSON(d.Sides[1])
	}
	if order := verdictsByGravity(); slices.Index(order, duel.Verdict) > slices.Index(order, all.Verdict) {
		all.Verdict = duel.Verdict
	}
	all.Scenarios = append(all.Scenarios, duel)
}

// Summary writes how many scenarios had each verdict.
func (all *Duels) Summary(w io.Writer, style Style) {
	counts := map[compare.Verdict]int{}
	for _, d := range all.Scenarios {
		counts[d.Verdict]++
	}
	var parts []string
	for _, verdict := range verdictsByGravity() {
		if counts[verdict] > 0 {
			parts = append(parts, number(counts[verdict])+" "+paintVerdict(style, verdict))
		}
	}
	fmt.Fprintln(w, strings.Join(parts, ", "))
}
