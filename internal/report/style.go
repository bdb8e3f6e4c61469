// Package report turns captures and results into text for people.
//
// Whatever came from a program or a file passes through [Safe] first, so that
// it cannot steer the terminal that shows the report.
package report

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/procwit/procwit/internal/screen"
)

// A Style says how a report may look. The zero value is plain text.
type Style struct {
	Color bool
	// Columns is the width of the terminal, or 0 if the report goes elsewhere.
	Columns int
}

// NewStyle returns the style for a report that is written to file.
func NewStyle(file *os.File) Style {
	columns, _, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return Style{}
	}
	return Style{Color: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb", Columns: columns}
}

func (s Style) paint(on, off, text string) string {
	if !s.Color || text == "" {
		return text
	}
	return "\x1b[" + on + "m" + text + "\x1b[" + off + "m"
}

// Bold marks a heading.
func (s Style) Bold(text string) string { return s.paint("1", "22", text) }

// Dim marks a detail.
func (s Style) Dim(text string) string { return s.paint("2", "22", text) }

// Inverse marks the part of a line that matters.
func (s Style) Inverse(text string) string { return s.paint("7", "27", text) }

// Red marks a failure, or something removed.
func (s Style) Red(text string) string { return s.paint("31", "39", text) }

// Green marks a success, or something added.
func (s Style) Green(text string) string { return s.paint("32", "39", text) }

// Yellow marks a doubt.
func (s Style) Yellow(text string) string { return s.paint("33", "39", text) }

// Cyan marks a place.
func (s Style) Cyan(text string) string { return s.paint("36", "39", text) }

// line renders a row of a screen in its own colours. Links are left out.
func (s Style) line(line screen.Line) string {
	var out strings.Builder
	done := 0
	for _, span := range line.Spans {
		out.WriteString(screenText(line.Text[done:span.Start]))
		out.WriteString(s.paint(graphics(span.Style), "0", screenText(line.Text[span.Start:span.End])))
		done = span.End
	}
	return out.String() + screenText(line.Text[done:])
}

// screenText keeps each character's width, which Safe would not.
func screenText(text []byte) string {
	return strings.Map(func(r rune) rune {
		switch {
		case !steers(r):
			return r
		case screen.RuneWidth(r) == 0:
			return -1
		}
		return '\ufffd'
	}, string(text))
}

// graphics returns the SGR parameters for a style.
func graphics(style screen.Style) string {
	params := []byte("0")
	for i, attr := range [...]screen.Attrs{1: screen.Bold, screen.Dim, screen.Italic, screen.Underlined, 7: screen.Inverse, screen.Hidden, screen.Strike} {
		if style.Attrs&attr != 0 {
			params = fmt.Appendf(params, ";%d", i)
		}
	}
	for i, color := range [...]screen.Color{style.Foreground, style.Background} {
		if index, ok := color.Index(); ok {
			params = fmt.Appendf(params, ";%d8;5;%d", 3+i, index)
		} else if rgb := color.RGB(); color != 0 {
			params = fmt.Appendf(params, ";%d8;2;%d;%d;%d", 3+i, rgb>>16, rgb>>8&0xff, rgb&0xff)
		}
	}
	return string(params)
}
