package screen

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Line is styled text: a row of the screen, or an unwrapped line of the transcript.
type Line struct {
	// Text holds bytes that are not UTF-8 as they were printed.
	Text []byte
	// Spans are the parts of Text that are not plain, in order. Neighbours that
	// touch differ in style.
	Spans []Span
	End   Ending
}

// A Span is the bytes of a line from Start up to End, in one style.
type Span struct {
	Start, End int
	Style      Style
}

// An Ending says what follows a line of the transcript.
type Ending uint8

// The endings.
const (
	Newline      Ending = iota
	Continued           // the line is longer than [MaxLine], and the next piece goes on with it
	Unterminated        // the output ended before a newline
	Cleared             // not a line: it has no text, and marks where the screen was cleared
)

// Clone returns a line that shares nothing with l.
func (l Line) Clone() Line { return Line{slices.Clone(l.Text), slices.Clone(l.Spans), l.End} }

// Cells returns a row of [Terminal.Lines] column by column, as [Terminal.Cells] does.
func (l Line) Cells() []Cell {
	var cells []Cell
	base, spans := 0, l.Spans // base is the cell to which a combining mark belongs
	for at := 0; at < len(l.Text); {
		r, size := utf8.DecodeRune(l.Text[at:])
		next := Cell{Text: string(l.Text[at : at+size]), Width: RuneWidth(r)}
		for len(spans) > 0 && spans[0].End <= at {
			spans = spans[1:]
		}
		if len(spans) > 0 && spans[0].Start <= at {
			next.Style = spans[0].Style
		}
		if at += size; next.Width == 0 && len(cells) > 0 {
			cells[base].Text += next.Text
			continue
		}
		if base, cells = len(cells), append(cells, next); next.Width == 2 {
			cells = append(cells, Cell{Style: next.Style})
		}
	}
	return cells
}

// String renders the text with its styles, as in "a ‹bold red›b‹/› c". Bytes
// and characters that cannot be seen, and ‹ itself, become ‹xFF› or ‹U+200B›.
// Lines that differ in text or style are rendered differently.
func (l Line) String() string {
	var out strings.Builder
	done := 0
	for _, span := range l.Spans {
		writeVisible(&out, string(l.Text[done:span.Start]), "‹")
		out.WriteString("‹")
		writeVisible(&out, span.Style.String(), "‹›")
		out.WriteString("›")
		writeVisible(&out, string(l.Text[span.Start:span.End]), "‹")
		out.WriteString("‹/›")
		done = span.End
	}
	writeVisible(&out, string(l.Text[done:]), "‹")
	return out.String()
}

func writeVisible(out *strings.Builder, text, reserved string) {
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(out, "‹x%02X›", text[0])
		case r != '\t' && !unicode.IsPrint(r) || strings.ContainsRune(reserved, r):
			fmt.Fprintf(out, "‹%U›", r)
		default:
			out.WriteRune(r)
		}
		text = text[size:]
	}
}

const spanBytes = 64

type lineBuilder struct {
	Line
	notes      []note
	styleBytes int // about what Spans take
}

// style gives the text from start on a style.
func (b *lineBuilder) style(start int, style Style) {
	if style == (Style{}) || start == len(b.Text) {
		return
	}
	if n := len(b.Spans) - 1; n >= 0 && b.Spans[n].End == start && b.Spans[n].Style == style {
		b.Spans[n].End = len(b.Text)
		return
	}
	b.Spans = append(b.Spans, Span{start, len(b.Text), style})
	b.styleBytes += spanBytes + len(style.Link)
}

// appendCell appends what a cell shows: nothing for the right half of a wide character.
func (t *Terminal) appendCell(text []byte, c cell) []byte {
	switch {
	case c.char == tailFlag:
		return text
	case c.blank():
		text = append(text, ' ')
	case c.char&invalidFlag != 0:
		text = append(text, byte(c.char))
	default:
		text = utf8.AppendRune(text, rune(c.char&runeMask))
	}
	if c.extra != 0 {
		text = append(text, t.extras.get(c.extra).marks...)
	}
	return text
}

func (t *Terminal) addCell(b *lineBuilder, c cell) {
	start := len(b.Text)
	b.Text = t.appendCell(b.Text, c)
	if c.char&invalidFlag != 0 {
		// Stray bytes that only now are neighbours must not pass for a character.
		if _, size := utf8.DecodeLastRune(b.Text[:start+1]); size > 1 {
			style := t.styleOf(c)
			style.Effect = "stray"
			b.style(start, style)
			return
		}
	}
	if c.look != 0 || c.extra != 0 {
		b.style(start, t.styleOf(c))
	}
}
