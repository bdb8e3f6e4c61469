package compare

import (
	"bytes"
	"slices"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/screen"
	"github.com/procwit/procwit/normalize"
)

func (r *run) screenLines(key streamKey, m *lineMaker) error {
	// Lines are made beside the comparison, which has r.ids to itself.
	terminal, styles, ids := r.newTerminal(), styler{}, normalize.NewIdentities(&r.facts, nil)
	show := func(heading, mask string, rows []screen.Line) {
		m.heading(heading)
		for len(rows) > 0 && len(rows[len(rows)-1].Text) == 0 {
			rows = rows[:len(rows)-1]
		}
		cols, _ := terminal.Size()
		// A mask that does not compile hides nothing.
		rule, err := normalize.NewRule(capture.Rule{Match: mask})
		for _, row := range joinSplitTokens(rows, cols, ids) {
			text := string(styles.appendLine(nil, bridged(row)))
			if mask != "" && err == nil {
				text = rule.Replace(text, markMasked)
			}
			m.give(line{text: text, at: m.at})
		}
	}
	terminal.OnFrame = func(rows []screen.Line) { show("last frame of the full screen", "", rows) }
	err := r.replay(key, m, func(event capture.Event) {
		draw(terminal, event)
		if checkpoint, ok := event.(capture.Checkpoint); ok {
			show("checkpoint "+visible(checkpoint.Name), checkpoint.Mask, terminal.Lines())
		}
	})
	if !r.endsEarly(capture.DimensionScreens) {
		terminal.Flush()
	}
	return err
}

// bridged gives the blanks between words of one style that style too, where it
// cannot be seen on a blank. A screen keeps no such style, and without this every word would have marks of its own.
func bridged(row screen.Line) screen.Line {
	const seenOnBlanks = screen.Inverse | screen.Underlined | screen.Strike | screen.Overline
	var spans []screen.Span
	for _, span := range row.Spans {
		if last := len(spans) - 1; last >= 0 && spans[last].Style == span.Style && span.Style.Background == 0 && span.Style.Attrs&seenOnBlanks == 0 &&
			len(bytes.Trim(row.Text[spans[last].End:span.Start], " ")) == 0 {
			spans[last].End = span.End
		} else {
			spans = append(spans, span)
		}
	}
	row.Spans = spans
	return row
}

// joinSplitTokens joins a full row to the next where the edge of the screen
// falls inside a path or a PID. It goes by what is seen, since whether a
// program let the terminal wrap can depend on timing.
func joinSplitTokens(rows []screen.Line, cols int, ids *normalize.Identities) []screen.Line {
	var joined []screen.Line
	for len(rows) > 0 {
		whole, edges := rows[0].Clone(), []int{}
		n := 1
		for ; n < len(rows) && width(rows[n-1].Text) >= cols; n++ {
			edges = append(edges, len(whole.Text))
			whole.Text = append(whole.Text, rows[n].Text...)
		}
		var tokens []normalize.Token
		if n > 1 {
			tokens = ids.Line(string(whole.Text)).Tokens
		}
		joined = append(joined, rows[0])
		for i, edge := range edges {
			// Short numbers meet across an edge by chance.
			if slices.ContainsFunc(tokens, func(t normalize.Token) bool {
				return t.Start < edge && edge < t.End && !t.Unseen && t.End-t.Start >= len("10000")
			}) {
				joined[len(joined)-1] = joinRows(joined[len(joined)-1], rows[i+1])
			} else {
				joined = append(joined, rows[i+1])
			}
		}
		rows = rows[n:]
	}
	return joined
}

func width(text []byte) (columns int) {
	for _, r := range string(text) {
		columns += screen.RuneWidth(r)
	}
	return columns
}

func joinRows(first, second screen.Line) screen.Line {
	row := first.Clone()
	for _, span := range second.Spans {
		span.Start, span.End = span.Start+len(row.Text), span.End+len(row.Text)
		if last := len(row.Spans) - 1; last >= 0 && row.Spans[last].End == span.Start && row.Spans[last].Style == span.Style {
			row.Spans[last].End = span.End
		} else {
			row.Spans = append(row.Spans, span)
		}
	}
	row.Text = append(row.Text, second.Text...)
	return row
}
