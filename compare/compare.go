package compare

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/normalize"
)

// Options adjust a comparison. The zero value compares every dimension, under
// the rules that the captures' scenarios named.
type Options struct {
	// Ignore lists dimensions to leave out.
	Ignore []capture.Dimension
	// Rules are more normalization rules.
	Rules []capture.Rule
	// Names are how gaps speak of the two sides: "A" and "B" by default.
	Names [2]string
}

// Captures compares two runs. It opens each source more than once.
func Captures(a, b capture.Source, options Options) (*Result, error) {
	c, err := newComparison(options, a, b)
	if err != nil {
		return nil, err
	}
	return c.compare()
}

// A comparison is the state of comparing two sides.
type comparison struct {
	options   Options
	sides     [2]side
	golden    *Golden // the first side, if that is not a run
	rules     []normalize.Rule
	pairing   normalize.Pairing
	suggester suggester
	result    Result
	// onSection and onMatch see all that agrees. onMatch returns false to make it a difference.
	onSection func(name string)
	onMatch   func(a, b line, match normalize.Match) bool
}

// newComparison reads the sources that are not nil.
func newComparison(options Options, sources ...capture.Source) (*comparison, error) {
	if err := checkIgnored(options.Ignore); err != nil {
		return nil, err
	}
	c := &comparison{options: options}
	seed := maphash.MakeSeed()
	var reading errgroup.Group
	var errs [2]error
	for i, source := range sources {
		if c.sides[i].name = cmp.Or(options.Names[i], "AB"[i:i+1]); source != nil {
			reading.Go(func() error {
				c.sides[i].run, errs[i] = readRun(source, seed)
				return errs[i]
			})
		}
	}
	if reading.Wait() != nil {
		return nil, cmp.Or(errs[:]...)
	}
	rules := slices.Clone(options.Rules)
	for _, r := range c.runs() {
		rules = append(rules, r.facts.Header.Normalize...)
	}
	var err error
	c.rules, err = normalize.NewRules(rules)
	for i, s := range c.sides {
		if s.run != nil {
			s.run.ids = normalize.NewIdentities(&s.run.facts, c.rules)
			c.sides[i].read = s.run.ids.Line
		}
	}
	return c, err
}

// Check finds what is wrong with the options, before any run is made to compare.
func (o Options) Check() error {
	_, err := normalize.NewRules(o.Rules)
	return cmp.Or(checkIgnored(o.Ignore), err)
}

func checkIgnored(ignored []capture.Dimension) error {
	var names []string
	left := 0
	for _, dimension := range capture.Dimensions() {
		if names = append(names, string(dimension)); !slices.Contains(ignored, dimension) {
			left++
		}
	}
	for _, dimension := range ignored {
		if !slices.Contains(names, string(dimension)) {
			return fault.New(fault.Usage, "there is no dimension %q", dimension).Cure("Use one of: %s.", strings.Join(names, ", "))
		}
	}
	if left == 0 {
		return fault.New(fault.Usage, "every dimension is ignored, so nothing is left to compare").Cure("Ignore fewer dimensions.")
	}
	return nil
}

func (c *comparison) runs() []*run {
	return slices.DeleteFunc([]*run{c.sides[0].run, c.sides[1].run}, func(r *run) bool { return r == nil })
}

func (c *comparison) compare() (*Result, error) {
	result := &c.result
	result.Verdict, result.Dimensions = Same, map[capture.Dimension]Verdict{}
	for _, dimension := range capture.Dimensions() {
		if slices.Contains(c.options.Ignore, dimension) {
			continue
		}
		if dimension == capture.DimensionProcesses && slices.ContainsFunc(c.runs(), (*run).sampled) {
			result.Notes = append(result.Notes, "Processes were sampled, so they are not compared.")
			continue
		}
		verdict, err := c.compareDimension(dimension)
		if err != nil {
			return nil, err
		}
		result.Dimensions[dimension], result.Verdict = verdict, result.Verdict.And(verdict)
	}
	if len(result.Dimensions) == 0 {
		result.Verdict = Inconclusive
	}
	if result.Verdict == Different {
		result.Suggest = c.suggester.rules(c.rules)
		c.noteSizes()
	}
	return result, nil
}

func (c *comparison) noteSizes() {
	if c.golden != nil {
		return
	}
	if a, b := c.sides[0].run.facts.Header.Terminal, c.sides[1].run.facts.Header.Terminal; (a == nil) != (b == nil) {
		c.result.Notes = append(c.result.Notes, "One run was on a terminal, and the other on pipes.")
	} else if a != nil && *a != *b {
		c.result.Notes = append(c.result.Notes, fmt.Sprintf("The terminals were of different sizes: %dx%d and %dx%d.", a.Cols, a.Rows, b.Cols, b.Rows))
	}
}

func (c *comparison) compareDimension(dimension capture.Dimension) (Verdict, error) {
	verdict := Same
	var lacking [2]bool
	for i, s := range c.sides {
		if s.run == nil {
			continue
		}
		for _, reason := range s.run.gaps(dimension) {
			c.result.Gaps = append(c.result.Gaps, capture.Gap{Dimension: dimension, Reason: s.name + ": " + reason})
			verdict, lacking[i] = Inconclusive, true
		}
		// Sampling can miss a port that is open briefly. That matters only if the other side has one more.
		lacking[i] = lacking[i] || dimension == capture.DimensionPorts && s.run.sampled()
	}
	if slices.ContainsFunc(c.runs(), func(r *run) bool { return r.integrity.Altered }) {
		return Inconclusive, nil // what it shows is not evidence
	}
	for _, pair := range c.pairSections(dimension) {
		d, err := c.compareSection(pair, lacking)
		if err != nil {
			return "", err
		}
		if d.verdict == Inconclusive && (verdict == Same || d.doubt != "") {
			c.result.Gaps = append(c.result.Gaps, capture.Gap{Dimension: dimension, Reason: cmp.Or(d.doubt, "one run has a port that sampling may have missed in the other")})
		}
		if d.verdict == Different && dimension == capture.DimensionCalls && c.reordered(pair) {
			c.result.Notes = append(c.result.Notes, "The same calls came in another order. If they are made in parallel, leave `calls` out and count them with `expect.calls`.")
		}
		verdict = verdict.And(d.verdict)
	}
	return verdict, nil
}

// reordered says whether two small sections hold the same lines.
func (c *comparison) reordered(pair [2]section) bool {
	var outlines [2][]string
	for i, s := range pair {
		if s.lines != nil {
			_ = s.lines(func(l line) bool {
				outlines[i] = append(outlines[i], c.sides[i].read(l.text).Outline())
				return true
			})
		}
	}
	return !slices.Equal(outlines[0], outlines[1]) && slices.Equal(slices.Sorted(slices.Values(outlines[0])), slices.Sorted(slices.Values(outlines[1])))
}

// pairSections pairs the sections of a dimension by name. One that a side lacks has no lines.
func (c *comparison) pairSections(dimension capture.Dimension) [][2]section {
	ordered := func(string) bool { return false }
	if dimension == capture.DimensionProcesses && !c.sides[1].run.forGolden {
		concurrent := map[string]bool{}
		for _, r := range c.runs() {
			r.concurrentPlaces(concurrent)
		}
		ordered = func(place string) bool { return !concurrent[place] }
	}
	var pairs [][2]section
	index := map[string]int{}
	for i, s := range c.sides {
		sections := c.golden.sectionsOf(dimension)
		if s.run != nil {
			sections = s.run.sections(dimension, ordered)
		}
		for _, s := range sections {
			if _, ok := index[s.name]; !ok {
				empty := section{dimension: dimension, name: s.name}
				index[s.name], pairs = len(pairs), append(pairs, [2]section{empty, empty})
			}
			pairs[index[s.name]][i] = s
		}
	}
	return pairs
}

func (c *comparison) compareSection(pair [2]section, lacking [2]bool) (*differ, error) {
	d := &differ{comparison: c, lacking: lacking, verdict: Same}
	dimension, name := pair[0].dimension, pair[0].name
	if c.onSection != nil {
		c.onSection(name)
	} else if pair[0].digest != 0 && pair[0].digest == pair[1].digest {
		return d, nil
	}
	d.a, d.b = newReader(c.sides[0], pair[0]), newReader(c.sides[1], pair[1])
	d.run()
	if err := errors.Join(d.a.close(), d.b.close()); err != nil || d.first == nil {
		return d, err
	}
	c.result.Diffs = append(c.result.Diffs, Diff{dimension, name, d.hunks.hunks, d.hunks.truncated})
	d.first.Dimension, d.first.Section = dimension, name
	if c.result.First == nil || d.first.rank() < c.result.First.rank() {
		c.result.First = d.first
	}
	return d, nil
}

// rank orders divergences by when they came in the second run. A command line
// that differs is seldom the news, so processes come last.
func (d *Divergence) rank() time.Duration {
	const never = 1 << 62
	switch d.Dimension {
	case capture.DimensionProcesses:
		return never
	case capture.DimensionExit:
		return never - 1 // the last output, and the last files, are read after the exit
	}
	return d.B.At
}
