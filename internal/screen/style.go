package screen

import (
	"fmt"
	"strconv"
	"strings"
)

// A Color is the terminal's default (0), one of its 256, or an RGB value.
type Color uint32

const (
	indexedColor Color = 1 << 24
	rgbColor     Color = 1 << 25
)

// Index returns the colour's place among the 256, if it is one of them.
func (c Color) Index() (int, bool) { return int(c & 0xff), c&indexedColor != 0 }

// RGB returns a colour other than the default as 0xRRGGBB.
func (c Color) RGB() uint32 {
	n, indexed := c.Index()
	switch {
	case !indexed:
		return uint32(c &^ rgbColor)
	case n < 16:
		return [16]uint32{
			0x1b1f27, 0xf0686f, 0x6bcb77, 0xe5c062, 0x5fa8f5, 0xc98cf0, 0x52c5d0, 0xc5cbd5,
			0x737d8c, 0xff8f94, 0x8fe39a, 0xf5d98b, 0x8cc3ff, 0xdfb0ff, 0x82e0e8, 0xffffff,
		}[n]
	case n < 232:
		level := [6]uint32{0, 95, 135, 175, 215, 255}
		n -= 16
		return level[n/36]<<16 | level[n/6%6]<<8 | level[n%6]
	}
	return uint32(8+10*(n-232)) * 0x010101
}

// The colours that the terminal reports, and that exports draw with, as 0xRRGGBB.
const (
	DefaultForeground = 0xdde2ea
	DefaultBackground = 0x12151b
)

// String names the colour: "red", "bright-red", "color208" or "#0a141e".
func (c Color) String() string {
	names := [8]string{"black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"}
	n, indexed := c.Index()
	switch {
	case c == 0:
		return "default"
	case !indexed:
		return fmt.Sprintf("#%06x", c.RGB())
	case n < 8:
		return names[n]
	case n < 16:
		return "bright-" + names[n-8]
	}
	return "color" + strconv.Itoa(n)
}

// Attrs is a set of attributes.
type Attrs uint16

// The attributes.
const (
	Bold Attrs = 1 << iota
	Dim
	Italic
	Blink
	Inverse
	Hidden
	Strike
	Overline

	// Underlined covers the bits that hold the kind of underline.
	Underlined     Attrs = 7 << underlineShift
	underlineShift       = 8
)

// A Style is how text is drawn. The zero value is plain.
type Style struct {
	Foreground, Background, Underline Color
	Attrs                             Attrs
	Link                              string // the target of a hyperlink
	// Effect is set in a transcript on text that was not printed, but stands for
	// something else that the program did, such as "title" or "bell".
	Effect string
}

// String describes the style in words, such as "bold red on blue". Different
// styles have different descriptions, and the plain one's is empty.
func (s Style) String() string {
	var words []string
	add := func(present bool, word string) {
		if present {
			words = append(words, word)
		}
	}
	for i, name := range [...]string{"bold", "dim", "italic", "blink", "inverse", "hidden", "strike", "overline"} {
		add(s.Attrs&(1<<i) != 0, name)
	}
	kind := s.Attrs & Underlined >> underlineShift
	add(kind != 0, [8]string{2: "double-", 3: "curly-", 4: "dotted-", 5: "dashed-"}[kind]+"underline")
	add(s.Foreground != 0, s.Foreground.String())
	add(s.Background != 0, "on "+s.Background.String())
	add(s.Underline != 0, "under "+s.Underline.String())
	add(s.Effect != "", s.Effect)
	add(s.Link != "", "link "+s.Link)
	return strings.Join(words, " ")
}

func (t *Terminal) styleOf(c cell) Style {
	more := t.extras.get(c.extra)
	return Style{
		Foreground: Color(c.look & foregroundMask),
		Background: Color(c.look & backgroundMask >> colorBits),
		Attrs:      c.look.attrs(),
		Underline:  more.underline,
		Link:       more.link,
	}
}
