package export

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/procwit/procwit/internal/report"
	"github.com/procwit/procwit/internal/screen"
)

// A paint is a style in the terms of CSS and SVG.
type paint struct {
	Color      string `json:"color,omitempty"`
	Background string `json:"background,omitempty"`
	Bold       bool   `json:"bold,omitempty"`
	Italic     bool   `json:"italic,omitempty"`
	Decoration string `json:"decoration,omitempty"`
	// Note is what the style says beside its looks. A link is named, and never followed.
	Note string `json:"note,omitempty"`
	// Effect says that the text was not printed, and that Note names what it is.
	Effect bool `json:"effect,omitempty"`
}

func hexColor(rgb uint32) string { return fmt.Sprintf("#%06x", rgb) }

func paintOf(style screen.Style) paint {
	has := func(attrs screen.Attrs) bool { return style.Attrs&attrs != 0 }
	var color, background uint32 = screen.DefaultForeground, screen.DefaultBackground
	if style.Foreground != 0 {
		color = style.Foreground.RGB()
	}
	if style.Background != 0 {
		background = style.Background.RGB()
	}
	if has(screen.Inverse) {
		color, background = background, color
	}
	if has(screen.Hidden) {
		color = background
	} else if has(screen.Dim) {
		color = (color&0xfefefe + background&0xfefefe) / 2
	}

	p := paint{Bold: has(screen.Bold), Italic: has(screen.Italic), Note: report.Truncate(report.Safe(style.Effect+style.Link), 200)}
	p.Effect = style.Effect != ""
	if color != screen.DefaultForeground {
		p.Color = hexColor(color)
	}
	if background != screen.DefaultBackground {
		p.Background = hexColor(background)
	}
	var lines []string
	for i, attrs := range [...]screen.Attrs{screen.Underlined, screen.Strike, screen.Overline} {
		if has(attrs) {
			lines = append(lines, [...]string{"underline", "line-through", "overline"}[i])
		}
	}
	p.Decoration = strings.Join(lines, " ")
	return p
}

// A stroke is neighbouring cells in one style. Fonts agree on the width of
// ASCII only, so any other character is a stroke of its own, perhaps repeated.
type stroke struct {
	Paint paint  `json:"p,omitzero"`
	Text  string `json:"t"`
	// Width and Count are 0 for ASCII. Otherwise Text is one cell, drawn Count times.
	Width int `json:"w,omitempty"`
	Count int `json:"n,omitempty"`
}

func (s stroke) columns() int {
	if s.Width == 0 {
		return len(s.Text)
	}
	return s.Width * s.Count
}

func isASCII(cell screen.Cell) bool { return len(cell.Text) == 1 && cell.Text[0] < utf8.RuneSelf }

func strokesOf(cells []screen.Cell) []stroke {
	strokes := []stroke{}
	for len(cells) > 0 {
		first, n := cells[0], 0
		next := stroke{Paint: paintOf(first.Style)}
		if isASCII(first) {
			var text []byte
			for ; n < len(cells) && isASCII(cells[n]) && cells[n].Style == first.Style; n++ {
				text = append(text, cells[n].Text[0])
			}
			next.Text = string(text)
		} else {
			next.Text, next.Width = strings.ToValidUTF8(first.Text, "\ufffd"), max(first.Width, 1)
			for ; n < len(cells) && cells[n] == first; n += next.Width {
				next.Count++
			}
		}
		strokes, cells = append(strokes, next), cells[min(n, len(cells)):]
	}
	return strokes
}
