package compare

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/normalize"
)

// MakeGolden returns the text of a golden that two runs of one scenario both
// fill. The text is nil unless the result's verdict is Same: a golden made
// from them would flake. For that reason a line that holds the date or the time
// of the runs counts as a difference, though two quick runs may agree on it.
//
// second is nil for a scenario that can run only once.
//
// checkout is the folder that moves with the scenario, such as the root of its
// repository, or "". Paths inside it are written relative to the scenario.
func MakeGolden(first, second capture.Source, checkout string, options Options) ([]byte, *Result, error) {
	alone := second == nil
	if alone {
		second = first
	}
	c, err := newComparison(options, first, second)
	if err != nil {
		return nil, nil, err
	}
	w := &goldenWriter{rules: c.rules, checkout: checkout, alone: alone, numbers: map[numbered]string{}, counts: map[normalize.Kind]int{}, now: timesOf(c.sides[0].run)}
	w.text.WriteString(goldenFormat + "\n")
	c.onSection = func(name string) { w.section = name }
	c.onMatch, c.sides[0].run.forGolden, c.sides[1].run.forGolden = w.add, true, true
	result, err := c.compare()
	if w.dated != "" && err == nil {
		result.Notes = append(result.Notes, "The runs printed "+strconv.Quote(w.dated)+", which is when they ran, so a later run would differ.")
	}
	if err != nil || result.Verdict != Same {
		return nil, result, err
	}
	w.section = legend
	for _, entry := range w.legend {
		w.write(line{text: entry})
	}
	if w.text.Len() > MaxGolden {
		return nil, result, fault.New(fault.Input, "the golden would be larger than %d MiB", MaxGolden>>20).
			Cure("Pin less with a list such as `golden: [exit, files]`, or pipe the output through sha256sum.")
	}
	return w.text.Bytes(), result, nil
}

// timesOf spells the time of a run as programs commonly do, but for what its scenario holds itself.
func timesOf(r *run) []string {
	const longest = time.Minute
	var times []string
	start := r.facts.Header.Started.UTC()
	for t := start.Truncate(time.Second); !start.IsZero() && t.Before(start.Add(min(r.facts.Duration, longest)+time.Second)); t = t.Add(time.Second) {
		times = append(times, t.Format(time.DateOnly), t.Format("2006/01/02"), t.Format("02 Jan 2006"), t.Format("Jan _2 15:04"),
			t.Format(time.TimeOnly), strconv.FormatInt(t.Unix(), 10))
	}
	slices.Sort(times)
	return slices.DeleteFunc(slices.Compact(times), func(t string) bool { return strings.Contains(string(r.facts.Scenario.Source), t) })
}

type numbered struct {
	kind  normalize.Kind
	value string
}

type goldenWriter struct {
	rules    []normalize.Rule
	checkout string
	alone    bool // no second run shows which temporary names vary
	now      []string
	dated    string // the first of now that was printed

	text    bytes.Buffer
	section string // its title, until that is written
	numbers map[numbered]string
	counts  map[normalize.Kind]int
	legend  []string
}

func (w *goldenWriter) add(a, b line, match normalize.Match) bool {
	var out strings.Builder
	done := 0
	for _, pair := range match.Pairs {
		if w.varies(pair[0], pair[0].In(a.text), pair[1].In(b.text)) {
			w.writeLiteral(&out, a.text[done:pair[0].Start])
			out.WriteString(w.placeholder(pair[0], pair[0].In(a.text)))
			done = pair[0].End
		}
	}
	w.writeLiteral(&out, a.text[done:])
	a.text = out.String()
	if i := slices.IndexFunc(w.now, func(t string) bool { return strings.Contains(a.text, t) }); i >= 0 {
		if w.dated == "" {
			w.dated = w.now[i]
		}
		return false
	}
	w.write(a)
	return true
}

// varies says whether a token could have another value in a later run.
func (w *goldenWriter) varies(token normalize.Token, first, second string) bool {
	switch {
	case first != second:
		return true
	case token.Kind.IsAboveHere():
		return w.checkout != "" && strings.HasPrefix(first+"/", w.checkout+"/")
	case token.Kind == normalize.PID:
		return !token.Unseen && len(first) >= len("1000")
	}
	return token.Kind != normalize.TempName || w.alone
}

func (w *goldenWriter) placeholder(token normalize.Token, value string) string {
	if !token.Kind.IsNumbered() {
		return "<" + string(token.Kind) + ">"
	}
	key := numbered{token.Kind, value}
	if w.numbers[key] == "" {
		w.counts[token.Kind]++
		w.numbers[key] = "<" + string(token.Kind) + ":" + strconv.Itoa(w.counts[token.Kind]) + ">"
		if token.Place != "" {
			w.legend = append(w.legend, w.numbers[key]+" is of "+token.Place)
		}
	}
	return w.numbers[key]
}

// writeLiteral marks each < that would be read as a placeholder.
func (w *goldenWriter) writeLiteral(out *strings.Builder, text string) {
	for {
		before, after, found := strings.Cut(text, "<")
		if out.WriteString(before); !found {
			return
		}
		if _, size := placeholderAt(text[len(before):], w.rules); size > 0 {
			out.WriteString(markLess)
		} else {
			out.WriteString("<")
		}
		text = after
	}
}

// write marks a blank at the end of a line, which editors would strip.
func (w *goldenWriter) write(l line) {
	if w.text.Len() > MaxGolden {
		return
	}
	if w.section != "" {
		w.text.WriteString("\n" + sectionPrefix + w.section + "\n")
		w.section = ""
	}
	if rest, ok := strings.CutSuffix(l.text, " "); ok {
		l.text = rest + markSpace
	} else if rest, ok := strings.CutSuffix(l.text, "\t"); ok {
		l.text = rest + markTab
	}
	prefix := linePrefix
	if l.heading {
		prefix = headingPrefix
	}
	w.text.WriteString(trimEnd(prefix+l.text) + "\n")
}
