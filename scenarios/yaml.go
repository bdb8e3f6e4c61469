package scenarios

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits of a scenario's text.
const (
	maxSource = 4 << 20
	maxDepth  = 100
	// maxExpanded bounds what aliases unfold to, in bytes of text plus nodeCost for each value.
	maxExpanded = 64 << 20
	nodeCost    = 32
)

type node = yaml.Node

// cleanSource returns source as UTF-8 without a byte order mark, and with LF line ends.
func cleanSource(source []byte) ([]byte, *Error) {
	if len(source) > maxSource {
		return nil, problem("the scenario is larger than %d MiB", maxSource>>20).cure("Move large content into files beside it, and `copy` them.")
	}
	source, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), source)
	if err != nil {
		return nil, problem("%v", err).cure("Save the file as UTF-8.")
	}
	source = bytes.ReplaceAll(bytes.ReplaceAll(source, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	number := 0
	for line := range bytes.Lines(source) {
		number++
		if !utf8.Valid(line) {
			return nil, problem("the text is not UTF-8").at(number).cure("Save the file as UTF-8.")
		}
		if i := bytes.IndexFunc(line, needsEscape); i >= 0 {
			r, _ := utf8.DecodeRune(line[i:])
			return nil, problem("the control character %U is in the text", r).at(number).cure(`Write it as "\u%04x", in double quotes.`, r)
		}
	}
	return source, nil
}

// needsEscape reports characters that YAML forbids, or would take for a line end.
func needsEscape(r rune) bool {
	return r < ' ' && r != '\t' && r != '\n' || 0x7f <= r && r < 0xa0 || r == 0x2028 || r == 0x2029
}

// parseYAML returns the only document of a clean source, with its aliases and merges resolved.
func parseYAML(source []byte) (*node, *Error) {
	source, hidden := hideQuestionMarks(joinSurrogates(source))
	decoder := yaml.NewDecoder(bytes.NewReader(source))
	var document, another node
	err := decoder.Decode(&document)
	if errors.Is(err, io.EOF) {
		return nil, problem("the file is empty").cure("Begin with the program to run, such as `run: [echo, hi]`.")
	}
	if err == nil {
		err = decoder.Decode(&another)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, syntaxError(source, err)
	}
	if err == nil && !isMissing(another.Content[0]) {
		return nil, problem("a second YAML document begins").at(another.Line).cure("Put each scenario in a file of its own.")
	}
	r := resolver{anchors: map[*node]extent{}, hidden: hidden}
	if bytes.Contains(source, []byte("! ")) {
		r.lines = bytes.Split(source, []byte("\n"))
	}
	_, failure := r.resolve(&document.Content[0], 1)
	return document.Content[0], failure
}

// joinSurrogates undoes the one thing in JSON that the YAML parser refuses: a
// character that is escaped as two UTF-16 units.
func joinSurrogates(source []byte) []byte {
	if !bytes.Contains(source, []byte(`\u`)) || !json.Valid(source) {
		return source
	}
	return regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\.`).ReplaceAllFunc(source, func(escape []byte) []byte {
		var character string
		if len(escape) < len(`\ud83d\ude00`) || json.Unmarshal([]byte(`"`+string(escape)+`"`), &character) != nil {
			return escape
		}
		return []byte(character)
	})
}

// hiddenMark is a private-use character that stands for "?" during parsing.
const hiddenMark = "\U0010FFFD"

// hideQuestionMarks lets {screen: Save?} and [curl, /a?b=c] through. YAML 1.2
// allows them, but the parser ends unquoted text at any "?" inside brackets. Only a
// "?" that begins a line, where it marks a key, is left for the parser to see.
func hideQuestionMarks(source []byte) (_ []byte, hidden bool) {
	if !bytes.Contains(source, []byte("?")) || bytes.Contains(source, []byte(hiddenMark)) || bytes.Contains(bytes.ToLower(source), []byte(`\u0010fffd`)) {
		return source, false
	}
	out := make([]byte, 0, len(source))
	for line := range bytes.Lines(source) {
		rest, _ := bytes.CutPrefix(bytes.TrimLeft(line, " "), []byte("? "))
		out = append(append(out, line[:len(line)-len(rest)]...), bytes.ReplaceAll(rest, []byte("?"), []byte(hiddenMark))...)
	}
	return out, true
}

func syntaxError(source []byte, err error) *Error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	line := 0
	if place, rest, ok := strings.Cut(message, ": "); ok && strings.HasPrefix(place, "line ") {
		line, _ = strconv.Atoi(strings.TrimPrefix(place, "line "))
		message = rest
	}
	return problem("not valid YAML: %s", message).at(firstBadLine(source, message, line)).
		cure(`Indent with spaces, evenly. Quote text that holds ": " or " #", that begins with punctuation, or that is in [ ] or { } and holds any of , { } [ ].`)
}

// firstBadLine finds the shortest run of whole lines that fails as the whole
// does. The parser's own line is often that of the enclosing block, or one too early.
func firstBadLine(source []byte, message string, hint int) int {
	var ends []int
	end := 0
	for line := range bytes.Lines(source) {
		end += len(line)
		ends = append(ends, end)
	}
	low, high := min(max(hint, 1), len(ends)), len(ends)
	// Each probe parses again, so a large file gets few of them.
	for budget := 2 * maxSource; low < high && budget > 0; budget -= len(source) {
		middle := (low + high) / 2
		var document node
		if err := yaml.Unmarshal(source[:ends[middle-1]], &document); err != nil && strings.HasSuffix(err.Error(), message) {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}

// An extent is the size of a node once its aliases are unfolded.
type extent struct{ cost, height int }

type resolver struct {
	hidden  bool             // whether question marks have to be put back
	anchors map[*node]extent // of those that are finished
	lines   [][]byte         // only if a bare ! may occur
}

func (r *resolver) resolve(place **node, depth int) (extent, *Error) {
	n := *place
	size := extent{nodeCost + len(n.Value), 1}
	if n.Kind == yaml.AliasNode {
		var finished bool
		if size, finished = r.anchors[n.Alias]; !finished {
			return size, problem("the alias *%s is inside its own anchor", n.Value).at(n.Line).cure("Use `repeat` for a loop.")
		}
		*place = n.Alias
	}
	if depth+size.height > maxDepth {
		return size, problem("values are nested more than %d deep", maxDepth).at(n.Line).cure("Flatten the scenario.")
	}
	if n.Kind == yaml.AliasNode {
		return size, nil
	}
	if r.hidden {
		n.Value = strings.ReplaceAll(n.Value, hiddenMark, "?")
	}
	if err := r.applyTag(n); err != nil {
		return size, err.at(n.Line)
	}
	for i := range n.Content {
		line := n.Content[i].Line
		child, err := r.resolve(&n.Content[i], depth+1)
		if err != nil {
			return size, err
		}
		size = extent{size.cost + child.cost, max(size.height, child.height+1)}
		if size.cost > maxExpanded {
			return size, problem("the scenario unfolds to more than %d MiB", maxExpanded>>20).at(line).cure("Use `repeat` in place of nested aliases.")
		}
	}
	if n.Anchor != "" {
		r.anchors[n] = size
	}
	if n.Kind == yaml.MappingNode {
		return size, mergeKeys(n)
	}
	return size, nil
}

// applyTag refuses tags that would swallow the start of a text, as in `line: !ls`.
func (r *resolver) applyTag(n *node) *Error {
	tagged := n.Style&yaml.TaggedStyle != 0
	switch {
	case tagged && n.Tag == "!!binary":
		content, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(n.Value), ""))
		if err != nil {
			return problem("the !!binary value is not base64").cure("Encode it with `base64`.")
		}
		n.Value = string(content)
	case tagged && n.Tag != "!!str", !tagged && n.Kind == yaml.ScalarNode && r.beginsWithBang(n):
		return problem("YAML reads a leading ! as a tag").cure("Put the text in quotes.")
	}
	return nil
}

// beginsWithBang finds the tag "!", which leaves no trace in the node.
func (r *resolver) beginsWithBang(n *node) bool {
	const farthest = 1000 // keeps the search linear in a file of one long line
	if n.Line < 1 || n.Line > len(r.lines) || n.Column > farthest {
		return false
	}
	rest := r.lines[n.Line-1]
	for range n.Column - 1 {
		_, size := utf8.DecodeRune(rest)
		rest = rest[size:]
	}
	return bytes.HasPrefix(rest, []byte("! "))
}

// mergeKeys refuses repeated keys, and replaces << by the entries that it brings.
func mergeKeys(n *node) *Error {
	lines := make(map[string]int, len(n.Content)/2)
	var merged []*node
	own := n.Content[:0]
	for key, value := range entries(n) {
		if key.Kind != yaml.ScalarNode {
			return problem("a key must be text").at(key.Line).cure("If the braces are part of a text, put it in quotes.")
		}
		if line, repeated := lines[key.Value]; repeated {
			return problem("the key %s is already on line %d", quote(key.Value), line).at(key.Line).
				cure("Remove one of them. In a list, each entry begins with its own dash.")
		}
		lines[key.Value] = key.Line
		switch {
		case key.Tag != "!!merge":
			own = append(own, key, value)
		case value.Kind == yaml.SequenceNode:
			merged = value.Content
		default:
			merged = []*node{value}
		}
	}
	for _, source := range merged {
		if source.Kind != yaml.MappingNode {
			return problem("<< merges only mappings").at(source.Line).cure("Give it the alias of a mapping, or a list of those.")
		}
		for key, value := range entries(source) {
			if _, overridden := lines[key.Value]; !overridden {
				lines[key.Value] = key.Line
				own = append(own, key, value)
			}
		}
	}
	n.Content = own
	return nil
}

// entries yields a mapping's keys with their values.
func entries(n *node) func(yield func(key, value *node) bool) {
	return func(yield func(key, value *node) bool) {
		for i := 0; i+1 < len(n.Content); i += 2 {
			if !yield(n.Content[i], n.Content[i+1]) {
				return
			}
		}
	}
}

// keyOf returns the node of a mapping's key, or nil.
func keyOf(n *node, name string) *node {
	if n.Kind == yaml.MappingNode {
		for key := range entries(n) {
			if key.Value == name {
				return key
			}
		}
	}
	return nil
}

// isMissing reports a key with nothing after it. `null` and `~` are text.
func isMissing(n *node) bool { return n.Kind == yaml.ScalarNode && n.Value == "" && n.Style == 0 }
