package harness

import (
	"bytes"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// regexReach is the longest match of a regular expression that is sure to be found in a stream.
const regexReach = 64 << 10

// A search looks for a text or a regular expression in text that keeps growing.
type search struct {
	// text is what to find or, beside regex, what each of its matches holds.
	// Looking for that first is a hundred times faster than the expression.
	text  []byte
	regex *regexp.Regexp
	// oneLine says that no match of regex holds a line feed.
	oneLine bool
}

func searchText(text string) search { return search{text: []byte(text)} }

func searchRegex(regex *regexp.Regexp) search {
	parsed, err := syntax.Parse(regex.String(), syntax.Perl)
	if err != nil {
		return search{regex: regex}
	}
	return search{regex: regex, text: []byte(requiredText(parsed)), oneLine: !crossesLines(parsed)}
}

func requiredText(node *syntax.Regexp) (longest string) {
	switch node.Op {
	case syntax.OpLiteral:
		// U+FFFD also matches any byte that is not UTF-8.
		if node.Flags&syntax.FoldCase == 0 && !slices.Contains(node.Rune, utf8.RuneError) {
			return string(node.Rune)
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, part := range node.Sub {
			if text := requiredText(part); len(text) > len(longest) {
				longest = text
			}
		}
	}
	return longest
}

func crossesLines(node *syntax.Regexp) bool {
	switch node.Op {
	case syntax.OpAnyChar, syntax.OpBeginText, syntax.OpEndText:
		return true
	case syntax.OpLiteral:
		return slices.Contains(node.Rune, '\n')
	case syntax.OpCharClass:
		for bounds := range slices.Chunk(node.Rune, 2) {
			if bounds[0] <= '\n' && '\n' <= bounds[1] {
				return true
			}
		}
	}
	return slices.ContainsFunc(node.Sub, crossesLines)
}

// find returns the bounds of the first match and of its groups, or nil.
func (s search) find(text []byte) []int {
	at := bytes.Index(text, s.text)
	switch {
	case at < 0:
		return nil
	case s.regex == nil:
		return []int{at, at + len(s.text)}
	case !s.oneLine || len(s.text) == 0:
		return s.regex.FindSubmatchIndex(text)
	}
	for from := 0; at >= 0; at = bytes.Index(text[from:], s.text) {
		start := from + bytes.LastIndexByte(text[from:from+at], '\n') + 1
		line, _, _ := bytes.Cut(text[start:], []byte("\n"))
		if bounds := s.regex.FindSubmatchIndex(line); bounds != nil {
			for i, bound := range bounds {
				if bound >= 0 {
					bounds[i] += start
				}
			}
			return bounds
		}
		from = start + len(line)
	}
	return nil
}

// resume returns where to look next time, when text has grown, if it holds no match now.
func (s search) resume(text []byte) int {
	if s.regex == nil {
		return max(len(text)-len(s.text)+1, 0)
	}
	earliest := max(len(text)-regexReach, 0)
	if s.oneLine {
		return earliest + bytes.LastIndexByte(text[earliest:], '\n') + 1
	}
	// ^ matches where a search begins, so that must be the start of a line.
	from := max(earliest-regexReach, 0)
	return from + bytes.LastIndexByte(text[from:earliest], '\n') + 1
}

// mostUnmatched is how much output is kept for a wait that has not begun.
const mostUnmatched = 8 << 20

// A window is the text of one stream since the last match.
type window struct {
	text []byte
	// start is the place of text in the whole stream.
	start int64
}

func (w *window) full() bool { return len(w.text) > mostUnmatched }

func (w *window) drop(n int) { w.text, w.start = w.text[n:], w.start+int64(n) }

// shed makes room in a window that is full.
func (w *window) shed() {
	if w.full() {
		w.drop(len(w.text) - mostUnmatched/2)
	}
}

// A cursor is one search's progress through a window.
type cursor struct {
	*window
	searched int64
}

// next returns the bounds in the window of the first match and its first group, if any.
func (c *cursor) next(s search) (match, group [2]int, found bool) {
	from := int(max(c.searched-c.start, 0))
	bounds := s.find(c.text[from:])
	if bounds == nil {
		c.searched = c.start + int64(from+s.resume(c.text[from:]))
		return match, group, false
	}
	match = [2]int{from + bounds[0], from + bounds[1]}
	switch {
	case len(bounds) == 2:
		group = match
	case bounds[2] >= 0:
		group = [2]int{from + bounds[2], from + bounds[3]}
	}
	return match, group, true
}
