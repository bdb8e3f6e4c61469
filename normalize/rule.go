package normalize

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/fault"
)

// A Rule makes all text of one form match, whatever its value.
type Rule struct {
	// Name is that of a built-in rule, or else the regular expression.
	Name string
	// Kind is what a match stands for.
	Kind    Kind
	pattern *regexp.Regexp
	// starts holds the bytes with which a built-in rule's match can begin. Its
	// pattern is anchored, and is tried only where a word begins with one.
	starts string
}

const (
	clock   = `[0-2]?\d:[0-5]\d(?::[0-6]\d(?:[.,]\d+)?)?(?: ?[AP]M)?(?:Z| ?[+-]\d\d:?\d\d)?(?: (?:UTC|GMT|[A-Z]{1,2}[SD]?T))?\b`
	weekday = `(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +)?`
	month   = `(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)`
	date    = `(?:\d{4}[-/]\d\d[-/]\d\d|\d{1,2}[-/ ]` + month + `[-/ ]\d{4}|` + month + ` +\d{1,2}(?:,? \d{4})?)`
	epoch   = `(?:1[5-9]|2[01])\d{8}(?:\d{3}){0,3}(?:\.\d+)?\b`

	digits = "0123456789"

	timestamp = `^(?:` + weekday + date + `(?:[T :]` + clock + `(?: \d{4}\b(?: [+-]\d{4})?)?)?|` + clock + `|` + epoch + `)`
	duration  = `^(?:\d+(?:[.,]\d+)?(?: ?(?:(?:nano|micro|milli)?seconds?|secs?|minutes?|mins?|hours?|[nuµμm]?s)|[mh]))+\b`
	uuid      = `(?i)^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b`
	address   = `^0x[0-9a-fA-F]{6,16}\b`
)

// RuleNames lists the built-in rules.
func RuleNames() []string { return []string{"timestamps", "durations", "uuids", "addresses"} }

// NewRule compiles a rule.
func NewRule(rule capture.Rule) (Rule, error) {
	var kind Kind
	var pattern, starts string
	switch rule.Name {
	case "timestamps":
		kind, pattern, starts = "timestamp", timestamp, digits+"ADFJMNOSTW"
	case "durations":
		kind, pattern, starts = "duration", duration, digits
	case "uuids":
		kind, pattern, starts = "uuid", uuid, digits+"abcdefABCDEF"
	case "addresses":
		kind, pattern, starts = "address", address, "0"
	case "":
		kind, pattern = Kind(cmp.Or(strings.Map(nameLetter, rule.As), "match")), rule.Match
	default:
		return Rule{}, fault.New(fault.Input, "there is no normalization rule %q", rule.Name).
			Cure("Use %s, or a regular expression such as 'build [0-9a-f]{7}'.", strings.Join(RuleNames(), ", "))
	}
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return Rule{}, fault.New(fault.Input, "cannot use the rule %q: %w", pattern, err).
			Cure("Write it in RE2 syntax, with a backslash before a character that stands for itself.")
	}
	return Rule{Name: cmp.Or(rule.Name, pattern), Kind: kind, pattern: compiled, starts: starts}, nil
}

func nameLetter(r rune) rune {
	if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' {
		return r
	}
	return '-'
}

// NewRules compiles each distinct rule.
func NewRules(rules []capture.Rule) ([]Rule, error) {
	var compiled []Rule
	for i, rule := range rules {
		if slices.Contains(rules[:i], rule) {
			continue
		}
		next, err := NewRule(rule)
		if err != nil {
			return nil, err
		}
		compiled = append(compiled, next)
	}
	return compiled, nil
}

// Replace puts with in place of each match in line.
func (r Rule) Replace(line, with string) string {
	return replace(line, appendRuleTokens(nil, line, []Rule{r}), func(Token) string { return with })
}

func appendRuleTokens(tokens []Token, line string, rules []Rule) []Token {
	if len(rules) == 0 {
		return tokens
	}
	visible, places := withoutMarks(line)
	for _, rule := range rules {
		for _, match := range rule.matches(visible) {
			start, end := match[0], match[1]
			if start == end {
				continue
			}
			if places != nil {
				start, end = places[start], places[end-1]+1
			}
			tokens = append(tokens, Token{Start: start, End: end, Kind: rule.Kind})
		}
	}
	return tokens
}

func (r Rule) matches(text string) (matches [][]int) {
	// reach bounds a match, since the cost of an attempt follows the length of its text.
	const reach = 64
	if r.starts == "" {
		return r.pattern.FindAllStringIndex(text, -1)
	}
	for start, end := nextRun(text, 0, inWord); start < end; start, end = nextRun(text, end, inWord) {
		if strings.IndexByte(r.starts, text[start]) < 0 || r.Name == "timestamps" && isPlace(text, start) {
			continue
		}
		if match := r.pattern.FindStringIndex(text[start:min(start+reach, len(text))]); match != nil && match[1] < reach {
			end = start + match[1]
			matches = append(matches, []int{start, end})
		}
	}
	return matches
}

func inWord(c byte) bool { return inName(c) && c != '-' && c != '.' }

// isPlace tells the ends of 10.0.0.1:22 and main.go:7:12 from a time that begins at that byte.
func isPlace(text string, at int) bool {
	if at < 2 || text[at-1] != '.' && text[at-1] != ':' || !strings.Contains(text[at:min(at+3, len(text))], ":") {
		return false
	}
	if text[at-1] == '.' {
		return isDigit(text[at-2])
	}
	name := text[strings.LastIndexFunc(text[:at-1], func(r rune) bool { return !unicode.IsLetter(r) })+1 : at-1]
	return name != "" && strings.HasSuffix(text[:at-1], "."+name)
}

// withoutMarks also returns where each byte that it kept was, or nil if it kept all.
func withoutMarks(line string) (string, []int) {
	if !strings.Contains(line, "‹") {
		return line, nil
	}
	visible, places := make([]byte, 0, len(line)), make([]int, 0, len(line))
	for rest := line; rest != ""; {
		text, marked, _ := strings.Cut(rest, "‹")
		for i := range len(text) {
			places = append(places, len(line)-len(rest)+i)
		}
		visible = append(visible, text...)
		_, rest, _ = strings.Cut(marked, "›")
	}
	return string(visible), places
}
