package compare

const (
	contextLines = 2
	// mostShown bounds the differing lines of one side that a section's diff holds.
	mostShown = 100
)

// A hunkBuilder gathers the differences of a section, with the lines around them.
type hunkBuilder struct {
	hunks     []Hunk
	shown     int
	truncated bool
	// recent is a ring of the lines that agreed since the last difference, of which there were since.
	recent [2 * contextLines]entry
	since  int
}

func (h *hunkBuilder) agreed(e entry, from side) {
	if h.since < contextLines && len(h.hunks) > 0 && !h.truncated {
		h.addContext(e, from)
	}
	h.recent[h.since%len(h.recent)] = e
	h.since++
}

func (h *hunkBuilder) addContext(e entry, from side) {
	text, _ := from.show(e.text, 0)
	h.add(DiffLine{Both, e.number, text})
}

func (h *hunkBuilder) add(lines ...DiffLine) {
	last := &h.hunks[len(h.hunks)-1]
	last.Lines = append(last.Lines, lines...)
}

// full says that another difference has no room, and notes that there was one.
func (h *hunkBuilder) full() bool {
	h.truncated = h.truncated || h.shown >= mostShown
	return h.truncated
}

func (h *hunkBuilder) differed(within string, removed, added []DiffLine, from side) {
	start := contextLines // those before it follow the last difference already
	if len(h.hunks) == 0 || h.since > len(h.recent) {
		h.hunks, start = append(h.hunks, Hunk{Within: within}), max(h.since-contextLines, 0)
		if start < h.since {
			h.hunks[len(h.hunks)-1].Within, _ = from.show(h.recent[start%len(h.recent)].within, 0)
		}
	}
	for i := start; i < h.since; i++ {
		h.addContext(h.recent[i%len(h.recent)], from)
	}
	room := mostShown - h.shown
	h.add(removed[:min(len(removed), room)]...)
	h.add(added[:min(len(added), room)]...)
	h.shown += max(len(removed), len(added))
	h.truncated, h.since = h.shown > mostShown, 0
}
