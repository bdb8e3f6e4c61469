package export

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/compare"
	"github.com/procwit/procwit/internal/report"
	"github.com/procwit/procwit/normalize"
)

// A comparison is what the page knows about how two runs differ.
type comparison struct {
	Verdict    compare.Verdict `json:"verdict"`
	First      *divergence     `json:"first"`
	Dimensions []dimension     `json:"dimensions"`
	Notes      []string        `json:"notes"`
}

type divergence struct {
	Text   string                 `json:"text"`
	Times  [2]report.Milliseconds `json:"times"`
	Frames [2]*int                `json:"frames"`
}

type dimension struct {
	Name    capture.Dimension `json:"name"`
	Verdict compare.Verdict   `json:"verdict"`
	Note    string            `json:"note"`
	Diff    string            `json:"diff"`
}

func comparisonOf(result *compare.Result, recorders []*recorder) *comparison {
	c := &comparison{Verdict: result.Verdict, Notes: slices.Clone(result.Notes)}
	if len(result.Suggest) > 0 {
		c.Notes = append(c.Notes, "To let these differences pass, add --normalize "+strings.Join(result.Suggest, ","))
	}
	if first := result.First; first != nil {
		c.First = &divergence{Text: report.Truncate(report.Safe(place(first.Section, first.Within, first.B.Line)), 60)}
		for side, r := range recorders {
			c.First.Times[side], c.First.Frames[side] = report.InMilliseconds(r.sought.spot.At), r.sought.frame
		}
	}
	// What differs comes first, and within that the first divergence.
	for _, verdict := range []compare.Verdict{compare.Different, compare.Inconclusive, compare.Same} {
		for _, name := range capture.Dimensions() {
			if result.Dimensions[name] != verdict {
				continue
			}
			at := len(c.Dimensions)
			if result.First != nil && result.First.Dimension == name {
				at = 0
			}
			c.Dimensions = slices.Insert(c.Dimensions, at, dimensionOf(result, name))
		}
	}
	return c
}

func place(section, within string, line int) string {
	text := strings.TrimSuffix(section+", "+within, ", ")
	if line > 0 && section != string(capture.DimensionExit) {
		text += fmt.Sprint(", line ", line)
	}
	return text
}

func dimensionOf(result *compare.Result, name capture.Dimension) dimension {
	var notes []string
	for _, gap := range result.Gaps {
		if gap.Dimension == name {
			notes = append(notes, report.Safe(gap.Reason))
		}
	}
	var text strings.Builder
	for _, diff := range result.Diffs {
		if diff.Dimension == name {
			writeUnified(&text, diff)
		}
	}
	return dimension{name, result.Dimensions[name], strings.Join(notes, "; "), visible(text.String())}
}

func writeUnified(out *strings.Builder, diff compare.Diff) {
	for _, hunk := range diff.Hunks {
		if first := hunk.Lines[0].Number; first > 0 {
			fmt.Fprintf(out, "@@ %s\n", place(diff.Section, hunk.Within, first))
		} else if out.Len() > 0 {
			out.WriteString("@@\n")
		}
		for _, line := range hunk.Lines {
			fmt.Fprintf(out, "%s%s\n", line.Op, line.Text)
		}
	}
	if diff.Truncated {
		out.WriteString("@@ more differences are left out\n")
	}
}

// A token is columns of a row that stand for one of the run's own things, such
// as a PID. In JSON it is [first column, column after it, number of the thing].
type token [3]int

// maxTokens bounds what a rule that matches everywhere can add to the page.
const maxTokens = 50_000

// findTokens lets the page tell a difference from a value that the comparison matched.
func findTokens(runs []*run, recorders []*recorder, named []capture.Rule) error {
	named = slices.Clone(named)
	for _, r := range recorders {
		named = append(named, r.Facts.Header.Normalize...)
	}
	rules, err := normalize.NewRules(named)
	if err != nil {
		return err
	}
	things := map[[2]string]int{}
	for side, r := range recorders {
		ids, room := normalize.NewIdentities(&r.Facts, slices.Concat(rules, masksOf(&r.Facts))), maxTokens
		runs[side].Tokens = map[int][]token{}
		for i, row := range runs[side].Rows {
			text, columns := columnsOf(row)
			for _, found := range ids.Line(text).Tokens {
				thing := [2]string{string(found.Kind), found.Place}
				if things[thing] == 0 {
					things[thing] = len(things) + 1
				}
				if room--; room >= 0 {
					runs[side].Tokens[i] = append(runs[side].Tokens[i], token{columns[found.Start], columns[found.End], things[thing]})
				}
			}
		}
	}
	return nil
}

// masksOf returns the checkpoints' masks as rules. One that does not compile hides nothing.
func masksOf(facts *capture.Facts) (rules []normalize.Rule) {
	seen := map[string]bool{"": true}
	for _, checkpoint := range facts.Checkpoints {
		if seen[checkpoint.Mask] {
			continue
		}
		seen[checkpoint.Mask] = true
		if rule, err := normalize.NewRule(capture.Rule{Match: checkpoint.Mask}); err == nil {
			rules = append(rules, rule)
		}
	}
	return rules
}

// columnsOf returns a row's text, and the column of each of its bytes and of its end.
func columnsOf(row json.RawMessage) (string, []int) {
	var strokes []stroke
	_ = json.Unmarshal(row, &strokes) // the film encoded it
	var text []byte
	var columns []int
	x := 0
	add := func(cell string, width int) {
		text, columns, x = append(text, cell...), append(columns, slices.Repeat([]int{x}, len(cell))...), x+width
	}
	for _, s := range strokes {
		for range s.Count {
			add(s.Text, s.Width)
		}
		for i := 0; s.Count == 0 && i < len(s.Text); i++ {
			add(s.Text[i:i+1], 1)
		}
	}
	return string(text), append(columns, x)
}
