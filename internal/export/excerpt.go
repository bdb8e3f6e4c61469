package export

import (
	"encoding/json"
	"slices"

	"github.com/procwit/procwit/internal/screen"
)

// An excerpt keeps the beginning and the end of a transcript.
type excerpt struct {
	budget int // bytes, for each of the two
	total  int // lines
	head   sheaf
	// The end is in recent, and before that in older. They take turns, so that a
	// flood allocates nothing.
	older, recent sheaf
}

// A sheaf is lines that share their storage.
type sheaf struct {
	text  []byte
	spans []screen.Span
	lines []screen.Line
	cost  int
}

// What a line and a span add to the page beside their text.
const lineCost, spanCost = 12, 48

func (s *sheaf) add(line screen.Line) {
	text, spans := len(s.text), len(s.spans)
	s.text, s.spans = append(s.text, line.Text...), append(s.spans, line.Spans...)
	s.lines = append(s.lines, screen.Line{Text: s.text[text:], Spans: s.spans[spans:], End: line.End})
	s.cost += len(line.Text) + lineCost + spanCost*len(line.Spans)
}

func (e *excerpt) add(line screen.Line) {
	if e.total++; e.head.cost < e.budget {
		e.head.add(line)
		return
	}
	if e.recent.cost >= e.budget {
		e.older, e.recent = e.recent, sheaf{text: e.older.text[:0], spans: e.older.spans[:0], lines: e.older.lines[:0]}
	}
	e.recent.add(line)
}

// An output is the lines of a transcript, of which Skipped are missing between Head and Tail.
type output struct {
	Head    []json.RawMessage `json:"head"`
	Skipped int               `json:"skipped"`
	Tail    []json.RawMessage `json:"tail"`
}

func (e *excerpt) output() output {
	head := fit(e.head.lines, e.budget, lineStrokes)
	rest := slices.Concat(e.older.lines, e.recent.lines)
	if len(e.head.lines)+len(rest) == e.total {
		rest = slices.Concat(e.head.lines[len(head):], rest)
	}
	slices.Reverse(rest)
	tail := fit(rest, e.budget, lineStrokes)
	slices.Reverse(tail)
	return output{head, e.total - len(head) - len(tail), tail}
}

func lineStrokes(line screen.Line) []stroke {
	if line.End == screen.Cleared {
		return []stroke{{Paint: paint{Note: "clear", Effect: true}}}
	}
	strokes, done := []stroke{}, 0
	add := func(end int, style screen.Style) {
		if end > done {
			strokes, done = append(strokes, stroke{Paint: paintOf(style), Text: visible(string(line.Text[done:end]))}), end
		}
	}
	for _, span := range line.Spans {
		add(span.Start, screen.Style{})
		add(span.End, span.Style)
	}
	add(len(line.Text), screen.Style{})
	return strokes
}

// fit converts and encodes the leading items that fit in a budget of bytes.
func fit[T, View any](items []T, budget int, view func(T) View) []json.RawMessage {
	kept := []json.RawMessage{}
	for _, item := range items {
		data := encode(view(item))
		if budget -= len(data) + len(","); budget < 0 {
			break
		}
		kept = append(kept, data)
	}
	return kept
}
