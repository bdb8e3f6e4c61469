package compare

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/procwit/procwit/normalize"
)

const (
	// After a difference, the sides are looked at this far for where they agree again.
	lookAheadLines, lookAheadSize = 2000, 8 << 20
	// mostChanged is how many differing lines of a section are looked at, once its verdict is known.
	mostChanged = 5000
)

// A differ compares one section of two sides.
type differ struct {
	*comparison
	a, b *reader
	// lacking says of each side that it may have missed lines.
	lacking [2]bool

	verdict Verdict
	doubt   string
	first   *Divergence
	changed int
	hunks   hunkBuilder
}

func (d *differ) run() {
	d.verdict = Same
	for {
		hasA, hasB := d.a.has(0), d.b.has(0)
		if !hasA && !hasB {
			return
		}
		if hasA && hasB && d.agree() {
			d.a.take(1)
			d.hunks.agreed(d.b.take(1)[0], d.b.side)
			continue
		}
		if d.changed > mostChanged && (d.verdict == Different || !hasA || !hasB) {
			d.hunks.truncated = true
			return
		}
		d.part(d.rejoin())
	}
}

// agree matches the next line of each side, and holds later lines to that match.
func (d *differ) agree() bool {
	a, b := &d.a.ahead[0], &d.b.ahead[0]
	if a.heading != b.heading {
		return false
	}
	if a.text == b.text && d.onMatch == nil && (!d.a.template || !strings.Contains(a.text, "<")) {
		return true
	}
	match := d.pairing.Match(d.a.read(a.text), d.b.read(b.text))
	if !match.OK || d.onMatch != nil && !d.onMatch(a.line, b.line, match) {
		return false
	}
	d.pairing.Keep(match)
	if match.Doubt != "" && d.doubt == "" {
		d.doubt, d.verdict = match.Doubt, d.verdict.And(Inconclusive)
	}
	return true
}

func (d *differ) matches(i, j int) bool {
	a, b := d.a.ahead[i], d.b.ahead[j]
	return a.heading == b.heading && d.pairing.Match(d.a.read(a.text), d.b.read(b.text)).OK
}

// rejoin finds the nearest lines from which the sides agree again, and returns
// how many come before them on each side. Its cost follows the size of the
// difference, not that of the section.
func (d *differ) rejoin() (i, j int) {
	readers, seen := [2]*reader{d.a, d.b}, [2]map[string]int{{}, {}}
	var reach [2]int
	for k, more := 0, true; more && k < lookAheadLines; k++ {
		var keys [2][]string
		more = false
		for s, r := range readers {
			if (k < len(r.ahead) || r.aheadSize < lookAheadSize) && r.has(k) {
				l := r.read(r.ahead[k].text)
				more, reach[s], keys[s] = true, k+1, []string{l.Text, l.Outline()}
			}
		}
		if reach == [2]int{k + 1, k + 1} && k > 0 && d.anchors(k, k) {
			return k, k
		}
		for s := range readers {
			for _, key := range keys[s] {
				if other, ok := seen[1-s][key]; ok {
					if pair := [2][2]int{{k, other}, {other, k}}[s]; d.anchors(pair[0], pair[1]) {
						return pair[0], pair[1]
					}
				}
			}
		}
		for s := range readers {
			noteFirst(seen[s], keys[s], k)
		}
	}
	return reach[0], reach[1]
}

func noteFirst(seen map[string]int, keys []string, line int) {
	for _, key := range keys {
		if _, ok := seen[key]; !ok {
			seen[key] = line
		}
	}
}

// anchors says whether two lines match in a way that is not mere chance, as two empty ones may.
func (d *differ) anchors(i, j int) bool {
	if !d.matches(i, j) {
		return false
	}
	if len(strings.TrimSpace(d.b.ahead[j].text)) > 0 || i == j {
		return true
	}
	hasA, hasB := d.a.has(i+1), d.b.has(j+1)
	return hasA == hasB && (!hasA || d.matches(i+1, j+1))
}

// part takes i lines of one side and j of the other as a difference.
func (d *differ) part(i, j int) {
	spots := [2]Spot{d.a.spot(i), d.b.spot(j)}
	within := d.b.taken.within
	if j > 0 {
		within = d.b.ahead[0].within
	} else if i > 0 {
		within = d.a.ahead[0].within
	}
	removed, added := d.a.take(i), d.b.take(j)
	d.changed += max(i, j)
	if i == 0 && d.lacking[0] || j == 0 && d.lacking[1] {
		d.verdict = d.verdict.And(Inconclusive)
		return
	}
	d.verdict = Different
	d.suggester.consider(d.comparison, removed, added)
	if d.hunks.full() {
		return
	}
	lines := [2][]DiffLine{}
	for n := range min(max(i, j), mostShown+1) {
		var stop [2]int
		if n < i && n < j {
			stop = d.pairing.Match(d.a.read(removed[n].text), d.b.read(added[n].text)).Stop
		}
		for s, entries := range [2][]entry{removed, added} {
			if n < len(entries) {
				text, column := d.sides[s].show(entries[n].text, stop[s])
				lines[s] = append(lines[s], DiffLine{[2]Op{OnlyA, OnlyB}[s], entries[n].number, text})
				if n == 0 {
					spots[s].Text, spots[s].Column = text, column
				}
			}
		}
	}
	within, _ = d.b.show(within, 0)
	if d.first == nil {
		d.first = &Divergence{Within: within, A: spots[0], B: spots[1]}
	}
	d.hunks.differed(within, lines[0], lines[1], d.b.side)
}

// spot is where a difference begins that has n lines on this side.
func (r *reader) spot(n int) Spot {
	if len(r.ahead) == 0 {
		spot := Spot{Line: r.taken.number + 1, Column: 1, Missing: true}
		if r.run != nil {
			spot.At = r.run.facts.Duration
		}
		return spot
	}
	return Spot{Line: r.ahead[0].number, Column: 1, Missing: n == 0, At: r.ahead[0].at}
}

// show returns a line as reports print it, cut around its byte stop if it is
// long, and the column of that byte.
func (s side) show(text string, stop int) (shown string, column int) {
	const longest, lead = 400, 80
	l := s.read(text)
	for stop > 0 && stop < len(l.Text) && !utf8.RuneStart(l.Text[stop]) {
		stop--
	}
	column, inMark := 1, false
	for _, r := range l.Text[:stop] {
		if inMark = inMark || r == '‹'; !inMark {
			column++
		}
		inMark = inMark && r != '›'
	}
	if len(l.Text) <= longest {
		return l.NamingFolders(), column
	}
	start := max(stop-lead, 0)
	end := min(start+longest, len(l.Text))
	l.Tokens = slices.DeleteFunc(l.Tokens, func(t normalize.Token) bool { return t.Start < start || t.End > end })
	for i := range l.Tokens {
		l.Tokens[i].Start, l.Tokens[i].End = l.Tokens[i].Start-start, l.Tokens[i].End-start
	}
	shown = strings.ToValidUTF8(normalize.Line{Text: l.Text[start:end], Tokens: l.Tokens}.NamingFolders(), "")
	if start > 0 {
		shown = "…" + shown
	}
	if end < len(l.Text) {
		shown += "…"
	}
	return shown, column
}
