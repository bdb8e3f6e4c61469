package scenarios

import "strings"

// A Lookup returns the value of a name that procwit knows: HERE, WORKSPACE,
// HTTP_URL, WS_URL, or one that was saved with `as`.
type Lookup = func(name string) (value string, ok bool)

// Expand replaces ${NAME} for each name that lookup knows, and $${NAME} by
// ${NAME}. All else stays as it is, and a value is never expanded again.
func Expand(text string, lookup Lookup) string {
	var out strings.Builder
	done := 0 // text[:done] is in out
	for from := 0; lookup != nil; {
		offset := strings.Index(text[from:], "${")
		if offset < 0 {
			break
		}
		start := from + offset
		end := start + len("${") + namePrefix(text[start+len("${"):])
		from = end
		if !strings.HasPrefix(text[end:], "}") {
			continue
		}
		value, ok := lookup(text[start+len("${") : end])
		if !ok {
			continue
		}
		if start > done && text[start-1] == '$' {
			value = text[start+len("$") : end+len("}")]
		}
		out.WriteString(text[done:start])
		out.WriteString(value)
		done = end + len("}")
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}

// namePrefix returns the length of the variable name with which text begins.
func namePrefix(text string) int {
	for i, c := range []byte(text) {
		letter := c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z'
		if !letter && (i == 0 || c < '0' || c > '9') {
			return i
		}
	}
	return len(text)
}
