package normalize

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A span is a range of bytes.
type span struct{ start, end int }

// extend adds a range to spans, which it keeps in as few pieces as it can.
func extend(spans []span, start, end int) []span {
	if last := len(spans) - 1; last >= 0 && spans[last].end == start {
		spans[last].end = end
		return spans
	}
	return append(spans, span{start, end})
}

// An outcome says whether a secret begins at some place.
type outcome int

const (
	absent outcome = iota
	present
	open // more text will tell
)

// A letter is one character of a secret.
type letter struct {
	bytes      []byte
	afterBlank bool // a terminal may have turned that blank into any gap
}

// A value is a secret without its blanks.
type value []letter

func newValue(secret string) value {
	var v value
	blank := false
	for rest := []byte(secret); len(rest) > 0; {
		_, size := utf8.DecodeRune(rest)
		if rest[0] > ' ' {
			v = append(v, letter{rest[:size], blank})
		}
		blank, rest = rest[0] <= ' ', rest[size:]
	}
	return v
}

// find looks for the secret at text[start:], and appends its pieces to spans.
// Most of a long secret counts as the secret: tables cut text short.
func (v value) find(text []byte, start int, final bool, spans []span) (outcome, []span) {
	matched, spans, ranOut := v.follow(text, start, spans)
	switch {
	case ranOut && !final:
		return open, spans
	case matched == len(v) || matched >= max(12, len(v)/2):
		return present, spans
	}
	return absent, spans
}

// follow counts the letters that stand at text[at:], with only such gaps
// between them as styles and line wraps make.
func (v value) follow(text []byte, at int, spans []span) (matched int, _ []span, ranOut bool) {
	var g gap
	var redrawn []byte // line editors wrap by drawing a character, going back, and drawing it again
	wraps := 1 + len(v)/6
	for matched < len(v) && g.size <= maxGap {
		rest, want := text[at:], v[matched]
		if g.back {
			redrawn = v[matched-1].bytes
		}
		switch {
		case bytes.HasPrefix(rest, want.bytes):
			if g.wraps() && !want.afterBlank {
				wraps--
			}
			if wraps < 0 || g.padded && !g.wraps() && !want.afterBlank {
				return matched, spans, false
			}
			if !bytes.Equal(redrawn, want.bytes) {
				redrawn = nil
			}
			spans = extend(spans, at, at+len(want.bytes))
			matched, at, g = matched+1, at+len(want.bytes), gap{}
		case bytes.HasPrefix(want.bytes, rest) || bytes.HasPrefix(redrawn, rest) && len(rest) < len(redrawn):
			return matched, spans, true
		case matched == 0:
			return 0, spans, false
		case redrawn != nil && bytes.HasPrefix(rest, redrawn):
			spans = extend(spans, at, at+len(redrawn))
			at, g, redrawn = at+len(redrawn), gap{size: g.size + 1}, nil
		default:
			kind, size := fillerAt(rest)
			if size == 0 {
				return matched, spans, kind == unfinished
			}
			g.add(kind, size)
			at += size
		}
	}
	return matched, spans, false
}

// findCredentials looks for ://user:password@ at text[start:]. The user is
// hidden too if it is long enough to be a token.
func findCredentials(text []byte, start int, final bool, spans []span) (outcome, []span) {
	const opening, shortestToken = "://", 12
	if start+2 < len(text) && text[start+1] >= ' ' && text[start+1] != '/' && text[start+2] != '\r' {
		return absent, spans
	}
	var places []int
	opened, ranOut := 0, false
	for at := start; at-start < maxGap; {
		kind, size := fillerAt(text[at:])
		if bytes.HasPrefix(text[at:], []byte(" \r")) && !bytes.HasPrefix(text[at:], []byte(" \r\n")) {
			kind, size = styling, 2 // how readline wraps a line
		}
		if ranOut = kind == unfinished || string(text[at:min(at+2, len(text))]) == " "; ranOut {
			break
		}
		if kind == styling && text[at] >= escape {
			at += size
			continue
		}
		if opened < len(opening) && text[at] == opening[opened] {
			opened++
		} else if opened == len(opening) && kind == noFiller && strings.IndexByte("/?#\"'`<>\\", text[at]) < 0 {
			places = append(places, at)
		} else {
			break
		}
		at++
	}
	result := open
	if !ranOut || final {
		result = present
		for len(places) > 0 && text[places[len(places)-1]] != '@' {
			places = places[:len(places)-1]
		}
		places = places[:max(len(places)-1, 0)]
		user := slices.IndexFunc(places, func(at int) bool { return text[at] == ':' })
		if user < 0 && len(places) < shortestToken {
			places = nil
		} else if user >= 0 && user < shortestToken {
			places = places[user+1:]
		}
	}
	for _, at := range places {
		spans = extend(spans, at, at+1)
	}
	return result, spans
}

// A finder holds secrets in the form in which they are searched.
type finder struct {
	values   []value
	patterns []*regexp.Regexp
	// pairs says, for two bytes, whether a secret can begin with them. It is nil without values.
	pairs *[1 << 16]uint8
}

func newFinder(secrets Secrets) *finder {
	f := &finder{patterns: secrets.Patterns}
	for _, spelling := range spellings(secrets.Values) {
		if v := newValue(spelling); len(v) > 0 {
			f.values = append(f.values, v)
		}
	}
	if len(f.values) == 0 {
		return f
	}
	f.pairs = new([1 << 16]uint8)
	for _, v := range append(slices.Clip(f.values), newValue(":/")) {
		first := v[0].bytes
		for second := range 256 {
			kind, _ := fillerAt([]byte{byte(second)})
			if len(v) == 1 || len(first) > 1 || kind != noFiller || byte(second) == v[1].bytes[0] {
				f.pairs[int(first[0])|second<<8] = 1
			}
		}
	}
	return f
}

// spellings adds how each secret looks in quotes and in a URL, and the long
// lines of one that has several, such as a private key.
func spellings(secrets []string) []string {
	const longLine = 20
	var all []string
	for _, secret := range secrets {
		if secret = strings.TrimSpace(secret); secret == "" {
			continue
		}
		quoted := strconv.Quote(secret)
		all = append(all, secret, quoted[1:len(quoted)-1], url.QueryEscape(secret), url.PathEscape(secret))
		for line := range strings.SplitSeq(secret, "\n") {
			if len(line) >= longLine {
				all = append(all, line)
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// nextStart returns the first place from at on where a secret may begin, or
// len(text). A flood spends its time here.
func (f *finder) nextStart(text []byte, at int) int {
	pairs := f.pairs
	if pairs == nil {
		if n := bytes.IndexByte(text[at:], ':'); n >= 0 {
			return at + n
		}
		return len(text)
	}
	for at = nextPair(pairs, text, at); at < len(text); at = nextPair(pairs, text, at+1) {
		// The last letter of a word is the common false start.
		next := at + 1
		for next < min(len(text), at+maxGap) && (text[next] == ' ' || text[next] == '\r' || text[next] == '\n') {
			next++
		}
		if next == len(text) || text[next] == text[at] || pairs[int(text[at])|int(text[next])<<8] != 0 {
			break
		}
	}
	return at
}

func nextPair(pairs *[1 << 16]uint8, text []byte, at int) int {
	pair := binary.LittleEndian.Uint16
	for ; at+9 <= len(text); at += 8 {
		t := text[at : at+9 : at+9]
		if hits := pairs[pair(t)] | pairs[pair(t[1:])]<<1 | pairs[pair(t[2:])]<<2 | pairs[pair(t[3:])]<<3 |
			pairs[pair(t[4:])]<<4 | pairs[pair(t[5:])]<<5 | pairs[pair(t[6:])]<<6 | pairs[pair(t[7:])]<<7; hits != 0 {
			return at + bits.TrailingZeros8(hits)
		}
	}
	for at+1 < len(text) && pairs[pair(text[at:])] == 0 {
		at++
	}
	return at
}

// findPatterns gives found the pieces of each match in line.
func (f *finder) findPatterns(line []byte, found func([]span)) {
	line = bytes.TrimRight(line, "\r\n")
	visible, places := withoutStyling(line)
	for _, pattern := range f.patterns {
		for _, match := range pattern.FindAllIndex(visible, -1) {
			if places == nil {
				found([]span{{match[0], match[1]}})
				continue
			}
			var spans []span
			for _, at := range places[match[0]:match[1]] {
				spans = extend(spans, at, at+1)
			}
			found(spans)
		}
	}
	// Titles and links are text too.
	for at := 0; places != nil && at < len(line); at++ {
		if _, size := fillerAt(line[at:]); size > 2 && line[at] == escape && line[at+1] != '[' {
			body := bytes.TrimSuffix(line[at+2:at+size], []byte("\a"))
			f.findPatterns(body, func(spans []span) { found(shifted(spans, at+2)) })
		}
	}
}

func shifted(spans []span, by int) []span {
	for i := range spans {
		spans[i].start += by
		spans[i].end += by
	}
	return spans
}

// withoutStyling also returns where each byte that it kept was, or nil if it kept all.
func withoutStyling(line []byte) (visible []byte, places []int) {
	if bytes.IndexByte(line, escape) < 0 && bytes.IndexByte(line, '\r') < 0 {
		return line, nil
	}
	places = make([]int, 0, len(line))
	for at := 0; at < len(line); {
		if _, size := fillerAt(line[at:]); line[at] == escape && size > 0 {
			at += size
		} else if bytes.HasPrefix(line[at:], []byte(" \r")) {
			at += 2
		} else {
			visible, places = append(visible, line[at]), append(places, at)
			at++
		}
	}
	return visible, places
}
