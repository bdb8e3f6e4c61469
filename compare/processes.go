package compare

import (
	"cmp"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"

	"github.com/procwit/procwit/capture"
)

// A node is a process in the tree that is compared.
type node struct {
	process  *capture.Process
	text     string
	order    order
	children []*node
	// descent digests the shapes of all descendants, and tells twins apart.
	descent uint64
}

func compareNodes(a, b *node) int {
	return cmp.Or(strings.Compare(a.order.shape, b.order.shape), cmp.Compare(a.descent, b.descent), a.order.compare(b.order))
}

// concurrentPlaces adds the places of processes whose children may have raced:
// two were alive at once, or several threads could start them.
func (r *run) concurrentPlaces(places map[string]bool) {
	lastChild := map[int]*capture.Process{}
	for _, p := range r.facts.Processes {
		parent, elder := r.facts.Process(p.Parent), lastChild[p.Parent]
		if parent != nil && elder != nil && (parent.Threads > 1 || !elder.Exited || elder.End > p.Start) {
			places[r.ids.Place(parent)] = true
		}
		lastChild[p.Parent] = p
	}
}

func (r *run) processLines(ordered func(place string) bool) []line {
	nodes := map[int]*node{0: {}}
	for _, p := range r.facts.Processes {
		n := &node{process: p, text: r.describe(p)}
		n.order, nodes[p.ID] = r.orderOf(n.text), n
		nodes[p.Parent].children = append(nodes[p.Parent].children, n)
	}
	for _, p := range slices.Backward(r.facts.Processes) {
		n := nodes[p.ID]
		children := slices.SortedStableFunc(slices.Values(n.children), compareNodes)
		digest := fnv.New64a()
		for _, child := range children {
			digest.Write(strconv.AppendUint([]byte(child.order.shape), child.descent, 16))
		}
		if n.descent = digest.Sum64(); len(children) > 1 && !ordered(r.ids.Place(p)) {
			n.children = children
		}
	}
	return r.appendTree(nil, nodes[0].children, 0)
}

func (r *run) appendTree(lines []line, nodes []*node, depth int) []line {
	const deepestIndent = 20
	indent := strings.Repeat("  ", min(depth, deepestIndent))
	if depth > deepestIndent {
		indent += "‹depth " + strconv.Itoa(depth) + "›"
	}
	for _, n := range nodes {
		// In a run that was cut short, a live process had not yet done all it would.
		if r.integrity.Complete || n.process.Exited && r.facts.Ended == nil {
			lines = append(lines, line{text: indent + n.text, at: n.process.Start})
		}
		lines = r.appendTree(lines, n.children, depth+1)
	}
	return lines
}

func (r *run) describe(p *capture.Process) string {
	programs := make([]string, len(p.Programs))
	for i, argv := range p.Programs {
		programs[i] = r.commandLine(argv)
	}
	text := cmp.Or(strings.Join(programs, " ‹then› "), "‹fork›")
	parent := r.facts.Process(p.Parent)
	if parent == nil {
		return text // its status is in the exit dimension
	}
	if p.Dir != parent.Dir && p.Dir != "" && parent.Dir != "" {
		text += " ‹in› " + visible(p.Dir)
	}
	if r.ownFailure(p) {
		text += " ‹" + visible(p.Status.String()) + "›"
	}
	return text
}

// ownFailure leaves out statuses that a race decides: whether a writer outlasted
// its pipe's reader, and which signal came first when procwit ended the tree.
func (r *run) ownFailure(p *capture.Process) bool {
	const brokenPipe = 128 + 13 // as a shell passes it on
	stopped := r.facts.Ended != nil && r.facts.Ended.Stopped && p.End >= r.undisturbedUntil
	return p.Status != nil && !p.Leaked && !stopped &&
		!slices.Contains([]capture.Status{{}, {Signal: "PIPE"}, {Code: brokenPipe}}, *p.Status)
}
