package text

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"
)

// chunkSize is about how many bytes an edit touches, whatever the size of the text.
const chunkSize = 4 << 10

// A Buffer is a text that takes edits by position.
type Buffer struct {
	// No character and no CRLF spans two chunks. Only a sole chunk is empty.
	chunks []chunk
	// near is the chunk where the last search for a line ended, and nearLine
	// the number of line ends before it: edits cluster.
	near, nearLine int
}

type chunk struct {
	text     []byte
	lineEnds int
	// size is measured when first needed, which is only within very long lines.
	size extent
}

// A place is a byte in a chunk.
type place struct{ chunk, offset int }

// NewBuffer returns a buffer that holds text.
func NewBuffer(text string) *Buffer { return &Buffer{chunks: split([]byte(text))} }

// split cuts text into at least one chunk, and takes it over.
func split(text []byte) []chunk {
	var chunks []chunk
	for len(text) > 2*chunkSize {
		cut := chunkSize
		for cut < chunkSize+utf8.UTFMax && !utf8.RuneStart(text[cut]) {
			cut++
		}
		if text[cut-1] == '\r' && text[cut] == '\n' {
			cut++
		}
		chunks, text = append(chunks, newChunk(text[:cut:cut])), text[cut:]
	}
	return append(chunks, newChunk(text))
}

func newChunk(text []byte) chunk {
	c := chunk{text: text, lineEnds: bytes.Count(text, []byte{'\n'})}
	if returns := bytes.Count(text, []byte{'\r'}); returns > 0 {
		c.lineEnds += returns - bytes.Count(text, []byte("\r\n"))
	}
	return c
}

// String returns the whole text.
func (b *Buffer) String() string {
	var all strings.Builder
	all.Grow(len(b.chunks) * chunkSize)
	for _, c := range b.chunks {
		all.Write(c.text)
	}
	return all.String()
}

// Replace puts text in place of a range. As the protocol says, a position past
// the end of its line means that end.
func (b *Buffer) Replace(r Range, e Encoding, text string) {
	from, to := b.find(r.Start, e), b.find(r.End, e)
	if to.chunk < from.chunk || to.chunk == from.chunk && to.offset < from.offset {
		from, to = to, from
	}
	first, last := from.chunk, to.chunk
	b.moveNear(max(first-1, 0)) // what lies before it does not change
	var edited []byte
	if first == last {
		edited = slices.Replace(b.chunks[first].text, from.offset, to.offset, []byte(text)...)
	} else {
		edited = slices.Concat(b.chunks[first].text[:from.offset], []byte(text), b.chunks[last].text[to.offset:])
	}
	if last+1 < len(b.chunks) && mustJoin(edited, b.chunks[last+1].text) {
		last++
		edited = slices.Concat(edited, b.chunks[last].text)
	}
	if first > 0 && mustJoin(b.chunks[first-1].text, edited) {
		first--
		edited = slices.Concat(b.chunks[first].text, edited)
	}
	if first == last && len(edited) <= 2*chunkSize {
		b.chunks[first] = newChunk(edited) // slices.Replace would move all later chunks onto themselves
		return
	}
	b.chunks = slices.Replace(b.chunks, first, last+1, split(edited)...)
}

func mustJoin(left, right []byte) bool {
	return min(len(left), len(right)) < chunkSize/8 || left[len(left)-1] == '\r' && right[0] == '\n'
}

func (b *Buffer) moveNear(chunk int) {
	for ; b.near < chunk; b.near++ {
		b.nearLine += b.chunks[b.near].lineEnds
	}
	for ; b.near > chunk; b.near-- {
		b.nearLine -= b.chunks[b.near-1].lineEnds
	}
}

func (b *Buffer) find(p Position, e Encoding) place {
	at := b.findLine(max(p.Line, 0))
	for units := p.Character; ; at = (place{chunk: at.chunk + 1}) {
		c, final := &b.chunks[at.chunk], at.chunk == len(b.chunks)-1
		if at.offset == 0 && c.lineEnds == 0 && !final {
			if c.size.bytes == 0 {
				c.size = measure(c.text)
			}
			if whole := c.size.units(e); whole < units {
				units -= whole
				continue
			}
		}
		line, _, ended := CutLine(c.text[at.offset:])
		offset, left := e.Advance(line, units)
		if left <= 0 || ended || final {
			return place{at.chunk, at.offset + offset}
		}
		units = left
	}
}

// findLine returns the start of a line, or the end of the text.
func (b *Buffer) findLine(line int) place {
	for b.near > 0 && b.nearLine >= line {
		b.moveNear(b.near - 1)
	}
	for b.near < len(b.chunks)-1 && b.nearLine+b.chunks[b.near].lineEnds < line {
		b.moveNear(b.near + 1)
	}
	text := b.chunks[b.near].text
	rest := text
	for skip := line - b.nearLine; skip > 0 && len(rest) > 0; skip-- {
		_, rest, _ = CutLine(rest)
	}
	return place{b.near, len(text) - len(rest)}
}
