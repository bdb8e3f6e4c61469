package scenarios

import (
	"regexp"
	"strings"
)

// A Matcher says whether text fits a [Pattern], and returns what As saves of it.
type Matcher func(text string) (saved string, ok bool)

// HasVariables says whether the pattern may mean something else once more values are saved.
func (p Pattern) HasVariables() bool {
	return strings.Contains(p.Contains+p.Glob+p.Regex, "${") || p.Equals != nil && strings.Contains(*p.Equals, "${")
}

// Compile returns the pattern's matcher, for the values that lookup has now. lookup may be nil.
func (p Pattern) Compile(lookup Lookup) Matcher {
	switch {
	case p.Equals != nil:
		want := Expand(*p.Equals, lookup)
		return func(text string) (string, bool) { return text, text == want }
	case p.Regex != "":
		expression, err := CompileRegex(p.Regex, lookup)
		return func(text string) (string, bool) {
			if err != nil { // a saved value that is not UTF-8
				return "", false
			}
			match := expression.FindStringSubmatch(text)
			if match == nil {
				return "", false
			}
			return match[min(1, len(match)-1)], true
		}
	case p.Glob != "":
		return Pattern{Regex: globExpression(p.Glob, lookup)}.Compile(nil)
	}
	want := Expand(p.Contains, lookup)
	return func(text string) (string, bool) { return text, strings.Contains(text, want) }
}

// globExpression finds the wildcards before the values go in, so that a value stays text.
func globExpression(glob string, lookup Lookup) string {
	expression := `(?s)\A`
	for {
		i := strings.IndexAny(glob, "*?")
		if i < 0 {
			return expression + regexp.QuoteMeta(Expand(glob, lookup)) + `\z`
		}
		expression += regexp.QuoteMeta(Expand(glob[:i], lookup)) + "." + strings.TrimSuffix(glob[i:i+1], "?")
		glob = glob[i+1:]
	}
}

// String spells the pattern as a scenario does.
func (p Pattern) String() string { return flow(language().pattern.write(&p)) }
