package compare

import (
	"time"

	"github.com/procwit/procwit/capture"
)

// A Verdict says whether two runs did the same.
type Verdict string

// The verdicts.
const (
	Same         Verdict = "same"
	Different    Verdict = "different"
	Inconclusive Verdict = "inconclusive" // no difference was seen, but evidence is missing
)

// And combines two verdicts. A difference that was seen outranks a gap.
func (v Verdict) And(other Verdict) Verdict {
	switch {
	case v == Different || other == Different:
		return Different
	case v == Inconclusive || other == Inconclusive:
		return Inconclusive
	}
	return Same
}

// A Result is the outcome of a comparison. A is the first run or the golden,
// and B the second run.
type Result struct {
	Verdict Verdict `json:"verdict"`
	// Dimensions has a verdict for each dimension that was compared.
	Dimensions map[capture.Dimension]Verdict `json:"dimensions"`
	// First is the earliest difference, and nil unless the verdict is Different.
	// It is in the processes only if nothing else differs.
	First *Divergence `json:"first"`
	Diffs []Diff      `json:"diffs,omitempty"`
	// Gaps say why dimensions are inconclusive.
	Gaps []capture.Gap `json:"gaps,omitempty"`
	// Notes say what was left out, and what else the reader should know.
	Notes []string `json:"notes,omitempty"`
	// Suggest names the built-in rules that cover every difference that was seen.
	Suggest []string `json:"suggest,omitempty"`
}

// A Divergence is a place where two runs part.
type Divergence struct {
	Dimension capture.Dimension `json:"dimension"`
	// Section is the dimension's name, or one of its streams, such as "stderr".
	Section string `json:"section"`
	// Within names the checkpoint, file or call, in a section that has several.
	Within string `json:"within,omitempty"`
	A      Spot   `json:"a"`
	B      Spot   `json:"b"`
}

// A Spot is one side of a [Divergence].
type Spot struct {
	// Line counts from 1 in the section, or in the thing that Within names,
	// whose heading is line 0. A clearing of the screen is a line of its own.
	// Column counts characters from 1, without marks.
	Line   int `json:"line"`
	Column int `json:"column"`
	// Text is empty, and Missing set, if this side has no such line.
	Text    string `json:"text"`
	Missing bool   `json:"missing,omitempty"`
	// At is when the line was finished, from the start of the run. A golden has no times.
	At time.Duration `json:"at_ns"`
}

// A Diff shows how one section differs.
type Diff struct {
	Dimension capture.Dimension `json:"dimension"`
	Section   string            `json:"section"`
	Hunks     []Hunk            `json:"hunks"`
	// Truncated says that there are more differences than Hunks holds.
	Truncated bool `json:"truncated,omitempty"`
}

// A Hunk is neighbouring differences, with the lines around them.
type Hunk struct {
	// Within names the checkpoint, file or call in which the hunk begins.
	Within string     `json:"within,omitempty"`
	Lines  []DiffLine `json:"lines"`
}

// An Op says which side has a line.
type Op string

// The sides of a diff.
const (
	Both  Op = " "
	OnlyA Op = "-"
	OnlyB Op = "+"
)

// A DiffLine is one line of a hunk. A very long one is cut, around the place where it differs.
type DiffLine struct {
	Op Op `json:"op"`
	// Number is as [Spot.Line], so 0 for a heading.
	Number int    `json:"number"`
	Text   string `json:"text"`
}
