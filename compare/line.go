package compare

import (
	"bytes"
	"encoding/binary"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/screen"
)

// A line is the unit of comparison.
type line struct {
	text string
	at   time.Duration
	// heading marks a line that names a checkpoint, a file or a call.
	heading bool
}

// A section is one sequence of lines within a dimension.
type section struct {
	dimension capture.Dimension
	name      string
	// lines gives each line to emit, until that returns false.
	lines func(emit func(line) bool) error
	// digest, unless 0, is equal for sections that were made from the same bytes.
	digest uint64
}

func listSection(dimension capture.Dimension, lines []line) section {
	return section{dimension: dimension, name: string(dimension), lines: func(emit func(line) bool) error {
		for _, l := range lines {
			if !emit(l) {
				break
			}
		}
		return nil
	}}
}

// The remarks that stand among a program's text.
const (
	markNoNewline = "‹no newline›"
	markContinued = "‹continued›"
	markCleared   = "‹screen cleared›"
	markMasked    = "‹masked›"
)

// maxLine is the length at which a line is compared in pieces.
const maxLine = 1 << 20

// printableASCII tests eight bytes at once: every line of a flood comes here.
func printableASCII(text []byte) bool {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; len(text) >= 8; text = text[8:] {
		if word := binary.LittleEndian.Uint64(text); (word|(word-' '*ones)|(word+ones))&highs != 0 {
			break
		}
	}
	for _, c := range text {
		if (c < ' ' || c > '~') && c != '\t' {
			return false
		}
	}
	return true
}

// appendVisible appends text with marks for all that cannot be seen.
func appendVisible(out, text []byte) []byte {
	if printableASCII(text) {
		return append(out, text...)
	}
	marked := screen.Line{Text: text}.String()
	for _, name := range [...][2]string{{"‹U+000D›", "‹CR›"}, {"‹U+000A›", "‹LF›"}, {"‹U+001B›", "‹ESC›"}} {
		marked = strings.ReplaceAll(marked, name[0], name[1])
	}
	return append(out, marked...)
}

func visible[T ~string](text T) string { return string(appendVisible(nil, []byte(text))) }

// A styler renders styled lines, and remembers the marks of recent styles.
type styler map[screen.Style]string

func (s styler) appendLine(out []byte, l screen.Line) []byte {
	const mostStyles = 4096
	done := 0
	for _, span := range l.Spans {
		mark, ok := s[span.Style]
		if !ok {
			if len(s) >= mostStyles {
				clear(s)
			}
			mark = "‹" + strings.ReplaceAll(visible(span.Style.String()), "›", "%E2%80%BA") + "›"
			s[span.Style] = mark
		}
		out = append(appendVisible(out, l.Text[done:span.Start]), mark...)
		out = append(appendVisible(out, l.Text[span.Start:span.End]), "‹/›"...)
		done = span.End
	}
	return appendVisible(out, l.Text[done:])
}

// A lineMaker builds lines from pieces, and gives them to emit.
type lineMaker struct {
	emit    func(line) bool
	stopped bool
	at      time.Duration
	// raw is the end of the line as the program wrote it, where a character may be half there.
	text, raw []byte
	// arena holds the text of many lines, to spare an allocation for each.
	arena strings.Builder
}

// write adds exact bytes, in which LF ends a line.
func (m *lineMaker) write(data []byte) {
	for !m.stopped {
		piece, rest, ended := bytes.Cut(data, []byte("\n"))
		if m.add(piece); !ended {
			return
		}
		m.end("")
		data = rest
	}
}

// add adds exact bytes to the line.
func (m *lineMaker) add(data []byte) {
	m.raw = append(m.raw, data...)
	for len(m.raw) > maxLine {
		cut := cutPoint(m.raw)
		rest := m.raw[cut:]
		m.raw = m.raw[:cut]
		m.end(markContinued)
		m.raw = append(m.raw, rest...)
	}
}

// cutPoint ends a piece of a long line between words, where no token is split.
func cutPoint(text []byte) int {
	const reach = 4096
	if n := bytes.LastIndexAny(text[maxLine-reach:maxLine], ` ,;"`); n >= 0 {
		return maxLine - reach + n + 1
	}
	cut := maxLine
	for cut > maxLine-utf8.UTFMax && !utf8.RuneStart(text[cut]) {
		cut--
	}
	return cut
}

func (m *lineMaker) mark(mark string) {
	m.text, m.raw = append(appendVisible(m.text, m.raw), mark...), m.raw[:0]
}

func (m *lineMaker) open() bool { return len(m.text)+len(m.raw) > 0 }

func (m *lineMaker) end(mark string) {
	const arenaSize = 32 << 10
	m.mark(mark)
	if m.arena.Cap()-m.arena.Len() < len(m.text) {
		size := max(min(2*m.arena.Cap(), arenaSize), len(m.text))
		m.arena.Reset()
		m.arena.Grow(size)
	}
	start := m.arena.Len()
	m.arena.Write(m.text)
	m.give(line{text: m.arena.String()[start:], at: m.at})
	m.text = m.text[:0]
}

// finish ends the last line of exact bytes.
func (m *lineMaker) finish() {
	if m.open() {
		m.end(markNoNewline)
	}
}

func (m *lineMaker) give(l line) { m.stopped = m.stopped || !m.emit(l) }

func (m *lineMaker) heading(text string) { m.give(line{text: text, at: m.at, heading: true}) }
