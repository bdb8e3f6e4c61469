package scenarios

import (
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// lineWidth is how long a list or mapping may be and still be written on one line.
const lineWidth = 100

// word returns a number, a duration or a keyword, which is written as it is.
func word(value string) *node { return &node{Kind: yaml.ScalarNode, Value: value} }

// textNode returns text, which is quoted unless it is a simple word.
func textNode(value string) *node {
	if isSimple(value) {
		return word(value)
	}
	return &node{Kind: yaml.ScalarNode, Value: value, Style: yaml.DoubleQuotedStyle}
}

// isSimple says whether every YAML reader takes the text, unquoted, for the same text.
func isSimple(text string) bool {
	switch strings.ToLower(text) {
	case "", "true", "false", "null", "yes", "no", "on", "off", "y", "n", ".inf", "-.inf", ".nan":
		return false
	}
	start := strings.TrimLeft(text, "-./")
	return start != "" && namePrefix(start) > 0 && !strings.HasPrefix(text, "---") && !strings.HasPrefix(text, "...") &&
		!strings.ContainsFunc(text, func(r rune) bool {
			return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("_-./+=", r)
		})
}

func listNode(items ...*node) *node { return &node{Kind: yaml.SequenceNode, Content: items} }

func mappingNode(keysAndValues ...*node) *node {
	return &node{Kind: yaml.MappingNode, Content: keysAndValues}
}

// flow writes a node on one line.
func flow(n *node) string {
	switch {
	case n.Kind == yaml.MappingNode:
		return "{" + flowEntries(n) + "}"
	case n.Kind == yaml.SequenceNode:
		items := make([]string, len(n.Content))
		for i, item := range n.Content {
			items[i] = flow(item)
		}
		return "[" + strings.Join(items, ", ") + "]"
	case n.Style == 0:
		return n.Value
	case !utf8.ValidString(n.Value):
		return "!!binary " + base64.StdEncoding.EncodeToString([]byte(n.Value))
	case strings.ContainsAny(n.Value, `"\`) && !strings.ContainsFunc(n.Value, func(r rune) bool { return r == '\'' || !strconv.IsPrint(r) }):
		return "'" + n.Value + "'"
	}
	return strconv.Quote(n.Value) // Go's escapes are YAML's too
}

func flowEntries(n *node) string {
	var parts []string
	for key, value := range entries(n) {
		parts = append(parts, flow(key)+": "+flow(value))
	}
	return strings.Join(parts, ", ")
}

// block writes a mapping with a line for each key. The first line's indent is already written.
func block(out *strings.Builder, n *node, indent string) {
	for key, value := range entries(n) {
		if key != n.Content[0] {
			out.WriteString(indent)
		}
		out.WriteString(flow(key) + ":")
		inner := indent + "  "
		switch {
		case fitsOneLine(value, indent == ""):
			out.WriteString(" " + flow(value) + "\n")
		case value.Kind == yaml.MappingNode:
			out.WriteString("\n" + inner)
			block(out, value, inner)
		default:
			out.WriteString("\n")
			blockList(out, value, inner)
		}
	}
}

func blockList(out *strings.Builder, n *node, indent string) {
	for _, item := range n.Content {
		out.WriteString(indent + "- ")
		if item.Kind == yaml.MappingNode && len(item.Content) > 0 {
			block(out, item, indent+"  ")
		} else {
			out.WriteString(flow(item) + "\n")
		}
	}
}

func fitsOneLine(n *node, topLevel bool) bool {
	if n.Kind == yaml.MappingNode && topLevel && len(n.Content) > 4 {
		return false
	}
	nested := slices.ContainsFunc(n.Content, func(child *node) bool { return child.Kind != yaml.ScalarNode })
	return len(n.Content) == 0 || !nested && len(flow(n)) <= lineWidth
}
