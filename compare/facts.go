package compare

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/normalize"
)

func (r *run) exitLines() []line {
	var lines []line
	switch ended := r.facts.Ended; {
	case ended == nil || ended.Stopped && !r.integrity.Complete:
	case ended.Stopped:
		lines = append(lines, line{text: "stopped: " + visible(ended.Status.String()), at: r.endedAt})
	default:
		lines = append(lines, line{text: visible(ended.Status.String()), at: r.endedAt})
	}
	for _, command := range r.facts.Commands {
		if command.Status != nil && r.integrity.Complete {
			lines = append(lines, line{text: fmt.Sprintf("exec %d: %s", command.Number, visible(command.Status.String())), at: r.facts.Duration})
		}
	}
	return lines
}

// An order sorts texts alike in every run: by their shape, then by their numbers.
type order struct{ shape, generic string }

func (r *run) orderOf(text string) order {
	generic := r.ids.Generic(text)
	return order{normalize.Shape(generic), generic}
}

func (a order) compare(b order) int {
	return cmp.Or(strings.Compare(a.shape, b.shape), len(a.generic)-len(b.generic), strings.Compare(a.generic, b.generic))
}

func sortedBy[T any](r *run, items []T, text func(T) string) []T {
	type keyed struct {
		item T
		key  order
	}
	list := make([]keyed, len(items))
	for i, item := range items {
		list[i] = keyed{item, r.orderOf(text(item))}
	}
	slices.SortStableFunc(list, func(a, b keyed) int { return a.key.compare(b.key) })
	items = make([]T, len(list))
	for i := range list {
		items[i] = list[i].item
	}
	return items
}

func lineText(l line) string { return l.text }

func (r *run) fileLines() func(emit func(line) bool) error {
	groups := slices.Clone(r.facts.Checkpoints)
	if r.integrity.Complete { // or else they may be half written
		groups = append(groups, capture.CheckpointFacts{At: r.facts.Duration, Files: r.facts.FinalFiles()})
	}
	for i := range groups {
		groups[i].Files = sortedBy(r, groups[i].Files, func(change capture.FileChange) string { return string(change.Path) })
	}
	return func(emit func(line) bool) error {
		m := &lineMaker{emit: emit}
		for _, group := range groups {
			for _, change := range group.Files {
				m.at = group.At
				writeFile(m, change, group.Name)
			}
		}
		return nil
	}
}

func writeFile(m *lineMaker, change capture.FileChange, checkpoint string) {
	name, state := string(change.Path), change.After
	heading := visible(change.Change) + " " + visible(name)
	switch {
	case state == nil:
	case state.Type == capture.TypeSymlink:
		heading += " (link to " + visible(state.Target) + ")"
	default:
		heading += fmt.Sprintf(" (%s, mode %03o)", visible(state.Type), state.Mode)
	}
	if checkpoint != "" {
		heading += " by checkpoint " + visible(checkpoint)
	}
	switch m.heading(heading); {
	case state == nil || state.Type != capture.TypeFile:
	case state.Content != nil:
		m.write([]byte(*state.Content))
		m.finish()
	case isCache(name):
		m.end("‹a cache›")
	case state.Size > 0 || state.SHA256 == "":
		m.end(fmt.Sprintf("‹%d bytes, sha256 %s›", state.Size, cmp.Or(visible(state.SHA256), "unknown")))
	}
}

// isCache knows the files that hold the times and inodes of others, since times
// are never compared: git's index, Python's bytecode and vim's swap files.
func isCache(name string) bool {
	swap, _ := path.Match(".*.sw[a-p]", path.Base(name))
	return swap || strings.HasSuffix("/"+name, "/.git/index") || path.Base(path.Dir(name)) == "__pycache__"
}

func (r *run) portLines() []line {
	var lines []line
	seen := map[capture.Listen]bool{}
	for i, listen := range r.facts.Ports {
		if listen.Process = 0; listen.StandIn != "" || seen[listen] {
			continue
		}
		seen[listen] = true
		text := "port " + strconv.Itoa(listen.Port)
		if listen.Ephemeral {
			text = "an ephemeral port"
		}
		if listen.Address != "" {
			text += " on " + visible(listen.Address)
		}
		lines = append(lines, line{text: text, at: r.portTimes[i]})
	}
	return sortedBy(r, lines, lineText)
}

func (r *run) callLines() []line {
	var lines []line
	m := &lineMaker{emit: func(l line) bool { lines = append(lines, l); return true }}
	for i, call := range r.facts.Calls {
		r.writeCall(m, call, r.callTimes[i])
	}
	return lines
}

func (r *run) writeCall(m *lineMaker, call capture.Call, at time.Duration) {
	what := r.commandLine(call.Argv)
	if call.StandIn != capture.Shim {
		what = visible(strings.TrimSpace(call.Method + " " + string(call.Path)))
	}
	if call.Query != "" {
		what += "?" + visible(call.Query)
	}
	m.at = at
	m.heading(visible(call.StandIn) + " " + what + " → " + cmp.Or(visible(call.Reply), "no reply"))
	for _, header := range call.Headers {
		// These tell which version of an HTTP client is installed, and a golden is for any machine.
		if name, _, _ := strings.Cut(header, ":"); !r.forGolden || name != "User-Agent" && name != "Accept-Encoding" {
			m.add([]byte(header))
			m.end("")
		}
	}
	if call.Body != "" {
		m.end("")
		m.write([]byte(call.Body))
		m.finish()
	}
}

func (r *run) leakLines() []line {
	var lines []line
	for _, p := range r.facts.Processes {
		if p.Leaked && r.integrity.Complete {
			argv := slices.Clone(p.Argv)
			if len(argv) > 0 {
				argv[0] = path.Base(argv[0]) // where it is installed differs between machines
			}
			lines = append(lines, line{text: r.commandLine(argv), at: r.facts.Duration})
		}
	}
	return sortedBy(r, lines, lineText)
}

// commandLine quotes a word by what it holds beside the run's folders, so that
// a blank in the checkout's path changes nothing.
func (r *run) commandLine(argv []string) string {
	words := make([]string, len(argv))
	for i, word := range argv {
		words[i] = visible(word)
		if strings.ContainsAny(word, "“”") {
			words[i] = strings.NewReplacer("“", "‹U+201C›", "”", "‹U+201D›").Replace(words[i])
		}
		if word == "" || strings.ContainsAny(word, " \t") && strings.ContainsAny(r.ids.Generic(word), " \t") {
			words[i] = "“" + words[i] + "”"
		}
	}
	return strings.Join(words, " ")
}
