package normalize

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/width"
)

const (
	// Masked stands for a secret in everything but a terminal's output.
	Masked = "[secret]"
	// MaskedCell stands for each column of a secret in a terminal's output,
	// so that what the program draws around it stays in place.
	MaskedCell = "∗"
)

// Patterns see a line longer than patternWindow in pieces that overlap.
const patternWindow, patternOverlap = 64 << 10, 4 << 10

// The marks of a hidden byte. Where secrets overlap it has both.
const (
	opensSecret = 1 << iota
	insideSecret
)

// A stream masks one sequence of bytes that arrives in pieces. Every choice is
// made from the bytes alone, so the pieces make no difference.
type stream struct {
	finder    *finder
	keepWidth bool

	text  []byte
	marks []uint8 // of text, as far as its last hidden byte
	// Places in text: secrets that begin before searched, and patterns before
	// lineStart, are marked; the marks before settled will not change.
	searched, lineStart, settled, taken int
	// doubtful is what would be hidden if the secrets that have begun went on.
	doubtful []span
	spans    []span
}

func (s *stream) write(data []byte) {
	done := min(s.taken, s.searched)
	if len(s.finder.patterns) > 0 {
		done = min(done, s.lineStart)
	}
	s.text = append(s.text[:copy(s.text, s.text[done:])], data...)
	s.marks = s.marks[:copy(s.marks, s.marks[min(done, len(s.marks)):])]
	s.searched, s.lineStart, s.taken = s.searched-done, max(s.lineStart-done, 0), s.taken-done
	s.search(false)
}

// search marks the secrets in text. final says that no more will come.
func (s *stream) search(final bool) {
	s.settled, s.doubtful = len(s.text), s.doubtful[:0]
	at := s.finder.nextStart(s.text, s.searched)
	for s.searched = len(s.text); at < len(s.text); at = s.finder.nextStart(s.text, at+1) {
		if s.text[at] == ':' {
			result, spans := findCredentials(s.text, at, final, s.spans[:0])
			s.note(at, result, spans)
		}
		for _, v := range s.finder.values {
			if v[0].bytes[0] == s.text[at] {
				result, spans := v.find(s.text, at, final, s.spans[:0])
				s.note(at, result, spans)
				if result == open {
					s.settled = min(s.settled, at) // spans lacks a character that is half there
				}
			}
		}
	}
	if len(s.finder.patterns) > 0 {
		s.searchLines(final)
	}
}

func (s *stream) note(at int, result outcome, spans []span) {
	const telling = 4 // fewer bytes give no secret away
	s.spans = spans
	switch result {
	case present:
		s.hide(spans)
	case open:
		s.searched = min(s.searched, at)
		if len(spans) > 0 {
			s.settled = min(s.settled, spans[0].start)
			if spans[len(spans)-1].end-spans[0].start >= telling {
				s.doubtful = append(s.doubtful, spans...)
			}
		}
	}
}

func (s *stream) searchLines(final bool) {
	for s.lineStart < len(s.text) {
		line := s.text[s.lineStart:min(len(s.text), s.lineStart+patternWindow)]
		step := len(line)
		if end := bytes.IndexByte(line, '\n'); end >= 0 {
			line, step = line[:end], end+1
		} else if len(line) == patternWindow {
			step -= patternOverlap
		} else if !final {
			break
		}
		s.hideMatches(line)
		s.lineStart += step
	}
	s.settled = min(s.settled, s.lineStart)
}

func (s *stream) hideMatches(line []byte) {
	s.finder.findPatterns(line, func(spans []span) { s.hide(shifted(spans, s.lineStart)) })
}

func (s *stream) hide(spans []span) {
	mark := uint8(opensSecret)
	for _, piece := range spans {
		s.marks = append(s.marks, make([]uint8, max(piece.end-len(s.marks), 0))...)
		for at := piece.start; at < piece.end; at++ {
			s.marks[at] |= mark
			mark = insideSecret
		}
	}
}

// giveUp settles all of text, on the safe side. The rest of a secret that has
// begun is still found when it comes.
func (s *stream) giveUp() {
	s.hide(s.doubtful)
	if len(s.finder.patterns) > 0 {
		s.hideMatches(s.text[s.lineStart:])
	}
	s.settled = len(s.text)
}

// hiddenAt returns the hidden bytes of the character at a place. What follows a
// secret that ends in half a character may not have come yet, and must not count.
func (s *stream) hiddenAt(at int) []byte {
	end := at + 1
	for end < min(len(s.marks), at+utf8.UTFMax) && s.marks[end]&insideSecret != 0 {
		end++
	}
	return s.text[at:end]
}

func (s *stream) ready(size int) bool { return s.taken+size <= s.settled }

// take returns the next size bytes, masked. They are valid until the next write.
func (s *stream) take(size int) []byte {
	start, end := s.taken, s.taken+size
	if s.taken = end; start >= len(s.marks) {
		return s.text[start:end]
	}
	out := make([]byte, 0, size)
	for at := start; at < end; at++ {
		switch {
		case at >= len(s.marks) || s.marks[at] == 0:
			out = append(out, s.text[at])
		case !s.keepWidth:
			if s.marks[at] == opensSecret {
				out = append(out, Masked...)
			}
		case utf8.RuneStart(s.text[at]):
			out = append(out, MaskedCell...)
			letter, _ := utf8.DecodeRune(s.hiddenAt(at))
			if kind := width.LookupRune(letter).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
				out = append(out, MaskedCell...)
			}
		}
	}
	return out
}
